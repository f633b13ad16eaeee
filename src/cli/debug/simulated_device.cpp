#include <fmt/format.h>

#include "cli/capture/replay.hpp"
#include "cli/debug/devices.hpp"
#include "cli/program.hpp"
#include "cli/simulator.hpp"
#include "device/server.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/notice.hpp"
#include "targets/sim/sim_target.hpp"

namespace lanestep::cli {
namespace {

class SimulatedDevice final : public remote::Device {
 public:
  SimulatedDevice(device::Server& server, symbols::ModuleSet& modules)
      : modules_(modules), server_(server), target_(targets::make_sim_target(server, modules)) {}

  void start_and_own(std::unique_ptr<device::Server> server) {
    own_server_ = std::move(server);
    server_.start();
  }

  std::string description() override {
    return fmt::format("the simulated GPU (sm_{})", server_.options().arch);
  }
  std::string_view option_name() const override { return "sim"; }
  debug::Target& target() override { return *target_; }

  std::string prepare(const std::string& program) override {
    return prepare_program(program, DeviceKind::Simulator, server_.options().arch);
  }
  remote::Environment environment(const std::string& program,
                                  const remote::Environment& base) override {
    remote::Environment changes = client_environment(server_, program);
    // These are lists, and already hold what lanestep was started with, but not `set environment`.
    const remote::Environment inherited = remote::own_environment();
    for (auto& [name, list] : changes) {
      const auto set = base.find(name);
      const bool is_new =
          set != base.end() && (!inherited.contains(name) || inherited.at(name) != set->second);
      if (is_new) list += ':' + set->second;
    }
    return changes;
  }
  Bytes image_to_come(const std::string& program) override { return replayed_image(program); }
  std::shared_ptr<const symbols::Module> read_module(ByteView image) override {
    return read_ptx_module(image, server_.options().arch, modules_);
  }
  void before_attach(pid_t /*process*/) override {
    if (!own_server_) return;
    notice(
        "that process was not started by `lanestep run`, so only its host code can be debugged "
        "on the simulator.");
  }
  std::string redirecting_library() const override {
    return installed_path("lib/lanestep/libcudart.so.13");
  }

 private:
  symbols::ModuleSet& modules_;
  device::Server& server_;
  std::unique_ptr<debug::Target> target_;
  std::unique_ptr<device::Server> own_server_;  // it ends before the target that it calls
};

}  // namespace

std::unique_ptr<remote::Device> open_simulator(const device::Options& options,
                                               symbols::ModuleSet& modules) {
  auto server = std::make_unique<device::Server>(options);
  auto device = std::make_unique<SimulatedDevice>(*server, modules);
  device->start_and_own(std::move(server));
  return device;
}

std::unique_ptr<remote::Device> join_simulator(device::Server& server,
                                               symbols::ModuleSet& modules) {
  server.pause();
  // Only an idle engine can be replaced by one that is made for debugging.
  if (server.has_launches()) {
    server.resume();
    throw_unsupported("that program has a kernel under way that began without the debugger",
                      "Attach between its kernels, or start it with `lanestep PROGRAM`.");
  }
  auto device = std::make_unique<SimulatedDevice>(server, modules);
  server.resume();
  return device;
}

}  // namespace lanestep::cli
