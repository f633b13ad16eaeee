#include "support/nvcc_paths.hpp"

#include <string>

namespace lanestep {

std::optional<char> interpreted_by_nvccs_shell(std::string_view word) {
  const std::size_t at = word.find_first_of("$`\"\\");
  return at == std::string_view::npos ? std::nullopt : std::optional(word[at]);
}

bool suits_nvcc(const std::filesystem::path& folder) {
  // nvcc also passes on where links lead, and its tools split their options at commas.
  std::error_code ignored;
  const std::string names =
      folder.string() + std::filesystem::weakly_canonical(folder, ignored).string();
  return !interpreted_by_nvccs_shell(names) && names.find(',') == std::string::npos;
}

}  // namespace lanestep
