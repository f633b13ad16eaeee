// Findings as text for people, and as JSON and SARIF for tools. docs/check.md describes each.
#pragma once

#include <deque>
#include <functional>
#include <string>

#include "check/options.hpp"
#include "check/report/finding.hpp"
#include "check/report/run_summary.hpp"

namespace lanestep::check {

// Several lines, with the source text where its file can be read. It ends in a newline.
std::string to_text(const Finding& finding);
// One line: the id, the kind, the place and the count.
std::string to_summary_line(const Finding& finding);
// The counts, and a line for each finding.
std::string to_closing_text(const std::deque<Finding>& findings, const Totals& totals,
                            const Options& options);

// `debug_command` gives the shell command that stops at a finding.
using DebugCommand = std::string(const Finding& finding);
std::string to_json(const std::deque<Finding>& findings, const RunSummary& run,
                    const std::function<DebugCommand>& debug_command);
std::string to_sarif(const std::deque<Finding>& findings, const RunSummary& run);

// The line's text without its indentation; empty if the file cannot be read.
std::string source_text(const symbols::SourceFrame& frame);

}  // namespace lanestep::check
