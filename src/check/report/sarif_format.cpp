// Sections are those of SARIF 2.1.0.
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "check/report/formats.hpp"
#include "check/report/json_parts.hpp"

namespace lanestep::check {
namespace {

constexpr std::string_view kSchema =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

// Code scanning matches paths to the repository, so those below the current folder are relative.
std::string uri_of(const std::string& file) {
  std::error_code ignored;
  const std::string path = std::filesystem::path(file).lexically_normal();
  const std::string folder = std::filesystem::current_path(ignored).string() + "/";
  const std::string_view shown =
      std::string_view(path).substr(path.starts_with(folder) ? folder.size() : 0);
  std::string uri = shown.starts_with('/') ? "file://" : "";
  for (const unsigned char letter : shown) {
    const bool plain =
        (letter < 0x80 && std::isalnum(letter) != 0) ||
        std::string_view("/-._~").find(static_cast<char>(letter)) != std::string::npos;
    uri += plain ? std::string(1, static_cast<char>(letter)) : fmt::format("%{:02X}", letter);
  }
  return uri;
}

// A single brace would begin a placeholder (3.11.5).
Json message_of(std::string_view text) {
  std::string escaped;
  for (const char letter : text) escaped.append(letter == '{' || letter == '}' ? 2 : 1, letter);
  return Json{{"text", escaped}};
}

Json location_of(const symbols::SourceFrame& frame) {
  Json location{{"logicalLocations", Json::array({Json{{"fullyQualifiedName", frame.function}}})}};
  if (frame.line != 0) {
    location["physicalLocation"]["artifactLocation"]["uri"] = uri_of(frame.file);
    location["physicalLocation"]["region"]["startLine"] = frame.line;
  }
  return location;
}

Json location_of(const Event& event, std::size_t index) {
  Json location{{"id", index}, {"message", message_of(event.action)}};
  if (const auto* place = event.place()) location.update(location_of(*place));
  return location;
}

void add_stack(Json& result, std::string_view side, const Event& event, const Stack& frames) {
  if (frames.empty()) return;
  Json stack{{"message", message_of(fmt::format("{} stack: {}", side, event.action))}};
  for (const symbols::SourceFrame& frame : frames)
    stack["frames"].push_back(Json{{"location", location_of(frame)}});
  // The schema allows no two that are equal.
  Json& stacks = result["stacks"];
  if (std::find(stacks.begin(), stacks.end(), stack) == stacks.end()) stacks.push_back(stack);
}

Json result_of(const Finding& finding) {
  Json result{{"ruleId", name_of(finding.kind)},
              {"level", "error"},
              {"message", message_of(finding.message)},
              {"occurrenceCount", finding.count}};
  result["partialFingerprints"]["lanestep/v1"] = finding.id;
  for (std::size_t i = 0; i < finding.events.size(); ++i) {
    const Event& event = finding.events[i];
    result[i == 0 ? "locations" : "relatedLocations"].push_back(location_of(event, i));
    add_stack(result, "device", event, event.device_stack);
    add_stack(result, "host", event, event.host_stack);
  }
  return result;
}

Json driver_of(const RunSummary& run) {
  Json driver{{"name", "lanestep"}, {"version", run.lanestep_version}};
  for (int index = 0; index < static_cast<int>(Kind::Count); ++index) {
    const auto kind = static_cast<Kind>(index);
    driver["rules"].push_back(
        {{"id", name_of(kind)}, {"shortDescription", message_of(meaning_of(kind))}});
  }
  return driver;
}

// Success is the tool's, so it means that the check is complete, whatever it found.
Json invocation_of(const RunSummary& run) {
  return {{"executionSuccessful", run.signal == 0 && run.totals.launches_unsimulated == 0},
          {"properties", outcome_as_json(run)}};
}

}  // namespace

std::string to_sarif(const std::deque<Finding>& findings, const RunSummary& run) {
  Json sarif_run{{"results", Json::array()}, {"invocations", Json::array({invocation_of(run)})}};
  sarif_run["tool"]["driver"] = driver_of(run);
  for (const Finding& finding : findings) sarif_run["results"].push_back(result_of(finding));
  return serialise(
      {{"$schema", kSchema}, {"version", "2.1.0"}, {"runs", Json::array({sarif_run})}});
}

}  // namespace lanestep::check
