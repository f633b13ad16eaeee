#include "targets/sim/motions.hpp"

namespace lanestep::targets {
namespace {

class RunForwards final : public Motion {
 public:
  explicit RunForwards(Machine& machine) : machine_(machine), timeline_(machine.timeline) {}
  ~RunForwards() override { end_gathering(); }

  bool needs_server() const override { return !timeline_.in_past(); }

  std::optional<Stopped> advance() override {
    auto stopped = timeline_.in_past() ? replay() : deadline_ ? gather() : run();
    if (stopped) end_gathering();
    return stopped;
  }

 private:
  using Kind = sim::Outcome::Kind;

  // How many instructions the other resident warps have, between them, to reach a breakpoint.
  static constexpr std::uint64_t kGatheringBudget = 2'000'000;

  std::optional<Stopped> replay() {
    if (auto stopped = machine_.interpret(timeline_.replay(timeline_.present(), kSlice)))
      return stopped;
    if (machine_.hits.empty()) return std::nullopt;
    return machine_.stop(Stopped::Cause::Hits);
  }

  std::optional<Stopped> run() {
    // The history may have ended among held warps.
    timeline_.release_all();
    const sim::Outcome outcome = timeline_.run({.time = kSlice});
    if (auto stopped = machine_.interpret(outcome)) return stopped;
    if (machine_.hits.empty()) return std::nullopt;
    if (outcome.kind != Kind::Breakpoint || !machine_.filter()->gathers(machine_.hits.back().pc)) {
      return machine_.stop(Stopped::Cause::Hits);
    }
    timeline_.hold(*outcome.warp);
    timeline_.fill_device();
    deadline_ = timeline_.now() + kGatheringBudget;
    return std::nullopt;
  }

  std::optional<Stopped> gather() {
    const auto until = std::chrono::steady_clock::now() + kSlice;
    while (timeline_.now() < *deadline_) {
      const sim::Outcome outcome = timeline_.run({*deadline_ - timeline_.now(), kSlice, false});
      // The hits came first, and these will come again.
      if (outcome.kind == Kind::Faulted || outcome.kind == Kind::Hung) break;
      if (auto stopped = machine_.interpret(outcome)) return stopped;
      if (outcome.kind == Kind::Blocked || outcome.kind == Kind::Idle) break;
      if (outcome.kind == Kind::Breakpoint) timeline_.hold(*outcome.warp);
      if (std::chrono::steady_clock::now() >= until) return std::nullopt;
    }
    return machine_.stop(Stopped::Cause::Hits);
  }

  void end_gathering() {
    if (std::exchange(deadline_, std::nullopt)) timeline_.release_all();
  }

  Machine& machine_;
  history::Timeline& timeline_;
  std::optional<history::Time> deadline_;
};

}  // namespace

std::unique_ptr<Motion> run_forwards(Machine& machine) {
  return std::make_unique<RunForwards>(machine);
}

}  // namespace lanestep::targets
