#include "support/cache_folder.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "support/nvcc_paths.hpp"
#include "support/temporary_folder.hpp"

namespace lanestep {
namespace {

std::filesystem::path absolute_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr && *value == '/' ? value : "";
}

bool can_be_made(std::filesystem::path folder) {
  for (; ::access(folder.c_str(), W_OK) != 0; folder = folder.parent_path()) {
    if (errno != ENOENT || !folder.has_relative_path()) return false;
  }
  return true;
}

}  // namespace

std::filesystem::path cache_folder() {
  std::filesystem::path root = absolute_variable("XDG_CACHE_HOME");
  if (const auto home = absolute_variable("HOME"); root.empty() && !home.empty())
    root = home / ".cache";
  if (auto own = root / "lanestep"; !root.empty() && can_be_made(own) && suits_nvcc(own)) {
    return own;
  }

  std::filesystem::path spare = temporary_folder() / fmt::format("lanestep-cache-{}", ::geteuid());
  return make_private_folder(spare) ? spare : "";
}

bool is_private_folder(const std::filesystem::path& folder) {
  struct stat status{};
  return ::lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
         status.st_uid == ::geteuid() && (status.st_mode & (S_IRWXG | S_IRWXO)) == 0;
}

bool make_private_folder(const std::filesystem::path& folder) {
  std::error_code ignored;
  std::filesystem::create_directories(folder.parent_path(), ignored);
  ::mkdir(folder.c_str(), S_IRWXU);
  return is_private_folder(folder);
}

}  // namespace lanestep
