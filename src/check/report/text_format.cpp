#include <fmt/format.h>

#include <filesystem>

#include "check/report/formats.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/provided_sources.hpp"
#include "support/split.hpp"

namespace lanestep::check {
namespace {

constexpr std::size_t kFramesShown = 12;

std::string short_path(const std::string& file) {
  std::error_code ignored;
  const std::string folder = std::filesystem::current_path(ignored).string() + "/";
  return file.starts_with(folder) ? file.substr(folder.size()) : file;
}

// A library's template arguments can run to pages. JSON and SARIF keep them.
std::string brief_name(std::string_view function) {
  constexpr std::size_t kLongestName = 100;
  if (function.size() <= kLongestName) return std::string(function);
  std::string name;
  int depth = 0;
  for (const char letter : function) {
    if (letter == '>' && depth > 0) --depth;
    if (depth == 0) name += letter;
    if (letter == '<' && !name.ends_with("operator<") && !name.ends_with("operator<<") &&
        depth++ == 0) {
      name += "...";
    }
  }
  return name;
}

std::string place_text(const symbols::SourceFrame& frame) {
  if (frame.line == 0) return brief_name(frame.function);
  return fmt::format("{}:{}", short_path(frame.file), frame.line);
}

// Both ends of a deep stack are shown: one has the access, and the other the user's code.
void append_stack(std::string& text, std::string_view title, const Stack& stack) {
  for (std::size_t i = 0; i < stack.size(); ++i) {
    if (i == kFramesShown / 2 && stack.size() > kFramesShown + 1) {
      text += fmt::format("    {:<13}({} more)\n", "", stack.size() - kFramesShown);
      i += stack.size() - kFramesShown;
    }
    const symbols::SourceFrame& frame = stack[i];
    text += fmt::format("    {:<13}{}", i == 0 ? title : "", brief_name(frame.function));
    if (frame.line != 0) text += " at " + place_text(frame);
    text += '\n';
  }
}

void append_event(std::string& text, const Event& event) {
  text += "  " + event.action;
  if (event.thread) {
    text += fmt::format(" by thread {} of block {}", to_string(event.thread->thread),
                        to_string(event.thread->block));
  }
  if (event.launch) {
    text += fmt::format(" in {}<<<{},{}>>>, launch {}", brief_name(event.launch->kernel),
                        to_string(event.launch->grid), to_string(event.launch->block),
                        event.launch->number);
  }
  text += '\n';
  if (const auto* place = event.place(); place != nullptr && place->line != 0) {
    const std::string source = source_text(*place);
    text += fmt::format("    {}{}{}\n", place_text(*place), source.empty() ? "" : ": ", source);
  }
  if (event.device_stack.size() > 1 || event.place() != event.device_stack.data())
    append_stack(text, "device stack", event.device_stack);
  append_stack(text, event.launch ? "launched by" : "called by", event.host_stack);
}

}  // namespace

std::string source_text(const symbols::SourceFrame& frame) {
  std::error_code ignored;
  if (frame.line == 0) return {};
  const std::string* provided = provided_source(frame.file);
  if (provided == nullptr && !std::filesystem::is_regular_file(frame.file, ignored)) return {};
  try {
    const std::string contents = provided != nullptr ? *provided : read_file(frame.file);
    const std::vector<std::string_view> lines = split(contents, '\n');
    if (frame.line > lines.size()) return {};
    std::string_view line = lines[frame.line - 1];
    if (line.starts_with("\xef\xbb\xbf")) line.remove_prefix(3);
    const std::size_t first = line.find_first_not_of(" \t\r");
    if (first == std::string_view::npos) return {};
    return std::string(line.substr(first, line.find_last_not_of(" \t\r") + 1 - first));
  } catch (const Error&) {
    return {};
  }
}

std::string to_text(const Finding& finding) {
  std::string text =
      fmt::format("lanestep: {} [{}]: {}\n", name_of(finding.kind), finding.id, finding.message);
  for (const Event& event : finding.events) append_event(text, event);
  if (const auto& object = finding.object) {
    text += fmt::format("  {}: {} at {:#x}\n", object->description, counted(object->size, "byte"),
                        object->address);
    append_stack(text, "allocated by", object->allocated);
    append_stack(text, "freed by", object->freed);
  }
  for (const std::string& note : finding.notes) {
    for (const std::string_view line : split(note, '\n')) {
      if (!line.empty()) text += fmt::format("  {}\n", line);
    }
  }
  return text;
}

std::string to_summary_line(const Finding& finding) {
  std::vector<std::string> places;
  for (const Event& event : finding.events) {
    if (const auto* place = event.place()) places.push_back(place_text(*place));
  }
  return fmt::format("{} {}{}{}, {}", finding.id, name_of(finding.kind),
                     places.empty() ? "" : " at ", fmt::join(places, " and "),
                     counted(finding.count, "time"));
}

std::string to_closing_text(const std::deque<Finding>& findings, const Totals& totals,
                            const Options& options) {
  const std::uint64_t launches = totals.launches_checked;
  std::string text =
      fmt::format("lanestep: {} in {} checked {}", counted(findings.size(), "finding"), launches,
                  launches == 1 ? "launch" : "launches");
  if (totals.suppressed != 0) text += fmt::format(", and {} suppressed", totals.suppressed);
  if (totals.launches_unfinished != 0)
    text += fmt::format("; {} did not finish", totals.launches_unfinished);
  text += '\n';
  for (const Finding& finding : findings) text += "  " + to_summary_line(finding) + "\n";
  if (launches == 0 && (options.kernels || options.launch_skip != 0))
    text += "lanestep: no launch passed the filters; check --kernel-name and the like\n";
  if (totals.unfreed_allocations != 0 && !options.kinds.has(Kind::Leak)) {
    text += fmt::format("lanestep: never freed: {} in {}; --leak-check full reports each\n",
                        counted(totals.unfreed_bytes, "byte"),
                        counted(totals.unfreed_allocations, "allocation"));
  }
  return text;
}

}  // namespace lanestep::check
