#include "check/races/race_checker.hpp"

namespace lanestep::check {

void RaceChecker::pass_flags(const Scene& scene, const sim::AccessEvent& event, Scope scope) {
  using enum ptx::Modifier;
  const ptx::Instruction& instruction = *event.op->instruction;
  Resident& block = *resident(*scene.step.block);
  auto& flags =
      event.space == ptx::Space::Shared ? resident(*event.owner)->shared_flags : global_flags_;
  const bool reads = event.kind != sim::AccessKind::Write && instruction.opcode != ptx::Opcode::Red;
  const bool writes = event.kind != sim::AccessKind::Read;
  // Their in-place algorithms overwrite a tile once a relaxed flag has said that it was read.
  const bool trusted = event.kind != sim::AccessKind::Atomic && event.space == ptx::Space::Global &&
                       scene.work->kernel->is_thrust_or_cub();
  const bool acquires = trusted || instruction.first_of({Acquire, AcqRel}).has_value();
  const bool releases = trusted || instruction.first_of({Release, AcqRel}).has_value();
  if (flags.empty() && !releases && !block.order->may_have_fenced()) return;

  stop_deferring(block);
  for (const unsigned lane : LanesOf{event.lanes}) {
    const std::uint32_t thread = scene.step.warp->index * kWarpSize + lane;
    const std::uint64_t address = event.addresses[lane];
    if (const auto flag = flags.find(address); flag != flags.end()) {
      if (reads) block.order->acquire(flag->second, thread, scope, acquires);
      // Only an atomic update carries earlier releases on.
      if (event.kind == sim::AccessKind::Write) flags.erase(flag);
    }
    if (writes && (releases || block.order->has_fenced(thread))) {
      block.order->release(flags[address], thread, scope, releases);
    }
  }
}

void RaceChecker::synchronise(const Scene& scene, const sim::SyncEvent& event) {
  using Kind = sim::SyncEvent::Kind;
  const sim::Block& place = *scene.step.block;
  Resident* block = resident(place);
  Resident* owner = resident(event.owner != nullptr ? *event.owner : place.cluster->blocks.front());
  if (block == nullptr || owner == nullptr || !scene.has_instruction()) return;
  const ptx::Instruction& instruction = scene.instruction();
  if (event.kind == Kind::BarrierArrive && instruction.opcode != ptx::Opcode::BarArrive) return;

  stop_deferring(*block);
  ThreadOrder& order = *block->order;
  const sim::Warp& warp = *scene.step.warp;
  // A relaxed arrival orders memory only together with a fence, and is taken to have one.
  switch (event.kind) {
    case Kind::Fence:
      return fence(scene, *block, event.lanes);
    case Kind::BarrierArrive:
      return order.arrive_without_waiting(warp, event.lanes, event.id);
    case Kind::ClusterArrive:
      return owner->cluster_barrier.arrived.join(order.publish(warp, event.lanes));
    case Kind::ClusterWaitDone:
      return order.learn(warp, event.lanes, owner->cluster_barrier.complete);
    case Kind::MbarrierInit:
    case Kind::MbarrierInvalidate:
      owner->mbarriers.erase(event.address);
      return;
    case Kind::MbarrierCompleteTx:
      land_bulk_copy(*block, *owner, owner->mbarriers[event.address]);
      [[fallthrough]];
    case Kind::MbarrierArrive:
      return owner->mbarriers[event.address].arrived.join(order.publish(warp, event.lanes));
    case Kind::MbarrierPhaseDone: {
      Phases& phases = owner->mbarriers[event.address];
      return phases.complete.join(std::exchange(phases.arrived, {}));
    }
    case Kind::MbarrierWaitDone:
      return order.learn(warp, event.lanes, owner->mbarriers[event.address].complete);
    default:
      return;
  }
}

void RaceChecker::complete_barrier(const sim::Block& block, std::uint32_t barrier) {
  Resident* state = resident(block);
  if (state == nullptr) return;
  if (!state->order->complete_barrier(block, barrier) || !state->alone)
    return stop_deferring(*state);
  state->shared_stale = state->order->barrier_bound();
  state->deferred.clear();
  state->deferring = state->copies_in_flight == 0;
}

void RaceChecker::complete_cluster_barrier(const sim::Cluster& cluster) {
  if (Resident* first = resident(cluster.blocks.front())) {
    first->cluster_barrier.complete.join(std::exchange(first->cluster_barrier.arrived, {}));
  }
}

void RaceChecker::meet_in_warp(const Scene& scene, ptx::Opcode collective, LaneMask lanes) {
  Resident* block = resident(*scene.step.block);
  const bool synchronises = collective == ptx::Opcode::BarWarpSync;
  if (block == nullptr || !(synchronises || block->order->may_have_fenced())) return;
  stop_deferring(*block);
  if (synchronises) return block->order->sync_warp(*scene.step.warp, lanes);
  block->order->share_acquired(*scene.step.warp, lanes);
  if (!block->shared_flags.empty()) block->order->note_collective(*scene.step.warp, lanes);
}

}  // namespace lanestep::check
