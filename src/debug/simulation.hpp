// What only a simulated device can do. All of it needs a stopped target.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "debug/target.hpp"

namespace lanestep::debug {

struct MemoryRange {
  SpaceAddress start;
  std::uint64_t size = 0;
  ThreadId owner;  // whose local or shared memory it is
};

struct Watch {
  std::uint64_t id = 0;
  WatchKind kind = WatchKind::Write;
  MemoryRange range;
  // For a variable in registers, of which `range` gives only the owner: its value, if it has one.
  // The target calls this around each instruction of the owner's, on a thread of its own.
  std::function<std::optional<Bytes>()> sample;
};

struct LastWrite {
  bool found = false;
  bool complete = true;   // no record has been dropped that might have told more
  std::string operation;  // by the host: "a copy from the host", "a memset"
  std::optional<KernelInfo> kernel;
  std::optional<ThreadId> thread;
  std::vector<CodeAddress> stack;  // the instruction, then the calls that led to it
  std::vector<HostAddress> host_stack;
  bool reachable = false;  // it is in the history
};

// What one instruction does to memory.
struct WarpAccess {
  CodeAddress pc;
  bool reads = false;
  bool writes = false;
  std::uint32_t size = 0;  // for each lane
  LaneMask lanes = 0;
  std::array<SpaceAddress, kWarpSize> addresses;  // never Generic
};

// Is asked about each instruction that a thread executed, the latest first, with the number of
// frames that it then had. The step back undoes them for as long as it answers true.
using Undo = std::function<bool(CodeAddress pc, std::size_t frames)>;

class Simulation {
 public:
  virtual ~Simulation() = default;

  // A hit stops the device just after the access, or going backwards, just before it.
  virtual void set_watches(std::vector<Watch> watches) = 0;

  // "off", "on", or the id of the one finding to stop at. A finding is a Cause::Finding stop.
  virtual void set_checking(const std::string& mode) = 0;

  // As Target::resume and Target::step, but backwards.
  virtual void resume_backwards(HitFilter& filter) = 0;
  virtual void step_backwards(ThreadId thread, Undo undo) = 0;

  // With `go`, the device goes back to just before the write, if it is reachable.
  virtual LastWrite last_write(const MemoryRange& range, bool go) = 0;
  // Runs backwards or forwards, passing all breakpoints, until a thread that is not resident is at
  // `pc`, or at its start if it never gets there. False, with nothing changed, if it cannot.
  virtual bool bring(ThreadId thread, CodeAddress pc) = 0;

  // Writes a launch file of a running kernel, and returns what to tell the user.
  virtual std::string capture(KernelId kernel, const std::string& path) = 0;

  // The global and shared accesses that the thread's warp would make for as long as the thread is
  // `within`, or in a function called from there. Nothing changes.
  virtual std::vector<WarpAccess> coming_accesses(
      ThreadId thread, const std::function<bool(CodeAddress pc)>& within) = 0;
};

}  // namespace lanestep::debug
