#include "cli/debug/devices.hpp"

#include "device/image_code.hpp"
#include "image/device_code.hpp"

namespace lanestep::cli {

std::shared_ptr<const symbols::Module> read_ptx_module(ByteView image, unsigned arch,
                                                       symbols::ModuleSet& modules) {
  std::vector<image::PtxUnit> units = image::select_ptx(image, arch);
  if (units.empty()) return nullptr;
  return modules.add_ptx(std::make_shared<ptx::Module>(device::parse_and_link(std::move(units))));
}

}  // namespace lanestep::cli
