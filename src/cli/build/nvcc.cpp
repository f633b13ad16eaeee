#include "cli/build/nvcc.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "cli/build/build_stamp.hpp"
#include "cli/build/targets.hpp"
#include "cli/child_process.hpp"
#include "support/cache_folder.hpp"
#include "support/descriptor.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/notice.hpp"
#include "support/nvcc_paths.hpp"
#include "support/temporary_folder.hpp"

namespace lanestep::cli {
namespace {

namespace fs = std::filesystem;

// One for each way of compiling the file.
fs::path folder_for(std::string recipe) {
  const fs::path cache = cache_folder();
  if (cache.empty()) {
    throw_bad_input("there is no folder for the compiled program",
                    "Set XDG_CACHE_HOME to a folder that you can write to.");
  }
  for (const char* name : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN"}) {
    const char* value = std::getenv(name);
    recipe += fmt::format("\n{}", value != nullptr ? value : "");
  }
  return cache / "programs" / fmt::format("{:016x}", std::hash<std::string>()(recipe));
}

// A single file has no build script to name its libraries, but its includes do.
Arguments libraries_for(const std::string& text) {
  static constexpr std::pair<std::string_view, std::string_view> kLibraries[] = {
      {"cuda.h", "-lcuda"},         {"nvrtc.h", "-lnvrtc"},       {"cublas_v2.h", "-lcublas"},
      {"cublasLt.h", "-lcublasLt"}, {"cufft.h", "-lcufft"},       {"cufftXt.h", "-lcufft"},
      {"curand.h", "-lcurand"},     {"cusparse.h", "-lcusparse"}, {"omp.h", "-Xcompiler=-fopenmp"}};
  Arguments options;
  for (const auto& [header, option] : kLibraries) {
    if (text.find(fmt::format("<{}>", header)) != std::string::npos ||
        text.find(fmt::format("\"{}\"", header)) != std::string::npos) {
      options.emplace_back(option);
    }
  }
  return options;
}

// The simulator can be a GPU that this nvcc has dropped, and then runs the PTX for a newer one.
std::string target_option(const std::string& nvcc, const std::string& architecture) {
  GpuTargets targets(architectures_of(nvcc, {}));
  targets.set_architecture(architecture);
  Rewritten options;
  targets.write(/*embed_ptx=*/true, options);
  return options.arguments.front();
}

void refuse_shell_syntax(const std::string& word) {
  if (const std::optional<char> letter = interpreted_by_nvccs_shell(word)) {
    throw_bad_input(fmt::format("nvcc would let a shell interpret the {} in {}", *letter, word),
                    "Rename that file or folder.");
  }
}

CapturedRun compile_and_link(Arguments command, const std::string& source) {
  CapturedRun run = run_nvcc(command, source);
  if (run.end.succeeded() || run.output.find("separate compilation") == std::string::npos)
    return run;
  command.emplace_back("-rdc=true");  // a kernel launches kernels
  return run_nvcc(command, source);
}

}  // namespace

std::optional<std::string> find_nvcc() {
  const char* home = std::getenv("CUDA_HOME");
  const Arguments candidates{"nvcc",
                             fmt::format("{}/bin/nvcc", home != nullptr ? home : "/usr/local/cuda"),
                             LANESTEP_BUILD_NVCC};
  for (const std::string& candidate : candidates) {
    if (auto path = find_program(candidate)) return path;
  }
  return std::nullopt;
}

CapturedRun run_nvcc(const Arguments& command, const std::string& source) {
  refuse_shell_syntax(fs::canonical(source));
  for (const std::string& word : command) refuse_shell_syntax(word);
  // nvcc leaves its temporary files behind when it is ended.
  const fs::path temporary = temporary_folder();
  std::string scratch = temporary / "lanestep-nvcc-XXXXXX";
  if (::mkdtemp(scratch.data()) == nullptr) {
    throw_errno("make a folder for nvcc in " + temporary.string(),
                "Set TMPDIR to a folder that you can write to.");
  }
  CapturedRun run = run_capturing_output(command.front(), command, {{"TMPDIR", scratch}});
  std::error_code ignored;
  fs::remove_all(scratch, ignored);
  if (const int signal = run.interruption) throw Exit{end_like({.signal = signal})};
  return run;
}

std::string compile_program(const std::string& source, const std::string& architecture) {
  const std::string text = read_file(source);
  const std::optional<std::string> nvcc = find_nvcc();
  if (!nvcc) {
    throw Error(ErrorKind::System, "cannot compile " + source + ": nvcc was not found",
                "Install the CUDA toolkit, or put its bin folder on PATH.");
  }
  const fs::path file = fs::canonical(source);
  const fs::path folder = folder_for(*nvcc + architecture + file.string());
  const fs::path program = folder / file.stem();
  const BuildStamp stamp(program);
  if (stamp.is_current()) return program;

  std::error_code failure;
  fs::create_directories(folder, failure);
  if (failure) {
    throw Error(ErrorKind::System,
                fmt::format("cannot make {}: {}", folder.string(), failure.message()),
                "Set XDG_CACHE_HOME to a folder that you can write to.");
  }
  const std::string target = target_option(*nvcc, architecture);
  notice(fmt::format("compiling {} with nvcc -g -G {}", source, target));
  // Another lanestep may be running the old program, or compiling this one.
  const std::string unfinished = fmt::format("{}.{}.part", program.string(), ::getpid());
  Arguments command{*nvcc,
                    "-g",
                    "-G",
                    target,
                    "--extended-lambda",
                    "--expt-relaxed-constexpr",
                    "-MD",
                    "-MF",
                    stamp.rule_file(),
                    "-MT",
                    "program",
                    file,
                    "-o",
                    unfinished};
  for (std::string& option : libraries_for(text)) command.push_back(std::move(option));
  const CapturedRun run = compile_and_link(command, source);
  write_all(STDERR_FILENO, run.output);
  if (!run.end.succeeded()) {
    fs::remove(unfinished, failure);
    fs::remove(program, failure);
    throw_bad_input("nvcc could not compile " + source,
                    "If it needs other files or flags, use `lanestep build nvcc ...`.");
  }
  fs::rename(unfinished, program);
  stamp.write();
  return program;
}

}  // namespace lanestep::cli
