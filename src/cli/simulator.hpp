// The simulated GPU as the commands use it: its options, and running a program on it.
#pragma once

#include <string>

#include "cli/child_process.hpp"
#include "cli/client_environment.hpp"
#include "cli/options.hpp"
#include "device/options.hpp"

namespace lanestep::device {
class Server;
}

namespace lanestep::cli {

// --arch, --sms, --gpus, --memory, --jobs, --seed, --slack and --max-launches. Asking for more than
// one job clears `deterministic`.
void add_simulator_options(OptionParser& parser, device::Options& options);
// --device, for a command that has no use for a GPU.
void add_simulator_only_option(OptionParser& parser);

// All that makes `program` (its path, or "") and its descendants clients of `server`. Give it to
// the program alone: GDB and gdbserver do not need it.
EnvironmentChanges client_environment(const device::Server& server, const std::string& program);

// Starts `server`, whose listeners are attached, and runs `command` (PROGRAM ARGS...) on it to its
// end. Destroy the server before passing the result to end_like().
ProgramEnd run_on_server(device::Server& server, const Arguments& command);

}  // namespace lanestep::cli
