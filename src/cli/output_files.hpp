#pragma once

#include <span>
#include <string>

namespace lanestep::cli {

// Throws if `output` is the file that one of the command's `words` names, by whatever path.
void refuse_to_replace_input(const std::string& output, std::span<const std::string> words,
                             const std::string& cure);

}  // namespace lanestep::cli
