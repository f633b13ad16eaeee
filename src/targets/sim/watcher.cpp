#include "targets/sim/watcher.hpp"

#include <algorithm>

#include "sim/memory.hpp"
#include "targets/sim/sim_warp.hpp"
#include "targets/sim/writers.hpp"

namespace lanestep::targets {

bool Watcher::Armed::wants(sim::AccessKind kind) const {
  if (watch.kind == debug::WatchKind::Access || kind == sim::AccessKind::Atomic) return true;
  return (watch.kind == debug::WatchKind::Write) == (kind == sim::AccessKind::Write);
}

std::vector<debug::Watch> Watcher::set(std::vector<debug::Watch> watches) {
  std::vector<debug::Watch> before;
  for (Armed& armed : watches_) before.push_back(std::move(armed.watch));
  if (before.empty() && watches.empty()) return {};
  if (!before.empty()) engine_.detach(*this);
  watches_.clear();
  for (debug::Watch& watch : watches) {
    const std::uint64_t generic = generic_address(watch.range.start);
    Armed& armed = watches_.emplace_back(Armed{std::move(watch), ptx::Space::Global, generic});
    for (const auto& [window, space] : {std::pair{sim::windows::kShared, ptx::Space::Shared},
                                        std::pair{sim::windows::kLocal, ptx::Space::Local}}) {
      if (!window.contains(generic)) continue;
      armed.space = space;
      armed.start = generic - window.start;
    }
    if (armed.space == ptx::Space::Shared) armed.start &= sim::windows::kSharedOffsetMask;
  }
  if (!watches_.empty()) engine_.attach(*this);
  reset();
  return before;
}

void Watcher::reset() {
  hits_.clear();
  for (Armed& armed : watches_) {
    if (armed.watch.sample) armed.sampled = armed.watch.sample();
  }
}

std::vector<debug::event::WatchHit> Watcher::take_hits() {
  for (Armed& armed : watches_) {
    const auto value = armed.watch.sample ? armed.watch.sample() : std::nullopt;
    if (!value || value == armed.sampled) continue;
    armed.sampled = value;
    hits_.push_back({armed.watch.id, 0, armed.watch.range.owner});
  }
  return std::exchange(hits_, {});
}

std::vector<debug::event::WatchHit> Watcher::hits_of(const device::Work& work) const {
  using enum sim::AccessKind;
  std::vector<debug::event::WatchHit> hits;
  if (empty()) return hits;
  for (const auto& [box, extent] : writes_of(work)) add_hits(box, extent, Write, hits);
  const auto* copy = std::get_if<wire::Copy>(&work.operation);
  if (copy != nullptr && !copy->from.pageable) add_hits(copy->from, copy->extent, Read, hits);
  if (const auto* call = std::get_if<wire::HostCall>(&work.operation)) {
    for (const wire::DeviceRange& range : call->ranges) {
      if (range.read) add_hits(range.place, range.extent, Read, hits);
    }
  }
  return hits;
}

void Watcher::add_hits(const wire::Placement& box, const wire::Extent& extent, sim::AccessKind kind,
                       std::vector<debug::event::WatchHit>& hits) const {
  for (const Armed& armed : watches_) {
    if (armed.watch.sample || armed.space != ptx::Space::Global || !armed.wants(kind) ||
        !armed.overlaps(box.address, box.span(extent))) {
      continue;
    }
    for (std::uint64_t row = 0; row < extent.rows * extent.slices; ++row) {
      const std::uint64_t address = box.row(row % extent.rows, row / extent.rows);
      if (!armed.overlaps(address, extent.width)) continue;
      hits.push_back({armed.watch.id, std::max(address, armed.start) - armed.start});
      break;
    }
  }
}

std::uint32_t Watcher::interests() const {
  using namespace sim::interest;
  std::uint32_t interests = 0;
  for (const Armed& armed : watches_) {
    const auto [reads, writes] =
        armed.space == ptx::Space::Shared  ? std::pair(kSharedReads, kSharedWrites)
        : armed.space == ptx::Space::Local ? std::pair(kLocalReads, kLocalWrites)
                                           : std::pair(kGlobalReads, kGlobalWrites);
    if (armed.watch.sample) {
      interests |= kInstructions;
    } else {
      interests |= (armed.wants(sim::AccessKind::Read) ? reads : 0) |
                   (armed.wants(sim::AccessKind::Write) ? writes : 0);
    }
  }
  return interests;
}

LaneMask Watcher::lanes_reaching(const Armed& armed, const sim::Step& step,
                                 const sim::AccessEvent& event) const {
  const RunningKernel* kernel = debuggee_.kernel_of(*step.launch);
  if (kernel == nullptr) return 0;
  if (event.space == ptx::Space::Global) return kAllLanes;
  const debug::ThreadId owner = armed.watch.range.owner;
  if (kernel->info.id != owner.kernel) return 0;
  if (event.space == ptx::Space::Shared) {
    return history::key_of(*event.owner).block == owner.block ? kAllLanes : 0;
  }
  return kernel->thread_of(*step.warp, 0) == owner.warp_start() ? lane_bit(owner.lane()) : 0;
}

sim::Verdict Watcher::on_access(const sim::Step& step, const sim::AccessEvent& event) {
  sim::Verdict verdict = sim::Verdict::Continue;
  for (const Armed& armed : watches_) {
    if (armed.space != event.space || armed.watch.sample || !armed.wants(event.kind)) continue;
    LaneMask lanes = 0;
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      lanes |= armed.overlaps(event.addresses[lane], event.size) ? lane_bit(lane) : 0;
    }
    lanes &= event.lanes;
    if (lanes != 0) lanes &= lanes_reaching(armed, step, event);
    if (lanes == 0) continue;
    // Of lanes that store to one word, the highest has the last word.
    const bool same_word =
        event.addresses[first_lane(lanes)] == event.addresses[std::bit_width(lanes) - 1];
    const unsigned lane = same_word && event.kind == sim::AccessKind::Write
                              ? std::bit_width(lanes) - 1
                              : first_lane(lanes);
    const RunningKernel& kernel = *debuggee_.kernel_of(*step.launch);
    hits_.push_back({armed.watch.id, std::max(event.addresses[lane], armed.start) - armed.start,
                     kernel.thread_of(*step.warp, lane)});
    verdict = sim::Verdict::StopAfter;
  }
  return verdict;
}

sim::Verdict Watcher::before_instruction(const sim::Step& step) {
  const auto is_owners = [&](const Armed& armed) {
    const debug::ThreadId owner = armed.watch.range.owner;
    return armed.watch.sample && step.warp->index == owner.thread / kWarpSize &&
           history::key_of(*step.block).block == owner.block;
  };
  return std::ranges::any_of(watches_, is_owners) ? sim::Verdict::StopAfter
                                                  : sim::Verdict::Continue;
}

}  // namespace lanestep::targets
