// The things that a stream or a graph can be asked to do.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "support/bytes.hpp"
#include "support/types.hpp"
#include "wire/ids.hpp"

namespace lanestep::wire {

// Does nothing but order other work.
struct Marker {};

struct LaunchShape {
  Dim3 grid;
  Dim3 block;
  Dim3 cluster;  // zero without clusters
  std::uint32_t dynamic_shared = 0;
  int priority = 0;  // if 0, the stream's
  bool cooperative = false;
};

struct Launch {
  ModuleId module;
  std::uint32_t function = 0;  // an index of ptx::Module::functions
  LaunchShape shape;
  Bytes arguments;
  bool may_start_early = false;  // a programmatic dependent of the kernel before it in its stream
};

// A box of bytes.
struct Extent {
  std::uint64_t width = 0;
  std::uint64_t rows = 1;
  std::uint64_t slices = 1;

  std::uint64_t bytes() const { return width * rows * slices; }
};

template <typename Visit>
void for_each_row(const Extent& extent, const Visit& visit) {
  for (std::uint64_t z = 0; z < extent.slices; ++z) {
    for (std::uint64_t y = 0; y < extent.rows; ++y) visit(y, z);
  }
}

// Where a box lies.
struct Placement {
  std::uint64_t address = 0;
  std::uint64_t row_pitch = 0;
  std::uint64_t slice_pitch = 0;
  bool pageable = false;  // in ordinary host memory, which kernels cannot reach

  std::uint64_t row(std::uint64_t y, std::uint64_t z) const {
    return address + z * slice_pitch + y * row_pitch;
  }
  // From its first byte to one past its last.
  std::uint64_t span(const Extent& extent) const {
    if (extent.bytes() == 0) return 0;
    return row(extent.rows - 1, extent.slices - 1) + extent.width - address;
  }
};

struct Copy {
  // A small pageable source travels with the request. For other pageable memory the caller waits
  // for its turn, and moves the bytes through its own view of device memory; only in a graph does
  // the server reach into the program.
  enum class Mover : std::uint8_t { Server, Staged, Caller };

  Placement to;
  Placement from;
  Extent extent;
  Mover mover = Mover::Server;
  Bytes staged;
};

struct Fill {
  Placement to;
  Extent extent;
  std::uint32_t value = 0;
  std::uint32_t value_size = 1;
};

struct PointerTable {
  DeviceAddress address;
  std::uint64_t entries = 0;
};

// Device memory that a library call uses.
struct DeviceRange {
  std::string name;  // of the argument, as "A"
  Placement place;
  Extent extent;
  bool read = false;
  bool written = false;
  // With entries, it stands for one range behind each pointer of that table, and its address is an
  // offset. The server reads the table when the call starts, so listeners meet only plain ranges.
  PointerTable table;
};

// Runs on the client's callback thread: a host function, or the work of one of our libraries.
struct HostCall {
  std::uint64_t token = 0;
  std::string name;  // of a library call, as "cublasSgemm"
  std::vector<DeviceRange> ranges;
};

struct RecordEvent {
  EventId event;
};

struct WaitEvent {
  EventId event;
};

struct WriteValue {
  DeviceAddress address;
  std::uint64_t value = 0;
  std::uint32_t size = 4;
};

struct WaitValue {
  enum class Test : std::uint8_t { AtLeast, Equal, And, Nor };

  DeviceAddress address;
  std::uint64_t value = 0;
  std::uint32_t size = 4;
  Test test = Test::AtLeast;
};

// A graph's allocation keeps its address, and is live from this node until it is freed.
// One of cudaMallocAsync is live at once, and this only marks its place in the stream.
struct Revive {
  DeviceAddress address;
};

struct Release {
  DeviceAddress address;
};

struct RunGraph {
  GraphId graph;
};

// Runs bodies as the 32-bit word at `value` says.
struct Conditional {
  enum class Form : std::uint8_t { If, While, Switch };

  Form form = Form::If;
  DeviceAddress value;
  std::vector<GraphId> bodies;
};

using Operation = std::variant<Marker, Launch, Copy, Fill, HostCall, RecordEvent, WaitEvent,
                               WriteValue, WaitValue, Revive, Release, RunGraph, Conditional>;

}  // namespace lanestep::wire
