#include "device/supervisor.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "device/refusal.hpp"
#include "sim/program.hpp"
#include "support/demangle.hpp"
#include "support/notice.hpp"

namespace lanestep::device {
namespace {

using namespace std::chrono_literals;

constexpr auto kHangPatience = 2s;
constexpr auto kProgressDelay = 2s;
constexpr auto kProgressInterval = 250ms;
constexpr std::string_view kClearLine = "\r\x1b[K";

Status sticky_error_of(sim::FaultKind kind) {
  using enum sim::FaultKind;
  switch (kind) {
    case IllegalAddress:
      return Status::IllegalAddress;
    case MisalignedAddress:
      return Status::MisalignedAddress;
    case InvalidAddressSpace:
      return Status::InvalidAddressSpace;
    case InvalidPc:
      return Status::InvalidPc;
    case StackOverflow:
      return Status::HardwareStackError;
    case IllegalInstruction:
    case WrongMask:
    case Unsupported:
      return Status::IllegalInstruction;
    case Assert:
      return Status::Assert;
    default:
      return Status::LaunchFailed;
  }
}

Task& task_of(const sim::Launch& launch) { return *static_cast<Task*>(launch.owner.get()); }

std::size_t thread_count(pid_t pid) {
  std::error_code error;
  const std::filesystem::directory_iterator threads(fmt::format("/proc/{}/task", pid), error);
  return std::distance(threads, {});
}

// Whether the process's only thread waits for this launch, and nothing else of it is under way.
bool is_beyond_help(const Task& hung) {
  Session& session = *hung.owner->session;
  const auto& tasks = hung.owner->unfinished;
  const std::vector<const Work*> work = session.unfinished_work();
  const auto is_waited_on = [](const auto& entry) { return entry.second->slot.value != 0; };
  const auto is_other_running = [&](const Work* other) { return other->started && other != &hung; };
  const std::vector<const Allocation*> memory = session.allocations();
  const auto is_shared = [](const Allocation* one) { return one->kind == MemoryKind::Mapped; };
  return std::any_of(tasks.begin(), tasks.end(), is_waited_on) &&
         std::none_of(work.begin(), work.end(), is_other_running) &&
         std::none_of(memory.begin(), memory.end(), is_shared) &&
         thread_count(session.pid()) == (session.has_callback_thread() ? 2 : 1);
}

}  // namespace

void Supervisor::act_on(const sim::Outcome& outcome) {
  using enum sim::Outcome::Kind;
  if (outcome.kind != Finished && outcome.kind != Faulted && outcome.kind != Hung) return;
  hide_progress();
  Task& task = task_of(*outcome.launch);
  if (outcome.kind == Finished) {
    suspicion_.reset();
    hardware_.scheduler.finish_launch(*outcome.launch);
  } else if (outcome.kind == Faulted) {
    report_fault(task, *outcome.fault);
  } else if (outcome.hang->certain) {
    report_hang(task, *outcome.hang);
  } else {
    suspicion_ = {std::static_pointer_cast<Task>(outcome.launch->owner), *outcome.hang,
                  Clock::now(), task.owner->session->requests_served()};
  }
}

void Supervisor::report_fault(Task& task, const sim::Fault& fault) {
  // A failed assert speaks for itself, on the program's standard error.
  bool told = fault.kind == sim::FaultKind::Assert;
  hardware_.audience.tell([&](Listener& listener) { told |= listener.on_fault(task, fault); });
  if (!told) notice(sim::describe(fault));
  hardware_.scheduler.fail(*task.owner, sticky_error_of(fault.kind));
}

void Supervisor::report_hang(Task& task, const sim::Hang& hang) {
  bool told = false;
  hardware_.audience.tell([&](Listener& listener) { told |= listener.on_hang(task, hang); });
  if (!told) notice(sim::describe(hang));
  if (hang.certain) hardware_.scheduler.fail(*task.owner, Status::LaunchTimeout);
}

void Supervisor::watch(sim::Engine& engine) {
  if (suspicion_) follow_suspicion(engine);
  if (hardware_.options.show_progress) show_progress(engine);
  watch_memory(engine);
}

void Supervisor::watch_memory(const sim::Engine& engine) {
  if (!hardware_.scheduler.has_launches()) return;
  try {
    hardware_.memory_watch.check_growth();
  } catch (const Refusal& refusal) {
    hide_progress();
    notice(refusal.what());
    for (const sim::LaunchProgress& running : engine.launches()) {
      hardware_.scheduler.fail(*task_of(*running.launch).owner, refusal.status);
    }
  }
}

void Supervisor::follow_suspicion(sim::Engine& engine) {
  Suspicion& suspicion = *suspicion_;
  Task& task = *suspicion.task;
  if (task.finished) return suspicion_.reset();
  const std::uint64_t served = task.owner->session->requests_served();
  if (std::exchange(suspicion.requests_served, served) != served) suspicion.since = Clock::now();
  if (Clock::now() - suspicion.since < kHangPatience) return;
  suspicion.since = Clock::now();
  suspicion.hang.certain = is_beyond_help(task);
  // The host may have released the kernel before it began to wait.
  if (!engine.is_still_hung()) return suspicion_.reset();
  if (!std::exchange(suspicion.told, true) || suspicion.hang.certain) {
    hide_progress();
    report_hang(task, suspicion.hang);
  }
}

void Supervisor::show_progress(const sim::Engine& engine) {
  const Clock::time_point now = Clock::now();
  if (now < next_progress_) return;
  const std::vector<sim::LaunchProgress> launches = engine.launches();
  if (launches.empty()) return hide_progress();
  const sim::LaunchProgress& oldest = launches.front();
  if (std::exchange(oldest_launch_, oldest.launch->id) != oldest.launch->id) {
    next_progress_ = now + kProgressDelay;
    return;
  }
  next_progress_ = now + kProgressInterval;
  if (tcgetpgrp(STDERR_FILENO) != getpgrp()) return;
  const std::string name = short_function_name(std::string(oldest.launch->kernel->function().name));
  write_all(STDERR_FILENO, fmt::format("{}lanestep: {:.36}: {} of {} blocks", kClearLine, name,
                                       oldest.blocks_finished, oldest.launch->grid.volume()));
  progress_is_shown_ = true;
}

void Supervisor::hide_progress() {
  if (std::exchange(progress_is_shown_, false)) write_all(STDERR_FILENO, kClearLine);
}

}  // namespace lanestep::device
