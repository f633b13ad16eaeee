#include "cli/program.hpp"

#include <elf.h>
#include <fmt/format.h>

#include <filesystem>

#include "capture/launch_file.hpp"
#include "cli/build/nvcc.hpp"
#include "cli/capture/replay.hpp"
#include "image/elf.hpp"
#include "image/inspection.hpp"
#include "image/mapped_file.hpp"
#include "support/error.hpp"
#include "support/files.hpp"

namespace lanestep::cli {
namespace {

bool is_core_file(const std::string& path) {
  const auto file = image::MappedFile::try_open(path);
  return file && file->bytes().size() >= sizeof(Elf64_Ehdr) &&
         image::ElfFile::matches(file->bytes()) &&
         ByteReader(file->bytes(), path).read<Elf64_Ehdr>().e_type == ET_CORE;
}

}  // namespace

DeviceKind parse_device(const std::string& name) {
  if (name == "sim") return DeviceKind::Simulator;
  if (name == "gpu") return DeviceKind::Gpu;
  throw_bad_input(fmt::format("'{}' is not a device", name), "Use sim or gpu.");
}

std::string locate_program(const std::string& name) {
  if (auto path = find_program(name)) return *path;
  if (auto path = find_program("./" + name); path && !name.starts_with('/')) return *path;
  std::error_code ignored;
  if (std::filesystem::is_directory(name, ignored)) {
    throw_bad_input(name + " is a folder", "Name the program in it.");
  }
  if (is_core_file(name)) {
    throw_bad_input(name + " is a core file",
                    fmt::format("Open it with `lanestep PROGRAM {}`.", name));
  }
  if (std::filesystem::exists(name, ignored)) {
    throw_bad_input(name + " is not executable",
                    fmt::format("Run `chmod +x {}`, or put its interpreter before it.", name));
  }
  throw_bad_input("cannot find the program " + name, "Check its path, or build it first.");
}

std::string prepare_program(const std::string& name, DeviceKind device, unsigned simulated_arch) {
  if (capture::is_launch_file(name)) {
    if (device == DeviceKind::Simulator) return prepare_replay(name);
    throw_unsupported("a launch file is replayed only on the simulator", "Use --device=sim.");
  }
  if (name.ends_with(".cu")) {
    return compile_program(
        name, device == DeviceKind::Gpu ? "native" : fmt::format("sm_{}", simulated_arch));
  }
  if (name.ends_with(".ptx") || name.ends_with(".cuh")) {
    throw_bad_input(name + " is not a program",
                    fmt::format("Run a kernel of it with `lanestep launch {} KERNEL`.", name));
  }
  std::string path = locate_program(name);
  if (device == DeviceKind::Simulator) image::require_simulable(path, image::inspect_program(path));
  return path;
}

}  // namespace lanestep::cli
