// Branches, exit, and the instructions that only affect time or ordering.
#include <fmt/format.h>

#include <atomic>

#include "sim/decoder.hpp"
#include "sim/groups.hpp"
#include "sim/observers.hpp"
#include "sim/ops/waits.hpp"
#include "sim/special_registers.hpp"

namespace lanestep::sim {
namespace {

void branch_by_index(Step& step, const Op& op) {
  const auto& targets = op.kept<std::vector<std::uint32_t>>();
  const Row& indices = *step.registers.rows(op.slots[0]);
  for (unsigned lane : LanesOf{step.lanes}) {
    if (indices[lane] < targets.size()) continue;
    raise_fault(step, FaultKind::InvalidPc, lane_bit(lane),
                fmt::format("a branch to target {} of {}", indices[lane], targets.size()));
  }
  for (LaneMask rest = step.lanes; rest != 0;) {
    const std::uint32_t target = targets[indices[first_lane(rest)]];
    LaneMask alike = 0;
    for (unsigned lane : LanesOf{rest})
      alike |= targets[indices[lane]] == target ? lane_bit(lane) : 0;
    jump(*step.warp, split_off(*step.warp, alike), op, target);
    rest &= ~alike;
  }
  choose_group(*step.warp);
}

void trap(Step& step, const Op& /*op*/) {
  raise_fault(step, FaultKind::Trap, step.lanes, "the kernel ran a trap instruction");
}

void break_here(Step& step, const Op& /*op*/) {
  if (!step.debugging) {
    raise_fault(step, FaultKind::Trap, step.lanes,
                "the kernel ran a brkpt instruction, with no debugger");
  }
  if (!step.repeated) throw BreakRequested{};
}

void sleep(Step& step, const Op& op) {
  constexpr std::uint32_t kLongestSleep = 1'000'000;
  const auto wanted = step.get<std::uint32_t>(op.slots[0], first_lane(step.lanes));
  sleep_for(*step.block, std::min(wanted, kLongestSleep));
  step.polled = true;
}

// x86 keeps every order but that of a store before a later load, which only fence.sc promises.
template <bool kOrdersStores>
void fence(Step& step, const Op& /*op*/) {
  if (kOrdersStores) std::atomic_thread_fence(std::memory_order_seq_cst);
  report_sync(step, {SyncEvent::Kind::Fence, step.lanes});
}

void do_nothing(Step& /*step*/, const Op& /*op*/) {}

}  // namespace

void exit_lanes(Step& step) {
  Warp& warp = *step.warp;
  Block& block = *step.block;
  const LaneMask lanes = step.lanes;
  if (!warp.copies.empty()) finish_copies(step, lanes);
  for (std::uint32_t frame = step.frame_index; frame != ptx::kNone;
       frame = warp.frames[frame].parent) {
    warp.frames[frame].lanes &= ~lanes;
  }
  warp.groups.front() = warp.groups.back();
  warp.groups.pop_back();
  warp.live &= ~lanes;
  const int count = lanes == kAllLanes ? kWarpSize : std::popcount(lanes);
  block.live_threads -= count;
  block.cluster->live_threads -= count;
  if (warp.live == 0) --block.live_warps;
  if (block.open_barriers != 0 || block.cluster->arrived != 0) review_barriers(step, lanes);
  if (warp.live == 0) return;
  review_collectives(step);
  choose_group(warp);
}

Handler decode_control(Decoder& decoder) {
  using enum ptx::Opcode;
  using ptx::Modifier;
  const ptx::Instruction& instruction = decoder.instruction();
  switch (instruction.opcode) {
    case Bra:
      decoder.set_flow(Flow::Branch);
      decoder.set_target(decoder.operand(0).index);
      return do_nothing;
    case BrxIdx:
      decoder.set_flow(Flow::Control);
      decoder.set_mode(&decoder.function().branch_targets[decoder.operand(1).index]);
      return branch_by_index;
    case Exit:
      decoder.set_flow(Flow::Control);
      return [](Step& step, const Op&) { exit_lanes(step); };
    case Trap:
      return trap;
    case Brkpt:
      return break_here;
    case Nanosleep:
      return sleep;
    case Membar:
    case Fence: {
      const bool is_sequential = instruction.opcode == Membar || instruction.has(Modifier::Sc);
      const bool is_wide =
          instruction.first_of({Modifier::Gl, Modifier::Gpu, Modifier::Sys}).has_value();
      return is_sequential && is_wide ? fence<true> : fence<false>;
    }
    // A launch starts only when those it depends on have ended, so these are only for observers.
    case GriddepcontrolLaunchDependents:
    case GriddepcontrolWait:
      return fence<false>;
    // Hints.
    case Pmevent:
    case Setmaxnreg:
    case Prefetch:
    case Prefetchu:
    case Applypriority:
    case Discard:
    case CpAsyncBulkPrefetch:
    case CpAsyncBulkPrefetchTensor:
      return do_nothing;
    default:
      return nullptr;
  }
}

}  // namespace lanestep::sim
