#include "cli/simulator.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdlib>
#include <filesystem>
#include <limits>

#include "cli/program.hpp"
#include "device/server.hpp"
#include "support/error.hpp"
#include "support/files.hpp"

namespace lanestep::cli {
namespace {

constexpr std::uint64_t kAnyNumber = std::numeric_limits<std::uint64_t>::max();

constexpr unsigned kArchitectures[] = {50, 52, 53, 60, 61,  62,  70,  72,  75,  80, 86,
                                       87, 88, 89, 90, 100, 101, 103, 110, 120, 121};

unsigned parse_architecture(std::string_view text) {
  std::string_view number = text;
  if (number.starts_with("sm_")) number.remove_prefix(3);
  if (number.ends_with('a') || number.ends_with('f')) number.remove_suffix(1);
  for (const unsigned known : kArchitectures) {
    if (number == std::to_string(known)) return known;
  }
  throw_bad_input(fmt::format("'{}' is not an architecture that lanestep knows", text),
                  fmt::format("Use one of sm_{}.", fmt::join(kArchitectures, ", sm_")));
}

}  // namespace

void add_simulator_options(OptionParser& parser, device::Options& options) {
  using Text = const std::string&;
  parser.add_value("--arch", "sm_NN", "compute capability of the simulated GPU (sm_90)",
                   [&](Text text) { options.arch = parse_architecture(text); });
  parser.add_value("--sms", "N", "its multiprocessors (8)",
                   [&](Text text) { options.sms = parse_number(text, 1, 1024); });
  parser.add_value("--gpus", "N", "how many there are (1)",
                   [&](Text text) { options.gpus = parse_number(text, 1, 64); });
  parser.add_value("--memory", "SIZE", "the memory of each, backed only where touched (80GiB)",
                   [&](Text text) { options.memory = parse_size(text); });
  parser.add_value("--jobs", "N", "cores that run kernels; more than 1 gives up repeatability",
                   [&](Text text) {
                     options.jobs = parse_number(text, 1, 4096);
                     options.deterministic = options.jobs == 1;
                   });
  parser.add_value("--seed", "N", "picks another order of warps and blocks",
                   [&](Text text) { options.seed = parse_number(text, 0, kAnyNumber); });
  parser.add_value("--slack", "BYTES", "lets accesses overrun an allocation by this much",
                   [&](Text text) { options.slack = parse_size(text); });
  parser.add_value("--max-launches", "N", "ends the program cleanly after N launches",
                   [&](Text text) { options.max_launches = parse_number(text, 1, kAnyNumber); });
}

void add_simulator_only_option(OptionParser& parser) {
  parser.add_value(
      "--device", "sim", "where kernels run; only the simulator", [](const std::string& name) {
        if (parse_device(name) == DeviceKind::Simulator) return;
        throw_unsupported(
            "this command uses only the simulator",
            "For a GPU, run the program by itself or debug it with `lanestep --device=gpu`. "
            "A launch file cannot run on one.");
      });
}

EnvironmentChanges client_environment(const device::Server& server, const std::string& program) {
  EnvironmentChanges changes = loader_environment(program);
  for (const auto& [name, value] : server.client_environment()) changes[name] = value;
  // NVTX's headers load this library, through which a program tells the checkers of its pools.
  const std::string nvtx = installed_path("lib/lanestep/liblanestep-nvtx.so");
  if (std::getenv("NVTX_INJECTION64_PATH") == nullptr && std::filesystem::exists(nvtx)) {
    changes["NVTX_INJECTION64_PATH"] = nvtx;
  }
  return changes;
}

ProgramEnd run_on_server(device::Server& server, const Arguments& command) {
  if (command.empty()) throw_bad_input("no program was given", "Add --help to see the usage.");
  const std::string path =
      prepare_program(command.front(), DeviceKind::Simulator, server.options().arch);
  server.start();
  return run_in_foreground(path, command, client_environment(server, path));
}

}  // namespace lanestep::cli
