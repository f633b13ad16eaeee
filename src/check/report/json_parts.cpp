#include "check/report/json_parts.hpp"

namespace lanestep::check {

// Paths and source lines need not be UTF-8.
std::string serialise(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

Json outcome_as_json(const RunSummary& run) {
  const Totals& totals = run.totals;
  return {{"program",
           run.signal != 0 ? Json{{"signal", run.signal}} : Json{{"exit_code", run.exit_code}}},
          {"summary",
           {{"launches_checked", totals.launches_checked},
            {"launches_unfinished", totals.launches_unfinished},
            {"launches_unsimulated", totals.launches_unsimulated},
            {"suppressed", totals.suppressed},
            {"unfreed_allocations", totals.unfreed_allocations},
            {"unfreed_bytes", totals.unfreed_bytes}}}};
}

}  // namespace lanestep::check
