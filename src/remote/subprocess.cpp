#include "remote/subprocess.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <set>
#include <thread>

#include "remote/io.hpp"
#include "remote/protocol/encoding.hpp"
#include "support/error.hpp"
#include "support/files.hpp"

namespace lanestep::remote {
namespace {

std::vector<char*> pointers_to(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::set<int> inheritable_descriptors() {
  std::set<int> found;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", ignored)) {
    const int descriptor = std::stoi(entry.path().filename());
    if (fcntl(descriptor, F_GETFD) == 0) found.insert(descriptor);
  }
  return found;
}

const std::set<int> kUsersDescriptors = inheritable_descriptors();

// NVIDIA's driver opens some in this process without O_CLOEXEC.
void withhold_libraries_descriptors() {
  for (const int descriptor : inheritable_descriptors()) {
    if (descriptor > STDERR_FILENO && !kUsersDescriptors.contains(descriptor))
      fcntl(descriptor, F_SETFD, FD_CLOEXEC);
  }
}

// Runs between fork and exec, where other threads' locks may be held: it must not allocate.
void prepare_child(const Command& command, pid_t parent) {
  prctl(PR_SET_PDEATHSIG, command.signal_if_orphaned);
  if (getppid() != parent) _exit(1);
  if (command.own_group) setpgid(0, 0);
  for (int stream = 0; stream < 3; ++stream) dup2(command.streams[stream], stream);
  for (const int descriptor : command.inherited) fcntl(descriptor, F_SETFD, 0);
  sigset_t blocked;
  sigemptyset(&blocked);
  if (command.defers_interrupts) sigaddset(&blocked, SIGINT);
  sigprocmask(SIG_SETMASK, &blocked, nullptr);
}

}  // namespace

Environment own_environment() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) environment.emplace(cut(*entry, '='));
  return environment;
}

Subprocess::Subprocess(const Command& command) {
  std::vector<std::string> entries;
  for (const auto& [name, value] : command.environment) entries.push_back(name + '=' + value);
  const std::vector<char*> words = pointers_to(command.words);
  const std::vector<char*> environment = pointers_to(entries);
  Pipe failure = make_pipe();
  const pid_t parent = getpid();
  withhold_libraries_descriptors();

  pid_ = fork();
  if (pid_ < 0) throw_errno(fmt::format("start {}", words.front()));
  if (pid_ == 0) {
    prepare_child(command, parent);
    execve(words.front(), words.data(), environment.data());
    const int reason = errno;
    write_all(failure.write_end.get(), {reinterpret_cast<const char*>(&reason), sizeof reason});
    _exit(1);
  }
  failure.write_end.reset();
  if (int reason = 0; read_exactly(failure.read_end.get(), &reason, sizeof reason)) {
    waitpid(pid_, nullptr, 0);
    errno = reason;
    throw_errno(fmt::format("start {}", words.front()));
  }
}

Subprocess::~Subprocess() {
  if (status_) return;
  kill(pid_, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
}

void Subprocess::signal(int number) const {
  if (!status_) kill(pid_, number);
}

bool Subprocess::is_stopped() const {
  siginfo_t change{};
  return !status_ && waitid(P_PID, pid_, &change, WSTOPPED | WNOHANG | WNOWAIT) == 0 &&
         change.si_pid == pid_;
}

std::optional<int> Subprocess::status(std::chrono::milliseconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!status_) {
    if (int status = 0; waitpid(pid_, &status, WNOHANG) == pid_) {
      status_ = status;
    } else if (std::chrono::steady_clock::now() >= deadline) {
      break;
    } else {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }
  return status_;
}

std::string output_of(Command command) {
  const Descriptor nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
  const Descriptor output = make_memory_file("output");
  command.streams = {nothing.get(), output.get(), output.get()};
  Subprocess(command).status(std::chrono::minutes(1));
  return read_file(path_of(output));
}

}  // namespace lanestep::remote
