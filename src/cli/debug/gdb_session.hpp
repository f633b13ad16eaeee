// One run of GDB, from its start to its end, with the proxy as its target.
#pragma once

#include <string>

#include "cli/debug/gdb_arguments.hpp"
#include "remote/device.hpp"
#include "remote/host/core_file.hpp"
#include "symbols/module_set.hpp"

namespace lanestep::cli {

struct SessionSetup {
  std::string gdb;
  std::string gdbserver;
  GdbArguments arguments;
  remote::Device& device;
  symbols::ModuleSet& modules;
  int signals;
  remote::CoreFile* core = nullptr;  // the host, in place of gdbserver
};

// Returns GDB's exit status. No child is left, whether it returns or throws.
int run_gdb_session(const SessionSetup& setup);

}  // namespace lanestep::cli
