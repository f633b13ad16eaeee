#include "cli/debug/gdb_session.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>

#include "cli/debug/command_files.hpp"
#include "cli/debug/editor_streams.hpp"
#include "cli/debug/extension_import.hpp"
#include "cli/debug/gdb_tools.hpp"
#include "cli/debug/scripts.hpp"
#include "remote/host/gdb_server.hpp"
#include "remote/proxy.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/notice.hpp"
#include "support/temporary_folder.hpp"

namespace lanestep::cli {
namespace {

// GDB connects only to a socket that is a file. This one loses its name at once, and is then
// reached through /proc/self/fd by whoever inherits `handle`.
struct NamelessSocket {
  Descriptor listener;
  Descriptor handle;

  NamelessSocket() : listener(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    for (const std::string& parent : Arguments{temporary_folder(), "/tmp", "/dev/shm"}) {
      if (bind_below(parent)) return;
    }
    throw_errno("make a socket for GDB", "Set TMPDIR to a folder that you can write to.");
  }

  bool bind_below(const std::string& parent) {
    std::string folder = parent + "/lanestep-XXXXXX";
    sockaddr_un address{.sun_family = AF_UNIX};
    if (folder.size() + 3 > sizeof address.sun_path || !mkdtemp(folder.data())) return false;
    (folder + "/s").copy(address.sun_path, sizeof address.sun_path);
    if (bind(listener.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0) {
      handle.reset(open(address.sun_path, O_PATH | O_CLOEXEC));
      unlink(address.sun_path);
    }
    rmdir(folder.c_str());
    return handle && listen(listener.get(), 1) == 0;
  }
};

class GdbSession {
 public:
  explicit GdbSession(const SessionSetup& setup) : setup_(setup) {
    if (setup.arguments.interface != Interface::Console) program_output_.emplace();
    if (setup.arguments.interface == Interface::Mi) {
      mi_.emplace(*program_output_, loop_, [this] { return proxy_->selected_focus(); });
    }
    if (setup.core == nullptr && program_output_) {
      gdbserver_.emplace(setup.gdbserver, program_output_->program_streams(), nullptr);
    } else if (setup.core == nullptr) {
      gdbserver_.emplace(setup.gdbserver, std::array{0, 1, 2}, &terminal_);
    }
  }

  int run() {
    auto [requests, gdb_requests] = remote::make_socket_pair();
    auto [questions, gdb_questions] = remote::make_socket_pair();
    // GDB first, so that it starts while a GPU's driver does, which takes as long.
    start_gdb(std::move(gdb_requests), std::move(gdb_questions));
    start_proxy();
    proxy_->extension().connect(std::move(requests), std::move(questions));
    if (gdbserver_) gdbserver_->ensure_ready();
    serve_gdb();
    const int status = *gdb_->status();
    proxy_->release_all();
    if (mi_) mi_->flush();
    if (WIFSIGNALED(status)) terminal_.restore_first_modes();
    if (ended_by_ != 0 && WIFSIGNALED(status)) return 128 + ended_by_;
    // As in a shell, a reader that has gone is not worth a word.
    if (WIFSIGNALED(status) && WTERMSIG(status) != SIGPIPE) {
      notice(fmt::format("GDB was ended by signal {}, so the session is over.", WTERMSIG(status)));
    }
    // GDB quits without a word if it is too old or has no Python.
    if (!proxy_->extension().has_started() && ended_by_ == 0) check_gdb(setup_.gdb);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }

 private:
  void read_signal() {
    signalfd_siginfo signal{};
    if (!read_exactly(setup_.signals, &signal, sizeof signal)) return;
    const auto number = static_cast<int>(signal.ssi_signo);
    if (number == SIGINT && !proxy_->extension().has_started()) {
      ended_by_ = number;
      gdb_->signal(SIGKILL);  // it is deaf to Ctrl-C until then
    } else if (number == SIGTERM && ended_by_ == 0) {
      ended_by_ = number;
      notice("ending the session on SIGTERM.");
      const bool told = proxy_->extension().has_started() && write_all(lifeline_.get(), "\n");
      if (!told) gdb_->signal(number);
    } else if (number == SIGHUP) {
      ended_by_ = number;
      gdb_->signal(number);
    } else if (signal.ssi_code != SI_KERNEL && number != SIGCHLD && number != SIGPIPE &&
               number != SIGTTOU) {
      gdb_->signal(number);  // the terminal's own signals reach GDB by themselves
    }
    // In the background GDB stops for good as soon as it touches the terminal, even to leave it.
    if (ended_by_ != 0 && gdb_->is_stopped()) gdb_->signal(SIGKILL);
  }

  void serve_gdb() {
    // An editor does not show an adapter's standard error, where nvcc's complaints go too.
    std::optional<DivertedErrors> diverted;
    if (program_output_ && !mi_) diverted.emplace(*program_output_);
    while (!gdb_->status()) loop_.run_once();
  }

  void start_proxy() {
    remote::Host& host = gdbserver_ ? static_cast<remote::Host&>(*gdbserver_) : *setup_.core;
    proxy_.emplace(host, setup_.device, setup_.modules, loop_);
    loop_.add([this] { return socket_.listener.get(); }, [this] { accept_gdb(); });
    loop_.add([this] { return setup_.signals; }, [this] { read_signal(); });
  }

  void start_gdb(Descriptor gdb_requests, Descriptor gdb_questions) {
    auto [lifeline, gdb_lifeline] = remote::make_socket_pair();
    lifeline_ = std::move(lifeline);
    remote::Command command{.environment = gdb_environment(),
                            .inherited = {socket_.handle.get(), gdb_requests.get(),
                                          gdb_questions.get(), gdb_lifeline.get()},
                            .defers_interrupts = true,  // until the extension has started
                            .signal_if_orphaned = 0};
    if (mi_) command.streams[1] = mi_->gdb_output();
    // The adapter must see no request until the extension has added its own.
    const Pipe to_adapter = make_pipe();
    const Descriptor from_editor(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3));
    if (program_output_ && !mi_) {
      command.streams[0] = to_adapter.read_end.get();
      command.inherited.insert(
          command.inherited.end(),
          {program_output_->descriptor(), from_editor.get(), to_adapter.write_end.get()});
    }

    const std::string extension = installed_path("share/lanestep/gdb");
    const std::string start =
        fmt::format("python {}; lanestep.startup.start({}, mi={:d})", extension_import(extension),
                    fmt::join(command.inherited, ", "), mi_.has_value());
    command.words = {setup_.gdb, "-ix", extension + "/requirements.gdb",   "-iex",
                     start,      "-ix", extension + "/require_started.gdb"};
    if (debugs_python(setup_.arguments)) {
      command.words.emplace_back("--init-eval-command=python lanestep.startup.await_kernels()");
    }
    if (setup_.core != nullptr) {
      command.words.push_back(
          fmt::format("--eval-command=python lanestep.startup.open_core({}, {})",
                      setup_.core->pid(), setup_.core->signal()));
    }
    const Arguments users = command_files_.words_for(setup_.arguments);
    command.words.insert(command.words.end(), users.begin(), users.end());
    gdb_.emplace(command);
  }

  void accept_gdb() {
    Descriptor connection(accept4(socket_.listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
    proxy_->connect(remote::PacketLink(std::move(connection)));
  }

  const SessionSetup& setup_;
  remote::Terminal terminal_;
  remote::EventLoop loop_;
  NamelessSocket socket_;
  CommandFiles command_files_;
  std::optional<ProgramOutput> program_output_;
  std::optional<MiStreams> mi_;
  std::optional<remote::GdbServer> gdbserver_;
  std::optional<remote::Proxy> proxy_;
  Descriptor lifeline_;  // see gdb/lanestep/ending.py
  std::optional<remote::Subprocess> gdb_;
  int ended_by_ = 0;  // the signal that has asked for the session to end
};

}  // namespace

int run_gdb_session(const SessionSetup& setup) { return GdbSession(setup).run(); }

}  // namespace lanestep::cli
