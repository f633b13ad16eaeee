#include "targets/sim/call_findings.hpp"

#include "targets/sim/server_watch.hpp"

namespace lanestep::targets {

void CallFindings::stop(const device::Process& process, std::uint32_t host_thread,
                        bool host_waits) {
  if (process.pid() != watch_.pid) return tell();
  std::string text = std::exchange(watch_.machine.untold_findings, {});
  if (text.empty()) return;
  if (!host_waits) text += "The call only queued that work, so the host may have gone on since.\n";
  watch_.hold_with(
      Stopped{.cause = Stopped::Cause::Finding, .host_thread = host_thread, .text = "\n" + text});
}

void CallFindings::stop(const device::Work& work) {
  const auto* copy = std::get_if<wire::Copy>(&work.operation);
  stop(*work.context->process, work.origin.thread,
       copy != nullptr && copy->mover == wire::Copy::Mover::Caller);
}

void CallFindings::tell() { watch_.machine.tell_findings(); }

void CallFindings::on_process_ended(device::Process& /*process*/) { tell(); }

void CallFindings::on_freeing(device::Process& process, const device::Allocation& /*allocation*/,
                              device::FreeCause /*cause*/, const device::Origin& origin) {
  stop(process, origin.thread);
}

void CallFindings::on_work_queued(const device::Work& work) {
  stop(*work.context->process, work.origin.thread);
}

void CallFindings::on_work_starting(const device::Work& work) { stop(work); }

void CallFindings::on_work_finished(const device::Work& work, device::Status /*status*/) {
  stop(work);
}

void CallFindings::on_host_synchronised(device::Process& process,
                                        std::span<const device::WorkId> /*finished*/) {
  stop(process, 0);
}

bool CallFindings::on_hang(const device::Work& /*work*/, const sim::Hang& /*hang*/) {
  tell();
  return false;
}

bool CallFindings::on_bad_operand(const device::Work& /*work*/,
                                  const device::BadOperand& /*operand*/) {
  tell();
  return false;
}

void CallFindings::on_api_failure(device::Process& process, const device::ApiFailure& failure) {
  watch_.options.hold_at_api_failures ? tell() : stop(process, failure.origin.thread);
}

void CallFindings::on_annotation(device::Process& process, const device::Annotation& annotation) {
  stop(process, annotation.origin.thread);
}

}  // namespace lanestep::targets
