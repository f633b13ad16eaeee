#include "cli/debug/devices.hpp"
#include "targets/core/core_target.hpp"

namespace lanestep::cli {
namespace {

class CoreDevice final : public remote::Device {
 public:
  CoreDevice(const std::string& path, symbols::ModuleSet& modules)
      : target_(targets::make_core_target(path, modules)) {}

  std::string description() override { return "a core file"; }
  debug::Target& target() override { return *target_; }
  remote::Environment environment(const std::string& /*program*/,
                                  const remote::Environment& /*base*/) override {
    return {};
  }
  // The core has every module that was loaded.
  std::shared_ptr<const symbols::Module> read_module(ByteView /*image*/) override {
    return nullptr;
  }

 private:
  std::unique_ptr<debug::Target> target_;
};

}  // namespace

std::unique_ptr<remote::Device> open_core_device(const std::string& path,
                                                 symbols::ModuleSet& modules) {
  return std::make_unique<CoreDevice>(path, modules);
}

}  // namespace lanestep::cli
