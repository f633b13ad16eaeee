#pragma once

#include <cstdint>
#include <string>

namespace lanestep::check {

// How much was checked, and what was left over.
struct Totals {
  std::uint64_t launches_checked = 0;
  std::uint64_t launches_unfinished = 0;   // for whatever reason
  std::uint64_t launches_unsimulated = 0;  // of those: for lack of a feature, or of memory
  std::uint64_t suppressed = 0;
  // By the processes that have ended, whether or not leaks are reported.
  std::uint64_t unfreed_allocations = 0;
  std::uint64_t unfreed_bytes = 0;
};

// All that a report says besides its findings.
struct RunSummary {
  std::string lanestep_version;
  int exit_code = 0;  // the program's, if it exited
  int signal = 0;     // else what killed it
  Totals totals;
};

}  // namespace lanestep::check
