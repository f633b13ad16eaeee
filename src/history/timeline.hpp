// Drives the engine for a debugger, so that it can be taken back to any earlier instruction.
//
// The engine is deterministic, so all that needs recording is what the debugger does to it: how far
// it lets it run, which warps it steps and holds, and what it edits. Going back is restoring a
// checkpoint and replaying that log. At the end of the log the engine is at the "present"; before
// that it is in the "past", where it can only follow the log. Work from outside, such as a copy or
// another launch, is not logged: the history restarts after it.
#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "history/checkpoints.hpp"

namespace lanestep::history {

class Timeline {
 public:
  using Duration = std::chrono::microseconds;
  using Change = std::function<void(sim::Engine& engine)>;

  explicit Timeline(sim::Engine& engine);

  // With 0, nothing is kept.
  void set_limit(std::size_t bytes);
  bool is_recording() const { return limit_ != 0; }
  // Asked about each arrival at a breakpoint, in the past too. True ends the run or the step with a
  // Breakpoint outcome, and holds nothing.
  void set_filter(sim::BreakpointFilter filter) { filter_ = std::move(filter); }
  // Called as instructions begin or cease to be repeats, which some observers must not see.
  void on_repeating(std::function<void(bool repeating)> callback) {
    repeating_changed_ = std::move(callback);
  }
  bool is_repeating() const { return muted_; }
  // Called when what came after now() is given up.
  void on_future_lost(std::function<void()> callback) { future_lost_ = std::move(callback); }

  // `why` completes "nothing earlier is recorded, because".
  void restart(std::string why);
  const std::string& why_it_begins() const { return why_it_begins_; }

  Time now() const { return engine_.instructions(); }
  Time beginning() const { return checkpoints_.empty() ? now() : checkpoints_.oldest().time; }
  Time present() const { return in_past() ? present_ : now(); }
  bool in_past() const { return cursor_ < log_.size(); }
  const Checkpoints& checkpoints() const { return checkpoints_; }

  // These are for the present.
  sim::Outcome run(sim::RunLimits limits);
  // Unlike the engine's, it heeds breakpoints.
  sim::Outcome step(sim::Warp& warp);
  void hold(sim::Warp& warp);
  void release_all();
  // A replay offers the warp to the filter at this moment. For one that is to pass its breakpoint,
  // since later checkpoints have it as offered already.
  void note_arrival(sim::Warp& warp);
  void fill_device();

  // Discards any future. `overwritten` is the global memory that the change writes, as it is now.
  void edit(Change change, sim::SavedPage overwritten = {});
  // Runs `experiment`, which may step the engine, and then undoes it.
  void try_out(const Change& experiment);

  // Follows the log as far as `until`. It returns sooner at a breakpoint, an observer's stop, the
  // release of held warps, or after about `slice` unless that is zero. The filter hears of held
  // warps at their release, so every warp that it hears of is still there on return.
  sim::Outcome replay(Time until, Duration slice);
  bool has_reached(Time time) const;
  // Goes to the latest checkpoint at or before `time`.
  void rewind(Time time);
  // Passing all breakpoints and stops.
  void go_to(Time time);
  // Starts the block that is to execute the next instruction, if the log is about to do that.
  void look_ahead();

 private:
  struct Run {
    Time until;
    bool start_blocks;
  };
  // Brings the scheduler to just before its next instruction. Only there is its state the same
  // however a run was ended.
  struct Settle {
    bool start_blocks;
  };
  struct Steps {
    Time until;
    WarpKey warp;
  };
  struct Hold {
    WarpKey warp;
  };
  struct Release {};
  struct Fill {};
  struct Edit {
    Change change;
    sim::SavedPage overwritten;
  };
  struct Check {
    std::uint64_t digest;
  };
  using Action =
      std::variant<Run, Settle, Steps, Hold, Release, Fill, std::shared_ptr<Edit>, Check>;

  // The first run got past any fault that a replay meets, so a checker must have skipped it.
  struct FaultSkipper final : sim::Observer {
    std::uint32_t interests() const override { return 0; }
    sim::Verdict on_fault(const sim::Step& /*step*/, const sim::Fault& /*fault*/) override {
      return sim::Verdict::Skip;
    }
  };

  bool is_holding() const { return !held_.empty(); }
  void record(Action action);
  void settle();
  void checkpoint_if_due();
  void add_checkpoint();
  sim::Outcome run_engine(const sim::RunLimits& limits);
  bool offer(sim::Warp& warp);
  sim::Outcome step_heeding(sim::Warp& warp);
  void release_held();
  void set_in_past(bool in_past);
  void discard_future();
  void diverge();

  // Each does what it can of one action, and moves the cursor on once that is all.
  struct Player;

  sim::Engine& engine_;
  Checkpoints checkpoints_;
  std::size_t limit_ = 0;
  sim::BreakpointFilter filter_;
  std::function<void(bool repeating)> repeating_changed_;
  FaultSkipper fault_skipper_;
  std::function<void()> future_lost_;
  std::string why_it_begins_;

  std::vector<Action> log_;
  std::size_t cursor_ = 0;
  Time present_ = 0;
  bool muted_ = false;
  std::optional<bool> unsettled_;  // start_blocks of a run that no Settle has followed
  std::vector<WarpKey> held_;
  std::vector<sim::Outcome> unclaimed_;  // met while settling, for the next run() to return
  std::optional<Time> faulted_at_;
};

}  // namespace lanestep::history
