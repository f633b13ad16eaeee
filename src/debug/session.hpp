// Debugging a device, whichever it is, in the terms of GDB's remote protocol: one thread (the CUDA
// thread in focus), memory, breakpoints and stops.
//
// One thread calls a session. It is all-stop: after suspend() or any event but a Notice, nothing
// on the device runs until resume(). Requests that are refused throw Error.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "debug/reply.hpp"
#include "debug/target.hpp"
#include "support/bytes.hpp"

namespace lanestep::symbols {
class ModuleSet;
}

namespace lanestep::debug {

struct Debugger;

struct Stop {
  enum class Reason {
    Breakpoint,    // the focus is at an inserted breakpoint
    Step,          // a step is over
    Watch,         // see `watch_address`
    Signal,        // see `signal`: a fault, a finding, an interrupt
    Launch,        // at the start of a kernel, as asked; GDB has no breakpoint there
    HistoryBegin,  // nothing earlier is recorded
    ThreadExited,  // the focus ended during a step
    Host,          // stop `host_thread` where it is: an API call failed
    Fatal,         // the device cannot go on after its fault: end the program with `signal`
  };

  Reason reason = Reason::Breakpoint;
  bool on_device = true;  // false: there is no focus, so report it on a host thread
  int signal = 5;         // in GDB's numbering; 5 is SIGTRAP
  std::uint64_t watch_address = 0;
  WatchKind watch_kind = WatchKind::Write;
  std::uint32_t host_thread = 0;
  std::vector<HostAddress> launch_stack;  // of the kernel that an exited thread was in
  std::string text;                       // whole lines to print before GDB's own report
  // A hit in the middle of a step, in another thread or in a call. If GDB passes it, the step goes
  // on.
  bool aside = false;
};

// Whole lines for the console. Nothing stops.
struct Notice {
  std::string text;
};

// symbol_files() has grown. Let GDB read the new ones and insert its breakpoints, then resume().
struct ModulesChanged {};

// A Stop will come for the call that the host is in. Keep the host there for a while, and resume().
struct HostShouldWait {};

using SessionEvent = std::variant<Stop, Notice, ModulesChanged, HostShouldWait>;

// Readable through read_memory().
struct SymbolFile {
  std::uint64_t address = 0;
  std::uint64_t size = 0;
};

// The focus as an x86-64 thread. Other registers are zero.
struct Registers {
  std::uint64_t rip = 0;
  std::uint64_t rbp = 0;
  std::uint64_t rsp = 0;
  // Just after a return, what the function returned, as the x86-64 ABI would place it.
  std::uint64_t rax = 0;
  std::uint64_t rdx = 0;
  std::uint64_t xmm0 = 0;
  std::uint64_t xmm1 = 0;
};

// One location of a breakpoint of the user's. Any other inserted address is GDB's own, and stops
// only the thread in focus.
struct UserBreakpoint {
  int number = 0;
  CodeAddress address;
  std::string condition;
};

struct Resume {
  enum class Kind { Continue, Step };

  Kind kind = Kind::Continue;
  bool reverse = false;
  // For a Step: go on while the pc is in [range_start, range_end). Empty for one instruction.
  CodeAddress range_start;
  CodeAddress range_end;
  // The user said `next` or `until`, so a range step need not stop in called functions.
  bool over_calls = false;
  // Go on with the step that a Stop with `aside` interrupted.
  bool rejoin = false;
};

class Session {
 public:
  // The target makes its modules in the same set. PTX text that stands for source is written into
  // `source_folder`.
  Session(Target& target, symbols::ModuleSet& modules, std::string source_folder = {});
  ~Session();

  Capabilities capabilities() const;
  void process_started(std::uint32_t pid);
  void process_ended();

  // Readable when next_event() may have something. Call that until it has nothing, also straight
  // after resume(), which often has its stop at once.
  int event_descriptor() const;
  std::optional<SessionEvent> next_event();

  void resume(const Resume& how);
  // Whether resume(how) moves only the focus's warp, so that the host may stay stopped.
  bool is_local(const Resume& how) const;
  // The host stopped. A Stop that raced with it is kept for the next resume().
  void suspend();
  // Ctrl-C: suspends, and gives a Stop if a kernel is running.
  std::optional<Stop> interrupt();
  // For `step` on a launch: the next kernel to start stops at its first line, as a Launch.
  void stop_at_next_launch(bool stop);

  // Append-only, and kept from run to run until they are withdrawn.
  std::vector<SymbolFile> symbol_files() const;
  // Between runs: empties symbol_files(), and returns their modules, which now count as preloaded.
  std::vector<const symbols::Module*> withdraw_symbol_files();
  // Makes a module known before it loads, so that breakpoints and conditions can be set in it.
  // It is not announced again.
  void preload(std::shared_ptr<const symbols::Module> module);

  // Where the user's enabled breakpoints are, in the user's words. From the first call on, a module
  // that can hold none of them gets its symbol file only with the next call, or the next Stop.
  void set_breakpoint_specs(std::vector<std::string> specs);

  bool has_focus() const;
  // "kernel 0, grid 1, block (0,0,0), thread (3,0,0), device 0, sm 2, warp 0, lane 3"
  std::string focus_text() const;
  // MI's CudaFocus: device, sm, warp, lane, kernel, grid, blockIdx, threadIdx.
  Fields focus_fields() const;
  Registers registers();

  // Whether the address is the session's to serve; if not, it is the host's.
  bool owns(std::uint64_t address);
  bool is_shared(std::uint64_t address);
  // Returns how many bytes could be read from the start.
  std::size_t read_memory(std::uint64_t address, MutableByteView into);
  bool write_memory(std::uint64_t address, ByteView bytes);
  std::optional<Instruction> disassemble(CodeAddress pc);

  void insert_breakpoint(CodeAddress address);
  void remove_breakpoint(CodeAddress address);
  // The enabled ones; replaces the list.
  void set_user_breakpoints(std::vector<UserBreakpoint> breakpoints);
  // False if the device cannot watch that.
  bool insert_watch(std::uint64_t address, std::uint64_t size, WatchKind kind);
  void remove_watch(std::uint64_t address, std::uint64_t size, WatchKind kind);

  // A whole command line: "cuda block 1 thread 3", "info cuda warps", "set cuda coalescing off".
  Reply command(std::string_view line);

 private:
  std::unique_ptr<Debugger> debugger_;
};

}  // namespace lanestep::debug
