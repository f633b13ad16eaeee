#include <optional>

#include "check/checker.hpp"
#include "cli/check/check_options.hpp"
#include "cli/check/reports.hpp"
#include "cli/commands.hpp"
#include "cli/simulator.hpp"
#include "device/server.hpp"
#include "support/error.hpp"

namespace lanestep::cli {

int check_command(const Arguments& arguments) {
  const CheckRequest request = parse_check_request(arguments);
  Reports reports(request);
  const auto log_finding = [&](const check::Finding& finding) { reports.log_finding(finding); };

  // The checker outlives the server, which tells it of the program's end to the last.
  std::optional<check::Checker> checker;
  ProgramEnd end;
  {
    device::Server server(request.device);
    server.add_listener(checker.emplace(server, request.checks, log_finding));
    checker->enable(true);
    end = run_on_server(server, request.command);
  }

  const check::Findings& findings = *checker->findings();
  const check::Totals totals = checker->totals();
  reports.finish(findings, {LANESTEP_VERSION, end.code, end.signal, totals});
  if (!findings.all().empty() && request.error_status != 0) return request.error_status;
  if (totals.launches_unsimulated != 0 && end.succeeded()) {
    throw Error(ErrorKind::System,
                "the check is incomplete: the simulator could not finish a launch",
                "A message above names the cause.");
  }
  return end_like(end);
}

}  // namespace lanestep::cli
