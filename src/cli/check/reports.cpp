#include "cli/check/reports.hpp"

#include <unistd.h>

#include <csignal>

#include "check/report/formats.hpp"
#include "cli/check/debugger_command.hpp"
#include "support/error.hpp"

namespace lanestep::cli {

Reports::Reports(const CheckRequest& request)
    : request_(request),
      log_file_("--log-file", request.log_file, request.inputs),
      json_file_("--json", request.json_file, request.inputs),
      sarif_file_("--sarif", request.sarif_file, request.inputs) {
  json_file_.refuse_to_share_with(sarif_file_);
  json_file_.refuse_to_share_with(log_file_);
  sarif_file_.refuse_to_share_with(log_file_);
  // A tool reads it, so the program's own output must not mix with it.
  if (json_file_.is_standard_output() || sarif_file_.is_standard_output()) {
    ::dup2(STDERR_FILENO, STDOUT_FILENO);
  }
}

bool Reports::try_to_write(ReportFile& file, std::string_view text) {
  try {
    file.write(text);
    return true;
  } catch (const Error&) {
    failure_ = std::current_exception();
    return false;
  }
}

void Reports::log(std::string_view text) {
  if (!log_file_ || failure_ || !try_to_write(log_file_, text)) write_all(STDERR_FILENO, text);
}

void Reports::log_finding(const check::Finding& finding) {
  if (request_.print_limit != 0 && ++findings_logged_ > request_.print_limit) return;
  const std::string command = debugger_command(request_, finding);
  log(check::to_text(finding) + (command.empty() ? "" : "  To stop there: " + command + "\n") +
      "\n");
}

void Reports::finish(const check::Findings& findings, const check::RunSummary& run) {
  // A reader that has closed its pipe must not cost the other reports.
  std::signal(SIGPIPE, SIG_IGN);
  log(check::to_closing_text(findings.all(), run.totals, findings.options()));
  const auto command_for = [this](const check::Finding& finding) {
    return debugger_command(request_, finding);
  };
  if (json_file_) try_to_write(json_file_, check::to_json(findings.all(), run, command_for));
  if (sarif_file_) try_to_write(sarif_file_, check::to_sarif(findings.all(), run));
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace lanestep::cli
