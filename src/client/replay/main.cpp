// The program that stands for a launch file. It is an ordinary client of the simulated GPU, so
// running, checking and debugging a saved launch need nothing of their own.
#include <fmt/format.h>

#include <cstdlib>

#include "capture/replay_settings.hpp"
#include "client/replay/outputs.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/notice.hpp"
#include "support/split.hpp"

namespace lanestep::replay {
namespace {

namespace settings = capture::replay;

constexpr int kOutputsDifferStatus = 1;
constexpr int kLaunchFailedStatus = 2;
constexpr int kOwnFailureStatus = 125;

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

Code code_to_run() {
  Code code{read_file(setting(settings::kCodeVariable)), setting(settings::kKernelVariable)};
  const std::string names = setting(settings::kOwnVariablesVariable);
  for (const std::string_view name : split(names, ' ')) code.own_variables.emplace(name);
  const std::string pairs = setting(settings::kNewSymbolsVariable);
  for (const std::string_view pair : split(pairs, ' ')) {
    code.new_symbols.emplace(pair.substr(0, pair.find('=')), pair.substr(pair.find('=') + 1));
  }
  return code;
}

void tell_failure(const capture::Launch& launch, CUresult result) {
  std::string text = "the launch failed with " + error_name(result);
  if (launch.outcome == capture::Outcome::Failed) {
    text += launch.error == error_name(result)
                ? fmt::format(", as it did on the {}", launch.device)
                : fmt::format("; on the {} it failed with {}", launch.device, launch.error);
  } else if (launch.outcome == capture::Outcome::Finished) {
    text += fmt::format(", which it did not on the {}", launch.device);
    if (result == CUDA_ERROR_ILLEGAL_ADDRESS) {
      text += ". A GPU lets small overruns pass: `lanestep check` reports each, and goes on";
    }
  }
  notice(text);
}

int replay() {
  if (setting(settings::kFileVariable).empty()) {
    throw_bad_input("there is no launch to replay", "Use `lanestep run FILE.launch`.");
  }
  const capture::LaunchReader file(setting(settings::kFileVariable));
  const capture::Launch& launch = file.launch();
  const std::string folder = setting(settings::kSaveVariable);
  const bool is_new = !setting(settings::kIsNewVariable).empty();
  if (!folder.empty() && !is_new) save_sources(file, folder);

  const Code code = code_to_run();
  Stage stage(file, code);
  if (!folder.empty()) remove_earlier_outputs(launch, folder);
  const CUresult result = stage.launch();
  if (result != CUDA_SUCCESS) {
    tell_failure(launch, result);
  } else if (!folder.empty()) {
    save_outputs(file, stage, folder);
  }
  if (!setting(settings::kKeepVariable).empty()) {
    keep_outcome(file, stage, result, setting(settings::kFileVariable));
  }
  if (result != CUDA_SUCCESS) return kLaunchFailedStatus;
  if (launch.outcome == capture::Outcome::Finished) {
    return compare_outputs(file, stage) ? EXIT_SUCCESS : kOutputsDifferStatus;
  }
  if (launch.outcome == capture::Outcome::Failed) {
    notice(fmt::format("the kernel finished; on the {} it failed with {}", launch.device,
                       launch.error));
  } else if (!is_new) {
    notice("the kernel finished; the file has no outputs to compare with");
  }
  return EXIT_SUCCESS;
}

}  // namespace
}  // namespace lanestep::replay

[[gnu::visibility("default")]] int main() {
  try {
    return lanestep::replay::replay();
  } catch (const std::exception& error) {
    lanestep::notice(error.what());
    return lanestep::replay::kOwnFailureStatus;
  }
}
