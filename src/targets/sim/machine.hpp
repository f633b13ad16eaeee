// The engine with all that a debugger hangs on it. It belongs to the device thread while the server
// runs, and to the debugger's thread during a pause.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "check/checker.hpp"
#include "check/host_symbols.hpp"
#include "debug/target.hpp"
#include "device/server.hpp"
#include "history/timeline.hpp"
#include "history/write_log.hpp"
#include "targets/sim/debuggee.hpp"
#include "targets/sim/watcher.hpp"

namespace lanestep::targets {

using Stopped = debug::event::Stopped;

// How long the engine runs before anything else gets a look in.
inline constexpr std::chrono::microseconds kSlice{2000};

class Machine {
 public:
  explicit Machine(device::Server& server);

  // For the checkpoints and the log of writes together.
  void set_history_limit(std::uint64_t bytes);

  // Nothing if its launch is not running.
  std::optional<history::WarpKey> key_of(debug::ThreadId thread) const;
  // Null unless the thread is resident and has not exited.
  sim::Warp* find(debug::ThreadId thread);

  // With null, all breakpoints are passed.
  void set_filter(debug::HitFilter* filter) { filter_ = filter; }
  debug::HitFilter* filter() const { return filter_; }
  // Whether the outcome is a stop for the user: a fault, a watch, a finding. Hits alone are not.
  // What the server must know of is kept in `for_server`.
  std::optional<Stopped> interpret(const sim::Outcome& outcome);
  // With the hits so far.
  Stopped stop(Stopped::Cause cause);
  // The next fault is reported even if it is the last one again.
  void forget_fault() { reported_fault_.reset(); }
  Stopped stop_for_hang(const sim::Hang& hang);
  // Prints `untold_findings`, with no stop.
  void tell_findings();

  void edit(sim::Warp& warp, std::function<void(sim::Warp& warp)> change);
  bool edit(const sim::AddressSpace& memory, DeviceAddress address, ByteView bytes);

  sim::Engine& engine;
  Debuggee debuggee;
  history::Timeline timeline{engine};
  history::WriteLog writes{engine};
  Watcher watcher{engine, debuggee};
  std::vector<debug::Hit> hits;
  // What a stepped warp has done since others last had a turn. One command can take many steps.
  struct Solo {
    std::uint64_t polls = 0;
    std::uint64_t instructions = 0;
  } solo;
  std::deque<sim::Outcome> for_server;
  std::string untold_findings;  // the reports of those that are at no instruction
  check::Checker checker;
  std::optional<check::HostSymbols> host;  // of the debugged process

 private:
  void on_finding(const check::Finding& finding);
  bool on_arrival(sim::Warp& warp, LaneMask lanes);
  Stopped stop_for_fault(const RunningKernel& kernel, const sim::Outcome& outcome);
  Stopped stop_for_finding(const sim::Warp& warp, unsigned lane, std::string text);
  std::string explain(const sim::Fault& fault, unsigned lane);
  void update_observers();
  void on_future_lost();
  void warn_if_in_past() const;

  debug::HitFilter* filter_ = nullptr;
  bool logging_writes_ = false;
  std::optional<history::Time> reported_fault_;
};

// Keeps an observer attached for as long as it lives.
class Attachment {
 public:
  Attachment(sim::Engine& engine, sim::Observer& observer) : engine_(engine), observer_(observer) {
    engine.attach(observer);
  }
  Attachment(const Attachment&) = delete;
  Attachment& operator=(const Attachment&) = delete;
  ~Attachment() { engine_.detach(observer_); }

 private:
  sim::Engine& engine_;
  sim::Observer& observer_;
};

}  // namespace lanestep::targets
