// Finding nvcc, and compiling a single file with it.
#pragma once

#include <optional>
#include <string>

#include "cli/child_process.hpp"

namespace lanestep::cli {

// On PATH, in CUDA_HOME or /usr/local/cuda, or where it was when lanestep was built.
std::optional<std::string> find_nvcc();

// `command` compiles `source`. Refuses a path that nvcc's shell would interpret, and ends lanestep
// if that is interrupted meanwhile.
CapturedRun run_nvcc(const Arguments& command, const std::string& source);

// Builds `source` with -g -G for `architecture` ("sm_90", "native") and returns the executable,
// which is kept in the user's cache folder until the source or a header of it changes.
std::string compile_program(const std::string& source, const std::string& architecture);

}  // namespace lanestep::cli
