#pragma once

#include <string>

#include "check/report/finding.hpp"
#include "cli/check/check_options.hpp"

namespace lanestep::cli {

// The shell command that runs the same schedule in the debugger and stops at the finding. Empty if
// the finding is not at an instruction of a kernel, or no command starts the kernel's process.
std::string debugger_command(const CheckRequest& request, const check::Finding& finding);

}  // namespace lanestep::cli
