#include "cli/output_files.hpp"

#include <filesystem>

#include "support/error.hpp"

namespace lanestep::cli {

void refuse_to_replace_input(const std::string& output, std::span<const std::string> words,
                             const std::string& cure) {
  for (const std::string& word : words) {
    if (std::error_code ignored; !std::filesystem::equivalent(word, output, ignored)) continue;
    throw_bad_input(word + " is an input, and an output would replace it", cure);
  }
}

}  // namespace lanestep::cli
