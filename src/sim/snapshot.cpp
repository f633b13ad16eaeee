#include <algorithm>

#include "sim/scheduler.hpp"

namespace lanestep::sim {
namespace {

// The debugger sets these fields itself, so Cluster::changed does not cover them.
bool has_same_holds(const Cluster& one, const Cluster& other) {
  const auto same_warp = [](const Warp& a, const Warp& b) {
    return a.held == b.held && a.past_breakpoint == b.past_breakpoint && a.past_stop == b.past_stop;
  };
  return std::equal(one.blocks.begin(), one.blocks.end(), other.blocks.begin(),
                    [&](const Block& a, const Block& b) {
                      return std::equal(a.warps.begin(), a.warps.end(), b.warps.begin(), same_warp);
                    });
}

bool is_as_saved(const Resident& resident) {
  return resident.saved && !resident.cluster.changed &&
         has_same_holds(resident.cluster, resident.saved->cluster);
}

std::size_t bytes_held_by(const Cluster& cluster) {
  std::size_t size = sizeof(Resident);
  for (const Block& block : cluster.blocks) {
    size += sizeof(Block) + block.shared_size;
    for (const Warp& warp : block.warps) {
      size +=
          sizeof(Warp) + sizeof(Row) * (warp.rows.size() + warp.local.size() + warp.stamps.size());
    }
  }
  return size;
}

}  // namespace

std::shared_ptr<const Snapshot> Engine::snapshot() {
  Scheduler& scheduler = *scheduler_;
  const auto lock = scheduler.pause();
  Snapshot snapshot{.schedule = scheduler.schedule_,
                    .new_bytes = sizeof(Snapshot),
                    .random = scheduler.context_.random,
                    .instructions = scheduler.instructions_};
  for (const std::uint32_t index : scheduler.schedule_.residents) {
    Resident& resident = *scheduler.pool_[index];
    if (!is_as_saved(resident)) {
      resident.saved = nullptr;
      resident.cluster.changed = false;
      resident.saved = std::make_shared<const Resident>(resident);
      snapshot.new_bytes += bytes_held_by(resident.cluster);
    }
    snapshot.residents.push_back(resident.saved);
  }
  // The other outcomes name warps, and come again when those run.
  for (const Outcome& outcome : scheduler.outcomes_) {
    if (outcome.kind == Outcome::Kind::Finished) snapshot.outcomes.push_back(outcome);
  }
  for (const Grid& grid : scheduler.schedule_.grids) {
    if (DeviceHeap* heap = grid.launch->heap) snapshot.heaps[heap] = heap->save();
    if (LaunchHost* host = grid.launch->host)
      snapshot.take_back_calls.push_back(host->mark_calls(*grid.launch));
  }
  return std::make_shared<const Snapshot>(std::move(snapshot));
}

void Engine::restore(const Snapshot& snapshot) {
  Scheduler& scheduler = *scheduler_;
  const auto lock = scheduler.pause();
  const auto& indices = snapshot.schedule.residents;
  scheduler.schedule_ = snapshot.schedule;
  scheduler.outcomes_ = snapshot.outcomes;
  scheduler.context_.random = snapshot.random;
  scheduler.instructions_ = snapshot.instructions;
  scheduler.unused_.clear();
  for (std::uint32_t index = 0; index < scheduler.pool_.size(); ++index) {
    Resident& resident = *scheduler.pool_[index];
    const auto found = std::find(indices.begin(), indices.end(), index);
    if (found == indices.end()) {
      resident.grid = {};
      resident.saved = nullptr;
      scheduler.unused_.push_back(index);
      continue;
    }
    const auto& saved = snapshot.residents[found - indices.begin()];
    if (resident.saved == saved && is_as_saved(resident)) continue;
    resident = *saved;
    resident.saved = saved;
    resident.cluster.relink();
  }
  for (const auto& [heap, state] : snapshot.heaps) heap->restore(state);
  for (const auto& take_back : snapshot.take_back_calls) take_back();
}

std::size_t size_in_bytes(const Snapshot& snapshot) { return snapshot.new_bytes; }

}  // namespace lanestep::sim
