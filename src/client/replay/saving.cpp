#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <set>

#include "capture/npy.hpp"
#include "capture/output_names.hpp"
#include "client/replay/outputs.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/notice.hpp"
#include "wire/limits.hpp"

namespace lanestep::replay {
namespace {

namespace fs = std::filesystem;

void make_folder(const fs::path& folder) {
  std::error_code failure;
  fs::create_directories(folder, failure);
  if (failure) {
    throw Error(ErrorKind::System,
                fmt::format("cannot make {}: {}", folder.string(), failure.message()));
  }
}

bool has_changed(const capture::LaunchReader& file, const Stage& stage,
                 const capture::Region& region) {
  std::uint64_t offset = 0;
  return std::ranges::any_of(region.pieces, [&](const capture::Piece& piece) {
    const Bytes before = file.read(piece.before);
    Bytes now = stage.read(region.address + offset, before.size());
    copy_opaque(region, offset, before, now);
    offset += capture::kPieceSize;
    return now != before;
  });
}

std::string first_values(const capture::Element& element, ByteView bytes) {
  constexpr std::size_t kMostValues = 6;
  std::vector<std::string> values;
  for (std::size_t at = 0; at < bytes.size() && values.size() <= kMostValues; at += element.size) {
    values.push_back(values.size() < kMostValues ? element.text_of(&bytes[at]) : "...");
  }
  return fmt::format("[{}]", fmt::join(values, ", "));
}

const capture::Element& element_for(const capture::Launch& launch, const capture::Region& region) {
  const capture::Parameter* parameter = launch.parameter_into(region);
  const capture::Element* element = capture::find_element(
      region.element.empty() && parameter != nullptr ? parameter->element : region.element);
  const bool fits = element != nullptr && region.size % element->size == 0;
  return fits ? *element : *capture::find_element("uint8");
}

void save_region(const capture::Launch& launch, const Stage& stage, const capture::Region& region,
                 const std::string& path) {
  const capture::Element& element = element_for(launch, region);
  const std::vector<std::uint64_t> flat{region.size / element.size};
  const bool has_dtype = !region.dtype.empty();
  const bool has_shape = has_dtype || element.name == region.element;

  std::string contents =
      capture::npy_header(has_dtype ? region.dtype : capture::npy_dtype(&element),
                          has_shape ? region.shape : flat, region.column_major);
  const std::size_t header_size = contents.size();
  contents.reserve(header_size + region.size);
  for (std::uint64_t offset = 0; offset < region.size; offset += capture::kPieceSize) {
    contents += text_of(
        stage.read(region.address + offset, std::min(capture::kPieceSize, region.size - offset)));
  }
  write_file_atomically(path, contents);
  const std::string summary =
      has_dtype ? fmt::format("{} bytes", region.size)
                : fmt::format("{} {}", element.name,
                              first_values(element, bytes_of(contents).subspan(header_size)));
  notice(fmt::format("saved {} to {}: {}", capture::name_of(launch, region), path, summary));
}

}  // namespace

void remove_earlier_outputs(const capture::Launch& launch, const std::string& folder) {
  make_folder(folder);
  for (const std::string& name : capture::output_files_of(launch)) {
    const std::string path = (fs::path(folder) / name).lexically_normal();
    if (::unlink(path.c_str()) != 0 && errno != ENOENT) {
      throw_errno("replace " + path, "Put the outputs elsewhere with --save.");
    }
  }
}

void keep_outcome(const capture::LaunchReader& file, const Stage& stage, CUresult result,
                  const std::string& path) {
  capture::LaunchWriter writer(path, file);
  capture::Launch launch = file.launch();
  launch.device = wire::kDeviceName;
  if (result == CUDA_SUCCESS) {
    launch.outcome = capture::Outcome::Finished;
    for (capture::Region& region : launch.memory) {
      std::uint64_t address = region.address;
      for (capture::Piece& piece : region.pieces) {
        const Bytes now = stage.read(address, piece.before.size);
        if (now != file.read(piece.before)) piece.after = writer.add(now);
        address += capture::kPieceSize;
      }
    }
  } else {
    launch.outcome = capture::Outcome::Failed;
    launch.error = error_name(result);
  }
  writer.commit(launch);
}

void save_outputs(const capture::LaunchReader& file, const Stage& stage,
                  const std::string& folder) {
  const capture::Launch& launch = file.launch();
  const std::vector<std::string> names = capture::output_files_of(launch);
  bool any = false;
  for (std::size_t index = 0; index < launch.memory.size(); ++index) {
    const capture::Region& region = launch.memory[index];
    if (!region.is_output && !has_changed(file, stage, region)) continue;
    save_region(launch, stage, region, (fs::path(folder) / names[index]).lexically_normal());
    any = true;
  }
  if (!any) notice("the kernel changed no allocation or variable, so none was saved");
}

void save_sources(const capture::LaunchReader& file, const std::string& folder) {
  std::set<fs::path> taken;
  for (const capture::Source& source : file.launch().sources) {
    const fs::path name = capture::plain_file_name(fs::path(source.path).filename());
    fs::path path = fs::path(folder) / "source" / name;
    for (unsigned copy = 2; !taken.insert(path).second; ++copy) {
      path.replace_filename(
          fmt::format("{}-{}{}", name.stem().string(), copy, name.extension().string()));
    }
    // It may be the very copy that the user has since edited.
    if (std::error_code ignored; fs::exists(path, ignored)) continue;
    make_folder(path.parent_path());
    write_file_atomically(path, file.read_text(source.text));
    notice("saved the source " + path.lexically_normal().string());
  }
}

}  // namespace lanestep::replay
