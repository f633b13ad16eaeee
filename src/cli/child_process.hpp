// A program that runs as if lanestep were not between it and whoever started lanestep.
#pragma once

#include <string>

#include "cli/client_environment.hpp"
#include "cli/options.hpp"

namespace lanestep::cli {

struct ProgramEnd {
  int code = 0;    // its exit status, if it exited
  int signal = 0;  // else what killed it

  bool succeeded() const { return code == 0 && signal == 0; }
};

// Runs `path` to its end with lanestep's streams; `command` is its argv. Signals sent to lanestep
// go to it, and it dies if lanestep does. Call this from the main thread.
ProgramEnd run_in_foreground(const std::string& path, const Arguments& command,
                             const EnvironmentChanges& environment);

struct CapturedRun {
  ProgramEnd end;
  std::string output;
  int interruption = 0;  // a signal that asked lanestep to end meanwhile
};

// The same, but what the program writes to standard error, or to both streams, is returned.
CapturedRun run_capturing_errors(const std::string& path, const Arguments& command,
                                 const EnvironmentChanges& environment);
CapturedRun run_capturing_output(const std::string& path, const Arguments& command,
                                 const EnvironmentChanges& environment);

// Returns the status for main to return, or dies of the signal that killed the program.
int end_like(ProgramEnd end);

}  // namespace lanestep::cli
