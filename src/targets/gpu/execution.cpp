#include "targets/gpu/execution.hpp"

#include <sys/eventfd.h>

#include <algorithm>

#include "support/notice.hpp"
#include "support/pop_front.hpp"
#include "targets/gpu/host/one_cpu.hpp"

namespace lanestep::gpu {

namespace event = debug::event;

// Conditions make this many warps worth the trouble of OneCpu.
constexpr std::size_t kManyWarps = 16;

void Execution::queue(debug::TargetEvent event) {
  events_.push_back(std::move(event));
  eventfd_write(machine_.api.event_descriptor(), 1);
}

std::optional<debug::TargetEvent> Execution::next_event() {
  if (events_.empty()) {
    eventfd_t count = 0;
    eventfd_read(machine_.api.event_descriptor(), &count);
    take_driver_events();
    if (!is_held_ && owes_acknowledgement_) proceed();
    if (!program_waits_) acknowledge();
  }
  if (events_.empty()) return std::nullopt;
  return pop_front(events_);
}

void Execution::take_driver_events() {
  while (const auto event = machine_.api.next_event()) {
    owes_acknowledgement_ = true;
    program_waits_ |= event->kind != DriverEvent::Kind::DevicesSuspended;
    kinds_seen_.insert(event->kind);
    handle(*event);
  }
}

void Execution::handle(const DriverEvent& event) {
  using Kind = DriverEvent::Kind;
  switch (event.kind) {
    case Kind::ContextCreated:
      return context_created(event);
    case Kind::ContextDestroyed:
      return context_destroyed(event);
    case Kind::ImageLoaded:
      if (event.is_system_image != 0) return;
      if (const LoadedModule* module = machine_.code.load(event)) {
        is_held_ = true;
        queue(event::ModuleLoaded{module->symbols()});
      }
      return;
    case Kind::ImageUnloaded:
      return unload(event);
    case Kind::FunctionsLoaded:
      has_new_code_ = true;
      return machine_.code.functions_were_loaded(event);
    case Kind::KernelReady:
      return kernel_launched(event);
    case Kind::DevicesSuspended:
      return halt();
    case Kind::LogEntries:
      return explain_failed_launches();
    case Kind::InternalError:
      return notice("the GPU's driver reports " + describe(event.error));
    default:
      return;
  }
}

// The log names the value and the limit that a launch broke, which the error code does not. Each
// cause is followed by "Returning CODE from FUNCTION". The rest is mostly the runtime's probing.
void Execution::explain_failed_launches() {
  for (std::string& text : machine_.api.take_logged_errors()) {
    if (!text.starts_with("Returning ")) {
      logged_cause_ = std::move(text);
      continue;
    }
    const std::string cause = std::exchange(logged_cause_, {});
    if (options_.api_failures && !cause.empty() && text.find("Launch") != std::string::npos) {
      notice_once("a launch failed: " + cause);
    }
  }
}

void Execution::update_devices() {
  std::set<std::uint32_t> devices;
  for (const debug::ContextInfo& context : contexts_) devices.insert(context.device);
  machine_.residents.set_devices({devices.begin(), devices.end()});
}

void Execution::context_created(const DriverEvent& event) {
  contexts_.push_back({event.context, event.device});
  update_devices();
  if (is_suspended_) machine_.api.suspend(event.device);
  queue(event::ContextCreated{contexts_.back()});
}

void Execution::context_destroyed(const DriverEvent& event) {
  unload(event);
  std::erase_if(contexts_, [&](const debug::ContextInfo& context) {
    return context.handle == event.context && context.device == event.device;
  });
  // The device is about to leave the list of those that get resumed.
  if (is_suspended_) machine_.api.resume(event.device);
  update_devices();
  const auto& devices = machine_.residents.devices();
  if (is_suspended_ && std::ranges::count(devices, event.device) != 0) {
    machine_.api.suspend(event.device);
  }
  queue(event::ContextDestroyed{{event.context, event.device}});
}

void Execution::unload(const DriverEvent& event) {
  for (const auto& module : machine_.code.unload(event)) {
    if (stepper_ && stepper_->runs_in(*module)) stop({event::Stopped::Cause::LaneExited});
    machine_.breakpoints.forget(*module);
    machine_.residents.forget();
    queue(event::ModuleUnloaded{module->symbols()});
  }
}

void Execution::kernel_launched(const DriverEvent& event) {
  if (const auto kernel = machine_.residents.describe(event.device, event.launch)) {
    announced_kernels_.push_back(kernel->info);
    queue(event::KernelLaunched{kernel->info});
  }
}

// The driver sends no event for this, so it is noticed at the next stop.
void Execution::report_finished_kernels() {
  std::erase_if(announced_kernels_, [&](debug::KernelInfo& kernel) {
    if (!contexts_.empty() && machine_.api.grid_is_present(kernel.device, kernel.grid_id)) {
      return false;
    }
    kernel.status = debug::KernelStatus::Terminated;
    queue(event::KernelFinished{kernel});
    return true;
  });
}

std::vector<debug::KernelInfo> Execution::kernels() {
  std::map<debug::KernelId, debug::KernelInfo> found;
  for (const ResidentWarp* warp : stopped_machine().residents.all()) {
    found.try_emplace(warp->kernel->info.id, warp->kernel->info);
  }
  for (debug::KernelInfo kernel : announced_kernels_) {
    kernel.status = debug::KernelStatus::Pending;
    found.try_emplace(kernel.id, kernel);
  }
  std::vector<debug::KernelInfo> kernels;
  kernels.reserve(found.size());
  for (auto& [id, kernel] : found) kernels.push_back(std::move(kernel));
  return kernels;
}

// Warps may have stopped by themselves just before, so every suspension looks for a cause.
void Execution::halt() {
  if (contexts_.empty() || std::exchange(is_suspended_, true)) return;
  for (const std::uint32_t device : machine_.residents.devices()) machine_.api.suspend(device);
  machine_.residents.forget();
  report_finished_kernels();
  if (auto stopped = find_stop()) stop(std::move(*stopped));
}

std::optional<event::Stopped> Execution::find_stop() {
  using Cause = event::Stopped::Cause;
  if (auto fault = find_fault(machine_)) return event::Stopped{Cause::Fault, {}, std::move(fault)};
  const auto arrived = machine_.residents.at_breakpoints();
  for (const ResidentWarp* warp : arrived) {
    if (auto fault = find_failure(machine_, *warp)) {
      return event::Stopped{Cause::Fault, {}, std::move(fault)};
    }
  }
  std::optional<OneCpu> one_cpu;
  if (arrived.size() > kManyWarps) one_cpu.emplace();
  if (stepper_) return stepper_->after_device_ran(arrived);

  event::Stopped stopped;
  for (const ResidentWarp* warp : arrived) {
    if (filter_ != nullptr) offer(machine_, *warp, *filter_, stopped.hits);
    if (!stopped.thread && ran_breakpoint_instruction(machine_, *warp)) {
      stopped.cause = Cause::Finding;
      stopped.thread = warp->first_thread.with_lane(warp->leading_lane());
      stopped.text = "The kernel ran a breakpoint instruction.\n";
    }
  }
  if (stopped.hits.empty() && !stopped.thread) return std::nullopt;
  return stopped;
}

void Execution::stop(event::Stopped stopped) {
  is_held_ = true;
  stepper_.reset();
  if (stopped.fault) fault_ = stopped.fault;
  queue(std::move(stopped));
}

Machine& Execution::stopped_machine() {
  halt();
  return machine_;
}

void Execution::suspend() {
  is_held_ = true;
  stepper_.reset();
  // Programs load many libraries, and stop at each, before they can have a kernel running.
  if (!machine_.code.modules().empty()) halt();
}

// The driver tells of none of this when a program ends, and can answer nothing about it any more.
void Execution::forget_program() {
  stepper_.reset();
  contexts_.clear();
  update_devices();
  machine_.residents.forget();
  report_finished_kernels();
}

// The driver would forget a fault on resuming, and the program would see its kernel succeed.
bool Execution::can_run() {
  const bool has_undelivered_stop = std::ranges::any_of(events_, [](const auto& waiting) {
    return std::holds_alternative<event::Stopped>(waiting) ||
           std::holds_alternative<event::ModuleLoaded>(waiting);
  });
  if (fault_ && !has_undelivered_stop) stop({event::Stopped::Cause::Fault, {}, fault_});
  return !fault_ && !has_undelivered_stop;
}

void Execution::resume(debug::HitFilter& filter) {
  filter_ = &filter;
  if (!is_suspended_ && !machine_.breakpoints.are_planted()) halt();
  if (can_run()) proceed();
}

void Execution::step(const debug::Step& step, debug::HitFilter& filter) {
  filter_ = &filter;
  halt();
  if (!can_run()) return;
  stepper_.reset();
  auto stepper = std::make_unique<Stepper>(machine_, step, filter);
  if (auto stopped = stepper->advance()) return stop(std::move(*stopped));
  stepper_ = std::move(stepper);
  proceed();
}

// Code that is new has not run, so it can take breakpoints while the device runs.
void Execution::proceed() {
  is_held_ = false;
  if (is_suspended_ || std::exchange(has_new_code_, false)) machine_.breakpoints.plant();
  release();
}

void Execution::acknowledge() {
  program_waits_ = false;
  if (std::exchange(owes_acknowledgement_, false)) machine_.api.acknowledge();
}

void Execution::release() {
  acknowledge();
  if (!std::exchange(is_suspended_, false)) return;
  for (const std::uint32_t device : machine_.residents.devices()) machine_.api.resume(device);
}

bool Execution::serve_without_holding(DriverEvent::Kind awaited) {
  take_driver_events();
  acknowledge();
  return kinds_seen_.contains(awaited);
}

void Execution::remove_breakpoints() {
  filter_ = nullptr;
  stepper_.reset();
  machine_.breakpoints.set_lasting({});
  stopped_machine().breakpoints.plant();
}

}  // namespace lanestep::gpu
