#include "cli/build/tool.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "cli/build/rewriting.hpp"
#include "cli/build/targets.hpp"
#include "support/build_tools.hpp"
#include "support/descriptor.hpp"
#include "support/files.hpp"
#include "support/split.hpp"

namespace lanestep::cli {
namespace {

// Set for the host compiler that nvcc runs, whose sources are nvcc's temporary files.
constexpr char kInsideNvccVariable[] = "LANESTEP_BUILD_IN_NVCC";

std::string variable_or_empty(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

EnvironmentChanges real_tool_environment() {
  return {{build_tools::kParentVariable, std::to_string(::getpid())}};
}

Arguments with_name(const Arguments& command, Arguments arguments) {
  arguments.insert(arguments.begin(), command.front());
  return arguments;
}

// CMake compiles little programs of its own to learn about the compiler.
bool is_probe(const std::string& source) {
  std::error_code ignored;
  const std::string path = std::filesystem::absolute(source, ignored);
  const auto has = [&](std::string_view part) { return path.find(part) != std::string::npos; };
  return has("CompilerId") || has("CompilerABI") || has("/CMakeScratch/") || has("/CMakeTmp/");
}

void log_build(const Rewritten& build, std::string_view source_mark) {
  if (std::any_of(build.sources.begin(), build.sources.end(), is_probe)) return;
  std::string lines;
  if (std::getenv(kInsideNvccVariable) == nullptr) {
    for (const std::string& source : build.sources)
      lines += fmt::format("{}{}\n", source_mark, source);
  }
  for (const std::string& change : build.changes)
    lines += fmt::format("{}{}\n", kChangeMark, change);
  const Descriptor log(
      ::open(variable_or_empty(kBuildLogVariable).c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  if (log) write_all(log.get(), lines);
}

// With the options that nvcc would also take from files and from the environment.
Arguments whole_nvcc_command(const Arguments& command) {
  Arguments words = split_words(variable_or_empty("NVCC_PREPEND_FLAGS"));
  const auto append = [&](const Arguments& more) {
    words.insert(words.end(), more.begin(), more.end());
  };
  for (std::size_t i = 1; i < command.size(); ++i) {
    const std::size_t equals = command[i].find('=');
    const std::string name = command[i].substr(0, equals);
    const bool has_value = equals != std::string::npos || i + 1 < command.size();
    if ((name != "--options-file" && name != "-optf") || !has_value) {
      words.push_back(command[i]);
      continue;
    }
    const std::string files =
        equals != std::string::npos ? command[i].substr(equals + 1) : command[++i];
    for (const std::string_view file : split(files, ','))
      append(split_words(read_file(std::string(file))));
  }
  append(split_words(variable_or_empty("NVCC_APPEND_FLAGS")));
  return words;
}

// Some instructions, such as wgmma, need more registers than the cap leaves.
bool failed_for_registers(const CapturedRun& run) {
  const std::vector<std::string_view> lines = split(run.output, '\n');
  return !run.end.succeeded() && std::any_of(lines.begin(), lines.end(), [](std::string_view line) {
    return (line.starts_with("ptxas") || line.starts_with("nvlink")) &&
           (line.find("egister") != std::string_view::npos ||
            line.find("regcount") != std::string_view::npos);
  });
}

// CUDA 13's own headers refuse the dialects that older projects ask for.
bool failed_for_dialect(const CapturedRun& run) {
  return !run.end.succeeded() &&
         run.output.find("CCCL_IGNORE_DEPRECATED_CPP_DIALECT") != std::string::npos;
}

ProgramEnd run_as_nvcc(const std::string& path, const Arguments& command) {
  EnvironmentChanges environment = real_tool_environment();
  environment.insert(
      {{"NVCC_PREPEND_FLAGS", ""}, {"NVCC_APPEND_FLAGS", ""}, {kInsideNvccVariable, "1"}});
  const Arguments words = whole_nvcc_command(command);
  NvccLimits limits{architectures_of(path, environment)};
  Rewritten build;
  const auto attempt = [&] {
    build = rewrite_for_nvcc(words, limits);
    return run_capturing_errors(path, with_name(command, build.arguments), environment);
  };
  CapturedRun run = attempt();
  if (failed_for_dialect(run)) {
    limits.needs_cpp17 = true;
    run = attempt();
  }
  if (failed_for_registers(run)) {
    limits.cap_registers = false;
    run = attempt();
  }
  write_all(STDERR_FILENO, run.output);
  if (run.end.succeeded() && !build.sources.empty()) log_build(build, kCudaSourceMark);
  return run.end;
}

ProgramEnd run_as_host_compiler(const std::string& path, const Arguments& command) {
  const Arguments words(command.begin() + 1, command.end());
  // Clang runs its own file again as its front end, which takes other options.
  if (!words.empty() && words.front().starts_with("-cc1")) {
    return run_in_foreground(path, command, real_tool_environment());
  }
  Rewritten build = rewrite_for_host_compiler(words);
  const ProgramEnd end =
      run_in_foreground(path, with_name(command, build.arguments), real_tool_environment());
  if (std::getenv(kInsideNvccVariable) != nullptr) build.changes.erase("added -g");
  if (end.succeeded()) log_build(build, kHostSourceMark);
  return end;
}

// Only stripping in place can be left out: a build expects what -o writes, and what -V prints.
ProgramEnd run_as_strip(const std::string& path, const Arguments& command) {
  const bool has_output = std::any_of(command.begin(), command.end(), [](const std::string& word) {
    return word.starts_with("-o") || word == "-V" || word == "--version" || word == "--help";
  });
  if (has_output) return run_in_foreground(path, command, real_tool_environment());
  log_build({.changes = {"skipped strip"}}, kHostSourceMark);
  return {};
}

}  // namespace

ProgramEnd run_as_tool(const std::string& path, const Arguments& command) {
  switch (build_tools::tool_at(path)) {
    case build_tools::Tool::Nvcc:
      return run_as_nvcc(path, command);
    case build_tools::Tool::Strip:
      return run_as_strip(path, command);
    default:
      return run_as_host_compiler(path, command);
  }
}

}  // namespace lanestep::cli
