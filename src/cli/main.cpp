#include <fmt/format.h>

#include <exception>
#include <new>

#include "cli/client_environment.hpp"
#include "cli/commands.hpp"
#include "cli/debug/gdb_tools.hpp"
#include "cli/jit/nvcc_stand_in.hpp"
#include "cli/standard_streams.hpp"
#include "support/error.hpp"
#include "support/jit_settings.hpp"
#include "support/notice.hpp"

namespace lanestep::cli {
namespace {

// As env and timeout do, so that it is not taken for the status of a program that ran.
constexpr int kOwnFailureStatus = 125;

struct Subcommand {
  std::string_view name;
  std::string_view arguments;
  std::string_view summary;
  int (*run)(const Arguments&);
};

constexpr Subcommand kSubcommands[] = {
#define LANESTEP_COMMAND(name, arguments, summary) {#name, arguments, summary, name##_command},
#include "cli/commands.def"
#undef LANESTEP_COMMAND
};

int dispatch(const Arguments& words) {
  const std::string first = words.empty() ? "" : words.front();
  if (first == "--version") {
    print_output(fmt::format("lanestep {}\n{}", LANESTEP_VERSION, gdb_version_line()));
    return 0;
  }
  if (first != "--help") require_loadable_installation();
  if (first == jit::kNvccCommand) return run_in_place_of_nvcc({words.begin() + 1, words.end()});
  for (const Subcommand& command : kSubcommands) {
    if (command.name == first) return command.run({words.begin() + 1, words.end()});
  }
  return debug_command(words);
}

}  // namespace

std::string command_overview() {
  std::string text =
      "lanestep: a source-level debugger for CUDA programs, on a simulated or a real GPU\n\n"
      "Usage:\n"
      "  lanestep [OPTIONS] [GDB OPTIONS] [PROGRAM | --args PROGRAM ARGS...]\n"
      "      debug in GDB; PROGRAM may be a .cu file\n";
  for (const Subcommand& command : kSubcommands) {
    text += fmt::format("  lanestep {} {}\n      {}\n", command.name, command.arguments,
                        command.summary);
  }
  return text + "  lanestep --version\n\n`lanestep COMMAND --help` lists a command's own options.";
}

}  // namespace lanestep::cli

int main(int argc, char** argv) {
  using namespace lanestep;
  try {
    cli::reserve_standard_streams();
    return cli::dispatch({argv + 1, argv + argc});
  } catch (const cli::Exit& exit) {
    return exit.status;
  } catch (const Error& error) {
    notice(error.what());
  } catch (const std::bad_alloc&) {
    notice("out of memory");
  } catch (const std::exception& error) {
    notice(fmt::format("internal error: {}. Please report this lanestep bug.", error.what()));
  }
  return cli::kOwnFailureStatus;
}
