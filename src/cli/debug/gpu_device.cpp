#include <fmt/format.h>

#include "cli/debug/devices.hpp"
#include "cli/jit/environment.hpp"
#include "cli/program.hpp"
#include "image/device_code.hpp"
#include "targets/gpu/api/driver.hpp"
#include "targets/gpu/gpu_target.hpp"

namespace lanestep::cli {
namespace {

class GpuDevice final : public remote::Device {
 public:
  explicit GpuDevice(symbols::ModuleSet& modules)
      : modules_(modules), driver_(gpu::claim_driver()) {}

  std::string description() override {
    return fmt::format("the GPU ({}, {})", first().name, first().sm_type);
  }
  std::string_view option_name() const override { return "gpu"; }
  // The driver's debugger takes a tenth of a second to start, so it starts when it is first needed.
  gpu::GpuTarget& target() override {
    if (!target_) target_ = gpu::make_gpu_target(std::move(driver_), modules_);
    return *target_;
  }

  std::string prepare(const std::string& program) override {
    return prepare_program(program, DeviceKind::Gpu, /*simulated_arch=*/0);
  }
  remote::Environment environment(const std::string& /*program*/,
                                  const remote::Environment& base) override {
    const auto preload = base.find("LD_PRELOAD");
    remote::Environment changes =
        target().program_environment(preload != base.end() ? preload->second : "");
    changes.merge(jit_environment(DeviceKind::Gpu));
    return changes;
  }
  // PTX alone is compiled by the driver. Until then its own symbols let GDB accept lines and
  // conditions, though no thread ever comes to their addresses.
  std::shared_ptr<const symbols::Module> read_module(ByteView image) override {
    const std::optional<Bytes> cubin = image::select_cubin(image, architecture());
    if (cubin) return modules_.add_cubin(*cubin);
    auto module = read_ptx_module(image, architecture(), modules_);
    return module && module->detail() != symbols::Detail::None ? module : nullptr;
  }

  void before_attach(pid_t process) override { target().attach(process); }
  void after_detach() override { target().detach(); }

 private:
  debug::DeviceInfo first() { return target().devices().at(0); }
  unsigned architecture() { return std::stoul(first().sm_type.substr(std::size("sm_") - 1)); }

  symbols::ModuleSet& modules_;
  std::unique_ptr<gpu::Driver> driver_;  // until the target has it
  std::unique_ptr<gpu::GpuTarget> target_;
};

}  // namespace

std::optional<std::string> gpu_absence() { return gpu::find_absence(); }

std::unique_ptr<remote::Device> open_gpu(symbols::ModuleSet& modules) {
  return std::make_unique<GpuDevice>(modules);
}

}  // namespace lanestep::cli
