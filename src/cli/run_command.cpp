#include <unistd.h>

#include "cli/capture/replay.hpp"
#include "cli/commands.hpp"
#include "cli/debug/attachable_server.hpp"
#include "cli/program.hpp"
#include "cli/simulator.hpp"
#include "device/server.hpp"

namespace lanestep::cli {

int run_command(const Arguments& arguments) {
  device::Options options{.show_progress = ::isatty(STDERR_FILENO) == 1};
  OptionParser parser(
      "Usage: lanestep run [OPTIONS] PROGRAM [ARGS...]\n\n"
      "Runs PROGRAM, and all that it starts, on a simulated GPU. PROGRAM may be a .cu or a launch "
      "file.\n"
      "Streams, signals and the exit status are the program's; lanestep's own failure is 125.\n"
      "A launch file's status is 1 if its outputs differ, and 2 if its kernel faults.");
  add_simulator_only_option(parser);
  add_simulator_options(parser, options);
  add_replay_options(parser);
  replay_for_results();
  const Arguments command = parse_program(parser, arguments, options);
  ProgramEnd end;
  {
    AttachableServer simulator(options);
    end = run_on_server(simulator.server(), command);
  }
  return end_like(end);
}

}  // namespace lanestep::cli
