// Going backwards is a search: replay the stretch from the last checkpoint, note the latest thing
// of interest, and if there is none, do the same with the stretch before.
#include <fmt/format.h>

#include <algorithm>

#include "support/error.hpp"
#include "targets/sim/motions.hpp"

namespace lanestep::targets {
namespace {

using history::Time;

struct Candidate {
  Time time = 0;
  Stopped stop;
};

class Search : public Motion {
 public:
  explicit Search(Machine& machine)
      : machine_(machine), timeline_(machine.timeline), origin_(timeline_.now()), end_(origin_) {
    machine.forget_fault();
  }

  std::optional<Stopped> advance() final {
    if (!stretch_start_ && !begin_stretch()) return land(at_beginning());
    if (!timeline_.has_reached(end_)) note(replay());
    if (!timeline_.has_reached(end_)) return std::nullopt;
    if (auto found = end_stretch()) return land(std::move(*found));
    end_ = *std::exchange(stretch_start_, std::nullopt);
    return std::nullopt;
  }

 protected:
  virtual sim::Outcome replay() { return timeline_.replay(end_, kSlice); }
  // Whether the stretch that ends at `end_` needs replaying.
  virtual bool matters() const { return true; }
  virtual std::optional<Candidate> end_stretch() { return std::move(latest_); }
  virtual Candidate at_beginning() { return {timeline_.beginning(), history_begin()}; }

  Stopped history_begin() const {
    const std::string& why = timeline_.why_it_begins();
    return {
        .cause = Stopped::Cause::HistoryBegin,
        .text = why.empty() ? "" : fmt::format("Nothing earlier is recorded, because {}.\n", why)};
  }

  Machine& machine_;
  history::Timeline& timeline_;
  const Time origin_;
  Time end_;
  std::optional<Candidate> latest_;  // hit of a breakpoint or a watch

 private:
  bool begin_stretch() {
    while (end_ > timeline_.beginning() && !matters()) {
      end_ = timeline_.checkpoints().at_or_before(end_ - 1).time;
    }
    if (end_ <= timeline_.beginning()) return false;
    timeline_.rewind(end_ - 1);
    machine_.watcher.reset();
    stretch_start_ = timeline_.now();
    return true;
  }

  void note(const sim::Outcome& outcome) {
    auto stopped = machine_.interpret(outcome);
    if (stopped && stopped->cause == Stopped::Cause::Watch) {
      machine_.hits = std::exchange(stopped->hits, {});
      latest_ = {timeline_.now() - 1, std::move(*stopped)};
    }
    if (machine_.hits.empty()) return;
    Stopped hits = machine_.stop(Stopped::Cause::Hits);
    if (timeline_.now() >= origin_) return;
    // The next search begins before this moment, and would miss any that were left out.
    if (latest_ && latest_->time == timeline_.now())
      std::ranges::copy(latest_->stop.hits, std::back_inserter(hits.hits));
    latest_ = {timeline_.now(), std::move(hits)};
  }

  Stopped land(Candidate candidate) {
    machine_.hits.clear();
    const auto watches = machine_.watcher.set({});
    timeline_.go_to(candidate.time);
    std::vector<debug::ThreadId> threads;
    for (const debug::Hit& hit : candidate.stop.hits)
      threads.push_back(hit.warp.with_lane(first_lane(hit.lanes)));
    for (const auto& hit : candidate.stop.watches) threads.push_back(*hit.thread);
    if (candidate.stop.thread) threads.push_back(*candidate.stop.thread);
    // A block starts just before its first instruction.
    const auto is_missing = [&](debug::ThreadId thread) {
      return machine_.find(thread) == nullptr;
    };
    if (threads.empty() || std::ranges::any_of(threads, is_missing)) timeline_.look_ahead();
    for (const debug::ThreadId thread : threads) {
      if (sim::Warp* warp = machine_.find(thread))
        warp->past_breakpoint |= warp->group_of(thread.lane())->lanes;
    }
    machine_.watcher.set(watches);
    return std::move(candidate.stop);
  }

  std::optional<Time> stretch_start_;
};

class RunBackwards final : public Search {
 public:
  using Search::Search;

 private:
  bool matters() const override {
    return !machine_.watcher.empty() ||
           (machine_.filter() != nullptr && machine_.debuggee.has_breakpoints());
  }
};

class StepBackwards final : public Search, sim::Observer {
 public:
  StepBackwards(Machine& machine, debug::ThreadId thread, debug::Undo undo)
      : Search(machine), thread_(thread), undo_(std::move(undo)) {
    const sim::Warp* warp = machine.find(thread);
    if (warp == nullptr) throw_internal("stepping a thread that is not resident");
    key_ = history::key_of(*warp);
    kernel_ = machine.debuggee.kernel_of(*warp->block->launch);
  }

 private:
  struct Executed {
    Time time;
    sim::CodePlace place;
    std::uint32_t depth;
  };

  sim::Outcome replay() override {
    const Attachment attachment(machine_.engine, *this);
    return Search::replay();
  }

  bool matters() const override {
    return !machine_.watcher.empty() || timeline_.checkpoints().may_have_run(key_, end_ - 1);
  }

  Candidate step_done() const {
    return {*undone_to_, {.cause = Stopped::Cause::StepDone, .thread = thread_}};
  }

  std::optional<Candidate> end_stretch() override {
    const std::vector<Executed> trace = std::exchange(trace_, {});
    for (auto each = trace.rbegin(); each != trace.rend(); ++each) {
      if (!undo_(kernel_->address_of(each->place), each->depth + 1)) return step_done();
      if (latest_ && latest_->time >= each->time) return std::move(latest_);
      undone_to_ = each->time;
    }
    return std::nullopt;
  }

  // The thread has nothing earlier, so it stays where it is, or at its first instruction.
  Candidate at_beginning() override {
    if (undone_to_) return step_done();
    Candidate candidate{origin_, history_begin()};
    candidate.stop.thread = thread_;
    return candidate;
  }

  std::uint32_t interests() const override { return sim::interest::kInstructions; }

  sim::Verdict before_instruction(const sim::Step& step) override {
    if (step.warp->index == key_.warp && has_lane(step.warp->active_lanes(), thread_.lane()) &&
        history::key_of(*step.warp) == key_) {
      const sim::Frame& frame = step.frame();
      trace_.push_back(
          {timeline_.now(), {frame.code->function_index, step.op->index}, frame.depth});
    }
    return sim::Verdict::Continue;
  }

  debug::ThreadId thread_;
  debug::Undo undo_;
  history::WarpKey key_;
  const RunningKernel* kernel_ = nullptr;
  std::vector<Executed> trace_;
  std::optional<Time> undone_to_;
};

}  // namespace

std::unique_ptr<Motion> run_backwards(Machine& machine) {
  return std::make_unique<RunBackwards>(machine);
}

std::unique_ptr<Motion> step_backwards(Machine& machine, debug::ThreadId thread, debug::Undo undo) {
  machine.set_filter(nullptr);
  return std::make_unique<StepBackwards>(machine, thread, std::move(undo));
}

}  // namespace lanestep::targets
