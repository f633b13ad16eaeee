#include "check/process_command.hpp"

#include <filesystem>
#include <sstream>

#include "support/error.hpp"
#include "support/files.hpp"

namespace lanestep::check {
namespace {

namespace fs = std::filesystem;

// proc_pid_stat(5): the flags are the seventh field after the name.
bool is_fork_without_exec(const std::string& stat) {
  constexpr unsigned kForkNoExec = 0x40;
  std::istringstream fields(stat.substr(stat.rfind(')') + 1));
  std::string skipped;
  for (int i = 0; i < 6; ++i) fields >> skipped;
  unsigned flags = 0;
  fields >> flags;
  return (flags & kForkNoExec) != 0;
}

}  // namespace

std::optional<ProcessCommand> ProcessCommand::of(pid_t pid) {
  const fs::path process = "/proc/" + std::to_string(pid);
  try {
    if (is_fork_without_exec(read_file(process / "stat"))) return std::nullopt;
    ProcessCommand command{.folder = fs::read_symlink(process / "cwd"),
                           .executable = fs::read_symlink(process / "exe")};
    std::istringstream words(read_file(process / "cmdline"));
    for (std::string word; std::getline(words, word, '\0');) command.words.push_back(word);
    if (command.words.empty()) return std::nullopt;
    return command;
  } catch (const Error&) {
    return std::nullopt;
  } catch (const fs::filesystem_error&) {
    return std::nullopt;
  }
}

std::optional<std::string> ProcessCommand::program() const {
  // Its own name is preferred, since a Python finds its virtual environment by that.
  const std::string& name = words.front();
  const bool is_path = name.find('/') != std::string::npos;
  const fs::path found =
      is_path ? fs::path(folder) / name : fs::path(find_program(name).value_or(""));
  if (std::error_code ignored; fs::equivalent(found, executable, ignored)) return name;
  if (fs::path(executable).filename() == name) return executable;
  return std::nullopt;
}

}  // namespace lanestep::check
