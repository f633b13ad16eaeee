// A real GPU under the debugger, through NVIDIA's debugger API.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "debug/target.hpp"

namespace lanestep::symbols {
class ModuleSet;
}

namespace lanestep::gpu {

class Driver;

// If it is destroyed, or this process dies, while it has a program, that program is killed: it
// could only stay stuck on the GPU.
class GpuTarget : public debug::Target {
 public:
  // To be set for a program that is started, so that its driver finds this debugger. `preload` is
  // the LD_PRELOAD that it would have otherwise.
  virtual std::map<std::string, std::string> program_environment(std::string preload) = 0;

  // In place of process_started(), for a running process that nothing traces yet.
  virtual void attach(std::uint32_t pid) = 0;
  // Before process_ended(), once nothing traces the process any more.
  virtual void detach() = 0;
};

// Why there is nothing to try claim_driver() on, in a few words. This is cheap.
std::optional<std::string> find_absence();

// Throws, with the cause and the cure, if this machine has no GPU that can be debugged now.
// LANESTEP_GPU_RECORDING names a file in which to record every exchange with the driver.
std::unique_ptr<Driver> claim_driver();

// Starts the driver's debugger, and throws in the same way if that refuses.
std::unique_ptr<GpuTarget> make_gpu_target(std::unique_ptr<Driver> driver,
                                           symbols::ModuleSet& modules);

}  // namespace lanestep::gpu
