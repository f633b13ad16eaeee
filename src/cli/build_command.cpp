#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <set>

#include "cli/build/nvcc.hpp"
#include "cli/build/rewriting.hpp"
#include "cli/build/tool.hpp"
#include "cli/commands.hpp"
#include "cli/program.hpp"
#include "support/build_tools.hpp"
#include "support/descriptor.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/notice.hpp"
#include "support/split.hpp"

namespace lanestep::cli {
namespace {

void put_nvcc_on_path() {
  const std::optional<std::string> nvcc = find_nvcc();
  const char* path = std::getenv("PATH");
  if (!nvcc || path == nullptr || find_program("nvcc")) return;
  const std::string folder = std::filesystem::path(*nvcc).parent_path();
  ::setenv("PATH", fmt::format("{}:{}", path, folder).c_str(), 1);
}

EnvironmentChanges build_environment(const std::string& log) {
  constexpr std::uint64_t kTlsOfBuildTools = 32 << 10;
  EnvironmentChanges changes = audit_environment("liblanestep-build-hook.so", kTlsOfBuildTools);
  changes[build_tools::kLanestepVariable] = std::filesystem::read_symlink("/proc/self/exe");
  changes[kBuildLogVariable] = log;
  // It would answer with an optimised object, as it never sees the flags that we add.
  changes["CCACHE_DISABLE"] = "1";
  return changes;
}

void report_build(std::string_view log, bool succeeded) {
  unsigned cuda_files = 0;
  unsigned host_files = 0;
  std::set<std::string_view> changes;
  for (const std::string_view line : split(log, '\n')) {
    cuda_files += line.starts_with(kCudaSourceMark) ? 1 : 0;
    host_files += line.starts_with(kHostSourceMark) ? 1 : 0;
    if (line.starts_with(kChangeMark)) changes.insert(line.substr(kChangeMark.size()));
  }
  if (cuda_files + host_files == 0) {
    if (succeeded) {
      notice(
          "nothing was recompiled. If something was built before, it is unchanged: clean first, or "
          "use `make -B` or `cmake --build DIR --clean-first`.");
    }
    return;
  }
  std::string text =
      fmt::format("built for debugging: {} file{} with nvcc, {} with the host compiler", cuda_files,
                  cuda_files == 1 ? "" : "s", host_files);
  std::vector<std::string_view> dropped;
  for (const std::string_view change : changes) {
    if (change.starts_with(kDropped)) {
      dropped.push_back(change.substr(kDropped.size()));
    } else {
      text += fmt::format("\n  {}", change);
    }
  }
  if (!dropped.empty()) text += fmt::format("\n  {}{}", kDropped, fmt::join(dropped, ", "));
  notice(text);
}

}  // namespace

int build_command(const Arguments& arguments) {
  if (arguments.size() > 2 && arguments.front() == build_tools::kAsToolOption) {
    return end_like(run_as_tool(arguments[1], {arguments.begin() + 2, arguments.end()}));
  }
  const Arguments command =
      OptionParser(
          "Usage: lanestep build COMMAND...\n\n"
          "Runs COMMAND (make, cmake --build, ninja, nvcc, a script) so that every compiler it "
          "starts\n"
          "makes unoptimised code with debug information and PTX, whatever flags the project sets.")
          .parse_leading(arguments);
  if (command.empty()) throw_bad_input("no command was given", "Try `lanestep build make`.");
  put_nvcc_on_path();
  const std::string path = locate_program(command.front());

  // A file with no name leaves nothing behind, and outlives build tools that close descriptors.
  const Descriptor log(::memfd_create("lanestep-build", MFD_CLOEXEC));
  if (!log) throw_errno("make the build's log");
  const std::string log_path = fmt::format("/proc/{}/fd/{}", ::getpid(), log.get());
  const ProgramEnd end = run_in_foreground(path, command, build_environment(log_path));
  report_build(read_file(log_path), end.succeeded());
  return end_like(end);
}

}  // namespace lanestep::cli
