#pragma once

#include <filesystem>

namespace lanestep {

// lanestep's folder under $XDG_CACHE_HOME or ~/.cache, which need not exist yet. Where that cannot
// be written or does not suit nvcc, a private one in the temporary folder. Empty if neither can be
// had.
std::filesystem::path cache_folder();

// Nobody else can have written to it, as must hold where code is kept that will run.
bool is_private_folder(const std::filesystem::path& folder);
// Makes it if it is missing, and says whether it is private.
bool make_private_folder(const std::filesystem::path& folder);

}  // namespace lanestep
