// What stands behind the records of the write log: launches and copies that are long gone.
#pragma once

#include <map>
#include <memory>

#include "debug/simulation.hpp"
#include "targets/sim/machine.hpp"

namespace lanestep::targets {

// The memory that a piece of work writes, other than by a kernel.
struct HostWrite {
  wire::Placement box;
  wire::Extent extent;
};

std::vector<HostWrite> writes_of(const device::Work& work);
// "a memset"
std::string operation_text(const wire::Operation& operation);

class Writers {
 public:
  explicit Writers(Machine& machine) : machine_(machine) {}

  void clear();
  void launched(const device::Work& launch, std::shared_ptr<const RunningKernel> kernel);
  void wrote(const device::Work& work);
  // What was written to an earlier allocation at this place no longer counts.
  void allocated(const device::Allocation& allocation);

  debug::LastWrite last_write(const debug::MemoryRange& range, bool go);

 private:
  struct Writer {
    std::shared_ptr<const RunningKernel> kernel;
    std::string operation;  // empty for an allocation
    std::vector<HostAddress> host_stack;
  };

  // The log's own number for a launch is its LaunchId, and 0 stands for the debugger.
  static constexpr std::uint64_t kFirstHostWriter = std::uint64_t{1} << 63;
  static constexpr std::size_t kMostWriters = 100'000;

  std::uint64_t add_host_writer(Writer writer);

  Machine& machine_;
  std::map<std::uint64_t, Writer> launches_;
  std::map<std::uint64_t, Writer> host_writers_;
  std::uint64_t next_host_writer_ = kFirstHostWriter;
};

}  // namespace lanestep::targets
