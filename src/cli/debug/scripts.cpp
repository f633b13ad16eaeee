#include "cli/debug/scripts.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "cli/build/rewriting.hpp"
#include "cli/child_process.hpp"
#include "cli/program.hpp"
#include "support/files.hpp"

namespace lanestep::cli {
namespace {

std::string name_of(const std::string& path) { return std::filesystem::path(path).filename(); }

// The command on its "#!" line; empty if it is no script.
Arguments interpreter_of(const std::string& path) {
  std::ifstream file(path);
  std::string line;
  if (file.get() != '#' || file.get() != '!' || !std::getline(file, line)) return {};
  Arguments words = split_words(line);
  if (words.size() > 1 && name_of(words.front()) == "env") {
    const auto command = words.begin() + (words[1] == "-S" ? 2 : 1);
    if (command != words.end() && find_program(*command)) words.erase(words.begin(), command);
  }
  return words;
}

bool is_named_python(const std::string& path) {
  const std::string name = name_of(path);
  return name.starts_with("python") &&
         name.find_first_not_of("0123456789.", 6) == std::string::npos;
}

// GDB could follow the shim's exec, but a second `run` would then give Python the shim as a script.
std::optional<std::string> python_behind(const std::string& shim) {
  if (!is_named_python(shim)) return std::nullopt;
  const Arguments question{shim, "-c", "import sys; print(end=sys.executable)"};
  const CapturedRun answer = run_capturing_output(shim, question, {});
  return answer.end.succeeded() ? find_program(answer.output) : std::nullopt;
}

Arguments command_for(const std::string& path) {
  constexpr int kMostInterpreters = 4;  // as in Linux
  Arguments command{path};
  for (int depth = 0; depth < kMostInterpreters; ++depth) {
    Arguments interpreter = interpreter_of(command.front());
    if (interpreter.empty()) break;
    if (const std::optional<std::string> python = python_behind(command.front())) {
      command.front() = *python;
      break;
    }
    interpreter.front() = locate_program(interpreter.front());
    command.insert(command.begin(), interpreter.begin(), interpreter.end());
  }
  return command;
}

}  // namespace

bool debugs_python(const GdbArguments& arguments) {
  return arguments.program && is_named_python(arguments.words[*arguments.program]);
}

void resolve_script(GdbArguments& arguments) {
  if (!arguments.program || arguments.core) return;
  Arguments& words = arguments.words;
  const auto program = words.begin() + static_cast<std::ptrdiff_t>(*arguments.program);
  Arguments command = command_for(*program);
  if (command.size() == 1) {
    *program = command.front();
    return;
  }
  const bool takes_rest = std::any_of(words.begin(), program, [](const std::string& word) {
    return word == "--args" || word == "-args" || word.ends_with("-no-escape-args");
  });
  if (!takes_rest) command.insert(command.begin(), "--args");
  const auto rest = words.erase(program);
  words.insert(takes_rest ? rest : words.end(), command.begin(), command.end());
  arguments = GdbArguments::parse(words);
}

}  // namespace lanestep::cli
