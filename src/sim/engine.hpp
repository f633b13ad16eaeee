// Runs launches. One thread at a time drives it, and does the work inside run(); only interrupt()
// may come from elsewhere. With one job nothing runs between calls, and the schedule depends only
// on the seed and on instruction counts, never on how the calls to run() slice it. With more,
// helper threads go on between calls, until pause() or an outcome that names a warp.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "sim/fault.hpp"
#include "sim/launch.hpp"

namespace lanestep::sim {

struct Block;
struct Warp;
class Observer;
class Scheduler;

struct EngineOptions {
  DeviceShape device;
  unsigned jobs = 1;
  // Zero runs each block to its end if it can. Others shuffle and starve blocks and warps.
  std::uint64_t seed = 0;
  // Keeps what inspect.hpp needs to know which registers were written.
  bool debugging = false;
};

// Called before an instruction that has a breakpoint, once for each arrival of each lane, whatever
// the guard. True holds the warp there (Warp::held), and run() returns.
using BreakpointFilter = std::function<bool(Warp& warp, LaneMask lanes)>;

struct RunLimits {
  // In warp instructions; exact with one job.
  std::uint64_t instructions = ~std::uint64_t{0};
  // Zero for no limit. It is checked about every 100 microseconds.
  std::chrono::microseconds time{0};
  bool start_blocks = true;
};

struct Outcome {
  enum class Kind : std::uint8_t {
    Limit,       // of RunLimits, or interrupt()
    Idle,        // there is no launch
    Finished,    // `launch` has ended and is gone
    Faulted,     // `launch` stays as it is until cancel(); run again, it faults again
    Breakpoint,  // the filter held `warp`, or it ran a brkpt instruction under debugging
    Stopped,     // by an observer, in `warp`
    Blocked,     // all that could run is held, or may not start; from step(): the warp waits
    Hung,        // see `hang`; one that is not certain is reported once, and run() may go on
  };

  Kind kind = Kind::Limit;
  std::shared_ptr<const Launch> launch;
  Warp* warp = nullptr;  // null if the stop came with the end of its block
  std::shared_ptr<const Fault> fault;
  std::shared_ptr<const Hang> hang;
};

struct LaunchProgress {
  std::shared_ptr<const Launch> launch;
  std::uint64_t blocks_started = 0;
  std::uint64_t blocks_finished = 0;
};

// Every launch and resident block, the scheduler, the device heaps and what launches have asked of
// their hosts. Global memory is not in it: see page_journal.hpp.
struct Snapshot;
// Of what it does not share with the snapshot before it.
std::size_t size_in_bytes(const Snapshot& snapshot);

class Engine {
 public:
  explicit Engine(const EngineOptions& options);
  ~Engine();

  LaunchId start(Launch launch);
  // Drops a launch at once, with no Finished outcome.
  void cancel(LaunchId launch);
  Outcome run(const RunLimits& limits = {});
  // Makes the present or the next run() return soon. Safe in any thread and in a signal handler.
  void interrupt();
  // Waits until the helpers are between instructions; the next run() sets them going again.
  void pause();

  const EngineOptions& options() const;
  // All that have been committed. With one job it is exact in callbacks too, and takes no lock.
  std::uint64_t instructions() const;
  std::vector<LaunchProgress> launches() const;

  // All the rest pause first.

  // Valid until the block ends, or restore().
  std::vector<Block*> resident_blocks();
  // Whether the last Hung outcome that was not certain still holds. If not, another may come.
  bool is_still_hung();
  // Starts as many blocks as fit, without running them.
  void fill_device();
  // Runs one instruction of the warp's first group, held or not, ignoring breakpoints. The kind is
  // Limit if that went well. A block that ends so stays resident until the next run().
  Outcome step(Warp& warp);

  // While muted, printf and assert give LaunchHost::print nothing: a replay must not print twice.
  void set_muted(bool muted);
  void set_breakpoint_filter(BreakpointFilter filter);
  void attach(Observer& observer);
  void detach(Observer& observer);
  void refresh_interests();

  std::shared_ptr<const Snapshot> snapshot();
  // Only backwards. Observers are told nothing: they keep their own copies.
  void restore(const Snapshot& snapshot);

 private:
  std::unique_ptr<Scheduler> scheduler_;
};

}  // namespace lanestep::sim
