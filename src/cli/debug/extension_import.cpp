#include "cli/debug/extension_import.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <optional>

#include "remote/protocol/encoding.hpp"
#include "support/cache_folder.hpp"

namespace lanestep::cli {
namespace {

// In hex, so that neither GDB nor Python interprets any of it.
std::string python_path(const std::string& path) {
  return fmt::format("os.fsdecode(bytes.fromhex('{}'))", remote::to_hex(path));
}

// Python keeps a file that it could write only in part, and then fails at each import of it.
bool has_room(const std::filesystem::path& folder) {
  constexpr std::uintmax_t kAmple = 64 << 20;
  std::error_code failure;
  const std::uintmax_t available = std::filesystem::space(folder, failure).available;
  return !failure && available >= kAmple;
}

// The extension and libstdc++'s printers lie where users cannot write, so without a folder for
// their bytecode they are compiled anew in every session.
std::optional<std::string> bytecode_folder() {
  const std::filesystem::path cache = cache_folder();
  const std::filesystem::path folder = cache / "gdb-bytecode";
  if (cache.empty() || !make_private_folder(folder) || !has_room(folder)) return std::nullopt;
  return folder;
}

}  // namespace

std::string extension_import(const std::string& folder) {
  std::string line = fmt::format("import os, sys; sys.path.insert(0, {}); ", python_path(folder));
  if (const std::optional<std::string> bytecode = bytecode_folder()) {
    line += fmt::format("sys.pycache_prefix = {}; sys.dont_write_bytecode = False; ",
                        python_path(*bytecode));
  }
  return line + "import lanestep.startup";
}

}  // namespace lanestep::cli
