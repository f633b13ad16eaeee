#include "cli/jit/environment.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>

#include "support/cache_folder.hpp"
#include "support/files.hpp"
#include "support/jit_settings.hpp"

namespace lanestep::cli {
namespace {

// The number is the version of what is stored there.
std::string jit_cache_folder() {
  const std::filesystem::path root = cache_folder();
  // Nothing can be made there, and each framework says so if it needs to.
  return root.empty() ? "/dev/null/lanestep" : root / "jit-1";
}

}  // namespace

void add_jit_debug_option(OptionParser& parser) {
  ::setenv(jit::kDebugVariable, "1", 0);
  parser.add_flag("--no-jit-debug", "adds no debug information to kernels compiled at run time",
                  [] { ::setenv(jit::kDebugVariable, "0", 1); });
}

EnvironmentChanges jit_environment(DeviceKind device) {
  const bool is_simulated = device == DeviceKind::Simulator;
  const bool debug = jit::wants_debug();
  if (!is_simulated && !jit::wants_lines()) return {};
  const std::string folder = jit_cache_folder();
  // What is compiled for lanestep never meets what the frameworks compile without it.
  const std::string caches = fmt::format("{}/{}-{}", folder, is_simulated ? "sim" : "gpu",
                                         debug                ? "debug"
                                         : jit::wants_lines() ? "lines"
                                                              : "plain");
  EnvironmentChanges changes{
      {jit::kDebugVariable, debug ? "1" : "0"},
      {jit::kPtxVariable, is_simulated ? "1" : "0"},
      {jit::kSourcesVariable, folder + "/sources"},
      {jit::kProgramVariable, std::filesystem::read_symlink("/proc/self/exe")},
      {"CUPY_CACHE_DIR", caches + "/cupy"},
      {"NUMBA_CACHE_DIR", caches + "/numba"},
      {"PYCUDA_CACHE_DIR", caches + "/pycuda"}};
  if (debug) changes.insert({{"NUMBA_CUDA_DEBUGINFO", "1"}, {"NUMBA_OPT", "0"}});
  if (!is_simulated) {
    const char* present = std::getenv("LD_AUDIT");
    changes["LD_AUDIT"] = installed_path("lib/lanestep/liblanestep-jit-audit.so") +
                          (present != nullptr ? fmt::format(":{}", present) : "");
  }
  return changes;
}

}  // namespace lanestep::cli
