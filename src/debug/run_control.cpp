#include "debug/run_control.hpp"

#include <algorithm>

#include "debug/debugger.hpp"
#include "debug/exception_names.hpp"
#include "debug/step_plan.hpp"
#include "support/error.hpp"
#include "support/pop_front.hpp"

namespace lanestep::debug {

RunControl::RunControl(Debugger& debugger)
    : debugger_(debugger), hits_(debugger.view, debugger.breakpoints), launch_stop_(debugger) {}

void RunControl::reset() {
  moved_in_time();
  raced_.clear();
  std::erase_if(events_, [](const SessionEvent& each) { return !holds_alternative<Notice>(each); });
  motion_ = {};
  shown_focus_.reset();
  debugger_.view.set_focus(std::nullopt);
  running_ = true;
}

void RunControl::moved_in_time() {
  debugger_.view.forget();
  hits_.clear();
  watch_hits_.clear();
  fault_.reset();
  cut_.reset();
  on_trial_ = focus_untold_ = false;
}

// GDB runs `finish`, `until` and a `next` over a call by setting a breakpoint of its own and
// continuing. It also keeps one where a watched variable goes out of scope.
bool RunControl::is_local(const Resume& how) const {
  if (!debugger_.view.focus_thread() || (fault_ && !how.reverse)) return false;
  if (how.reverse || how.kind == Resume::Kind::Step) return true;
  if (how.rejoin) return false;
  const bool may_be_stepping = grain_ != Grain::Instruction || !debugger_.memory.has_watches();
  return !on_trial_ && may_be_stepping && !debugger_.breakpoints.internal_addresses().empty();
}

void RunControl::resume(const Resume& how) {
  if (!debugger_.target.capabilities().executes) {
    throw_bad_input("A core file cannot be run", "Start the program with `lanestep PROGRAM`.");
  }
  if (how.reverse) debugger_.simulation("Running backwards");
  if (running_) {
    // At the start of a run, or when the host alone was stopped.
    debugger_.target.suspend();
    debugger_.view.forget();
    while (auto happened = debugger_.target.next_event()) raced_.push_back(std::move(*happened));
  }
  if (fault_ && !debugger_.target.capabilities().resumes_after_fault) {
    report({.reason = Stop::Reason::Fatal,
            .signal = gdb_signal_of(fault_->exception),
            .text = "A GPU cannot go on after a fault, so the program is ended.\n"},
           std::nullopt);
    return;
  }
  if (how.reverse != motion_.how.reverse) {
    hits_.clear();
    watch_hits_.clear();
  }
  text_if_seen_.clear();
  running_ = true;
  const bool was_cut = return_to_cut_step();
  if (auto cut = std::exchange(cut_, std::nullopt); cut && how.rejoin)
    return rejoin(std::move(*cut));
  plan(how);
  if (motion_.step && how.kind == Resume::Kind::Continue) motion_.step->under_way = was_cut;
  if (!report_waiting()) go();
}

// GDB has passed the hit, and the user's command is still about the thread that it began in.
bool RunControl::return_to_cut_step() {
  if (!cut_ || debugger_.view.warp_of(cut_->step->thread) == nullptr) return false;
  debugger_.view.set_focus(cut_->step->thread);
  on_trial_ = false;
  return true;
}

void RunControl::rejoin(Motion cut) {
  motion_ = std::move(cut);
  motion_.how.rejoin = true;
  arm();
  if (report_waiting()) return;
  Step& step = *motion_.step;
  if (debugger_.view.warp_of(step.thread) == nullptr) return on_lane_exited();
  if (motion_.arrived) return end_step();
  const std::vector<Frame>& frames = debugger_.view.frames(step.thread);
  if (step.enter_calls && frames.size() > motion_.frames.size()) return on_step_done();
  step.under_way = frames.front().pc != motion_.frames.front().pc;
  go();
}

void RunControl::plan(const Resume& how) {
  DeviceView& view = debugger_.view;
  const bool local = is_local(how);
  if (on_trial_ && how.kind == Resume::Kind::Continue) view.set_focus(shown_focus_);
  motion_ = {how};
  motion_.how.over_calls |= grain_ == Grain::LineOverCalls;
  const auto focus = view.focus_position();
  if (focus) {
    motion_.frames = view.frames(focus->thread);
    motion_.launch_stack = focus->kernel->host_stack;
    motion_.host_thread = focus->kernel->host_thread;
  }
  if (local && focus && how.kind == Resume::Kind::Step) {
    auto exits = exits_of_line(debugger_.code, motion_.frames, motion_.how);
    const bool enter_calls = !exits.empty() && !motion_.how.over_calls;
    motion_.step = Step{focus->thread, std::move(exits), enter_calls};
    if (enter_calls && !how.reverse) leave_out_toolkit();
  } else if (local && focus && !how.reverse) {
    motion_.step = Step{focus->thread, debugger_.breakpoints.internal_addresses()};
  }
  arm();
}

// GDB would leave the toolkit's inlined code an instruction at a time, at 17 ms each on a GPU.
void RunControl::leave_out_toolkit() {
  ToolkitCode& toolkit = debugger_.toolkit;
  const CodeAddress pc = motion_.frames.front().pc;
  const symbols::Module& module = *debugger_.code.module_at(pc);
  motion_.passes_toolkit = !debugger_.settings.is_on(Setting::StepIntoToolkit) &&
                           !toolkit.holds(module, module.row_at(pc)) &&
                           !toolkit.holds_function_at(module, pc);
  if (!motion_.passes_toolkit) return;
  const symbols::CodeRange function = module.function_at(pc)->code;
  const CodeAddress caller = way_out(debugger_.code, motion_.frames).value_or(function.start);
  std::erase_if(motion_.step->until, [&](CodeAddress exit) {
    return exit != caller && toolkit.holds(module, module.row_at(exit));
  });
}

// Whether the step goes on from `pc`: to the end of a function of the toolkit, or from there.
bool RunControl::pass_toolkit_call(CodeAddress pc) {
  const ThreadId thread = motion_.step->thread;
  const std::vector<Frame> frames = debugger_.view.frames(thread);
  const bool in_call = frames.size() > motion_.frames.size();
  if (motion_.after_call) {
    if (in_call) return true;
    motion_.step = std::exchange(motion_.after_call, std::nullopt);
    return !std::ranges::binary_search(motion_.step->until, pc);
  }
  const symbols::Module* module = debugger_.code.module_at(pc);
  if (!in_call || module == nullptr) return false;
  // GDB would step over a function without lines, and so over the one that it forwards to.
  const symbols::Function* function = module->function_at(pc);
  if (const auto* target = function != nullptr ? module->forwarded_to(*function) : nullptr) {
    if (const CodeAddress body = module->info(*target).body;
        !debugger_.toolkit.holds_function_at(*module, body)) {
      motion_.step = Step{thread, {body}};
      return true;
    }
  }
  if (!debugger_.toolkit.holds_function_at(*module, pc)) return false;
  const CodeAddress back = frames[frames.size() - motion_.frames.size()].pc;
  motion_.after_call = std::exchange(motion_.step, Step{thread, {back}});
  return true;
}

void RunControl::arm() {
  Breakpoints::Motion motion{.focus = debugger_.view.focus_thread(),
                             .stepping = motion_.step.has_value()};
  for (std::size_t depth = 0; depth < motion_.frames.size(); ++depth) {
    const CodeAddress pc = motion_.frames[depth].pc;
    if (depth > 0) {
      motion.likely_internal.push_back(pc);
    } else if (const symbols::Function* function = debugger_.code.function_at(pc)) {
      const CodeAddress body = debugger_.code.module_at(pc)->info(*function).body;
      if (pc < body) motion.likely_internal.push_back(body);
    }
  }
  Breakpoints& breakpoints = debugger_.breakpoints;
  breakpoints.stop_launches(launch_stop_.is_wanted() ||
                            debugger_.settings.is_on(Setting::BreakOnLaunch));
  debugger_.target.set_breakpoints(breakpoints.prepare(std::move(motion)));
  debugger_.memory.arm_watches();
}

bool RunControl::report_waiting() {
  while (running_ && !raced_.empty()) {
    TargetEvent happened = pop_front(raced_);
    auto* stopped = std::get_if<event::Stopped>(&happened);
    using Cause = event::Stopped::Cause;
    if (stopped != nullptr && (stopped->cause == Cause::Hits || stopped->cause == Cause::StepDone ||
                               stopped->cause == Cause::LaneExited)) {
      hits_.add(std::move(stopped->hits));  // the step that it ended was abandoned
    } else if (const auto* loaded = std::get_if<event::ModuleLoaded>(&happened)) {
      if (debugger_.code.load(loaded->module)) {
        running_ = false;
        events_.emplace_back(ModulesChanged{});
      }
      arm();
    } else if (!holds_alternative<event::WatchHitComing>(happened)) {
      receive(std::move(happened));
    }
  }
  if (!running_ || report_watch()) return true;
  // GDB steps over the breakpoint after each lane that it rejects, which would move the others.
  return (!motion_.step || on_trial_) && report_hit();
}

void RunControl::go() {
  Target& target = debugger_.target;
  if (motion_.how.kind == Resume::Kind::Continue) on_trial_ = false;
  if (motion_.step) motion_.step->pinned = hits_.waiting_warps();
  fault_.reset();
  debugger_.view.forget();
  debugger_.windows.set_return_value(symbols::void_type(), {});
  if (motion_.how.reverse && motion_.step) {
    target.simulation()->step_backwards(
        motion_.step->thread, undo_step(debugger_.code, motion_.frames, grain_,
                                        debugger_.breakpoints.user_addresses(std::nullopt)));
  } else if (motion_.how.reverse) {
    target.simulation()->resume_backwards(debugger_.breakpoints);
  } else if (motion_.step) {
    motion_.step->same_command = std::exchange(has_stepped_, true);
    target.step(*motion_.step, debugger_.breakpoints);
    motion_.step->under_way = motion_.arrived = false;
  } else {
    target.resume(debugger_.breakpoints);
  }
}

void RunControl::suspend() {
  if (!running_) return;
  debugger_.target.suspend();
  running_ = false;
  debugger_.view.forget();
  while (auto happened = debugger_.target.next_event()) {
    auto announcement = announce(*happened);
    if (announcement && holds_alternative<Notice>(*announcement)) {
      events_.push_back(std::move(*announcement));
    } else {
      raced_.push_back(std::move(*happened));
    }
  }
  debugger_.view.settle_focus();
  shown_focus_.reset();
}

std::optional<Stop> RunControl::interrupt() {
  suspend();
  const auto focus = debugger_.view.focus_thread();
  if (!focus) return std::nullopt;
  debugger_.code.publish();
  return Stop{.reason = Stop::Reason::Signal, .signal = kGdbSigint, .text = move_focus(*focus)};
}

std::optional<SessionEvent> RunControl::next_event() {
  while (events_.empty()) {
    auto happened = debugger_.target.next_event();
    if (!happened) return std::nullopt;
    if (running_) {
      receive(std::move(*happened));
    } else {
      raced_.push_back(std::move(*happened));
    }
  }
  return pop_front(events_);
}

void RunControl::notify(std::string text) {
  if (!text.empty()) events_.emplace_back(Notice{std::move(text)});
}

void RunControl::pause_for(SessionEvent event) {
  running_ = false;
  debugger_.view.set_focus(debugger_.view.focus() ? debugger_.view.focus_thread() : std::nullopt);
  events_.push_back(std::move(event));
}

void RunControl::receive(TargetEvent happened) {
  if (auto* stopped = std::get_if<event::Stopped>(&happened)) {
    debugger_.view.forget();
    on_stopped(std::move(*stopped));
  } else if (const auto* loaded = std::get_if<event::ModuleLoaded>(&happened)) {
    debugger_.view.forget();
    if (debugger_.code.load(loaded->module)) {
      pause_for(ModulesChanged{});
    } else {
      arm();
      go();
    }
  } else if (holds_alternative<event::WatchHitComing>(happened)) {
    debugger_.view.forget();
    pause_for(HostShouldWait{});
  } else if (auto announcement = announce(happened)) {
    if (holds_alternative<Stop>(*announcement)) suspend();
    events_.push_back(std::move(*announcement));
  }
}

std::optional<SessionEvent> RunControl::announce(const TargetEvent& happened) {
  launch_stop_.see(happened);
  return debugger_.announcer.announce(happened);
}

void RunControl::on_stopped(event::Stopped stopped) {
  using Cause = event::Stopped::Cause;
  hits_.add(std::move(stopped.hits));
  watch_hits_.insert(watch_hits_.end(), stopped.watches.begin(), stopped.watches.end());
  if (stopped.fault) {
    on_fault(*stopped.fault);
  } else if (stopped.cause == Cause::Finding) {
    report({.reason = Stop::Reason::Signal,
            .host_thread = stopped.host_thread,
            .text = std::move(stopped.text)},
           stopped.thread);
  } else if (report_watch()) {
    return;
  } else if (stopped.cause == Cause::HistoryBegin) {
    debugger_.view.settle_focus();
    report({.reason = Stop::Reason::HistoryBegin, .text = std::move(stopped.text)},
           debugger_.view.focus_thread());
  } else if (stopped.cause == Cause::StepDone && motion_.step) {
    on_step_done();
  } else if (stopped.cause == Cause::LaneExited) {
    on_lane_exited();
  } else if (!report_hit()) {
    go();
  }
}

void RunControl::on_step_done() {
  const ThreadId thread = motion_.step->thread;
  Warp* warp = debugger_.view.warp_of(thread);
  if (warp == nullptr) return on_lane_exited();
  // The lanes will pass a breakpoint that the step ended on, so this is their hit.
  const WarpState state = warp->state();
  const CodeAddress pc = warp->pc(thread.lane());
  if (debugger_.breakpoints.is_user(pc) && state.pc == pc && !motion_.how.reverse) {
    hits_.add({{state.first_thread, state.active, pc}});
  }
  // A step backwards halts at every breakpoint. In a call, GDB would not find its way on from one.
  if (motion_.how.reverse && motion_.how.over_calls && debugger_.breakpoints.is_user(pc) &&
      debugger_.view.frames(thread).size() > motion_.frames.size()) {
    const Verdict verdict = debugger_.breakpoints.judge(*warp, pc, lane_bit(thread.lane()));
    if ((verdict.plain | verdict.met | verdict.ask_gdb) == 0) return go();
  }
  motion_.arrived = true;
  end_step();
}

void RunControl::end_step() {
  if (report_hit(false)) return;
  const ThreadId thread = motion_.step->thread;
  const CodeAddress pc = debugger_.view.warp_of(thread)->pc(thread.lane());
  const bool in_recursive_call = motion_.how.over_calls && !motion_.step->until.empty() &&
                                 motion_.how.kind == Resume::Kind::Step && !motion_.how.reverse &&
                                 debugger_.view.frames(thread).size() > motion_.frames.size();
  if (in_recursive_call || (motion_.passes_toolkit && pass_toolkit_call(pc))) return go();
  const bool asked_to_step = motion_.how.kind == Resume::Kind::Step;
  // This may be the step with which GDB passes a hit.
  report({.reason = asked_to_step ? Stop::Reason::Step : Stop::Reason::Breakpoint}, thread,
         focus_untold_ && thread != shown_focus_);
}

void RunControl::on_lane_exited() {
  if (report_hit(false)) return;
  report({.reason = Stop::Reason::ThreadExited,
          .host_thread = motion_.host_thread,
          .launch_stack = motion_.launch_stack},
         std::nullopt);
}

}  // namespace lanestep::debug
