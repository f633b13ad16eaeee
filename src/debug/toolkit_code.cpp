#include "debug/toolkit_code.hpp"

#include <filesystem>
#include <vector>

namespace lanestep::debug {
namespace {

std::string find_toolkit_folder(const std::filesystem::path& file) {
  std::error_code ignored;
  for (auto folder = file.parent_path(); folder.has_filename(); folder = folder.parent_path()) {
    // "bin/../include/../../mine" leads out of the toolkit again.
    if (folder.filename() == "..") break;
    if (std::filesystem::exists(folder / "cuda_runtime_api.h", ignored)) return folder;
  }
  return {};
}

}  // namespace

const std::string& ToolkitCode::folder_of(const std::string& file) {
  const auto [known, added] = by_parent_.try_emplace(file.substr(0, file.rfind('/')));
  if (added) known->second = find_toolkit_folder(file);
  return known->second;
}

bool ToolkitCode::holds(const symbols::Module& module, const symbols::LineRow* row) {
  return row == nullptr || !folder_of(module.info().files.at(row->position.file).path).empty();
}

bool ToolkitCode::holds_function_at(const symbols::Module& module, CodeAddress pc) {
  const std::vector<symbols::SourceFrame> frames = module.source_frames(pc);
  return frames.empty() || !is_users_file(frames.back().file);
}

}  // namespace lanestep::debug
