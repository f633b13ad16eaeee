#include "remote/run_control.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "remote/amd64.hpp"
#include "remote/protocol/encoding.hpp"
#include "support/descriptor.hpp"

namespace lanestep::remote {
namespace {

using Reason = debug::Stop::Reason;

// A step on the device is usually over long before this, and then the host need not wake at all.
constexpr std::chrono::milliseconds kHostDelay{500};
// Well short of the time after which a kernel that waits for the host is taken to hang.
constexpr std::chrono::milliseconds kLongestWaitInCall{1000};
constexpr std::chrono::milliseconds kLaunchCheckInterval{200};

const char* watch_field(debug::WatchKind kind) {
  if (kind == debug::WatchKind::Write) return "watch";
  return kind == debug::WatchKind::Read ? "rwatch" : "awatch";
}

debug::Resume device_resume(const ResumeAction& action) {
  return {.kind = action.step ? debug::Resume::Kind::Step : debug::Resume::Kind::Continue,
          .range_start = {action.range_start},
          .range_end = {action.range_end}};
}

}  // namespace

RunControl::RunControl(Inferior& inferior, EventLoop& loop, Send send)
    : inferior_(inferior), send_(std::move(send)), host_return_(inferior) {
  loop.add([this] { return device_running_ ? inferior_.session.event_descriptor() : -1; },
           [this] { guard([this] { read_device_events(); }); });
  loop.add([this] { return host_running_ ? inferior_.host.descriptor() : -1; },
           [this] {
             guard([this] {
               if (const auto stop = inferior_.host.take_stop()) host_stopped(*stop);
             });
           });
  loop.add([this] { return host_delay_.descriptor(); }, [this] { guard([this] { wake_host(); }); });
  loop.add([this] { return launch_check_.descriptor(); },
           [this] { guard([this] { check_launch(); }); });
}

void RunControl::guard(const std::function<void()>& action) {
  try {
    action();
  } catch (const std::exception& error) {
    abandon(error.what());
  }
}

// Stops both sides where they are, and tells the user why.
void RunControl::abandon(std::string_view reason, std::int64_t host_tid) {
  print(fmt::format("lanestep: {}\n", reason));
  if (!running_) return;
  if (const std::optional<StopReply> stop = halt_host()) return host_stopped(*stop);
  inferior_.session.suspend();
  const bool on_device = Inferior::is_invented(inferior_.selected) && inferior_.has_device_thread();
  report_invented(StopReply::of_thread(
      on_device ? inferior_.device_thread() : host_thread(host_tid), kNoSignal));
}

void RunControl::follow(std::int64_t pid) {
  inferior_.pid = pid;
  host_return_.disarm();
  inferior_.ghost.reset();
  held_stop_.reset();
  detour_.reset();
  in_vfork_ = passing_aside_ = step_was_cut_ = interrupted_ = false;
  if (pid != 0) inferior_.session.process_started(static_cast<std::uint32_t>(pid));
  inferior_.announcer.restart(inferior_.session.symbol_files());
}

void RunControl::add_process(const StopReply& stop) {
  inferior_.host_stop = stop;
  ++inferior_.host_stops;
  inferior_.selected = stop.thread();
  inferior_.processes.insert(stop.thread().pid);
  if (inferior_.pid == 0) follow(stop.thread().pid);
}

void RunControl::remove_process(std::int64_t pid) {
  inferior_.processes.erase(pid);
  if (pid != inferior_.pid) return;
  debug::Session& session = inferior_.session;
  session.process_ended();
  while (const std::optional<debug::SessionEvent> event = session.next_event()) {
    if (const auto* notice = std::get_if<debug::Notice>(&*event)) print(notice->text);
  }
  // GDB does not remove the breakpoints of a process that has gone.
  for (const std::uint64_t address : std::exchange(inferior_.breakpoints, {})) {
    if (address_map::kCode.contains(address)) session.remove_breakpoint({address});
  }
  // What is left is the child that GDB chose to follow.
  follow(inferior_.processes.empty() ? 0 : *inferior_.processes.begin());
}

void RunControl::resume(const ResumeRequest& request) {
  running_ = true;
  if (const std::optional<StopReply> end = std::exchange(inferior_.untold_end, std::nullopt)) {
    host_request_ = {};
    return host_stopped(*end);
  }
  if (const std::optional<Thread> thread = std::exchange(inferior_.announcing, std::nullopt)) {
    // GDB steps over its breakpoint in the announcer, and finds the thread where it really is.
    if (const auto action = request.action_for(*thread); action && action->step) {
      return report(StopReply::of_thread(*thread, kSignalTrap));
    }
  }
  separate(request);
  inferior_.ghost.reset();
  guard([this] {
    if (!follow_detour()) proceed();
  });
}

void RunControl::report_ghost(debug::Registers registers, int signal) {
  inferior_.ghost = registers;
  report(StopReply::of_thread(inferior_.device_thread(), signal));
}

void RunControl::reverse(bool step) {
  running_ = true;
  host_request_ = {};
  device_request_ = device_resume({.step = step});
  device_request_->reverse = true;
  detour_.reset();
  if (!inferior_.has_focus() || (step && !Inferior::is_invented(inferior_.selected))) {
    device_request_.reset();
    return abandon("only kernels run backwards. Stop in one, and select the CUDA thread.",
                   Inferior::is_invented(inferior_.selected) ? 0 : inferior_.selected.tid);
  }
  held_stop_.reset();
  step_was_cut_ = false;
  guard([this] { proceed(); });
}

void RunControl::separate(const ResumeRequest& request) {
  host_request_ = request;
  std::erase_if(host_request_.actions,
                [](const ResumeAction& action) { return Inferior::is_invented(action.threads); });
  device_request_.reset();
  // GDB takes out all its breakpoints for the time of a vfork.
  if (inferior_.pid == 0 || in_vfork_) return;

  const std::optional<ResumeAction> action = request.action_for(inferior_.device_thread());
  if (action && inferior_.has_device_thread()) {
    device_request_ = device_resume(*action);
    // The user passes on a Ctrl-C that was reported on the device.
    if (action->signal == kSignalInterrupt && Inferior::is_invented(action->threads)) {
      const ResumeAction pass{.signal = kSignalInterrupt, .threads = host_thread()};
      host_request_.actions.insert(host_request_.actions.begin(), pass);
    }
  } else if (action || (!inferior_.has_device_thread() && !request.actions.back().step)) {
    // Under scheduler-locking GDB names only threads that it knows, and would starve the device.
    device_request_.emplace();
  }
}

void RunControl::proceed() {
  // GDB takes a signal for delivered, whatever comes next.
  if (host_request_.delivers_signal()) wake_host();
  if (interrupted_) return interrupt();
  if (device_request_ && needs_announcement()) return announce();
  if (device_request_ && repeat_cut_step()) return;
  if (device_request_ && held_stop_) {
    debug::Stop stop = *std::exchange(held_stop_, std::nullopt);
    const bool ends_step = stop.reason == Reason::Step || stop.reason == Reason::ThreadExited;
    if (!ends_step || device_steps()) return device_stopped(std::move(stop));
  }
  if (!device_request_) {
    wake_host();
    // Only an invented thread that has no device behind it was resumed.
    if (!host_running_) report({'N'});
    return;
  }
  if (inferior_.has_device_thread() && inferior_.session.is_local(*device_request_)) {
    host_delay_.start(kHostDelay);
  } else {
    wake_host();
  }
  if (host_request_.actions.empty() && device_steps() && inferior_.has_focus()) {
    lone_step_start_ = inferior_.session.registers();
  }
  device_running_ = true;
  inferior_.session.resume(*device_request_);
  read_device_events();
}

// When GDB comes back to a stepping thread and finds that it has moved, it inserts a breakpoint
// where the thread is and expects it to be hit at once.
bool RunControl::repeat_cut_step() {
  if (!std::exchange(step_was_cut_, false) || device_steps()) return false;
  if (!inferior_.has_device_thread()) return false;
  if (!inferior_.breakpoints.contains(inferior_.session.registers().rip)) return false;
  if (held_stop_ && held_stop_->reason != Reason::Step) return false;
  held_stop_.reset();
  device_stopped({.reason = Reason::Breakpoint});
  return true;
}

void RunControl::wake_host() {
  host_delay_.cancel();
  if (host_running_ || host_request_.actions.empty()) return;
  inferior_.host.resume(host_request_);
  host_running_ = true;
}

// Returns a stop that the host had for a reason of its own.
std::optional<StopReply> RunControl::halt_host() {
  if (!std::exchange(host_running_, false)) return std::nullopt;
  const Host::Halt halt = inferior_.host.halt();
  if (halt.by_itself) return halt.reply;
  inferior_.host_stop = halt.reply;
  ++inferior_.host_stops;
  return std::nullopt;
}

void RunControl::interrupt() {
  interrupted_ = true;
  if (!running_) return;
  if (const std::optional<StopReply> stop = halt_host()) return host_stopped(*stop);
  interrupted_ = false;
  if (const auto stop = inferior_.session.interrupt()) return report_device_stop(*stop);
  report_invented(StopReply::of_thread(host_thread(), kSignalInterrupt));
}

void RunControl::step_into_launch() {
  awaiting_launch_ = true;
  inferior_.session.stop_at_next_launch(true);
  host_return_.arm(inferior_.host_stop.thread());
}

void RunControl::step_out_of_kernel(const debug::Stop& exit) {
  const Thread thread = host_thread(exit.host_thread);
  if (!host_return_.arm(thread)) return report_device_stop(exit);
  print(exit.text);
  host_request_.actions = {{.threads = {inferior_.pid}}};
  device_request_.emplace();
  if (detour_) detour_->step = *device_request_;
  proceed();
}

// After a launch that is being stepped into, the host waits on its line for the kernel to start.
void RunControl::host_returned() {
  host_return_.disarm();
  if (awaiting_launch_ && device_running_ && !held_stop_) {
    host_request_ = {};
    return launch_check_.start(kLaunchCheckInterval);
  }
  inferior_.session.suspend();
  if (awaiting_launch_ && held_stop_) return report_device_stop(*std::exchange(held_stop_, {}));
  report(StopReply::of_thread(inferior_.host_stop.thread(), kNoSignal));
}

// The launch may have failed, and then no kernel will start.
void RunControl::check_launch() {
  inferior_.session.suspend();
  if (inferior_.target.kernels().empty()) {
    return report_invented(StopReply::of_thread(inferior_.host_stop.thread(), kNoSignal));
  }
  launch_check_.start(kLaunchCheckInterval);
  proceed();
}

void RunControl::user_has_control() {
  interrupted_ = passing_aside_ = false;
  detour_.reset();
  host_return_.disarm();
  if (std::exchange(awaiting_launch_, false)) inferior_.session.stop_at_next_launch(false);
}

void RunControl::read_device_events() {
  while (device_running_) {
    std::optional<debug::SessionEvent> event = inferior_.session.next_event();
    if (!event) return;
    if (const auto* notice = std::get_if<debug::Notice>(&*event)) {
      print(notice->text);
    } else if (auto* stop = std::get_if<debug::Stop>(&*event)) {
      device_stopped(std::move(*stop));
    } else if (holds_alternative<debug::HostShouldWait>(*event)) {
      keep_host_in_call();
    } else if (needs_announcement()) {
      announce();
    } else {
      inferior_.session.resume(*device_request_);
    }
  }
}

// Not for ever: the work that is ahead in the stream may be waiting for the host.
void RunControl::keep_host_in_call() {
  // A step that is halted and asked for again could be made twice.
  if (host_running_ && std::ranges::none_of(host_request_.actions, &ResumeAction::step)) {
    if (const std::optional<StopReply> stop = halt_host()) return host_stopped(*stop);
    for (ResumeAction& action : host_request_.actions) action.signal = kNoSignal;
    host_delay_.start(kLongestWaitInCall);
  }
  inferior_.session.resume(*device_request_);
}

void RunControl::device_stopped(debug::Stop stop) {
  if (stop.reason == Reason::ThreadExited && lone_step_start_) return outlive(std::move(stop));
  const std::optional<StopReply> host_stop = halt_host();
  if (host_stop || needs_announcement()) {
    held_stop_ = std::move(stop);
    return host_stop ? host_stopped(*host_stop) : announce();
  }
  if (stop.reason == Reason::ThreadExited) return step_out_of_kernel(stop);
  if (report_by_detour(stop)) return;
  report_device_stop(stop);
}

// GDB steps a thread alone to pass a breakpoint, here one on a kernel's last instruction, and only
// its next request shows whether the user is continuing or stepping off the end.
void RunControl::outlive(debug::Stop exit) {
  ++lone_step_start_->rip;
  held_stop_ = std::move(exit);
  report_ghost(*lone_step_start_, kSignalTrap);
}

// If a process ends while GDB steps a thread alone past a breakpoint, as one does that was killed
// there, GDB never resumes anything again. So that step is made to succeed.
bool RunControl::delay_end(const StopReply& end) {
  const std::vector<ResumeAction>& actions = host_request_.actions;
  if (actions.size() != 1 || !actions.front().step) return false;
  StopReply stop = StopReply::of_thread(actions.front().threads, kSignalTrap);
  for (const std::string field : {amd64::kRbpField, amd64::kRspField, amd64::kRipField}) {
    const std::uint64_t value = register_from_hex(inferior_.host_stop.field(field).value_or(""));
    stop.add(field, register_to_hex(field == amd64::kRipField ? value + 1 : value));
  }
  if (device_running_) inferior_.session.suspend();
  inferior_.untold_end = end;
  report(stop);
  return true;
}

void RunControl::host_stopped(const StopReply& stop) {
  host_running_ = false;
  if (stop.ends_process() && delay_end(stop)) return;
  ++inferior_.host_stops;
  const Thread thread = stop.thread();
  if (stop.kind == 'T') inferior_.host_stop = stop;
  if (host_return_.is_arrival(stop)) return host_returned();
  if (stop.is_signal(kSignalInterrupt) && !held_stop_ && device_running_) {
    if (const auto in_kernel = inferior_.session.interrupt()) return report_device_stop(*in_kernel);
  }
  if (device_running_) inferior_.session.suspend();
  if (stop.ends_process()) remove_process(thread.pid);

  for (const char* birth : {"fork", "vfork"}) {
    if (const auto child = stop.field(birth)) inferior_.processes.insert(Thread::parse(*child).pid);
  }
  if (thread.pid == inferior_.pid) {
    if (stop.field("vfork")) in_vfork_ = true;
    if (stop.field("vforkdone")) in_vfork_ = false;
    if (stop.field("exec")) {
      inferior_.announcer.restart(inferior_.session.symbol_files());
      inferior_.host_breakpoints.clear();
    }
  }
  report(stop);
}

bool RunControl::needs_announcement() const {
  return inferior_.breakpoints.contains(JitAnnouncer::kRegisterCode) &&
         inferior_.announcer.count() < inferior_.session.symbol_files().size();
}

// GDB would take a stepping thread's sudden move for the end of its step, so another stands in.
void RunControl::announce() {
  if (const std::optional<StopReply> stop = halt_host()) return host_stopped(*stop);
  Thread thread = inferior_.host_stop.thread();
  const std::optional<ResumeAction> action = host_request_.action_for(thread);
  if (thread.pid != inferior_.pid || !action || action->step) {
    thread = {inferior_.pid, Inferior::kSpareTid};
  }
  inferior_.announcer.add(inferior_.session.symbol_files()[inferior_.announcer.count()]);
  inferior_.announcing = thread;
  report_invented(StopReply::of_thread(thread, kSignalTrap).add("swbreak"));
}

// `wanted` if it lives, else the main thread, else the one that stopped last.
Thread RunControl::host_thread(std::int64_t wanted) {
  for (const std::int64_t tid : {wanted, inferior_.pid}) {
    const Thread thread{inferior_.pid, tid};
    if (tid != 0 && inferior_.host.exchange("T" + thread.text()) == "OK") return thread;
  }
  return inferior_.host_stop.thread();
}

void RunControl::report_device_stop(const debug::Stop& stop) {
  print(stop.text);
  if (stop.reason == Reason::Fatal) {
    const std::string process = fmt::format("{:x}", inferior_.pid);
    inferior_.host.exchange("vKill;" + process);
    remove_process(inferior_.pid);
    return report(StopReply{'X', stop.signal}.add("process", process));
  }
  const bool on_device = stop.on_device && inferior_.has_device_thread();
  // GDB has no breakpoint or step that would explain a SIGTRAP in these.
  const bool unexplained = stop.reason == Reason::Launch || stop.reason == Reason::ThreadExited;
  StopReply reply =
      StopReply::of_thread(on_device ? inferior_.device_thread() : host_thread(stop.host_thread),
                           unexplained ? kNoSignal : stop.signal);
  if (stop.reason == Reason::Breakpoint) reply.add("swbreak");
  if (stop.reason == Reason::HistoryBegin) reply.add("replaylog", "begin");
  if (stop.reason == Reason::Watch) {
    reply.add(watch_field(stop.watch_kind), fmt::format("{:x}", stop.watch_address));
  }
  if (on_device) {
    const debug::Registers registers = inferior_.session.registers();
    reply.add(amd64::kRbpField, register_to_hex(registers.rbp))
        .add(amd64::kRspField, register_to_hex(registers.rsp))
        .add(amd64::kRipField, register_to_hex(registers.rip));
    passing_aside_ = stop.aside && inferior_.breakpoints.contains(registers.rip);
  }
  report_invented(reply);
  if (stop.reason == Reason::Signal && stop.signal != kSignalInterrupt)
    last_stop_.problem = stop.text;
}

// GDB takes it that a stop selects its thread, so gdbserver must be told of one that it did not
// make.
void RunControl::report_invented(const StopReply& stop) {
  const Thread thread = stop.thread();
  if (!Inferior::is_invented(thread)) inferior_.host.exchange("Hg" + thread.text());
  report(stop);
}

void RunControl::report(const StopReply& stop) {
  host_delay_.cancel();
  launch_check_.cancel();
  const bool on_device = stop.thread() == inferior_.device_thread();
  if (device_steps()) step_was_cut_ = !on_device;
  if (stop.kind == 'T') inferior_.selected = stop.thread();
  running_ = device_running_ = false;
  lone_step_start_.reset();
  last_stop_ = {.ends_step = stop.is_signal(kNoSignal)};
  send_(stop.text());
}

void RunControl::print(std::string_view text) {
  if (text.empty()) return;
  if (running_) return send_('O' + to_hex(text));
  write_all(STDERR_FILENO, text);
}

}  // namespace lanestep::remote
