#include "check/report/suppressions.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>

#include "support/error.hpp"
#include "support/split.hpp"

namespace lanestep::check {
namespace {

constexpr std::string_view kSuppressionsVersion = "1";

std::string_view without_blanks(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t\r");
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(" \t\r") + 1 - first);
}

std::vector<std::string> names_in(const Finding& finding) {
  std::vector<std::string> names{finding.id};
  const auto add = [&](const symbols::SourceFrame& frame) {
    names.push_back(frame.function);
    names.push_back(frame.function.substr(0, frame.function.find('<')));
    // Reports give a path from the current folder, which may be any of the file's.
    for (std::string_view file = frame.file;; file.remove_prefix(file.find('/') + 1)) {
      names.emplace_back(file);
      names.push_back(fmt::format("{}:{}", file, frame.line));
      if (file.find('/') == std::string_view::npos) break;
    }
  };
  for (const Event& event : finding.events) {
    std::ranges::for_each(event.device_stack, add);
    std::ranges::for_each(event.host_stack, add);
  }
  return names;
}

}  // namespace

void Suppressions::add(std::string_view text, const std::string& file_name) {
  if (text.find('\0') != std::string_view::npos) {
    throw_bad_input(file_name + " is not plain text", "Save it as UTF-8.");
  }
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  const char line_end = text.find('\n') == std::string_view::npos ? '\r' : '\n';
  std::size_t number = 0;
  for (const std::string_view line : split(text, line_end)) {
    ++number;
    try {
      add_line(without_blanks(line.substr(0, line.find('#'))));
    } catch (const Error& error) {
      throw_bad_input(fmt::format("{}:{}: {}", file_name, number, error.what()));
    }
  }
}

void Suppressions::add_line(std::string_view line) {
  if (line.empty()) return;
  const std::size_t colon = line.find(':');
  const std::string_view word = without_blanks(line.substr(0, colon));
  const std::string_view pattern =
      colon == std::string_view::npos ? "" : without_blanks(line.substr(colon + 1));
  if (pattern.empty()) {
    throw_bad_input("this is not a suppression", "Write KIND:PATTERN, such as race:reduce.cu:12.");
  }
  if (word != "version") {
    rules_.push_back(
        {word == "*" ? std::nullopt : std::optional(kind_named(word)), std::string(pattern)});
  } else if (pattern != kSuppressionsVersion) {
    throw_bad_input(fmt::format("version {} of this format is unknown", pattern),
                    "Use a newer lanestep.");
  }
}

bool Suppressions::match(const Finding& finding) const {
  if (rules_.empty()) return false;
  const std::vector<std::string> names = names_in(finding);
  return std::any_of(rules_.begin(), rules_.end(), [&](const Rule& rule) {
    return rule.kind.value_or(finding.kind) == finding.kind &&
           std::any_of(names.begin(), names.end(), [&](const std::string& name) {
             return ::fnmatch(rule.pattern.c_str(), name.c_str(), 0) == 0;
           });
  });
}

}  // namespace lanestep::check
