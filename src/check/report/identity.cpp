#include "check/report/identity.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "symbols/names.hpp"

namespace lanestep::check {
namespace {

using FileName = std::string (*)(const std::filesystem::path& file);

// CuPy names a source by a hash of its text, the options and the compiler's version.
std::string portable_name(const std::filesystem::path& file) {
  constexpr std::size_t kShortestHash = 32;
  const std::string name = file.filename();
  const std::size_t dot = name.find('.');
  const bool is_hash = dot != std::string::npos && dot >= kShortestHash &&
                       name.find_first_not_of("0123456789abcdef") == dot;
  return is_hash ? name.substr(name.rfind('.')) : name;
}

std::string with_real_folder(const std::filesystem::path& file) {
  std::error_code failure;
  const std::filesystem::path real = std::filesystem::weakly_canonical(file, failure);
  return failure ? file.lexically_normal() : real;
}

// Scopes are left out: an inlined function may lack them, and nvcc makes one from the file's path.
// So are template arguments, parameters, and the suffix of a compiler's clone.
std::string_view bare_name(std::string_view function) {
  if (function.empty()) return function;
  const std::string_view own = symbols::split_scopes(function).back();
  return own.substr(0, own.find_first_of("<([. "));
}

std::string place_key(const Event& event, FileName name_file) {
  const symbols::SourceFrame* frame = event.place();
  if (frame == nullptr) return event.action;
  if (frame->line == 0) return frame->function + event.action;
  return fmt::format("{}:{}:{}", name_file(frame->file), frame->line, bare_name(frame->function));
}

std::string key_of(const Finding& finding, FileName name_file) {
  std::vector<std::string> parts;
  for (const Event& event : finding.events) parts.push_back(place_key(event, name_file));
  // Which access of a race comes first depends on the schedule, so the order is left out.
  std::ranges::sort(parts);
  const bool is_hosts_call = finding.events.size() == 1 && !finding.events.front().launch;
  if (is_hosts_call) parts.push_back(finding.events.front().action);
  return fmt::format("{} {}", name_of(finding.kind), fmt::join(parts, " "));
}

}  // namespace

std::string fingerprint(const Finding& finding) {
  // FNV-1a, which is the same everywhere.
  std::uint32_t hash = 2166136261U;
  for (const char letter : key_of(finding, portable_name)) {
    hash = (hash ^ static_cast<std::uint8_t>(letter)) * 16777619U;
  }
  return fmt::format("{:08x}", hash);
}

std::string folding_key(const Finding& finding) { return key_of(finding, with_real_folder); }

}  // namespace lanestep::check
