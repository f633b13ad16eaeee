// GDB can load only an executable, and PROGRAM may be a script, as `python` is under pyenv.
#pragma once

#include "cli/debug/gdb_arguments.hpp"

namespace lanestep::cli {

// Puts a script's interpreter before it, and a Python in the place of a script that stands for one.
void resolve_script(GdbArguments& arguments);

bool debugs_python(const GdbArguments& arguments);

}  // namespace lanestep::cli
