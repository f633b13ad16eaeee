// Decides which cluster each host thread runs. A thread keeps its cluster until that ends, spins or
// has had a long turn; only then does it start another beside it. So few blocks are resident as a
// rule, yet all that fit make progress.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "sim/engine.hpp"
#include "sim/hang.hpp"
#include "sim/heap.hpp"
#include "sim/residency.hpp"
#include "sim/runner.hpp"

namespace lanestep::sim {

struct Resident {
  Cluster cluster;
  Grid grid;  // a copy, for starting the rest of the batch without the lock
  std::uint64_t batch_begin = 0;
  std::uint64_t batch_end = 0;
  std::uint64_t instructions = 0;
  SpinWatch spin;
  std::shared_ptr<const Resident> saved;  // its copy in the latest snapshot
};

// The scheduler's own copyable state. Residents are named by their index in the pool.
struct Schedule {
  static constexpr std::uint32_t kNobody = ~std::uint32_t{0};

  std::vector<Grid> grids;  // by priority, then by age
  Residency residency;
  std::vector<std::uint32_t> residents;
  std::vector<std::uint32_t> ready;  // those that no thread has, in the order of their turns
  std::uint32_t current = kNobody;   // the driving thread's
  bool prefers_new = false;
  std::uint64_t time = 0;
  std::uint64_t epoch = 1;  // changes whenever something happens that could end a spin
  std::uint64_t hang_reported = 0;
};

struct Snapshot {
  Schedule schedule;
  // In the order of Schedule::residents. Snapshots share those that did not change between them.
  std::vector<std::shared_ptr<const Resident>> residents;
  std::size_t new_bytes = 0;
  std::deque<Outcome> outcomes;
  Random random;
  std::uint64_t instructions = 0;
  std::map<DeviceHeap*, DeviceHeap::State> heaps;
  std::vector<std::function<void()>> take_back_calls;  // see LaunchHost::mark_calls
};

class Scheduler {
 public:
  explicit Scheduler(const EngineOptions& options);
  ~Scheduler();

 private:
  friend class Engine;
  using Lock = std::unique_lock<std::mutex>;

  LaunchId start(Launch launch);
  void cancel(LaunchId id);
  Outcome run(const RunLimits& limits);
  // Takes the lock, once no helper is running anything.
  Lock pause();
  void pause(Lock& lock);

  bool is_parallel() const;
  Outcome next_outcome(Lock& lock);
  Halt work(Lock& lock, std::int64_t& budget);
  void help();
  void wake_helpers();
  void await_change(Lock& lock, std::chrono::microseconds longest);
  void announce_change();

  std::uint32_t choose();
  std::uint32_t take_ready();
  std::uint32_t admit();
  std::uint32_t admit_from(Grid& grid);
  void fill_device();
  Halt advance(Runner& runner, Resident& resident, std::int64_t& budget) const;
  // Deals with why a resident halted. True if its thread keeps it.
  bool settle(const Runner& runner, std::uint32_t index, Halt halt);
  void finish(std::uint32_t index);
  void evict(std::uint32_t index);
  void watch_spin(Resident& resident);
  // While paused. If the suspected hang is none, the watch starts again.
  bool confirm_hang();
  void report_hang(std::span<const std::uint32_t> residents, bool certain);
  std::vector<Grid>::iterator find_grid(LaunchId id);

  RunnerContext context_;
  Runner runner_{context_};
  std::vector<std::unique_ptr<Resident>> pool_;
  std::vector<std::uint32_t> unused_;
  Schedule schedule_;
  std::deque<Outcome> outcomes_;
  std::uint64_t launch_count_ = 0;
  std::atomic<std::uint64_t> instructions_ = 0;
  std::map<std::uint64_t, std::shared_ptr<const std::vector<Row>>> thread_indices_;
  bool may_start_blocks_ = true;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<std::uint32_t> changes_ = 0;
  std::atomic<bool> interrupted_ = false;
  std::atomic<bool> paused_ = true;
  std::vector<std::thread> helpers_;
  unsigned busy_helpers_ = 0;
  unsigned sleepers_ = 0;
  bool helpers_wanted_ = false;
  std::uint64_t instructions_when_idle_ = 0;
  bool closing_ = false;
};

}  // namespace lanestep::sim
