// The simulated GPUs' state as listeners and debuggers see it. All of it belongs to the device
// thread: read it in a listener, or while the server is paused.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "support/bytes.hpp"
#include "support/types.hpp"
#include "wire/ids.hpp"
#include "wire/operations.hpp"

namespace lanestep::ptx {
struct Function;
struct Module;
}  // namespace lanestep::ptx

namespace lanestep::sim {
class AddressSpace;
class Program;
struct LaunchTag;
}  // namespace lanestep::sim

namespace lanestep::device {

using wire::MemoryKind;
using wire::Origin;
using wire::Status;

// These two are unique in the server, rise with time, and are never zero.
using WorkId = Id<struct WorkTag, std::uint64_t>;
// Work of one timeline runs in order: a stream, or one chain of a graph launch.
using TimelineId = Id<struct TimelineTag, std::uint64_t>;

class Process;

struct Context {
  Process* process = nullptr;
  wire::ContextId id;
  std::uint64_t handle = 0;  // the program's CUcontext
  unsigned device = 0;
  Status sticky_error = Status::Success;
};

struct Allocation {
  DeviceAddress address;
  std::uint64_t size = 0;
  MemoryKind kind = MemoryKind::Device;
  unsigned device = 0;
  wire::ContextId context;      // zero if it outlives contexts, as a pool's memory does
  bool starts_defined = false;  // a program may rely on its first contents
  std::string name;             // of a variable, mangled
  Origin origin;
};

struct Module {
  Context* context = nullptr;
  wire::ModuleId id;
  std::shared_ptr<const Bytes> image;  // as the program gave it: see image::copy_image
  std::shared_ptr<const ptx::Module> ptx;
  std::shared_ptr<sim::Program> program;
};

// One launch, copy or other operation, from when it is queued until it has finished.
struct Work {
  WorkId id;
  TimelineId timeline;
  // The work that is ordered directly before it, finished or not: by its stream, events, the legacy
  // stream and graph edges. What the host had already waited for is not repeated here. Until the
  // work starts this can grow, by the launches of a kernel or the body of a condition before it.
  std::vector<WorkId> after;
  Context* context = nullptr;
  wire::StreamId stream;  // in a graph, the one that the graph was launched into
  wire::Operation operation;
  Origin origin;
  // The kernel, graph launch or condition that made this work. That finishes first, and what was
  // queued behind it waits for this work too.
  WorkId parent;
  bool started = false;

  // The rest is for launches.
  std::shared_ptr<const Module> module;
  const ptx::Function* kernel = nullptr;
  std::uint64_t launch_number = 0;         // in its process, from 0
  Id<sim::LaunchTag, std::uint64_t> grid;  // the engine's LaunchId, once it has started
  // How many operations its threads have queued through the device runtime.
  std::uint64_t children_queued = 0;
  // Its place among its parent's, if on a GPU it could start before the parent ends.
  std::optional<std::uint64_t> child_number;

  const wire::Launch* launch() const { return std::get_if<wire::Launch>(&operation); }
};

// One connected program, with its own device address space.
class Process {
 public:
  virtual ~Process() = default;

  virtual pid_t pid() const = 0;
  virtual sim::AddressSpace& memory() = 0;
  virtual std::vector<const Context*> contexts() const = 0;
  virtual std::vector<const Module*> modules() const = 0;
  // Queued or running, oldest first.
  virtual std::vector<const Work*> unfinished_work() const = 0;

  // The live ones, by address.
  virtual std::vector<const Allocation*> allocations() const = 0;
  virtual const Allocation* allocation_at(DeviceAddress address) const = 0;
  // False, with nothing done, unless all of the range is allocated.
  virtual bool read(DeviceAddress address, MutableByteView into) const = 0;
  virtual bool write(DeviceAddress address, ByteView bytes) = 0;

  // What kernels have printed that the program has not yet fetched, and now never will.
  virtual std::string take_printed() = 0;
};

}  // namespace lanestep::device
