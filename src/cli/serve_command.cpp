#include <fcntl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <filesystem>

#include "cli/commands.hpp"
#include "cli/debug/debug_options.hpp"
#include "cli/debug/gdb_tools.hpp"
#include "cli/debug/session_signals.hpp"
#include "remote/host/gdb_server.hpp"
#include "remote/proxy.hpp"
#include "support/error.hpp"

namespace lanestep::cli {

int serve_command(const Arguments& arguments) {
  DebugOptions options;
  OptionParser parser(
      "Usage: lanestep serve [OPTIONS] PROGRAM\n\n"
      "Serves a GDB on another machine, on standard input and output. There, with a copy of\n"
      "share/lanestep/gdb:\n"
      "  gdb -x gdb/connect.py -ex 'lanestep-connect ssh HOST lanestep serve PROGRAM'");
  options.add_to(parser);
  const Arguments rest = parser.parse_all(arguments);
  if (rest.size() != 1) throw_bad_input("serve takes one program", "Give its arguments to `run`.");

  const Descriptor signals = capture_signals();
  const Descriptor nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
  symbols::ModuleSet modules;
  const std::unique_ptr<remote::Device> device = options.open_device(modules);
  const std::string program = [&] {
    const Interruptible while_compiling;
    return std::filesystem::absolute(device->prepare(rest.front()));
  }();
  remote::GdbServer host(find_gdbserver(options.gdbserver, ""),
                         {nothing.get(), STDERR_FILENO, STDERR_FILENO}, nullptr);
  remote::EventLoop loop;
  remote::Proxy proxy(host, *device, modules, loop);
  proxy.extension().offer_program(program);
  proxy.connect({Descriptor(STDIN_FILENO), Descriptor(STDOUT_FILENO)});

  bool told_to_end = false;
  loop.add([&] { return signals.get(); },
           [&] {
             signalfd_siginfo signal{};
             read_exactly(signals.get(), &signal, sizeof signal);
             told_to_end = signal.ssi_signo == SIGTERM || signal.ssi_signo == SIGHUP;
           });
  while (proxy.is_connected() && !told_to_end) loop.run_once();
  proxy.release_all();
  return 0;
}

}  // namespace lanestep::cli
