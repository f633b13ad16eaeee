#pragma once

#include <filesystem>

namespace lanestep {

// $TMPDIR in full, or /tmp if that is not a folder that both lanestep and nvcc can write in.
std::filesystem::path temporary_folder();

}  // namespace lanestep
