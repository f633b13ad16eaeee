// GDB and gdbserver as children that never outlive the server.
#pragma once

#include <sys/types.h>

#include <array>
#include <chrono>
#include <csignal>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace lanestep::remote {

using Environment = std::map<std::string, std::string>;

Environment own_environment();

struct Command {
  std::vector<std::string> words;  // the first is the program's path
  Environment environment = own_environment();
  std::array<int, 3> streams = {0, 1, 2};
  std::vector<int> inherited;      // descriptors that it keeps, under the same numbers
  bool own_group = false;          // out of reach of the terminal's Ctrl-C
  bool defers_interrupts = false;  // it starts with SIGINT blocked
  int signal_if_orphaned = SIGKILL;
};

class Subprocess {
 public:
  // Call this from a thread that lives as long as the child. Our signal mask is not passed on.
  explicit Subprocess(const Command& command);
  Subprocess(const Subprocess&) = delete;
  Subprocess& operator=(const Subprocess&) = delete;
  // Kills it if it still runs.
  ~Subprocess();

  void signal(int number) const;
  bool is_stopped() const;
  // As waitpid gives it, if the child ends within `patience`.
  std::optional<int> status(std::chrono::milliseconds patience = {});

 private:
  pid_t pid_ = 0;
  std::optional<int> status_;
};

// What a short command prints on both streams; it is killed if it takes too long.
std::string output_of(Command command);

}  // namespace lanestep::remote
