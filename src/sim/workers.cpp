// The scheduler's threads: the one that calls run(), and the helpers.
#include <immintrin.h>
#include <signal.h>

#include <algorithm>
#include <limits>

#include "sim/scheduler.hpp"
#include "support/pop_front.hpp"
#include "support/start_thread.hpp"

namespace lanestep::sim {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::microseconds;

constexpr std::int64_t kUnlimited = std::numeric_limits<std::int64_t>::max() / 2;
// Waking a thread takes about as long as this, so a thread spins this long before it sleeps.
constexpr microseconds kSpinTime{40};
constexpr microseconds kNap{200};

// The lock is held for well under a microsecond, which is no reason to sleep.
void relock(std::unique_lock<std::mutex>& lock) {
  for (int tries = 0; tries < 200; ++tries) {
    if (lock.try_lock()) return;
    _mm_pause();
  }
  lock.lock();
}

}  // namespace

Scheduler::Scheduler(const EngineOptions& options)
    : context_{.options = options, .random = {options.seed}},
      schedule_{.residency = Residency(options.device)} {}

Scheduler::~Scheduler() {
  {
    const Lock lock = pause();
    closing_ = true;
    announce_change();
  }
  for (std::thread& helper : helpers_) helper.join();
}

bool Scheduler::is_parallel() const {
  return context_.options.jobs > 1 && context_.options.seed == 0 && context_.observers.list.empty();
}

Scheduler::Lock Scheduler::pause() {
  Lock lock(mutex_);
  pause(lock);
  return lock;
}

void Scheduler::pause(Lock& lock) {
  paused_ = true;
  while (busy_helpers_ != 0) await_change(lock, kNap);
}

Outcome Scheduler::run(const RunLimits& limits) {
  const bool timed = limits.time.count() != 0;
  std::optional<Clock::time_point> deadline;
  std::int64_t budget = std::min<std::uint64_t>(limits.instructions, kUnlimited);
  Lock lock(mutex_, std::defer_lock);
  relock(lock);
  may_start_blocks_ = limits.start_blocks;
  for (bool first = true; outcomes_.empty(); first = false) {
    if (schedule_.grids.empty()) return {Outcome::Kind::Idle};
    if (budget > 0 && interrupted_ && interrupted_.exchange(false)) return {};
    if (budget > 0 && timed && !first) {
      if (!deadline) deadline = Clock::now() + limits.time;
      if (Clock::now() >= *deadline) return {};
    }
    if (paused_ && paused_.exchange(false) && helpers_wanted_) announce_change();
    if (schedule_.current == Schedule::kNobody) schedule_.current = choose();
    if (schedule_.current != Schedule::kNobody) {
      // With nothing left to spend, it still schedules up to the next instruction.
      const bool is_spent = budget <= 0;
      if (work(lock, budget) == Halt::Budget && is_spent) return {};
    } else if (busy_helpers_ != 0) {
      await_change(lock, kNap);
    } else {
      return {Outcome::Kind::Blocked};
    }
  }
  return next_outcome(lock);
}

Outcome Scheduler::next_outcome(Lock& lock) {
  if (outcomes_.front().kind != Outcome::Kind::Finished) pause(lock);
  if (outcomes_.front().kind == Outcome::Kind::Hung && !outcomes_.front().hang) {
    outcomes_.pop_front();
    if (!confirm_hang()) return {};
    report_hang(schedule_.residents, false);
  }
  Outcome outcome = pop_front(outcomes_);
  if (schedule_.grids.empty()) runner_.rest();
  return outcome;
}

Halt Scheduler::work(Lock& lock, std::int64_t& budget) {
  const std::uint32_t index = schedule_.current;
  Resident& resident = *pool_[index];
  if (is_parallel() && !helpers_wanted_) wake_helpers();
  const bool is_futile = schedule_.hang_reported == schedule_.epoch &&
                         schedule_.ready.size() + 1 == schedule_.residents.size() &&
                         index == schedule_.residents.front();
  lock.unlock();
  if (is_futile && budget > kUnlimited / 2) std::this_thread::sleep_for(kNap);
  const Halt halt = advance(runner_, resident, budget);
  relock(lock);
  instructions_ += runner_.report_instructions();
  if (!settle(runner_, index, halt)) schedule_.current = Schedule::kNobody;
  if (helpers_wanted_ && halt != Halt::Budget) announce_change();
  return halt;
}

// A launch that is over in a few microseconds is left to the thread that is awake already.
void Scheduler::wake_helpers() {
  constexpr std::uint64_t kManyThreads = 1 << 13;
  constexpr std::uint64_t kManyInstructions = 1 << 11;
  std::uint64_t threads_left = 0;
  for (const Grid& grid : schedule_.grids) {
    threads_left +=
        std::min(grid.clusters - grid.started, kManyThreads) * grid.launch->block.volume();
  }
  const bool is_long = instructions_ - instructions_when_idle_ >= kManyInstructions;
  if (threads_left < (is_long ? 1 : kManyThreads) && schedule_.ready.empty()) return;
  helpers_wanted_ = true;
  while (helpers_.size() + 1 < context_.options.jobs) {
    helpers_.push_back(start_thread([this] { help(); }));
  }
  announce_change();
}

void Scheduler::help() {
  sigset_t signals;
  sigfillset(&signals);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  Runner runner(context_);
  for (Lock lock(mutex_); !closing_;) {
    const bool may_work =
        helpers_wanted_ && !paused_ && is_parallel() && schedule_.hang_reported != schedule_.epoch;
    const std::uint32_t index = may_work ? choose() : Schedule::kNobody;
    if (index == Schedule::kNobody) {
      runner.rest();
      await_change(lock, std::chrono::hours(1));
      continue;
    }
    Resident& resident = *pool_[index];
    ++busy_helpers_;
    lock.unlock();
    std::int64_t budget = kUnlimited;
    Halt halt = Halt::Budget;
    while (halt == Halt::Budget && !paused_) halt = advance(runner, resident, budget);
    relock(lock);
    --busy_helpers_;
    instructions_ += runner.report_instructions();
    if (settle(runner, index, halt)) schedule_.ready.insert(schedule_.ready.begin(), index);
    announce_change();
  }
}

void Scheduler::announce_change() {
  changes_.fetch_add(1, std::memory_order_relaxed);
  if (sleepers_ != 0) changed_.notify_all();
}

void Scheduler::await_change(Lock& lock, microseconds longest) {
  const std::uint32_t seen = changes_;
  const auto has_changed = [&] { return changes_ != seen; };
  lock.unlock();
  for (const auto until = Clock::now() + kSpinTime; !has_changed() && Clock::now() < until;)
    _mm_pause();
  relock(lock);
  ++sleepers_;
  changed_.wait_for(lock, longest, has_changed);
  --sleepers_;
}

}  // namespace lanestep::sim
