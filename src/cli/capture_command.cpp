#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <regex>

#include "capture/launch_file.hpp"
#include "cli/build/nvcc.hpp"
#include "cli/capture/collector.hpp"
#include "cli/commands.hpp"
#include "cli/jit/environment.hpp"
#include "cli/output_files.hpp"
#include "cli/program.hpp"
#include "cli/simulator.hpp"
#include "device/server.hpp"
#include "image/static_tls.hpp"
#include "support/demangle.hpp"
#include "support/files.hpp"
#include "support/jit_settings.hpp"
#include "support/notice.hpp"
#include "wire/driver_tracer.hpp"

namespace lanestep::cli {
namespace {

using Goal = CaptureWish::Goal;

constexpr int kNothingSavedStatus = 125;

struct CaptureRequest {
  CaptureWish wish{.path = "capture.launch"};
  std::string pattern;
  std::optional<DeviceKind> device;
  device::Options simulator;
  Arguments command;
};

std::function<bool(const std::string&)> matcher_for(const std::string& pattern) {
  try {
    // Parameters' types are left out, or `--kernel Tensor` would match whatever takes one.
    const bool names_symbol = pattern.find("_Z") != std::string::npos;
    return [names_symbol, expression = std::regex(pattern)](const std::string& symbol) {
      return std::regex_search(short_function_name(symbol), expression) ||
             (names_symbol && std::regex_search(symbol, expression));
    };
  } catch (const std::regex_error&) {
    throw_bad_input(fmt::format("--kernel: '{}' is not a regular expression", pattern),
                    "Put a backslash before each of ()[]{}*+?. that stands for itself.");
  }
}

CaptureRequest parse_capture_request(const Arguments& arguments) {
  using Text = const std::string&;
  CaptureRequest request;
  CaptureWish& wish = request.wish;
  OptionParser parser(
      "Usage: lanestep capture [OPTIONS] PROGRAM [ARGS...]\n\n"
      "Runs PROGRAM and saves one launch, with its code and data, to a file that can then be run,\n"
      "checked and debugged anywhere. The status is the program's, or 125 if nothing was saved.");
  parser.add_value("--kernel", "REGEX", "a launch of a kernel whose name has a match (any kernel)",
                   [&](Text text) { request.pattern = text; });
  parser.add_value("--skip", "N", "passes over the first N of those",
                   [&](Text text) { wish.skip = parse_number(text, 0, UINT64_MAX); });
  parser.add_flag("--on-fault", "saves the launch that faults; the program runs twice",
                  [&] { wish.goal = Goal::FindFault; });
  parser.add_value("--output", "FILE", "the file to write (capture.launch)",
                   [&](Text text) { wish.path = parse_path(text); });
  parser.add_value("-o", "FILE", "the same", [&](Text text) { wish.path = parse_path(text); });
  parser.add_flag("--stop", "ends the program once the launch is saved",
                  [&] { wish.ends_program = true; });
  parser.add_flag("--jit-debug", "builds kernels that are compiled at run time with -G",
                  [] { ::setenv(jit::kDebugVariable, "1", 1); });
  parser.add_value("--device", "sim|gpu", "where kernels run; the GPU if there is one",
                   [&](Text text) { request.device = parse_device(text); });
  add_simulator_options(parser, request.simulator);
  request.command = parser.parse_leading(arguments);
  if (request.command.empty())
    throw_bad_input("no program was given", "Add --help to see the usage.");
  wish.matches = matcher_for(request.pattern);
  return request;
}

DeviceKind choose_device(std::optional<DeviceKind> wanted) {
  // The second is WSL's.
  const bool has_gpu = ::access("/dev/nvidiactl", F_OK) == 0 || ::access("/dev/dxg", F_OK) == 0;
  if (wanted == DeviceKind::Gpu && !has_gpu) {
    throw Error(ErrorKind::System, "there is no NVIDIA GPU to capture on", "Use --device=sim.");
  }
  if (!wanted && !has_gpu) notice("there is no GPU, so the program runs on the simulator");
  return wanted.value_or(has_gpu ? DeviceKind::Gpu : DeviceKind::Simulator);
}

std::string cupti_folders() {
  const char* given = std::getenv(wire::capture::kCuptiVariable);
  std::vector<std::string> folders;
  if (given != nullptr) folders.emplace_back(given);
  if (const std::optional<std::string> nvcc = find_nvcc()) {
    const auto toolkit = std::filesystem::canonical(*nvcc).parent_path().parent_path();
    for (const char* folder : {"extras/CUPTI/lib64", "lib64", "lib"})
      folders.push_back(toolkit / folder);
  }
  return fmt::to_string(fmt::join(folders, ":"));
}

struct WatchedRun {
  ProgramEnd end;
  CaptureResult result;
};

WatchedRun run_watched(const CaptureRequest& request, const std::string& program) {
  const std::string agent = installed_path("lib/lanestep/liblanestep-agent.so");
  Collector collector(request.wish);
  EnvironmentChanges environment{{wire::capture::kSocketVariable, collector.socket_name()}};
  std::optional<device::Server> server;
  if (request.device == DeviceKind::Gpu) {
    environment["CUDA_INJECTION64_PATH"] = agent;
    environment[wire::capture::kCuptiVariable] = cupti_folders();
    environment.merge(
        audit_environment("liblanestep-jit-audit.so", image::startup_tls_size(program)));
    environment.merge(jit_environment(DeviceKind::Gpu));
  } else {
    server.emplace(request.simulator).start();
    environment[wire::kTracerVariable] = agent;
    environment.merge(client_environment(*server, program));
  }
  const ProgramEnd end = run_in_foreground(program, request.command, environment);
  return {end, collector.finish()};
}

std::string why_nothing_was_saved(const CaptureRequest& request, const CaptureResult& result) {
  constexpr std::size_t kMostKernels = 30;
  constexpr std::size_t kLongestName = 150;
  if (request.wish.goal == Goal::SaveIfItFaults) {
    return result.any_matched
               ? "the kernel did not fault the second time. --kernel and --skip save that launch "
                 "anyway"
               : "the kernel was not launched the second time. If the program reads a pipe or a "
                 "terminal, give it a file instead";
  }
  if (!result.used_cuda) return "the program did not use CUDA";
  if (result.kernels.empty()) return "the program launched no kernel, unless by a CUDA graph";
  if (!result.any_matched) {
    std::string text = fmt::format("no kernel matches '{}'. These were launched:", request.pattern);
    std::size_t count = 0;
    for (const std::string& name : result.kernels) {
      if (++count > kMostKernels) return text + "\n  ...";
      text += fmt::format("\n  {:.{}}", name, kLongestName);
    }
    return text;
  }
  std::string text = "the program ended first";
  if (request.wish.goal == Goal::FindFault) {
    text = request.pattern.empty() ? "no launch faulted" : "no launch of a matching kernel faulted";
  } else if (result.matching_launches == 0 && result.went_into_graph) {
    text = "no matching kernel was launched directly";
  } else if (result.matching_launches) {
    text = fmt::format("{} launches matched, and --skip is {}", *result.matching_launches,
                       request.wish.skip);
  }
  if (result.went_into_graph) {
    text += ". Launches that go into a CUDA graph cannot be captured: turn graphs off";
  }
  return text;
}

}  // namespace

int capture_command(const Arguments& arguments) {
  CaptureRequest request = parse_capture_request(arguments);
  // A long run is not to be lost to a mistyped path.
  static_cast<void>(capture::LaunchWriter(request.wish.path));
  Arguments inputs = request.command;
  if (const auto on_path = find_program(inputs.front())) inputs.push_back(*on_path);
  refuse_to_replace_input(request.wish.path, inputs, "Name another file with -o.");
  request.device = choose_device(request.device);
  ::setenv(jit::kLinesVariable, "1", 0);
  const std::string program =
      prepare_program(request.command.front(), *request.device, request.simulator.arch);

  const off_t start_of_input = ::lseek(STDIN_FILENO, 0, SEEK_CUR);
  WatchedRun run = run_watched(request, program);
  if (const auto fault = run.result.fault) {
    notice(
        fmt::format("a launch of {}, after {} others, failed with {}. Running the program again "
                    "to save it.",
                    short_function_name(fault->kernel), fault->earlier_launches, fault->error));
    if (start_of_input >= 0) ::lseek(STDIN_FILENO, start_of_input, SEEK_SET);
    request.wish.goal = Goal::SaveIfItFaults;
    request.wish.matches = [&](const std::string& symbol) { return symbol == fault->kernel; };
    request.wish.skip = fault->earlier_launches;
    run = run_watched(request, program);
    // The program's own failure was expected.
    if (run.result.is_saved) return EXIT_SUCCESS;
  }
  if (run.result.is_saved) return end_like(run.end);
  notice(run.result.has_failed
             ? "nothing was saved"
             : "nothing was saved: " + why_nothing_was_saved(request, run.result));
  return kNothingSavedStatus;
}

}  // namespace lanestep::cli
