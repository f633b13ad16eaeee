#include "cli/build/targets.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>

#include "support/split.hpp"

namespace lanestep::cli {
namespace {

// The names in "sm_80,sm_86", "[sm_80,compute_80]" or "\"sm_80,compute_80\"".
std::vector<std::string> target_names(std::string_view list) {
  std::string plain(list);
  std::erase_if(
      plain, [](char c) { return std::string_view("[]\"'\\ ").find(c) != std::string_view::npos; });
  std::vector<std::string> names;
  for (const std::string_view name : split(plain, ',')) {
    if (!name.empty()) names.emplace_back(name);
  }
  return names;
}

}  // namespace

std::vector<unsigned> architectures_of(const std::string& nvcc,
                                       const EnvironmentChanges& environment) {
  constexpr std::string_view kPrefix = "compute_";
  std::vector<unsigned> numbers;
  const CapturedRun run = run_capturing_output(nvcc, {nvcc, "--list-gpu-arch"}, environment);
  for (const std::string& word : split_words(run.output)) {
    if (word.starts_with(kPrefix)) numbers.push_back(std::atoi(word.c_str() + kPrefix.size()));
  }
  std::sort(numbers.begin(), numbers.end());
  return numbers;
}

std::string GpuTargets::retarget(std::string_view name, Rewritten& result) const {
  const std::size_t digits = name.find('_') + 1;
  unsigned number = 0;
  const char* suffix = std::from_chars(name.begin() + digits, name.end(), number).ptr;
  if (number == 0) return std::string(name);  // "native", "all", "all-major"
  std::string_view kind = name.substr(0, digits);
  if (kind == "lto_") {
    result.changes.insert("turned off link-time optimisation of device code");
    kind = "sm_";
  }
  const auto next = std::lower_bound(known_.begin(), known_.end(), number);
  if (next == known_.end() || *next == number) {
    return fmt::format("{}{}{}", kind, number, std::string_view(suffix, name.end()));
  }
  result.changes.insert(
      fmt::format("retargeted sm_{}, which this nvcc has dropped, to sm_{}", number, *next));
  return fmt::format("{}{}", kind, *next);
}

void GpuTargets::collect(std::string_view architecture, std::string_view codes, Codes& all,
                         Rewritten& result) const {
  std::string name = retarget(architecture, result);
  if (name.starts_with("sm_")) name.replace(0, 2, "compute");
  for (const std::string& code : target_names(codes)) all[name].insert(retarget(code, result));
}

void GpuTargets::write(bool embed_ptx, Rewritten& result) const {
  Codes all;
  if (!code_.empty()) {
    const std::vector<std::string> names = target_names(code_);
    collect(architecture_.empty() && !names.empty() ? names.front() : architecture_, code_, all,
            result);
  } else if (!architecture_.empty()) {
    result.arguments.push_back("-arch=" + retarget(architecture_, result));
  }
  for (const std::string_view gencode : gencodes_) {
    const std::size_t architecture = gencode.find("arch=");
    const std::size_t code = gencode.find("code=");
    if (architecture == std::string_view::npos || code == std::string_view::npos) {
      result.arguments.push_back(fmt::format("-gencode={}", gencode));  // nvcc says what is wrong
      continue;
    }
    const auto value_at = [&](std::size_t start, std::size_t other) {
      constexpr std::size_t kKeyLength = 5;
      return gencode.substr(0, other > start ? other : gencode.size()).substr(start + kKeyLength);
    };
    for (const std::string& name : target_names(value_at(architecture, code))) {
      collect(name, value_at(code, architecture), all, result);
    }
  }
  for (auto& [architecture, codes] : all) {
    if (embed_ptx && codes.insert(architecture).second) result.changes.insert("added PTX");
    result.arguments.push_back(
        fmt::format("-gencode=arch={},code=[{}]", architecture, fmt::join(codes, ",")));
  }
}

}  // namespace lanestep::cli
