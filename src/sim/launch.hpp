// One kernel launch, and what it needs from outside the engine.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "sim/fault.hpp"
#include "support/bytes.hpp"
#include "support/types.hpp"

namespace lanestep::sim {

class AddressSpace;
class DeviceHeap;
class Kernel;
class Program;
struct Launch;

// One thread's call of a function that the module only declares.
struct ExternalCall {
  const Launch& launch;
  std::string_view name;
  Dim3 block;
  Dim3 thread;
  std::vector<Bytes> arguments;
  Bytes result;  // zeroed, and of the right size
  // Reads a generic address of this thread, local and shared memory included; false if it is bad.
  std::function<bool(std::uint64_t address, MutableByteView out)> read;
  std::function<bool(std::uint64_t address, ByteView in)> write;
};

// Called on any of the engine's threads, one call at a time. It must not call the Engine.
class LaunchHost {
 public:
  enum class Stream : std::uint8_t { Output, Error };

  virtual ~LaunchHost() = default;
  // The finished text of one thread's printf or failed assert.
  virtual void print(const Launch& launch, Stream stream, std::string_view text) = 0;
  // False if the function is unknown, which is then an Unsupported fault.
  virtual bool call(ExternalCall& /*call*/) { return false; }
  // For a snapshot. The result takes back the launch's later calls, which a replay makes again.
  virtual std::function<void()> mark_calls(const Launch& /*launch*/) {
    return [] {};
  }
};

// An H100's limits.
struct DeviceShape {
  std::uint32_t sms = 8;
  std::uint32_t warps_per_sm = 64;
  std::uint32_t blocks_per_sm = 32;
  std::uint32_t shared_per_sm = 228 * 1024;
};

// The shared memory that a block takes from its SM.
std::uint32_t shared_footprint(const Kernel& kernel, std::uint32_t dynamic_shared);

// How many such blocks one SM holds at once. All of them make progress.
std::uint32_t occupancy(const DeviceShape& device, const Kernel& kernel, std::uint32_t threads,
                        std::uint32_t dynamic_shared);

// The caller has checked the sizes against the device's limits. What the pointers name outlives it.
struct Launch {
  std::shared_ptr<const Program> program;
  const Kernel* kernel = nullptr;
  Dim3 grid;
  Dim3 block;
  Dim3 cluster{1, 1, 1};  // divides `grid`
  bool explicit_cluster = false;
  bool cooperative = false;
  std::uint32_t dynamic_shared = 0;
  Bytes parameters;  // as ptx::Function::parameter_area lays them out
  // %envreg0 to 31. Grid sync wants the high and low half of its workspace's address in 1 and 2.
  std::array<std::uint32_t, 32> environment{};
  std::uint64_t grid_id = 0;
  std::uint64_t graph_exec = 0;
  std::uint32_t device = 0;  // launches of one device share its SMs
  int priority = 0;          // lower starts its blocks first

  AddressSpace* memory = nullptr;
  DeviceHeap* heap = nullptr;  // without one, malloc returns null
  LaunchHost* host = nullptr;
  std::shared_ptr<void> owner;  // the caller's own record

  // Set by Engine::start.
  LaunchId id;
  std::uint32_t sm_count = 0;
};

}  // namespace lanestep::sim
