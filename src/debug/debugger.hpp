// The parts of a session, which its commands work on.
#pragma once

#include <map>
#include <string>

#include "debug/run_control.hpp"
#include "debug/toolkit_code.hpp"

namespace lanestep::debug {

struct Debugger {
  Debugger(Target& device, const symbols::ModuleSet& modules, std::string source_folder)
      : target(device), code(modules, std::move(source_folder)), windows(modules, view) {}

  // Throws Unsupported on a device that is not simulated: "`what` needs the simulator".
  Simulation& simulation(std::string_view what);

  Target& target;
  Settings settings;
  ProgramCode code;
  ToolkitCode toolkit;
  DeviceView view{target};
  symbols::DebugWindows windows;
  DeviceMemory memory{target, view, code, windows};
  Breakpoints breakpoints{code};
  Announcer announcer{settings, code};
  RunControl control{*this};
  std::map<std::uint64_t, std::string> displays;  // arguments of `cuda across`, run at each stop
};

}  // namespace lanestep::debug
