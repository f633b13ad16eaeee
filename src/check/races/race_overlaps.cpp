#include "check/races/race_checker.hpp"
#include "device/server.hpp"

namespace lanestep::check {

std::optional<RaceChecker::Overlap> RaceChecker::overlap_of(const device::Work& work) {
  if (work.child_number) {
    const auto parent = handovers_.find(work.parent);
    if (parent != handovers_.end()) return Overlap{parent->second, Standing::Parent};
  } else if (work.launch()->may_start_early) {
    for (const device::WorkId id : work.after) {
      const auto earlier = handovers_.find(id);
      if (earlier == handovers_.end()) continue;
      const Handover& handover = *earlier->second;
      if (handover.has_triggered() && streams_.follows_by_stream_alone(work, handover.work()))
        return Overlap{handovers_.extract(earlier).mapped(), Standing::Primary};
    }
  }
  return std::nullopt;
}

Handover& RaceChecker::handover_of(const Scene& scene, const Resident& block) {
  std::shared_ptr<Handover>& handover = handovers_[scene.work->id];
  if (!handover) handover = std::make_shared<Handover>(scene.work, block.launch->first_epoch);
  return *handover;
}

void RaceChecker::fence(const Scene& scene, Resident& block, LaneMask lanes) {
  ThreadOrder& order = *block.order;
  const sim::Warp& warp = *scene.step.warp;
  switch (scene.instruction().opcode) {
    case ptx::Opcode::Call:
      return handover_of(scene, block)
          .before_child(device::Server::work_of(*scene.step.launch).children_queued,
                        order.publish(warp, lanes));
    case ptx::Opcode::GriddepcontrolLaunchDependents:
      return handover_of(scene, block)
          .trigger(order.serial(), order.end_epoch(), order.may_have_fenced());
    case ptx::Opcode::GriddepcontrolWait:
      if (!block.launch->overlap || block.launch->overlap->standing != Standing::Primary) return;
      block.ordered = block.launch->ordered;
      return order.await_overlapped();
    default:
      return order.fence(warp, lanes, scene.instruction());
  }
}

}  // namespace lanestep::check
