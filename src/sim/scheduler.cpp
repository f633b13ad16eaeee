// The scheduler's policy; workers.cpp has its threads.
#include "sim/scheduler.hpp"

#include <algorithm>
#include <utility>

#include "sim/program.hpp"

namespace lanestep::sim {
namespace {

constexpr std::uint32_t kNobody = Schedule::kNobody;

// True if every warp that could run is held.
bool is_held(const Cluster& cluster) {
  bool any_held = false;
  for (const Block& block : cluster.blocks) {
    for (const Warp& warp : block.warps) {
      if (warp.can_run() && !warp.held) return false;
      any_held = any_held || warp.can_run();
    }
  }
  return any_held;
}

// Taking a cluster costs a lock, which short ones cannot repay one at a time. But a batch's later
// clusters wait for its first, so there are none if blocks wait for each other, or might all fit.
std::uint64_t batch_size(const Grid& grid, const EngineOptions& options) {
  const Launch& launch = *grid.launch;
  if (grid.has_spun || grid.batch == 1) return 1;
  const std::uint64_t capacity =
      options.device.sms *
      occupancy(options.device, *launch.kernel, launch.block.volume(), launch.dynamic_shared);
  if (grid.clusters <= capacity) return 1;
  return std::clamp<std::uint64_t>((grid.clusters - grid.started) / (4 * options.jobs), 1,
                                   grid.batch);
}

}  // namespace

LaunchId Scheduler::start(Launch launch) {
  constexpr std::size_t kMostShapes = 64;
  const Lock lock(mutex_);
  launch.id = {++launch_count_};
  const std::uint64_t parameter_size = launch.kernel->function().parameter_area.size;
  if (launch.parameters.size() < parameter_size) launch.parameters.resize(parameter_size);
  launch.sm_count = context_.options.device.sms;
  if (thread_indices_.size() > kMostShapes) thread_indices_.clear();
  auto& indices = thread_indices_[Dim3{1 << 16, 1 << 16, 1}.flatten(launch.block)];
  if (!indices) indices = thread_indices_for(launch.block);

  context_.tier.prepare(launch);
  const std::uint64_t clusters = launch.grid.volume() / launch.cluster.volume();
  const auto shared = std::make_shared<const Launch>(std::move(launch));
  auto& grids = schedule_.grids;
  const auto later = std::find_if(grids.begin(), grids.end(), [&](const Grid& grid) {
    // Two cooperative grids that had each started some of their blocks would wait for ever.
    return grid.launch->priority > shared->priority &&
           !(grid.launch->cooperative && grid.started != 0);
  });
  grids.insert(later, {shared, indices, clusters});
  ++schedule_.epoch;
  context_.observers.tell([&](Observer& observer) { observer.on_launch_start(*shared); });
  return shared->id;
}

std::vector<Grid>::iterator Scheduler::find_grid(LaunchId id) {
  return std::find_if(schedule_.grids.begin(), schedule_.grids.end(),
                      [&](const Grid& grid) { return grid.launch->id == id; });
}

void Scheduler::cancel(LaunchId id) {
  const Lock lock = pause();
  std::erase_if(outcomes_,
                [&](const Outcome& outcome) { return outcome.launch && outcome.launch->id == id; });
  const auto grid = find_grid(id);
  if (grid == schedule_.grids.end()) return;
  for (const std::uint32_t index : std::vector(schedule_.residents)) {
    if (pool_[index]->grid.launch->id != id) continue;
    std::erase(schedule_.ready, index);
    if (schedule_.current == index) schedule_.current = kNobody;
    evict(index);
  }
  context_.observers.tell([&](Observer& observer) { observer.on_launch_end(*grid->launch); });
  schedule_.grids.erase(grid);
  runner_.rest();
}

std::uint32_t Scheduler::choose() {
  if (context_.options.seed != 0 && may_start_blocks_) fill_device();
  const bool new_first = std::exchange(schedule_.prefers_new, false);
  std::uint32_t index = new_first ? kNobody : take_ready();
  if (index == kNobody && may_start_blocks_) index = admit();
  return index == kNobody && new_first ? take_ready() : index;
}

std::uint32_t Scheduler::take_ready() {
  auto& ready = schedule_.ready;
  const std::size_t count = ready.size();
  const std::size_t first =
      context_.options.seed == 0 || count == 0 ? 0 : context_.random.next() % count;
  for (std::size_t tried = 0; tried < count; ++tried) {
    const auto position = ready.begin() + (first + tried) % count;
    const std::uint32_t index = *position;
    if (is_held(pool_[index]->cluster)) continue;
    ready.erase(position);
    return index;
  }
  return kNobody;
}

// On each device, blocks start in the order of their grids: one that does not fit is not passed.
std::uint32_t Scheduler::admit() {
  std::vector<const Launch*> full;
  for (Grid& grid : schedule_.grids) {
    const Launch& launch = *grid.launch;
    const auto same_device = [&](const Launch* other) {
      return other->memory == launch.memory && other->device == launch.device;
    };
    if (grid.started == grid.clusters || std::any_of(full.begin(), full.end(), same_device))
      continue;
    if (const std::uint32_t index = admit_from(grid); index != kNobody) return index;
    full.push_back(&launch);
  }
  return kNobody;
}

std::uint32_t Scheduler::admit_from(Grid& grid) {
  if (unused_.empty()) {
    unused_.push_back(pool_.size());
    pool_.push_back(std::make_unique<Resident>());
  }
  const std::uint32_t index = unused_.back();
  Resident& resident = *pool_[index];
  if (!schedule_.residency.admit(*grid.launch, resident.cluster)) return kNobody;
  unused_.pop_back();
  schedule_.residents.push_back(index);
  ++schedule_.epoch;
  resident.grid = grid;
  resident.instructions = 0;
  resident.batch_begin = grid.started;
  resident.batch_end = grid.started += is_parallel() ? batch_size(grid, context_.options) : 1;
  start_cluster(resident.cluster, grid, resident.batch_begin, schedule_.time, context_.options,
                !is_parallel());
  for (Block& block : resident.cluster.blocks) {
    context_.observers.tell([&](Observer& observer) { observer.on_block_start(block); });
  }
  return index;
}

void Scheduler::fill_device() {
  for (std::uint32_t index = admit(); index != kNobody; index = admit())
    schedule_.ready.push_back(index);
}

Halt Scheduler::advance(Runner& runner, Resident& resident, std::int64_t& budget) const {
  // In instructions: how soon a pause, an interrupt or a time limit is noticed.
  constexpr std::int64_t kSlice = 1 << 14;
  const std::int64_t before = budget;
  Cluster& cluster = resident.cluster;
  Halt halt = runner.run(cluster, budget, before - kSlice);
  while (halt == Halt::Finished && cluster.index + 1 < resident.batch_end) {
    start_next_cluster(cluster, resident.grid, context_.options);
    halt = runner.run(cluster, budget, before - kSlice);
  }
  resident.instructions += before - budget;
  return halt;
}

bool Scheduler::settle(const Runner& runner, std::uint32_t index, Halt halt) {
  Resident& resident = *pool_[index];
  const auto report = [&](Outcome::Kind kind) {
    paused_ = true;
    Outcome outcome{kind, resident.grid.launch, runner.warp()};
    if (kind == Outcome::Kind::Faulted) outcome.fault = runner.fault();
    outcomes_.push_back(std::move(outcome));
    return true;
  };
  switch (halt) {
    case Halt::Budget:
      return true;
    case Halt::Breakpoint:
      return report(Outcome::Kind::Breakpoint);
    case Halt::Stopped:
      return report(Outcome::Kind::Stopped);
    case Halt::Faulted:
      return report(Outcome::Kind::Faulted);
    case Halt::Deadlocked:
      report_hang({&index, 1}, true);
      return true;
    case Halt::Finished:
      finish(index);
      return false;
    case Halt::Spinning:
      watch_spin(resident);
      break;
    default:
      ++schedule_.epoch;
  }
  schedule_.ready.push_back(index);
  schedule_.prefers_new = halt != Halt::Waiting;
  return false;
}

void Scheduler::finish(std::uint32_t index) {
  constexpr std::uint64_t kInstructionsPerBatch = 1 << 16;
  const Resident& resident = *pool_[index];
  const auto grid = find_grid(resident.grid.launch->id);
  const std::uint64_t count = resident.batch_end - resident.batch_begin;
  grid->finished += count;
  grid->batch = std::clamp<std::uint64_t>(
      kInstructionsPerBatch * count / (resident.instructions + 1), 1, 4 * count);
  evict(index);
  if (grid->finished < grid->clusters) return;
  context_.observers.tell([&](Observer& observer) { observer.on_launch_end(*grid->launch); });
  outcomes_.push_back({Outcome::Kind::Finished, std::move(grid->launch)});
  schedule_.grids.erase(grid);
  if (!schedule_.grids.empty()) return;
  helpers_wanted_ = false;
  instructions_when_idle_ = instructions_;
}

void Scheduler::evict(std::uint32_t index) {
  Resident& resident = *pool_[index];
  for (Block& block : resident.cluster.blocks) {
    context_.observers.tell([&](Observer& observer) { observer.on_block_end(block); });
    schedule_.time = std::max(schedule_.time, block.clock);
  }
  schedule_.residency.release(resident.cluster);
  resident.grid = {};
  resident.saved = nullptr;
  std::erase(schedule_.residents, index);
  unused_.push_back(index);
  ++schedule_.epoch;
}

void Scheduler::watch_spin(Resident& resident) {
  find_grid(resident.grid.launch->id)->has_spun = true;
  resident.spin.sample(resident.cluster, schedule_.epoch);
  const auto is_stuck = [&](std::uint32_t index) {
    return pool_[index]->spin.is_stuck(schedule_.epoch);
  };
  if (!may_start_blocks_ || schedule_.hang_reported == schedule_.epoch ||
      !std::all_of(schedule_.residents.begin(), schedule_.residents.end(), is_stuck)) {
    return;
  }
  // Other threads may be running some of them, so the report is made once those have paused.
  schedule_.hang_reported = schedule_.epoch;
  paused_ = true;
  outcomes_.push_back({Outcome::Kind::Hung, resident.grid.launch});
}

bool Scheduler::confirm_hang() {
  if (schedule_.hang_reported != schedule_.epoch) return false;
  const bool is_hung = std::ranges::all_of(schedule_.residents, [&](std::uint32_t index) {
    return pool_[index]->spin.is_still_stuck(pool_[index]->cluster, schedule_.epoch);
  });
  if (!is_hung) ++schedule_.epoch;
  return is_hung;
}

void Scheduler::report_hang(std::span<const std::uint32_t> residents, bool certain) {
  Hang hang{.certain = certain};
  for (const std::uint32_t index : residents) add_waiters(hang, pool_[index]->cluster);
  for (const Grid& grid : schedule_.grids) {
    if (!certain)
      hang.blocks_not_started += (grid.clusters - grid.started) * grid.launch->cluster.volume();
  }
  Resident& first = *pool_[residents.front()];
  Outcome outcome{Outcome::Kind::Hung, first.grid.launch};
  for (Block& block : first.cluster.blocks) {
    for (Warp& warp : block.warps) {
      if (warp.live != 0 && (!outcome.warp || (warp.can_run() && !outcome.warp->can_run())))
        outcome.warp = &warp;
    }
  }
  outcome.hang = std::make_shared<const Hang>(std::move(hang));
  paused_ = true;
  outcomes_.push_front(std::move(outcome));
}

}  // namespace lanestep::sim
