// nvcc runs its tools through a shell, with each path merely put in double quotes.
#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

namespace lanestep {

// The first character of `word` that would not be taken literally there.
std::optional<char> interpreted_by_nvccs_shell(std::string_view word);

// Whether nvcc can be given files below `folder`, which need not exist yet.
bool suits_nvcc(const std::filesystem::path& folder);

}  // namespace lanestep
