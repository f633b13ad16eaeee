// A CUDA device under the debugger: the simulator, a GPU or a core file.
//
// A target is all-stop. It starts running; it is stopped from the time it queues an event that
// "holds" until the next resume() or step(), and after suspend(). One thread calls it. It works in
// batches, since on a GPU a resume costs 12 ms however far it goes, and a read 20 us.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "debug/device_state.hpp"
#include "debug/warp.hpp"

namespace lanestep::symbols {
class Module;
}

namespace lanestep::debug {

class Simulation;

struct Capabilities {
  bool executes = true;              // false for a core file
  bool resumes_after_fault = true;   // if false, continuing must end the program
  bool exact_faults = true;          // a fault names its lane and stops before its instruction
  bool lists_queued_kernels = true;  // if false, KernelLaunched comes when the host queues one
};

// Lanes of one warp that stand at a breakpoint and passed the HitFilter.
struct Hit {
  ThreadId warp;  // of lane 0
  LaneMask lanes = 0;
  CodeAddress pc;
};

enum class WatchKind { Write, Read, Access };

namespace event {

// Holds. None of the module's code has run, and breakpoints set now take effect.
struct ModuleLoaded {
  std::shared_ptr<const symbols::Module> module;
};
struct ModuleUnloaded {
  std::shared_ptr<const symbols::Module> module;
};
struct ContextCreated {
  ContextInfo context;
};
struct ContextSwitched {
  ContextInfo context;
  bool pushed = false;  // else popped
};
struct ContextDestroyed {
  ContextInfo context;
};
// These two come only under TargetOptions::launch_events.
struct KernelLaunched {
  KernelInfo kernel;
};
struct KernelFinished {
  KernelInfo kernel;
};
struct LaunchRefused {
  std::optional<CodeAddress> entry;
  std::string kernel;
  std::string reason;  // the value, and the limit that it broke
  std::vector<HostAddress> host_stack;
  std::string site;  // "app.cu:12", if known
};
// Only under TargetOptions::api_failures.
struct ApiFailed {
  std::string function;
  std::string error_name;
  std::int32_t code = 0;
  std::uint32_t host_thread = 0;
};

// A watched address was accessed.
struct WatchHit {
  std::uint64_t watch = 0;         // as given to Simulation::watch
  std::uint64_t offset = 0;        // of the first byte accessed, within the watched range
  std::optional<ThreadId> thread;  // none for a copy or a memset
  std::uint32_t host_thread = 0;   // that asked for the copy
  std::string text;                // whole lines that name the copy
};
// Holds, with the host still in the call that queued it: a copy or a memset that will make a
// WatchHit, and that needs nothing more of the host.
struct WatchHitComing {};

// Holds. Every hit comes exactly once, in the first Stopped after it.
struct Stopped {
  enum class Cause {
    Hits,
    StepDone,      // the lane made its step, or is at one of the addresses
    LaneExited,    // the lane that was stepped has ended
    Fault,         // see `fault`
    Finding,       // a checker's, or a deadlock: see `thread` and `text`
    Watch,         // see `watches`
    HistoryBegin,  // going backwards reached the start of the launch
  };

  Cause cause = Cause::Hits;
  std::vector<Hit> hits;
  std::optional<Fault> fault;
  std::vector<WatchHit> watches;
  std::optional<ThreadId> thread;
  std::uint32_t host_thread = 0;  // for a finding at a call of the host's
  std::string text;
};

}  // namespace event

using TargetEvent = std::variant<event::ModuleLoaded, event::ModuleUnloaded, event::ContextCreated,
                                 event::ContextSwitched, event::ContextDestroyed,
                                 event::KernelLaunched, event::KernelFinished, event::LaunchRefused,
                                 event::ApiFailed, event::WatchHitComing, event::Stopped>;

// Decides which arrivals at a breakpoint are hits. While the target runs it may call this on a
// thread of its own, one call at a time. It runs on by itself when no lane is accepted.
class HitFilter {
 public:
  virtual ~HitFilter() = default;
  // `lanes` of `warp` are about to execute `pc`. Returns those that hit.
  virtual LaneMask accept(Warp& warp, CodeAddress pc, LaneMask lanes) = 0;
  // Whether a hit at `pc` is worth waiting for the other warps to arrive too.
  virtual bool gathers(CodeAddress pc) const = 0;
};

// Advances the warp of `thread`, and other warps only as far as a barrier or a wait needs. The
// step ends when that lane is active at one of `until`, having executed at least one instruction,
// or earlier for any other Cause.
struct Step {
  ThreadId thread;
  std::vector<CodeAddress> until;  // sorted; if empty, the lane executes one instruction
  bool enter_calls = false;        // also stop at the entry of any function that the lane calls
  // Warps with a hit that the user has yet to see. Rather than move one, the step should end with
  // Cause::Hits.
  std::vector<ThreadId> pinned;
  bool under_way = false;     // it goes on after a hit, so the lane may have arrived already
  bool same_command = false;  // the user has seen no stop since the last step
};

struct TargetOptions {
  bool launch_events = false;
  bool api_failures = false;
  bool hold_at_api_failures = false;  // ApiFailed holds, with the host thread still in its call
  bool launch_blocking = false;
  // Only a Simulation has these.
  bool check = false;
  std::uint64_t history_bytes = 0;
};

struct Instruction {
  std::string text;
  std::uint32_t size = 0;
};

class Target {
 public:
  virtual ~Target() = default;

  virtual Capabilities capabilities() const = 0;
  // Watchpoints, history and checkers. Null unless the device is simulated.
  virtual Simulation* simulation() { return nullptr; }
  virtual void configure(const TargetOptions& options) = 0;

  // The debugged process: other processes' work is not seen. Its end forgets all but the options.
  virtual void process_started(std::uint32_t pid) = 0;
  virtual void process_ended() = 0;

  // Readable when next_event() may have something. Neither blocks for long.
  virtual int event_descriptor() const = 0;
  virtual std::optional<TargetEvent> next_event() = 0;

  // Returns once nothing runs, and abandons a step. It queues no event of its own, but events that
  // raced with it are still delivered. Harmless when stopped.
  virtual void suspend() = 0;
  // These return at once or after a bounded time, and the stop comes as an event. Lanes pass over
  // a breakpoint that they have been offered to the filter at, or that a step ended on. After a
  // hit, resume() lets the other resident warps arrive too, so that one stop stands for many.
  virtual void resume(HitFilter& filter) = 0;
  virtual void step(const Step& step, HitFilter& filter) = 0;

  // The rest needs a stopped target.

  // Replaces the set. It may name code that is not loaded yet, or has no address yet.
  virtual void set_breakpoints(std::span<const CodeAddress> sorted) = 0;

  virtual std::vector<DeviceInfo> devices() = 0;
  virtual std::vector<ContextInfo> contexts() = 0;
  // Launched and not finished, oldest first.
  virtual std::vector<KernelInfo> kernels() = 0;
  // Whether a launch of the kernel at `entry` has begun in the latest run, if that is known.
  virtual std::optional<bool> was_launched(CodeAddress /*entry*/) { return std::nullopt; }
  // Every resident warp with a live lane.
  virtual std::vector<WarpState> warps() = 0;
  // The warp that holds `thread`, valid until the target runs. Null if it is not resident.
  virtual std::unique_ptr<Warp> find_warp(ThreadId thread) = 0;

  // Memory that needs no thread: allocations and module variables. `owns` is cheap, is asked about
  // every address that GDB touches, and may be false for memory that the host can read itself.
  virtual bool owns(DeviceAddress address) = 0;
  virtual bool read(DeviceAddress from, MutableByteView into) = 0;
  virtual bool write(DeviceAddress to, ByteView bytes) = 0;
  // Where a global or constant variable of a loaded module is.
  virtual std::optional<DeviceAddress> locate(const symbols::Module& module,
                                              const symbols::Symbol& symbol) = 0;

  // For core files: all of that memory, in Space::Global, as far as the target knows it.
  virtual std::vector<Extent> allocations() { return {}; }
  virtual bool is_managed(DeviceAddress /*address*/) { return false; }

  // Nothing for PTX, whose text the module has.
  virtual std::optional<Instruction> disassemble(CodeAddress pc) = 0;
};

}  // namespace lanestep::debug
