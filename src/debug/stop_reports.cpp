// The half of RunControl that tells GDB of a stop, and decides where the focus goes.
#include <fmt/format.h>

#include <algorithm>

#include "debug/debugger.hpp"
#include "debug/exception_names.hpp"
#include "debug/run_control.hpp"
#include "support/pop_front.hpp"

namespace lanestep::debug {
namespace {

std::string fault_text(const ProgramCode& code, const Fault& fault) {
  std::string text = fmt::format("\nCUDA Exception: {} (CUDA_EXCEPTION_{})\n",
                                 name_of(fault.exception), static_cast<unsigned>(fault.exception));
  if (fault.pc) {
    const symbols::SourceFrame source = code.source_at(*fault.pc);
    text += fmt::format("The exception was triggered at PC {:#x}  {}", fault.pc->value,
                        source.function);
    text += source.line != 0 ? fmt::format("  ({}:{})\n", source.file, source.line) : "\n";
  }
  return fault.detail.empty() ? text : text + fault.detail + "\n";
}

}  // namespace

void RunControl::take_as_stopped() {
  running_ = false;
  while (auto happened = debugger_.target.next_event()) {
    if (const auto* loaded = std::get_if<event::ModuleLoaded>(&*happened)) {
      debugger_.code.load(loaded->module);
    } else if (const auto* stopped = std::get_if<event::Stopped>(&*happened)) {
      debugger_.view.set_focus(stopped->thread);
      if ((fault_ = stopped->fault)) notify(fault_text(debugger_.code, *fault_));
    }
  }
  debugger_.code.publish();
  debugger_.view.settle_focus();
}

void RunControl::on_fault(const Fault& fault) {
  fault_ = fault;
  shown_focus_.reset();
  report({.reason = Stop::Reason::Signal,
          .signal = gdb_signal_of(fault.exception),
          .text = fault_text(debugger_.code, fault)},
         fault.lanes != 0 ? std::optional(fault.thread) : std::nullopt);
}

bool RunControl::report_watch() {
  while (!watch_hits_.empty()) {
    const event::WatchHit hit = pop_front(watch_hits_);
    const DeviceMemory::Watched* watched = debugger_.memory.find_watch(hit.watch);
    if (watched == nullptr) continue;
    text_if_seen_ = hit.text;
    report({.reason = Stop::Reason::Watch,
            .watch_address = watched->address + hit.offset,
            .watch_kind = watched->kind,
            .host_thread = hit.host_thread,
            .aside = hit.thread && cuts_step(*hit.thread)},
           hit.thread, watches_may_pass_);
    return true;
  }
  return false;
}

bool RunControl::report_hit(bool with_ask_gdb) {
  using Kind = HitReport::Kind;
  const auto hit = hits_.take(with_ask_gdb);
  if (!hit) return false;
  DeviceView& view = debugger_.view;
  const bool physical = debugger_.settings[Setting::ThreadSelection] == "physical";
  const ThreadId thread = view.nearest(hit->threads, view.focus_thread(), physical);
  const bool is_users = hit->kind != Kind::Launch && hit->kind != Kind::Internal;
  const bool may_pass = is_users && debugger_.breakpoints.may_be_passed(hit->pc);
  const bool aside =
      (may_pass || hit->kind == Kind::AskGdb || motion_.how.rejoin) && cuts_step(thread);
  if (hit->kind == Kind::AskGdb) {
    on_trial_ = true;
    running_ = false;
    view.set_focus(thread);
    const bool inserted = debugger_.breakpoints.is_inserted(hit->pc);
    events_.emplace_back(
        Stop{.reason = inserted ? Stop::Reason::Breakpoint : Stop::Reason::Step, .aside = aside});
    return true;
  }
  debugger_.breakpoints.launch_seen(thread.kernel);
  if (hit->kind == Kind::Plain) debugger_.breakpoints.focus_stopped_at(hit->pc);
  if (hit->kind == Kind::Launch) launch_stop_.reached();
  on_trial_ = false;
  report({.reason = hit->kind == Kind::Launch ? Stop::Reason::Launch : Stop::Reason::Breakpoint,
          .aside = aside},
         thread, may_pass);
  return true;
}

// Whether GDB, passing a hit of `thread`, would lose the step. If so, the step is kept for later.
bool RunControl::cuts_step(ThreadId thread) {
  const Resume& how = motion_.how;
  if (how.reverse || debugger_.target.simulation() == nullptr) return false;
  // The thread has been stepped off its end, and all run until the host is back.
  if (!motion_.step) return grain_ != Grain::Instruction && has_stepped_ && !on_trial_;
  const bool is_step = how.kind == Resume::Kind::Step;
  const bool by_lines = !motion_.step->until.empty();
  // GDB passes a breakpoint with a single step, in any command.
  if (is_step && !by_lines && (grain_ == Grain::Instruction || on_trial_)) return false;
  const bool in_call = is_step && by_lines && (how.over_calls || motion_.after_call) &&
                       debugger_.view.frames(thread).size() > motion_.frames.size();
  if (thread == motion_.step->thread && !in_call) return false;
  cut_ = motion_;
  return true;
}

void RunControl::report(Stop stop, std::optional<ThreadId> focus, bool in_passing) {
  running_ = false;
  focus_untold_ = in_passing;
  debugger_.code.publish();
  stop.on_device = focus && debugger_.view.warp_of(*focus) != nullptr;
  if (!stop.on_device) {
    debugger_.view.set_focus(std::nullopt);
    shown_focus_.reset();
  } else if (on_trial_ && stop.reason == Stop::Reason::Step) {
    debugger_.view.set_focus(focus);
  } else {
    if (in_passing) {
      on_trial_ = false;
      debugger_.view.set_focus(focus);
    } else {
      stop.text += move_focus(*focus);
    }
    note_return_value();
  }
  events_.emplace_back(std::move(stop));
}

void RunControl::note_return_value() {
  const ThreadId thread = *debugger_.view.focus_thread();
  const std::vector<Frame>& now = debugger_.view.frames(thread);
  const std::vector<Frame>& before = motion_.frames;
  if (motion_.how.reverse || now.empty() || now.size() >= before.size()) return;
  const std::size_t caller = before.size() - now.size();
  if (before[caller].pc != now.front().pc) return;
  const CodeAddress in_callee = before[caller - 1].pc;
  const symbols::Function* callee = debugger_.code.function_at(in_callee);
  if (callee == nullptr) return;
  if (const auto* type = debugger_.code.module_at(in_callee)->info(*callee).return_type) {
    const Bytes value = debugger_.view.warp_of(thread)->returned_value(thread.lane());
    debugger_.windows.set_return_value(*type, value);
  }
}

std::string RunControl::move_focus(ThreadId thread) {
  on_trial_ = focus_untold_ = false;
  debugger_.view.set_focus(thread);
  if (std::exchange(shown_focus_, thread) == thread) return {};
  return fmt::format("[Switching focus to CUDA {}]\n", debugger_.view.require_focus().describe());
}

std::string RunControl::stop_seen() {
  grain_ = Grain::Instruction;
  has_stepped_ = false;
  cut_.reset();
  std::string text = std::exchange(text_if_seen_, {});
  // A core file, or a process just attached to, has had no run in which to give its notices.
  while (!running_ && !events_.empty() && holds_alternative<Notice>(events_.front())) {
    text += std::get<Notice>(pop_front(events_)).text;
  }
  const auto focus = debugger_.view.focus_position();
  if (!focus) return text;
  hits_.drop(focus->thread, debugger_.view.frames(focus->thread).front().pc);
  return on_trial_ || focus_untold_ ? text + move_focus(focus->thread) : text;
}

}  // namespace lanestep::debug
