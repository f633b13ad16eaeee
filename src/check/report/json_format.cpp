#include <fmt/format.h>

#include "check/report/formats.hpp"
#include "check/report/json_parts.hpp"

namespace lanestep::check {
namespace {

constexpr int kJsonFormatVersion = 1;

Json json_of(Dim3 index) { return {index.x, index.y, index.z}; }

Json json_of(const symbols::SourceFrame& frame) {
  Json json{{"function", frame.function}};
  if (frame.line != 0) {
    json["file"] = frame.file;
    json["line"] = frame.line;
  }
  return json;
}

Json json_of(const Stack& stack) {
  Json frames = Json::array();
  for (const symbols::SourceFrame& frame : stack) frames.push_back(json_of(frame));
  return frames;
}

Json json_of(const Event& event) {
  Json json{{"action", event.action},
            {"device_stack", json_of(event.device_stack)},
            {"host_stack", json_of(event.host_stack)}};
  if (const auto* place = event.place()) {
    json["place"] = json_of(*place);
    json["place"]["source"] = source_text(*place);
  }
  if (event.thread) {
    json["block"] = json_of(event.thread->block);
    json["thread"] = json_of(event.thread->thread);
  }
  if (event.launch) {
    json["launch"] = {{"kernel", event.launch->kernel},
                      {"grid", json_of(event.launch->grid)},
                      {"block", json_of(event.launch->block)},
                      {"number", event.launch->number}};
  }
  return json;
}

Json json_of(const Finding& finding) {
  Json json{{"id", finding.id},       {"kind", name_of(finding.kind)}, {"message", finding.message},
            {"count", finding.count}, {"notes", finding.notes},        {"events", Json::array()}};
  for (const Event& event : finding.events) json["events"].push_back(json_of(event));
  if (const auto& object = finding.object) {
    json["object"] = {{"description", object->description},
                      {"address", fmt::format("{:#x}", object->address)},
                      {"size", object->size},
                      {"allocated", json_of(object->allocated)},
                      {"freed", json_of(object->freed)}};
  }
  return json;
}

}  // namespace

std::string to_json(const std::deque<Finding>& findings, const RunSummary& run,
                    const std::function<DebugCommand>& debug_command) {
  Json json{{"version", kJsonFormatVersion},
            {"lanestep_version", run.lanestep_version},
            {"findings", Json::array()}};
  json.update(outcome_as_json(run));
  for (const Finding& finding : findings) {
    json["findings"].push_back(json_of(finding));
    const std::string command = debug_command(finding);
    if (!command.empty()) json["findings"].back()["debug_command"] = command;
  }
  return serialise(json);
}

}  // namespace lanestep::check
