// An entry is a line with the format's version and a checksum, then the IR, then the object file.
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "sim/jit/machine_code.hpp"
#include "support/cache_folder.hpp"
#include "support/files.hpp"

namespace lanestep::sim::jit {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t kMostCachedBytes = 256 << 20;

std::string first_line_for(std::string_view contents) {
  return fmt::format("lanestep compiled kernel 1 {:016x}\n",
                     std::hash<std::string_view>{}(contents));
}

fs::path entry_for(const std::string& ir) {
  const fs::path root = cache_folder();
  return root.empty() ? root : root / "jit" / fmt::format("{:016x}", std::hash<std::string>{}(ir));
}

void drop_oldest_entries(const fs::path& folder) {
  std::vector<std::tuple<fs::file_time_type, std::uintmax_t, fs::path>> entries;
  for (const auto& entry : fs::directory_iterator(folder))
    entries.emplace_back(entry.last_write_time(), entry.file_size(), entry.path());
  std::sort(entries.begin(), entries.end(), std::greater{});
  std::uintmax_t total = 0;
  for (const auto& [time, size, path] : entries) {
    if ((total += size) > kMostCachedBytes) fs::remove(path);
  }
}

}  // namespace

std::optional<std::string> find_cached_object(const std::string& ir) {
  const fs::path path = entry_for(ir);
  if (!is_private_folder(path.parent_path()) || access(path.c_str(), R_OK) != 0)
    return std::nullopt;
  try {
    const std::string entry = read_file(path);
    const std::string_view contents = std::string_view(entry).substr(entry.find('\n') + 1);
    if (!entry.starts_with(first_line_for(contents)) || !contents.starts_with(ir))
      return std::nullopt;
    return std::string(contents.substr(ir.size()));
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

void cache_object(const std::string& ir, const std::string& object) {
  const fs::path path = entry_for(ir);
  const fs::path folder = path.parent_path();
  try {
    if (!make_private_folder(folder)) return;
    const std::string contents = ir + object;
    write_file_atomically(path, first_line_for(contents) + contents);
    static std::atomic<unsigned> written = 0;
    if (written++ % 256 == 0) drop_oldest_entries(folder);
  } catch (const std::exception&) {
    // The next run compiles it again.
  }
}

}  // namespace lanestep::sim::jit
