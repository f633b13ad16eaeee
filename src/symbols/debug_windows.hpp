// The contract between a symbol file and the server: how a device thread looks to GDB.
//
// Code. Every byte of address_map::kCode reads as kCodeByte. Nothing is learnt from code bytes: the
// line table marks each prologue's end, and .debug_frame says how to unwind.
//
// Frames. The thread in focus has an ordinary chain of frames in the Frames window. A frame's
// address depends only on its depth, so it holds still while calls come and go below it:
//   [rbp] the caller's rbp   [rbp + 8] the return address   [rbp + 64 + 8 * N] variable N's word
// A kernel has no return address, which ends a backtrace.
//
// Variables. A symbol file holds no locations. It reads the variable's word, which the server
// works out on demand: 0 if the value is unknown, which GDB prints as <optimized out>, and
// otherwise the address of its bytes. Words of a module's own and built-in variables are in the
// ModuleWords window. A variable in memory gets the address that the program's pointers to it have,
// which for local and shared memory means the focus's. One in registers, and one about to be
// watched, gets an address in a window that names its thread or block, and so survives a switch of
// focus.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "symbols/frame_reader.hpp"
#include "symbols/module_set.hpp"

namespace lanestep::symbols {

inline constexpr std::uint8_t kCodeByte = 0x90;

struct ThreadName {
  std::uint64_t grid = 0;  // any number that tells one launch from all others
  Dim3 block;
  Dim3 thread;

  bool operator==(const ThreadName&) const = default;
};

// What the windows need of a stopped device. Frame level 0 is the innermost.
class StoppedDevice {
 public:
  struct Frame {
    std::unique_ptr<FrameReader> reader;  // null if the thread is not there
    unsigned lane = 0;
  };

  virtual ~StoppedDevice() = default;

  virtual std::optional<ThreadName> focus() = 0;
  // The next instruction, then each return address. Empty if the thread is not there.
  virtual std::vector<CodeAddress> call_stack(const ThreadName& thread) = 0;
  virtual Frame frame(const ThreadName& thread, unsigned level) = 0;
  virtual bool write_register(const ThreadName& thread, unsigned level, const Register& reg,
                              std::uint64_t value) = 0;
  // For Space::Shared only the block counts: `thread.thread` is (0,0,0), and may have exited.
  virtual bool read_memory(const ThreadName& thread, Space space, std::uint64_t address,
                           MutableByteView bytes) = 0;
  virtual bool write_memory(const ThreadName& thread, Space space, std::uint64_t address,
                            ByteView bytes) = 0;
  // The generic address of a global or constant variable, if its module is loaded. This is also
  // asked while the host has the focus.
  virtual std::optional<DeviceAddress> module_variable(const Module& module,
                                                       const Symbol& symbol) = 0;
};

// The registers of the thread in focus that matter; all others are 0.
struct FrameRegisters {
  std::uint64_t rip = 0;
  std::uint64_t rbp = 0;
  std::uint64_t rsp = 0;
  std::uint64_t rax = 0;
  std::uint64_t rdx = 0;
  std::uint64_t xmm0 = 0;  // the low half
  std::uint64_t xmm1 = 0;
};

// What a window's address stands for, if that is a thread's or a block's memory.
struct WindowTarget {
  ThreadName thread;
  Space space = Space::Local;
  std::uint64_t address = 0;
};

// Serves address_map::kDebugWindows. It keeps no device state, so nothing needs flushing.
class DebugWindows {
 public:
  DebugWindows(const ModuleSet& modules, StoppedDevice& device);
  ~DebugWindows();

  // False, as a whole, if any byte cannot be reached.
  bool read(std::uint64_t address, MutableByteView bytes);
  bool write(std::uint64_t address, ByteView bytes);

  // For a thread with this call stack, innermost first.
  FrameRegisters registers(std::span<const CodeAddress> call_stack) const;
  // Makes registers() carry, for `finish`, the result of a function of that return type.
  void set_return_value(const Type& type, ByteView value);

  // Whether this is an address that has been given out for a variable.
  bool is_view(std::uint64_t address) const;
  // For watchpoints. A variable in registers has no target: compare what read() gives.
  std::optional<WindowTarget> target_of(std::uint64_t address) const;
  std::uint64_t address_of(const WindowTarget& target);

 private:
  class Server;
  std::unique_ptr<Server> server_;
};

}  // namespace lanestep::symbols
