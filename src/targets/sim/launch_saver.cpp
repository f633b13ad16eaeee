#include "targets/sim/launch_saver.hpp"

#include <fmt/format.h>

#include "capture/stack.hpp"
#include "support/error.hpp"
#include "support/notice.hpp"
#include "targets/sim/excursions.hpp"
#include "targets/sim/simulated_objects.hpp"
#include "wire/limits.hpp"

namespace lanestep::targets {
namespace {

std::string error_name(device::Status status) {
  using enum device::Status;
  constexpr std::pair<device::Status, const char*> kNames[] = {
      {IllegalAddress, "ILLEGAL_ADDRESS"},
      {Assert, "ASSERT"},
      {LaunchTimeout, "LAUNCH_TIMEOUT"},
      {HardwareStackError, "HARDWARE_STACK_ERROR"},
      {IllegalInstruction, "ILLEGAL_INSTRUCTION"},
      {MisalignedAddress, "MISALIGNED_ADDRESS"},
      {InvalidAddressSpace, "INVALID_ADDRESS_SPACE"},
      {InvalidPc, "INVALID_PC"},
      {LaunchFailed, "LAUNCH_FAILED"}};
  for (const auto& [known, name] : kNames) {
    if (known == status) return fmt::format("CUDA_ERROR_{}", name);
  }
  return fmt::format("error {}", static_cast<unsigned>(status));
}

void require_start_in_history(const Machine& machine) {
  const char* cure = "`lanestep capture` can save it in another run.";
  if (!machine.timeline.is_recording()) {
    throw_unsupported("The launch's inputs are gone, because `set cuda history_limit` is 0", cure);
  }
  if (const std::string& why = machine.timeline.why_it_begins(); !why.empty()) {
    throw_unsupported("The history does not reach back to the launch's inputs, because " + why,
                      cure);
  }
}

}  // namespace

std::string LaunchSaver::save(const device::Work& work, const device::Options& options,
                              const std::string& path) {
  require_start_in_history(machine_);
  const capture::KernelCode code(work.module->ptx, std::string(work.kernel->name), "its module");
  auto recorder = std::make_unique<capture::Recorder>(
      path, capture::Launch{.device = std::string(wire::kDeviceName),
                            .arch = options.arch,
                            .sms = options.sms,
                            .shape = work.launch()->shape,
                            .arguments = work.launch()->arguments,
                            .stack = capture::stack_text(machine_.host->stack_of(work.origin))});
  SimulatedObjects device(work);
  visit(machine_, machine_.timeline.beginning(), [&] { recorder->save_inputs(code, ".", device); });
  std::string text = recorder->commit();
  text[0] = 'S';
  std::erase_if(unfinished_, [&](const Unfinished& one) { return one.recorder->path() == path; });
  unfinished_.push_back({work.id, work.context->process, std::move(recorder)});
  return text + "\nIts outputs will be added when it finishes.\n";
}

void LaunchSaver::on_work_finished(const device::Work& work, device::Status status) {
  std::erase_if(unfinished_, [&](const Unfinished& one) {
    if (one.work != work.id) return false;
    try {
      SimulatedObjects device(work);
      if (status == device::Status::Success) {
        one.recorder->save_outputs(device);
      } else {
        one.recorder->note_failure(error_name(status));
      }
      one.recorder->commit();
    } catch (const Error& error) {
      notice(fmt::format("the launch's outputs were not saved: {}", error.what()));
    }
    return true;
  });
}

void LaunchSaver::on_process_ended(device::Process& process) {
  std::erase_if(unfinished_, [&](const Unfinished& one) { return one.process == &process; });
}

}  // namespace lanestep::targets
