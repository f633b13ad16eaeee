// All that `lanestep check` writes: its log, and the JSON and SARIF files.
#pragma once

#include <exception>
#include <string_view>

#include "check/findings.hpp"
#include "check/report/run_summary.hpp"
#include "cli/check/check_options.hpp"
#include "cli/check/report_file.hpp"

namespace lanestep::cli {

class Reports {
 public:
  // Throws, with every file as it was, if one cannot be written or would replace another.
  explicit Reports(const CheckRequest& request);

  void log_finding(const check::Finding& finding);
  // Writes all that it can, and then throws if anything could not be written.
  void finish(const check::Findings& findings, const check::RunSummary& run);

 private:
  // What its file cannot take goes to standard error, so that no finding is lost.
  void log(std::string_view text);
  bool try_to_write(ReportFile& file, std::string_view text);

  const CheckRequest& request_;
  ReportFile log_file_;
  ReportFile json_file_;
  ReportFile sarif_file_;
  std::uint64_t findings_logged_ = 0;
  std::exception_ptr failure_;
};

}  // namespace lanestep::cli
