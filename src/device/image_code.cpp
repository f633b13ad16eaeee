#include "device/image_code.hpp"

#include <algorithm>

#include "device/grid_sync_code.hpp"

namespace lanestep::device {
namespace {

bool is_device_runtime_library(std::string_view ptx) {
  return ptx.find("__cuda_syscall_cnpv2") != std::string_view::npos;
}

}  // namespace

ptx::Module parse_and_link(std::vector<image::PtxUnit> units) {
  std::vector<ptx::Module> modules;
  for (image::PtxUnit& unit : units) {
    if (!is_device_runtime_library(unit.text)) modules.push_back(ptx::parse(std::move(unit.text)));
  }
  const auto names_grid_sync = [](const ptx::Module& module) {
    return module.find_function(kGridSyncFunction) != ptx::kNone;
  };
  if (std::ranges::any_of(modules, names_grid_sync))
    modules.push_back(ptx::parse(std::string(kGridSyncPtx)));
  return modules.size() == 1 ? std::move(modules.front()) : ptx::link(std::move(modules));
}

ptx::Module parse_image(ByteView image, unsigned arch) {
  return parse_and_link(image::select_ptx(image, arch));
}

}  // namespace lanestep::device
