#include "cli/debug/debug_options.hpp"

#include <fmt/format.h>

#include "cli/capture/replay.hpp"
#include "cli/debug/devices.hpp"
#include "cli/debug/gdb_session.hpp"
#include "cli/debug/gdb_tools.hpp"
#include "cli/debug/scripts.hpp"
#include "cli/debug/session_signals.hpp"
#include "cli/jit/environment.hpp"
#include "cli/program.hpp"
#include "cli/simulator.hpp"
#include "support/error.hpp"
#include "support/notice.hpp"

namespace lanestep::cli {
namespace {

void open_core_file(const GdbArguments& arguments, std::optional<remote::CoreFile>& core) {
  // First, since what follows a missing program may not be meant as a core.
  const std::string program = arguments.program ? arguments.words[*arguments.program] : "";
  const std::string path =
      program.empty() || program.ends_with(".cu") ? "" : locate_program(program);
  core.emplace(*arguments.core);
  if (!path.empty() && !core->may_be_of(path)) {
    notice(fmt::format("{} is not of this build of {}, so host frames and variables will be wrong",
                       *arguments.core, program));
  }
}

}  // namespace

void DebugOptions::add_to(OptionParser& parser) {
  parser.add_value("--device", "sim|gpu", "where kernels run; the GPU if there is one",
                   [this](const std::string& name) { device = parse_device(name); });
  parser.add_value("--gdb", "PATH", "the GDB to use: 13 or newer, with Python",
                   [this](const std::string& path) { gdb = path; });
  parser.add_value("--gdbserver", "PATH", "the gdbserver to use",
                   [this](const std::string& path) { gdbserver = path; });
  add_simulator_options(parser, simulator);
  add_jit_debug_option(parser);
  add_replay_options(parser);
}

std::unique_ptr<remote::Device> DebugOptions::open_device(symbols::ModuleSet& modules) const {
  const bool on_gpu = device ? device == DeviceKind::Gpu : !gpu_absence();
  return on_gpu ? open_gpu(modules) : open_simulator(simulator, modules);
}

int debug_with(const DebugOptions& given, const Arguments& gdb_words) {
  GdbArguments arguments = GdbArguments::parse(gdb_words);
  DebugOptions options = given;
  if (arguments.program && choose_replay(arguments.words[*arguments.program], options.simulator)) {
    options.device = options.device.value_or(DeviceKind::Simulator);
  }
  const std::string gdb = find_gdb(options.gdb);
  std::optional<remote::CoreFile> core;
  if (arguments.core) open_core_file(arguments, core);
  const std::string gdbserver = core ? "" : find_gdbserver(options.gdbserver, gdb);

  const Descriptor signals = capture_signals();
  symbols::ModuleSet modules;
  const std::unique_ptr<remote::Device> device =
      core ? open_core_device(*arguments.core, modules) : options.open_device(modules);
  if (arguments.program) {
    const Interruptible while_compiling;
    std::string& program = arguments.words[*arguments.program];
    program = device->prepare(program);
  }
  resolve_script(arguments);
  return run_gdb_session(
      {gdb, gdbserver, arguments, *device, modules, signals.get(), core ? &*core : nullptr});
}

}  // namespace lanestep::cli
