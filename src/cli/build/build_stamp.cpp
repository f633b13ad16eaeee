#include "cli/build/build_stamp.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <filesystem>
#include <vector>

#include "support/files.hpp"

namespace lanestep::cli {
namespace {

// A make rule has a target, a colon and the files. Only a backslash escapes; quotes are plain.
std::vector<std::string> inputs_in(const std::string& rule) {
  std::vector<std::string> files(1);
  for (std::size_t at = rule.find(':') + 1; at < rule.size(); ++at) {
    const bool is_escaped = rule[at] == '\\' && at + 1 < rule.size();
    if (is_escaped) ++at;
    if (rule[at] == '\n' || (rule[at] == ' ' && !is_escaped)) {
      files.emplace_back();
    } else {
      files.back() += rule[at];
    }
  }
  std::erase(files, "");
  return files;
}

}  // namespace

bool BuildStamp::is_current() const {
  const auto exists = [](const std::string& path) {
    std::error_code ignored;
    return std::filesystem::exists(path, ignored);
  };
  if (!exists(program_) || !exists(rule_file()) || !exists(stamp_file())) return false;
  const std::string state = state_of_inputs();
  return !state.empty() && state == read_file(stamp_file());
}

void BuildStamp::write() const { write_file_atomically(stamp_file(), state_of_inputs()); }

std::string BuildStamp::state_of_inputs() const {
  std::string state;
  for (const std::string& input : inputs_in(read_file(rule_file()))) {
    struct stat status{};
    if (::stat(input.c_str(), &status) != 0) return {};
    // Unlike the time of modification, this one cannot be set back.
    const auto changed = std::chrono::seconds(status.st_ctim.tv_sec) +
                         std::chrono::nanoseconds(status.st_ctim.tv_nsec);
    if (changed > start_.time_since_epoch()) return {};
    state += fmt::format("{} {} {}\n", status.st_ino, status.st_size, changed.count());
  }
  return state;
}

}  // namespace lanestep::cli
