#include "cli/doctor/program_report.hpp"

#include <fmt/ranges.h>

#include <map>

#include "capture/launch_file.hpp"
#include "cli/capture/replay.hpp"
#include "cli/child_process.hpp"
#include "device/image_code.hpp"
#include "image/cuda_libraries.hpp"
#include "image/device_code.hpp"
#include "image/inspection.hpp"
#include "image/mapped_file.hpp"
#include "support/files.hpp"
#include "support/split.hpp"
#include "symbols/module.hpp"

namespace lanestep::cli {
namespace {

constexpr char kRebuild[] = "or rebuild under `lanestep build`";

// GCC records its flags in the name of each unit's producer.
bool has_optimised_host_code(const image::ElfFile& file) {
  for (const std::string_view text : split(text_of(file.section_data(".debug_str")), '\0')) {
    const std::size_t level =
        text.starts_with("GNU C") ? text.rfind(" -O") : std::string_view::npos;
    if (level != std::string_view::npos && !text.substr(level).starts_with(" -O0")) return true;
  }
  return false;
}

void examine_host_code(DoctorReport& report, const image::ElfFile& file,
                       const image::Inspection& inspection) {
  if (!inspection.has_host_debug_info) {
    report.note("host code",
                fmt::format("It has no lines or variables. Add -g -O0, {}.", kRebuild));
  } else if (has_optimised_host_code(file)) {
    report.note("host code", "Some is optimised, and so lacks lines and variables. Use -O0.");
  } else {
    report.good("host code", "It has lines and variables.");
  }
}

std::shared_ptr<const symbols::Module> module_in(ByteView image, DeviceKind device, unsigned arch) {
  if (device == DeviceKind::Gpu) {
    if (auto cubin = image::select_cubin(image, arch)) return symbols::Module::from_cubin(*cubin);
  }
  if (image::select_ptx(image, arch).empty()) return nullptr;
  return symbols::Module::from_ptx(std::make_shared<ptx::Module>(device::parse_image(image, arch)));
}

std::string some_of(std::vector<std::string> names) {
  constexpr std::size_t kShown = 8;
  std::sort(names.begin(), names.end());
  if (const std::size_t count = names.size(); count > kShown) {
    names.resize(kShown);
    names.push_back(fmt::format("and {} more", count - kShown));
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

void examine_kernels(DoctorReport& report, const std::vector<Bytes>& images, DeviceKind device,
                     unsigned arch) {
  std::map<symbols::Detail, std::vector<std::string>> kernels;
  for (const Bytes& image : images) {
    report.attempt("kernels", [&] {
      const auto module = module_in(image, device, arch);
      if (!module) return;
      for (const symbols::Function& function : module->functions()) {
        if (function.is_kernel) kernels[module->detail()].push_back(function.name());
      }
    });
  }
  if (kernels.empty()) {
    report.note("kernels",
                "None is in this file. Those that it loads or compiles as it runs can be debugged "
                "from then on.");
  }
  for (const auto& [detail, names] : kernels) {
    if (detail == symbols::Detail::Variables) {
      report.good("kernels", "With lines and variables: " + some_of(names));
    } else {
      report.note("kernels", fmt::format("With {}: {}. Add -G, {}.",
                                         detail == symbols::Detail::Lines ? "lines but no variables"
                                                                          : "no lines or variables",
                                         some_of(names), kRebuild));
    }
  }
}

std::vector<std::string> linked_libraries(const std::string& program) {
  const std::optional<std::string> ldd = find_program("ldd");
  if (!ldd) return {};
  const std::string listing = run_capturing_output(*ldd, {*ldd, "--", program}, {}).output;
  std::vector<std::string> paths;
  for (const std::string_view line : split(listing, '\n')) {
    const std::size_t start = line.find(" => ");
    const std::size_t end = line.rfind(" (0x");
    if (start < end && end != std::string_view::npos)
      paths.emplace_back(line.substr(start + 4, end - start - 4));
  }
  return paths;
}

void examine_library(DoctorReport& report, const std::string& path, DeviceKind device,
                     unsigned arch) {
  if (image::closed_library_name(path) || image::library_stem(path).starts_with("libcuda") ||
      image::library_stem(path).starts_with("libnv"))
    return;
  const image::Inspection inspection = image::inspect_program(path);
  if (inspection.modules == 0) return;
  if (device == DeviceKind::Simulator) image::require_simulable(path, inspection);
  report.good("library", fmt::format("{}, for {}", path, fmt::join(inspection.targets, ", ")));
  const image::MappedFile mapped(path);
  examine_kernels(report, image::embedded_images(image::ElfFile(mapped.bytes())), device, arch);
}

}  // namespace

void examine_program(DoctorReport& report, const std::string& name, DeviceKind device,
                     unsigned simulated_arch) {
  if (capture::is_launch_file(name)) {
    const Bytes image = replayed_image(prepare_replay(name));
    report.good("program", name + " is a whole launch file, for the simulator.");
    return examine_kernels(report, {image}, DeviceKind::Simulator, simulated_arch);
  }
  const std::string path = prepare_program(name, device, simulated_arch);
  const image::Inspection inspection = image::inspect_program(path);
  if (!inspection.is_elf) {
    return report.note("program", fmt::format("{0} is a script. Debug its interpreter: `lanestep "
                                              "--args python {0}`.",
                                              path));
  }
  report.good("program",
              inspection.targets.empty()
                  ? path
                  : fmt::format("{}, for {}", path, fmt::join(inspection.targets, ", ")));
  const image::MappedFile mapped(path);
  const image::ElfFile file(mapped.bytes());
  examine_host_code(report, file, inspection);
  examine_kernels(report, image::embedded_images(file), device, simulated_arch);
  for (const std::string& library : linked_libraries(path)) {
    report.attempt("library", [&] { examine_library(report, library, device, simulated_arch); });
  }
  if (!inspection.closed_libraries.empty()) {
    report.note("libraries", fmt::format("Kernels inside {} cannot be stepped through.",
                                         fmt::join(inspection.closed_libraries, ", ")));
  }
}

}  // namespace lanestep::cli
