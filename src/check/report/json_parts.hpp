// What the JSON and SARIF reports share.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "check/report/run_summary.hpp"

namespace lanestep::check {

using Json = nlohmann::json;

std::string serialise(const Json& json);
// {"program": ..., "summary": ...}
Json outcome_as_json(const RunSummary& run);

}  // namespace lanestep::check
