#include <algorithm>

#include "support/error.hpp"
#include "targets/sim/motions.hpp"

namespace lanestep::targets {
namespace {

class StepForwards final : public Motion, sim::Observer {
 public:
  StepForwards(Machine& machine, debug::Step step)
      : machine_(machine),
        timeline_(machine.timeline),
        step_(std::move(step)),
        lane_(step_.thread.lane()) {
    sim::Warp* warp = machine.find(step_.thread);
    if (warp == nullptr) throw_internal("stepping a thread that is not resident");
    key_ = history::key_of(*warp);
    kernel_ = machine.debuggee.kernel_of(*warp->block->launch);
    const sim::Group& group = *warp->group_of(lane_);
    depth_ = warp->frames[group.frame].depth;
    moved_ = step_.under_way || group.wait != sim::Wait::None;
    warp->past_breakpoint |= group.lanes;
    if (!step_.same_command) machine.solo = {};
  }

  std::optional<Stopped> advance() override {
    const auto until = std::chrono::steady_clock::now() + kSlice;
    sim::Warp* warp = history::find_warp(machine_.engine, key_);
    for (unsigned turn = 1; turn % 64 != 0 || std::chrono::steady_clock::now() < until; ++turn) {
      if (warp == nullptr || !has_lane(warp->live, lane_)) {
        return machine_.stop(Stopped::Cause::LaneExited);
      }
      if (has_arrived(*warp)) {
        warp->past_breakpoint |= warp->group_of(lane_)->lanes;
        if (!timeline_.in_past()) timeline_.note_arrival(*warp);
        return machine_.stop(Stopped::Cause::StepDone);
      }
      if (!machine_.hits.empty()) return machine_.stop(Stopped::Cause::Hits);
      const bool in_past = timeline_.in_past();
      const bool needs_others = !in_past && (!warp->can_run() || is_spinning());
      auto stopped = in_past ? follow_history() : needs_others ? move_others(*warp) : move(*warp);
      if (stopped) return stopped;
      if (in_past || needs_others) return std::nullopt;
    }
    return std::nullopt;
  }

 private:
  using Kind = sim::Outcome::Kind;

  // In turns of a loop that only polls.
  static constexpr std::uint32_t kPatience = 128;
  // In instructions. The first is for a loop that waits, but also writes.
  static constexpr std::uint64_t kLongestSolo = 4'000'000;
  static constexpr unsigned kSiblingTurn = 1024;
  static constexpr std::uint64_t kDeviceTurn = 4096;

  bool has_arrived(const sim::Warp& warp) const {
    const sim::Group& group = *warp.group_of(lane_);
    if (!moved_ || group.wait != sim::Wait::None) return false;
    if (step_.until.empty()) return true;
    if (&group != &warp.groups.front()) return false;
    if (step_.enter_calls && warp.frames[group.frame].depth > depth_) return true;
    return std::ranges::binary_search(step_.until, kernel_->address_of(warp, group));
  }

  bool is_spinning() const {
    return machine_.solo.polls >= kPatience || machine_.solo.instructions >= kLongestSolo;
  }

  std::optional<Stopped> interpret(const sim::Outcome& outcome) {
    if (outcome.kind == Kind::Hung && outcome.hang->certain)
      return machine_.stop_for_hang(*outcome.hang);
    if (outcome.kind == Kind::Faulted) machine_.forget_fault();
    return machine_.interpret(outcome);
  }

  std::optional<Stopped> move(sim::Warp& warp) {
    const bool own = has_lane(warp.active_lanes(), lane_);
    const history::Time before = timeline_.now();
    const std::uint32_t spins = warp.spins;
    const sim::Outcome outcome = timeline_.step(warp);
    moved_ |= own && timeline_.now() != before;
    machine_.solo.polls += warp.spins > spins ? 1 : 0;
    ++machine_.solo.instructions;
    return interpret(outcome);
  }

  bool is_pinned(const sim::Warp& warp) const {
    return std::ranges::find(step_.pinned, kernel_->thread_of(warp, 0)) != step_.pinned.end();
  }

  // The warps that the focus may be waiting for: its block's, or at a cluster barrier, more.
  std::vector<sim::Warp*> siblings_of(sim::Warp& focus) const {
    const bool whole_cluster = focus.groups.front().wait == sim::Wait::ClusterBarrier;
    std::vector<sim::Warp*> siblings;
    for (sim::Block& block : focus.block->cluster->blocks) {
      if (&block != focus.block && !whole_cluster) continue;
      for (sim::Warp& warp : block.warps) {
        if (&warp != &focus && warp.can_run()) siblings.push_back(&warp);
      }
    }
    return siblings;
  }

  std::optional<Stopped> move_others(sim::Warp& focus) {
    const bool spinning = focus.can_run();
    machine_.solo = {};
    bool helped = false;
    for (sim::Warp* sibling : siblings_of(focus)) {
      if (is_pinned(*sibling)) return machine_.stop(Stopped::Cause::Hits);
      bool polled = false;
      for (unsigned turn = 0; turn < kSiblingTurn && sibling->can_run(); ++turn) {
        if (auto stopped = interpret(timeline_.step(*sibling))) return stopped;
        polled |= sibling->spins != 0;
        if (!machine_.hits.empty() || (!spinning && focus.can_run())) return std::nullopt;
      }
      helped |= !sibling->can_run() || !polled;
    }
    return helped ? std::nullopt : move_device(focus);
  }

  // A lock or a flag may be another block's to release.
  std::optional<Stopped> move_device(sim::Warp& focus) {
    if (!step_.pinned.empty()) return machine_.stop(Stopped::Cause::Hits);
    timeline_.hold(focus);
    const sim::Outcome outcome = timeline_.run({kDeviceTurn});
    timeline_.release_all();
    return interpret(outcome);
  }

  // In the past the thread gets there as it did the first time, and what the other warps did
  // meanwhile is no news.
  std::optional<Stopped> follow_history() {
    const Attachment attachment(machine_.engine, *this);
    const sim::Outcome outcome = timeline_.replay(timeline_.present(), kSlice);
    if (outcome.kind == Kind::Stopped && std::exchange(stopped_before_, false))
      outcome.warp->past_stop = 0;
    std::erase_if(machine_.hits,
                  [&](const debug::Hit& hit) { return hit.warp != step_.thread.warp_start(); });
    return interpret(outcome);
  }

  std::uint32_t interests() const override { return sim::interest::kInstructions; }

  sim::Verdict before_instruction(const sim::Step& step) override {
    if (history::key_of(*step.warp) != key_) return sim::Verdict::Continue;
    if (has_arrived(*step.warp) && !step.repeated) {
      stopped_before_ = true;
      return sim::Verdict::Stop;
    }
    moved_ |= has_lane(step.warp->active_lanes(), lane_);
    return sim::Verdict::StopAfter;
  }

  Machine& machine_;
  history::Timeline& timeline_;
  debug::Step step_;
  unsigned lane_;
  history::WarpKey key_;
  const RunningKernel* kernel_ = nullptr;
  std::uint32_t depth_ = 0;
  bool moved_ = false;
  bool stopped_before_ = false;
};

}  // namespace

std::unique_ptr<Motion> step_forwards(Machine& machine, debug::Step step) {
  return std::make_unique<StepForwards>(machine, std::move(step));
}

}  // namespace lanestep::targets
