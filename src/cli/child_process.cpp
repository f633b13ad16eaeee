#include "cli/child_process.hpp"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>

#include "support/descriptor.hpp"
#include "support/error.hpp"
#include "support/files.hpp"

namespace lanestep::cli {
namespace {

// What one process sends another on purpose. Job control reaches both through the process group.
constexpr std::array kForwardedSignals{SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,  SIGUSR1,
                                       SIGUSR2, SIGALRM, SIGPIPE, SIGWINCH, SIGCONT};

std::atomic<pid_t> foreground_child = 0;
std::atomic<int> interruption = 0;

void forward_signal(int number, siginfo_t* info, void* /*context*/) {
  const int saved_errno = errno;
  const pid_t child = foreground_child;
  if (number == SIGINT || number == SIGTERM || number == SIGHUP) interruption = number;
  // The terminal signals the whole group, but a hang-up reaches only the session's leader.
  const bool child_has_it = info->si_code == SI_KERNEL
                                ? number != SIGHUP || ::getsid(0) != ::getpid()
                                : info->si_pid == child || info->si_pid == ::getpid();
  if (child > 0 && !child_has_it) ::kill(child, number);
  errno = saved_errno;
}

// While it lives, signals go to `foreground_child`.
class SignalForwarding {
 public:
  SignalForwarding() {
    struct sigaction action{};
    action.sa_sigaction = forward_signal;
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    for (std::size_t i = 0; i < kForwardedSignals.size(); ++i) {
      ::sigaction(kForwardedSignals[i], &action, &previous_[i]);
    }
    // If it were ignored, the child's status would be thrown away.
    std::signal(SIGCHLD, SIG_DFL);
  }
  SignalForwarding(const SignalForwarding&) = delete;
  ~SignalForwarding() {
    for (std::size_t i = 0; i < kForwardedSignals.size(); ++i) {
      ::sigaction(kForwardedSignals[i], &previous_[i], nullptr);
    }
    foreground_child = 0;
  }

 private:
  std::array<struct sigaction, kForwardedSignals.size()> previous_{};
};

std::vector<std::string> environment_with(const EnvironmentChanges& changes) {
  std::vector<std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string variable = *entry;
    if (!changes.contains(variable.substr(0, variable.find('=')))) variables.push_back(variable);
  }
  for (const auto& [name, value] : changes) variables.push_back(name + "=" + value);
  return variables;
}

std::vector<char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

// The child waits at `gate` until signals are forwarded, and reports a failed exec to `failure`.
[[noreturn]] void become_program(const char* path, char** arguments, char** variables, Pipe& gate,
                                 int failure) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  gate.write_end.reset();
  char go = 0;
  if (read_exactly(gate.read_end.get(), &go, 1)) ::execvpe(path, arguments, variables);
  const int reason = errno;
  write_all(failure, {reinterpret_cast<const char*>(&reason), sizeof reason});
  ::_exit(EXIT_FAILURE);
}

ProgramEnd wait_for(pid_t child) {
  int status = 0;
  while (::waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) throw_errno("wait for the program");
  }
  if (WIFSIGNALED(status)) return {.signal = WTERMSIG(status)};
  return {.code = WEXITSTATUS(status)};
}

// The child's `streams` go to the descriptor `capture`.
ProgramEnd run_child(const std::string& path, const Arguments& command,
                     const EnvironmentChanges& environment, const std::vector<int>& streams,
                     int capture) {
  const std::vector<std::string> variables = environment_with(environment);
  std::vector<char*> argv = c_strings(command);
  std::vector<char*> envp = c_strings(variables);
  Pipe gate = make_pipe();
  Pipe failure = make_pipe();

  const pid_t child = ::fork();
  if (child < 0) throw_errno("start " + path);
  if (child == 0) {
    for (const int stream : streams) ::dup2(capture, stream);
    become_program(path.c_str(), argv.data(), envp.data(), gate, failure.write_end.get());
  }

  foreground_child = child;
  const SignalForwarding forwarding;
  failure.write_end.reset();
  write_all(gate.write_end.get(), "!");
  int reason = 0;
  const bool failed = read_exactly(failure.read_end.get(), &reason, sizeof reason);
  const ProgramEnd end = wait_for(child);
  if (failed) {
    errno = reason;
    throw_errno("run " + path, reason == ENOENT ? "Check that its interpreter is installed." : "");
  }
  return end;
}

CapturedRun capture_child(const std::string& path, const Arguments& command,
                          const EnvironmentChanges& environment, const std::vector<int>& streams) {
  const Descriptor file(::memfd_create("lanestep-output", MFD_CLOEXEC));
  if (!file) throw_errno("capture the output of " + path);
  const ProgramEnd end = run_child(path, command, environment, streams, file.get());
  return {end, read_file("/proc/self/fd/" + std::to_string(file.get())), interruption.exchange(0)};
}

}  // namespace

ProgramEnd run_in_foreground(const std::string& path, const Arguments& command,
                             const EnvironmentChanges& environment) {
  return run_child(path, command, environment, {}, -1);
}

CapturedRun run_capturing_errors(const std::string& path, const Arguments& command,
                                 const EnvironmentChanges& environment) {
  return capture_child(path, command, environment, {STDERR_FILENO});
}

CapturedRun run_capturing_output(const std::string& path, const Arguments& command,
                                 const EnvironmentChanges& environment) {
  return capture_child(path, command, environment, {STDOUT_FILENO, STDERR_FILENO});
}

int end_like(ProgramEnd end) {
  if (end.signal == 0) return end.code;
  std::fflush(nullptr);
  // A core dump of lanestep would only replace the program's own.
  ::prctl(PR_SET_DUMPABLE, 0);
  std::signal(end.signal, SIG_DFL);
  sigset_t unblocked;
  ::sigemptyset(&unblocked);
  ::sigaddset(&unblocked, end.signal);
  ::pthread_sigmask(SIG_UNBLOCK, &unblocked, nullptr);
  std::raise(end.signal);
  // The first process of a container survives its own signals; a shell would report this.
  return 128 + end.signal;
}

}  // namespace lanestep::cli
