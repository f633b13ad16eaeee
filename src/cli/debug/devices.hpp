// The devices that a program can be debugged on. `modules` must outlive each.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "device/options.hpp"
#include "remote/device.hpp"
#include "symbols/module_set.hpp"

namespace lanestep::device {
class Server;
}

namespace lanestep::cli {

// Null if the image has no PTX for that architecture.
std::shared_ptr<const symbols::Module> read_ptx_module(ByteView image, unsigned arch,
                                                       symbols::ModuleSet& modules);

std::unique_ptr<remote::Device> open_simulator(const device::Options& options,
                                               symbols::ModuleSet& modules);

// One that already runs programs. It must end before the result does. Throws if it is in a kernel.
std::unique_ptr<remote::Device> join_simulator(device::Server& server, symbols::ModuleSet& modules);

// The device as it was when the core file was written; an empty one if the file has none.
std::unique_ptr<remote::Device> open_core_device(const std::string& path,
                                                 symbols::ModuleSet& modules);

// Why there is no GPU to debug on, in a few words; nothing if there seems to be one. This is cheap.
std::optional<std::string> gpu_absence();
// Throws, naming what is missing and the simulator, if the GPU cannot be debugged.
std::unique_ptr<remote::Device> open_gpu(symbols::ModuleSet& modules);

}  // namespace lanestep::cli
