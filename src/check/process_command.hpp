// How a running process was started, so that a report can say how to start it again.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace lanestep::check {

struct ProcessCommand {
  std::vector<std::string> words;  // its argv
  std::string folder;
  std::string executable;

  // Nothing if it is gone, or is a fork that no command starts.
  static std::optional<ProcessCommand> of(pid_t pid);

  // A name that finds the program from `folder`. Nothing if argv does not fit the executable, as
  // when the process has renamed itself or left the folder.
  std::optional<std::string> program() const;
};

}  // namespace lanestep::check
