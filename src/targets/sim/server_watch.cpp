#include "targets/sim/server_watch.hpp"

#include <fmt/format.h>

#include "support/demangle.hpp"
#include "support/notice.hpp"
#include "support/pop_front.hpp"

namespace lanestep::targets {

namespace event = debug::event;

namespace {

// The engine is made for debugging only if the server has its controller by then.
device::Server& controlled_by(device::Controller& controller, device::Server& server) {
  server.set_controller(controller);
  return server;
}

bool is_done_by_host(const device::Work& work) {
  const auto* copy = std::get_if<wire::Copy>(&work.operation);
  return copy != nullptr ? copy->mover == wire::Copy::Mover::Caller
                         : holds_alternative<wire::HostCall>(work.operation);
}

}  // namespace

ServerWatch::ServerWatch(device::Server& watched) : server(controlled_by(*this, watched)) {
  server.add_listener(*this);
  server.add_listener(machine.checker);
  server.add_listener(call_findings_);
}

void ServerWatch::follow(pid_t process) {
  motion.reset();
  machine.set_filter(nullptr);
  machine.hits.clear();
  machine.watcher.set({});
  machine.timeline.restart("");
  machine.debuggee.clear();
  machine.writes.follow(nullptr);
  writers.clear();
  coming_module.reset();
  pid = process;
  machine.host.reset();
  if (process != 0) machine.host.emplace(process);
  // Each run has its own findings.
  if (machine.checker.enabled()) machine.checker.enable(true);
}

void ServerWatch::adopt(const device::Work& work) {
  if (work.launch() != nullptr) machine.debuggee.queued(work);
  if (work.started) on_work_starting(work);
  machine.timeline.restart("the debugger attached then");
}

void ServerWatch::hold_with(debug::TargetEvent event) {
  server.pause();
  events.push(std::move(event));
}

std::string ServerWatch::site_of(const device::Origin& origin) {
  const check::Stack stack = machine.host->stack_of(origin);
  const symbols::SourceFrame* line = check::user_frame(stack);
  if (line == nullptr || line->line == 0) return {};
  return fmt::format("{}:{}", line->file.substr(line->file.rfind('/') + 1), line->line);
}

sim::Outcome ServerWatch::run(sim::Engine& /*engine*/) {
  if (machine.for_server.empty()) {
    if (!motion) motion = run_forwards(machine);
    if (auto stopped = motion->advance()) {
      motion.reset();
      hold_with(std::move(*stopped));
      return {};
    }
  }
  if (machine.for_server.empty()) return {};
  return pop_front(machine.for_server);
}

std::vector<CodeAddress> ServerWatch::function_addresses(const device::Module& module) {
  if (module.context->process->pid() != pid) return {};
  server.pause();
  events.push(ModuleComing{module.ptx});
  if (!server.wait_while_paused() || !coming_module) return {};
  // A function that is only declared has no code, so it gets an address in no module.
  std::vector<CodeAddress> addresses;
  for (std::uint32_t index = 0; index < module.ptx->functions.size(); ++index) {
    const symbols::Function* function = coming_module->ptx_function(index);
    addresses.push_back(function != nullptr ? function->code.start
                                            : CodeAddress{address_map::kCode.end() -
                                                          (index + 1) * symbols::kInstructionSize});
  }
  return addresses;
}

void ServerWatch::on_process_started(device::Process& process) {
  if (process.pid() == pid) {
    machine.writes.follow(&process.memory());
  } else if (pid != 0) {
    notice(
        fmt::format("process {} uses CUDA and is not debugged: only the program itself is. Start "
                    "that one under lanestep, or `set follow-fork-mode child`.",
                    process.pid()));
  }
}

void ServerWatch::on_process_ended(device::Process& process) {
  machine.timeline.restart("another process ended then");
  std::erase_if(machine.for_server, [&](const sim::Outcome& outcome) {
    return outcome.launch->memory == &process.memory();
  });
  if (process.pid() == pid) machine.writes.follow(nullptr);
}

void ServerWatch::on_context(const device::Context& context, device::ContextEvent what,
                             const device::Origin& /*origin*/) {
  if (context.process->pid() != pid) return;
  const debug::ContextInfo info{context.handle, context.device};
  if (what == device::ContextEvent::Created) {
    events.push(event::ContextCreated{info});
  } else if (what == device::ContextEvent::Destroyed) {
    events.push(event::ContextDestroyed{info});
  } else {
    events.push(event::ContextSwitched{info, what == device::ContextEvent::Pushed});
  }
}

void ServerWatch::on_module_loaded(const device::Module& module) {
  if (auto symbols = std::exchange(coming_module, nullptr)) {
    machine.debuggee.add_module(module, std::move(symbols));
  }
}

void ServerWatch::on_module_unloading(const device::Module& module) {
  if (auto symbols = machine.debuggee.remove_module(module)) {
    events.push(event::ModuleUnloaded{std::move(symbols)});
  }
}

void ServerWatch::on_allocated(device::Process& process, const device::Allocation& allocation) {
  if (process.pid() == pid) writers.allocated(allocation);
}

void ServerWatch::on_freeing(device::Process& /*process*/, const device::Allocation& /*allocation*/,
                             device::FreeCause /*cause*/, const device::Origin& /*origin*/) {
  machine.timeline.restart("memory was freed then");
}

void ServerWatch::on_work_queued(const device::Work& work) {
  if (!is_ours(work)) return;
  if (work.launch() != nullptr) return machine.debuggee.queued(work);
  if (!is_done_by_host(work) && !machine.watcher.hits_of(work).empty()) {
    hold_with(event::WatchHitComing{});
  }
}

void ServerWatch::on_work_starting(const device::Work& work) {
  if (!writes_of(work).empty()) machine.timeline.restart("a copy or a memset ran then");
  if (work.launch() == nullptr) return;
  machine.timeline.restart(machine.engine.launches().size() > 1 ? "another kernel started then"
                                                                : "");
  machine.forget_fault();
  const auto kernel = machine.debuggee.kernel_of(work);
  if (!kernel) return;
  kernel->info.status = debug::KernelStatus::Active;
  launched_kernels.insert(kernel->info.entry);
  writers.launched(work, kernel);
  if (options.launch_events) events.push(event::KernelLaunched{kernel->info});
}

void ServerWatch::note_host_accesses(const device::Work& work) {
  writers.wrote(work);
  std::vector<event::WatchHit> hits = machine.watcher.hits_of(work);
  if (hits.empty()) return;
  const std::string site = site_of(work.origin);
  for (event::WatchHit& hit : hits) {
    hit.host_thread = work.origin.thread;
    hit.text = fmt::format("The access was by {}{}.\n", operation_text(work.operation),
                           site.empty() ? "" : ", called at " + site);
  }
  hold_with(Stopped{.cause = Stopped::Cause::Watch, .watches = std::move(hits)});
}

void ServerWatch::on_work_finished(const device::Work& work, device::Status status) {
  if (!work.started && work.launch() == nullptr) return;
  if (!writes_of(work).empty()) machine.timeline.restart("a copy or a memset ran then");
  if (work.launch() != nullptr) machine.timeline.restart("another kernel finished then");
  if (!is_ours(work)) return;
  if (const auto kernel = machine.debuggee.kernel_of(work)) {
    kernel->info.status = debug::KernelStatus::Terminated;
    if (options.launch_events && work.started) events.push(event::KernelFinished{kernel->info});
    machine.debuggee.finished(work);
  } else if (status == device::Status::Success) {
    note_host_accesses(work);
  }
}

bool ServerWatch::on_fault(const device::Work& work, const sim::Fault& /*fault*/) {
  return is_ours(work);
}

bool ServerWatch::on_hang(const device::Work& work, const sim::Hang& hang) {
  if (!is_ours(work)) return false;
  hold_with(machine.stop_for_hang(hang));
  return true;
}

bool ServerWatch::on_bad_operand(const device::Work& work, const device::BadOperand& operand) {
  if (!is_ours(work)) return false;
  hold_with(Stopped{.cause = Stopped::Cause::Finding, .text = operand.message + "\n"});
  return true;
}

void ServerWatch::on_api_failure(device::Process& process, const device::ApiFailure& failure) {
  if (process.pid() != pid) return;
  if (!failure.kernel.empty()) {
    events.push(
        event::LaunchRefused{.kernel = short_function_name(failure.kernel),
                             .reason = failure.detail.empty() ? failure.code_name : failure.detail,
                             .host_stack = failure.origin.stack,
                             .site = site_of(failure.origin)});
  }
  if (!options.api_failures) return;
  if (options.hold_at_api_failures) server.pause();
  events.push(
      event::ApiFailed{failure.call, failure.code_name, failure.code, failure.origin.thread});
}

}  // namespace lanestep::targets
