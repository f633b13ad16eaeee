// Conflicts that happens-before leaves unordered, and that are no bug all the same.
#include <cstring>

#include "check/races/race_checker.hpp"

namespace lanestep::check {
namespace {

// Threads that store one value to one place are not worth a report, whatever their order.
bool stores_the_same(const sim::AccessEvent& event, const WarpAccess& access,
                     const Conflict& conflict) {
  if (event.kind != sim::AccessKind::Write || !conflict.earlier.is_write() ||
      conflict.earlier.in_flight() || event.stored == nullptr) {
    return false;
  }
  const std::uint64_t offset = conflict.address - event.addresses[conflict.lane];
  const std::uint8_t* previous = event.pointers[conflict.lane];
  // What another lane of this very instruction stores is not in memory yet.
  const unsigned other = conflict.earlier.thread() % kWarpSize;
  if (conflict.earlier == access.record.by(access.first_thread + other) &&
      has_lane(event.lanes, other) && event.addresses[other] == event.addresses[conflict.lane]) {
    previous = event.stored + std::size_t{other} * event.size;
  }
  const std::uint8_t* stored = event.stored + std::size_t{conflict.lane} * event.size;
  return previous != nullptr && std::memcmp(previous + offset, stored + offset, conflict.size) == 0;
}

// In CUB's run-length encoding, the lanes of a warp store unwanted items in one spare slot.
bool discards_items(const Scene& scene, const WarpAccess& access, const Conflict& conflict) {
  return access.record.is_write() && conflict.earlier.is_write() && !conflict.earlier.in_flight() &&
         scene.work->kernel->is_thrust_or_cub();
}

// Where its variable starts. The reserved part and the dynamic part each count as one.
std::uint32_t shared_variable_at(const sim::SharedLayout& layout, std::uint64_t offset) {
  const std::uint64_t granule = offset / sim::SharedLayout::kGranule;
  return offset < layout.dynamic_offset && granule < layout.granules.size()
             ? layout.granules[granule].begin
             : layout.dynamic_offset;
}

}  // namespace

// Cooperative groups' tiles of several warps keep a barrier, and a slot for each warp, in one
// shared variable. Only a shuffle lies between a warp's read of its slot and its next write. That
// is enough on a GPU, where a warp's accesses to shared memory keep their order.
bool RaceChecker::reuses_warp_slot(const Scene& scene, const Resident& block,
                                   const Conflict& conflict) const {
  if (conflict.earlier.is_write() || !block.order->precedes_collective(conflict.earlier))
    return false;
  const sim::SharedLayout& layout = *scene.step.block->layout;
  return std::ranges::any_of(block.shared_flags, [&](const auto& flag) {
    return shared_variable_at(layout, flag.first) == shared_variable_at(layout, conflict.address);
  });
}

bool RaceChecker::is_excused(const Scene& scene, const Resident& block, const WarpAccess& access,
                             const sim::AccessEvent& event, const Conflict& conflict) const {
  if (stores_the_same(event, access, conflict)) return true;
  const std::uint32_t other_block = epochs_.block_of(conflict.earlier.epoch());
  if (event.space == ptx::Space::Shared) {
    return other_block == block.order->serial() &&
           conflict.earlier.thread() / kWarpSize == scene.step.warp->index &&
           (discards_items(scene, access, conflict) || reuses_warp_slot(scene, block, conflict));
  }
  const Launch& launch = *block.launch;
  const WorkRecord* other_work = epochs_.identity(other_block).work.get();
  // In thrust::unique, a tile reads the item before it while that item's tile may store it again.
  if (other_work == scene.work.get()) {
    return conflict.earlier.is_write() != access.record.is_write() &&
           launch.unchanged.has(conflict.address, conflict.size);
  }
  return launch.standing_of(*other_work) == Standing::Primary &&
         launch.overlap->handover->precedes_dependent(other_block, conflict.earlier);
}

}  // namespace lanestep::check
