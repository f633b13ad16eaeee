#include "sim/engine.hpp"

#include <algorithm>

#include "sim/scheduler.hpp"

namespace lanestep::sim {

Engine::Engine(const EngineOptions& options) : scheduler_(std::make_unique<Scheduler>(options)) {}

Engine::~Engine() = default;

LaunchId Engine::start(Launch launch) { return scheduler_->start(std::move(launch)); }

void Engine::cancel(LaunchId launch) { scheduler_->cancel(launch); }

Outcome Engine::run(const RunLimits& limits) { return scheduler_->run(limits); }

void Engine::interrupt() { scheduler_->interrupted_ = true; }

void Engine::pause() { scheduler_->pause(); }

const EngineOptions& Engine::options() const { return scheduler_->context_.options; }

std::uint64_t Engine::instructions() const {
  return scheduler_->instructions_ + scheduler_->runner_.unreported_instructions();
}

std::vector<LaunchProgress> Engine::launches() const {
  const Scheduler::Lock lock(scheduler_->mutex_);
  std::vector<LaunchProgress> all;
  for (const Grid& grid : scheduler_->schedule_.grids) {
    const std::uint64_t size = grid.launch->cluster.volume();
    all.push_back({grid.launch, grid.started * size, grid.finished * size});
  }
  return all;
}

std::vector<Block*> Engine::resident_blocks() {
  const auto lock = scheduler_->pause();
  std::vector<Block*> blocks;
  for (const std::uint32_t index : scheduler_->schedule_.residents) {
    for (Block& block : scheduler_->pool_[index]->cluster.blocks) blocks.push_back(&block);
  }
  return blocks;
}

bool Engine::is_still_hung() {
  const auto lock = scheduler_->pause();
  return scheduler_->confirm_hang();
}

void Engine::fill_device() {
  const auto lock = scheduler_->pause();
  scheduler_->fill_device();
}

Outcome Engine::step(Warp& warp) {
  Scheduler& scheduler = *scheduler_;
  auto lock = scheduler.pause();
  Outcome outcome{.launch = scheduler.find_grid(warp.block->launch->id)->launch, .warp = &warp};
  lock.unlock();
  std::int64_t budget = 1;
  const Halt halt = scheduler.runner_.step(warp, budget);
  lock.lock();
  scheduler.instructions_ += scheduler.runner_.report_instructions();
  ++scheduler.schedule_.epoch;
  if (halt == Halt::Waiting) outcome.kind = Outcome::Kind::Blocked;
  if (halt == Halt::Breakpoint) outcome.kind = Outcome::Kind::Breakpoint;
  if (halt == Halt::Stopped) outcome.kind = Outcome::Kind::Stopped;
  if (halt == Halt::Faulted) {
    outcome.kind = Outcome::Kind::Faulted;
    outcome.fault = scheduler.runner_.fault();
  }
  return outcome;
}

void Engine::set_muted(bool muted) { scheduler_->context_.observers.muted = muted; }

void Engine::set_breakpoint_filter(BreakpointFilter filter) {
  const auto lock = scheduler_->pause();
  scheduler_->context_.filter = std::move(filter);
}

void Engine::attach(Observer& observer) {
  pause();
  scheduler_->context_.observers.list.push_back(&observer);
  refresh_interests();
}

void Engine::detach(Observer& observer) {
  pause();
  std::erase(scheduler_->context_.observers.list, &observer);
  refresh_interests();
}

// It takes no lock, so that an observer may call it from an event: one thread runs then.
void Engine::refresh_interests() {
  Observers& observers = scheduler_->context_.observers;
  std::uint32_t interests = 0;
  observers.tell([&](const Observer& observer) { interests |= observer.interests(); });
  observers.interests = interests;
}

}  // namespace lanestep::sim
