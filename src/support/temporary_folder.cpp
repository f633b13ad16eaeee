#include "support/temporary_folder.hpp"

#include <unistd.h>

#include <cstdlib>

#include "support/nvcc_paths.hpp"

namespace lanestep {

std::filesystem::path temporary_folder() {
  const char* configured = std::getenv("TMPDIR");
  std::error_code failure;
  std::filesystem::path folder =
      std::filesystem::canonical(configured != nullptr ? configured : "", failure);
  const bool is_usable = !failure && std::filesystem::is_directory(folder, failure) &&
                         ::access(folder.c_str(), W_OK | X_OK) == 0 && suits_nvcc(folder);
  return is_usable ? folder : "/tmp";
}

}  // namespace lanestep
