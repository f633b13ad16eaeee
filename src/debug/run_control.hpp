// Runs and stops the device for GDB, and decides where the focus goes.
//
// GDB hears of one thing at a time, while one stop of the device can hold many: hits in thousands
// of warps, several watchpoints, a fault. They wait here, and each resume first uses them up.
#pragma once

#include <deque>
#include <optional>

#include "debug/announcer.hpp"
#include "debug/device_memory.hpp"
#include "debug/hit_queue.hpp"
#include "debug/launch_stop.hpp"
#include "debug/step_plan.hpp"

namespace lanestep::debug {

struct Debugger;

class RunControl {
 public:
  explicit RunControl(Debugger& debugger);

  void reset();
  bool is_running() const { return running_; }
  bool is_local(const Resume& how) const;
  void resume(const Resume& how);
  void suspend();
  std::optional<Stop> interrupt();
  // For a core file: takes in its modules and the stop that it was written at.
  void take_as_stopped();
  void stop_at_next_launch(bool stop) { launch_stop_.want(stop); }
  // Which stepping command is running. It lasts until the user sees a stop.
  void step_by(Grain grain) { grain_ = grain; }
  // Some watchpoint has a condition or an ignore count.
  void set_watches_may_pass(bool may_pass) { watches_may_pass_ = may_pass; }

  std::optional<SessionEvent> next_event();
  void notify(std::string text);

  // GDB has shown the last stop to the user. Returns what is still to be said about it.
  std::string stop_seen();
  // Returns the line that tells of it, or nothing if the focus was there already.
  std::string move_focus(ThreadId thread);
  // The device was taken to another moment, not by a resume.
  void moved_in_time();

  const std::optional<Fault>& fault() const { return fault_; }

 private:
  struct Motion {
    Resume how;
    std::optional<Step> step;   // if only the focus's warp moves
    std::vector<Frame> frames;  // of the focus, at the start
    std::vector<HostAddress> launch_stack;
    std::uint32_t host_thread = 0;
    bool passes_toolkit = false;
    std::optional<Step> after_call;  // what is left to do when a function of the toolkit returns
    bool arrived = false;            // the step is over on the device, and its hits are queued
  };

  void plan(const Resume& how);
  bool return_to_cut_step();
  void rejoin(Motion cut);
  void leave_out_toolkit();
  bool pass_toolkit_call(CodeAddress pc);
  void arm();
  void go();
  bool report_waiting();
  void pause_for(SessionEvent event);
  void receive(TargetEvent happened);
  std::optional<SessionEvent> announce(const TargetEvent& happened);
  void on_stopped(event::Stopped stopped);
  void on_step_done();
  void end_step();
  void on_lane_exited();
  void on_fault(const Fault& fault);
  bool report_watch();
  bool report_hit(bool with_ask_gdb = true);
  bool cuts_step(ThreadId thread);
  // With `in_passing`, GDB may not stop, so the focus is told only if it does.
  void report(Stop stop, std::optional<ThreadId> focus, bool in_passing = false);
  void note_return_value();

  Debugger& debugger_;
  HitQueue hits_;
  std::deque<event::WatchHit> watch_hits_;
  std::deque<TargetEvent> raced_;  // events that hold the target and came with a suspend()
  std::deque<SessionEvent> events_;
  std::string text_if_seen_;  // GDB passes a watch's hit if the value is as before
  Motion motion_;
  std::optional<Motion> cut_;  // by the last stop, if that was `aside` and the user has not seen it
  bool running_ = true;
  LaunchStop launch_stop_;
  Grain grain_ = Grain::Instruction;
  bool has_stepped_ = false;  // since the user last saw a stop
  std::optional<Fault> fault_;
  std::optional<ThreadId> shown_focus_;  // the last that the user was told of
  // The focus is a lane that GDB is testing a condition in, and will probably pass.
  bool on_trial_ = false;
  bool focus_untold_ = false;
  bool watches_may_pass_ = false;
};

}  // namespace lanestep::debug
