// Makes a launch file of a kernel and its arguments, and hands that to run, check or the debugger.
#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "capture/output_names.hpp"
#include "capture/recorder.hpp"
#include "cli/capture/launch_arguments.hpp"
#include "cli/capture/nameless_file.hpp"
#include "cli/capture/ptx_build.hpp"
#include "cli/capture/replay.hpp"
#include "cli/commands.hpp"
#include "cli/output_files.hpp"
#include "support/temporary_folder.hpp"
#include "wire/limits.hpp"

namespace lanestep::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* kUsage =
    "Usage: lanestep launch FILE KERNEL [OPTIONS] [ARGS...] [-- MORE OPTIONS]\n\n"
    "Runs one kernel of a .cu or .ptx file on the simulated GPU, with no host program. Each of\n"
    "ARGS is a number, a .npy file, zeros:SIZE[:TYPE] or null. The arrays that the kernel may\n"
    "write are saved as KERNEL.PARAMETER.npy. MORE OPTIONS are those of run, check or GDB.\n"
    "The status is 2 if the kernel faults.";

struct LaunchRequest {
  Arguments words;  // FILE KERNEL ARGS...
  wire::LaunchShape shape{.grid = {1, 1, 1}};
  std::string target = "sm_90";
  std::string save_folder = ".";
  std::string kept_file;
  int (*command)(const Arguments&) = run_command;
  Arguments passed_on;
};

Dim3 parse_dimensions(const std::string& text) {
  std::vector<std::uint64_t> sizes = parse_sizes(text, UINT32_MAX);
  if (sizes.size() > 3) throw_bad_input("it has more than three sizes");
  sizes.resize(3, 1);
  return {static_cast<std::uint32_t>(sizes[0]), static_cast<std::uint32_t>(sizes[1]),
          static_cast<std::uint32_t>(sizes[2])};
}

LaunchRequest parse_launch_request(const Arguments& arguments) {
  using Text = const std::string&;
  LaunchRequest request;
  wire::LaunchShape& shape = request.shape;
  const auto choose = [&](int (*command)(const Arguments&)) {
    if (request.command != run_command) throw_bad_input("choose one of --debug and --check");
    request.command = command;
  };
  OptionParser parser(kUsage);
  parser.add_value("--grid", "X[,Y[,Z]]", "blocks in the grid (1)",
                   [&](Text text) { shape.grid = parse_dimensions(text); });
  parser.add_value("--block", "X[,Y[,Z]]", "threads in a block",
                   [&](Text text) { shape.block = parse_dimensions(text); });
  parser.add_value("--cluster", "X[,Y[,Z]]", "blocks in a cluster",
                   [&](Text text) { shape.cluster = parse_dimensions(text); });
  parser.add_value("--shared", "SIZE", "dynamic shared memory", [&](Text text) {
    shape.dynamic_shared = std::min<std::uint64_t>(parse_size(text), INT32_MAX);
  });
  parser.add_flag("--cooperative", "a cooperative launch", [&] { shape.cooperative = true; });
  parser.add_value("--arch", "sm_NN", "what a .cu file is compiled for (sm_90)", [&](Text text) {
    request.target = text.starts_with("sm_") ? text : "sm_" + text;
  });
  parser.add_value("--save", "FOLDER", "where the outputs go (the current folder)",
                   [&](Text text) { request.save_folder = parse_path(text); });
  parser.add_value("--output", "FILE", "also keeps the launch and its outputs as a launch file",
                   [&](Text text) { request.kept_file = parse_path(text); });
  parser.add_value("-o", "FILE", "the same",
                   [&](Text text) { request.kept_file = parse_path(text); });
  parser.add_flag("--debug", "runs it in GDB", [&] { choose(debug_command); });
  parser.add_flag("--check", "runs it under every checker", [&] { choose(check_command); });

  const auto end = std::ranges::find(arguments, "--");
  Arguments own(arguments.begin(), end);
  if (end != arguments.end()) request.passed_on.assign(end + 1, arguments.end());
  // The parser would take it for an option.
  std::ranges::replace(own, std::string("-inf"), std::string(" -inf"));
  request.words = parser.parse_known(own);
  const auto unknown = std::ranges::find_if(
      request.words, [](const std::string& word) { return word.starts_with("--"); });
  if (unknown != request.words.end()) {
    throw_bad_input("unknown option " + *unknown,
                    "Add --help to see the options. Those of run, check and GDB go last, after "
                    "`--`, as in `-- --seed 1`.");
  }
  request.words = parser.parse_all(request.words);
  // It would escape the check that no output replaces an input.
  if (std::ranges::any_of(request.passed_on,
                          [](Text word) { return word.starts_with("--save"); })) {
    throw_bad_input("--save is an option of launch itself", "Put it before `--`.");
  }
  if (request.words.size() < 2) {
    throw_bad_input("a file and a kernel's name are needed", "Add --help to see the usage.");
  }
  if (shape.block.volume() == 0) throw_bad_input("--block is needed", "Add, say, --block 256.");
  if (const auto broken = wire::broken_limit(shape)) throw_bad_input(*broken);
  std::erase(own, "--check");
  replay_was_launched_by(own);
  return request;
}

void refuse_to_overwrite_inputs(const LaunchRequest& request, const capture::Launch& launch) {
  const fs::path kept = (fs::current_path() / request.kept_file).lexically_normal();
  Arguments outputs{request.kept_file};
  for (const std::string& name : capture::output_files_of(launch)) {
    const fs::path output = fs::path(request.save_folder) / name;
    if (fs::absolute(output).lexically_normal() == kept) {
      throw_bad_input(request.kept_file + " is where an array goes", "Name another file with -o.");
    }
    outputs.push_back(output);
  }
  Arguments inputs = request.words;
  inputs.insert(inputs.end(), request.passed_on.begin(), request.passed_on.end());
  for (const std::string& output : outputs) {
    refuse_to_replace_input(output, inputs, "Rename it, or put the outputs elsewhere with --save.");
  }
}

void write_launch(const LaunchRequest& request, const std::string& path) {
  capture::LaunchWriter file(path);
  const capture::KernelCode code =
      kernel_in_file(request.words[0], request.words[1], {request.target});
  capture::Launch launch{.shape = request.shape};
  // Enough for all blocks to be resident, should they need to be.
  launch.sms = std::min<std::uint64_t>(request.shape.grid.volume(), UINT32_MAX);
  capture::save_code(code, ".", launch, file);
  bind_arguments(code, {request.words.begin() + 2, request.words.end()}, launch, file);
  refuse_to_overwrite_inputs(request, launch);
  file.commit(launch);
}

NamelessFile write_temporary_launch(const LaunchRequest& request) {
  const std::string path = temporary_folder() / fmt::format("lanestep-{}.launch", ::getpid());
  write_launch(request, path);
  Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  ::unlink(path.c_str());
  if (!file) throw_errno("open " + path);
  return NamelessFile(std::move(file));
}

}  // namespace

int launch_command(const Arguments& arguments) {
  const LaunchRequest request = parse_launch_request(arguments);
  std::optional<NamelessFile> temporary;
  if (request.kept_file.empty()) {
    temporary = write_temporary_launch(request);
  } else {
    write_launch(request, request.kept_file);
    // A debugger can change the outputs, and a checker goes on past a fault.
    if (request.command == run_command) replay_keeps_outputs();
  }
  Arguments words{"--save", request.save_folder};
  words.insert(words.end(), request.passed_on.begin(), request.passed_on.end());
  words.push_back(temporary ? temporary->path() : fs::absolute(request.kept_file).string());
  return request.command(words);
}

}  // namespace lanestep::cli
