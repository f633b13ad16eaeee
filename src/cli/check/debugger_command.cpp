#include "cli/check/debugger_command.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "cli/capture/replay.hpp"
#include "support/shell.hpp"

namespace lanestep::cli {
namespace {

std::string options_for(const device::Options& device, const check::Finding& finding) {
  std::string options = "--device=sim";
  const device::Options usual;
  const auto add = [&](const char* option, auto device::Options::* member) {
    if (device.*member != usual.*member) options += fmt::format(" {} {}", option, device.*member);
  };
  add("--arch", &device::Options::arch);
  add("--sms", &device::Options::sms);
  add("--gpus", &device::Options::gpus);
  add("--memory", &device::Options::memory);
  add("--seed", &device::Options::seed);
  add("--slack", &device::Options::slack);
  return options + fmt::format(" -ex 'set cuda check {}' -ex run", finding.id);
}

}  // namespace

std::string debugger_command(const CheckRequest& request, const check::Finding& finding) {
  if (!finding.at_instruction || !finding.process) return {};
  const check::ProcessCommand& process = *finding.process;
  const std::string options = options_for(request.device, finding);
  if (process.words == request.command) return debugger_invocation(options, request.command);

  // A script or a test runner started it.
  const std::optional<std::string> program = process.program();
  if (!program) return {};
  Arguments words = process.words;
  words.front() = *program;
  std::string command = debugger_invocation(options, words);
  if (std::error_code ignored; std::filesystem::equivalent(process.folder, ".", ignored))
    return command;
  return fmt::format("(cd {} && {})", shell_quote(process.folder), command);
}

}  // namespace lanestep::cli
