#include "cli/check/check_options.hpp"

#include <fmt/format.h>
#include <regex.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <memory>

#include "cli/capture/replay.hpp"
#include "cli/jit/environment.hpp"
#include "cli/simulator.hpp"
#include "support/demangle.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/split.hpp"

namespace lanestep::cli {
namespace {

using check::Kind;
using KernelTest = std::function<bool(const std::string& mangled)>;
using KernelFilter = std::vector<KernelTest>;  // a kernel must pass them all

constexpr std::uint64_t kLargestCount = std::numeric_limits<std::uint64_t>::max();

check::KindSet kinds_of_tool(const std::string& tool) {
  if (tool == "memcheck") {
    return {Kind::OutOfBounds, Kind::Misaligned, Kind::UseAfterFree,
            Kind::HostPointer, Kind::BadFree,    Kind::BadCopy,
            Kind::ApiError,    Kind::Fault,      Kind::Hang};
  }
  if (tool == "racecheck") return {Kind::Race, Kind::Fault, Kind::Hang};
  if (tool == "initcheck") return {Kind::Uninitialised, Kind::Fault, Kind::Hang};
  if (tool == "synccheck")
    return {Kind::DivergentBarrier, Kind::WrongMask, Kind::Fault, Kind::Hang};
  throw_bad_input(fmt::format("there is no tool '{}'", tool),
                  "Choose memcheck, racecheck, initcheck or synccheck, or leave it out for all.");
}

KernelTest regex_test(const std::string& pattern) {
  auto compiled = std::make_unique<regex_t>();
  if (::regcomp(compiled.get(), pattern.c_str(), REG_EXTENDED | REG_NOSUB) != 0) {
    throw_bad_input(fmt::format("'{}' is not a regular expression", pattern));
  }
  const std::shared_ptr<regex_t> regex(compiled.release(), [](regex_t* done) {
    ::regfree(done);
    delete done;
  });
  return [regex](const std::string& name) {
    return ::regexec(regex.get(), name.c_str(), 0, nullptr, 0) == 0;
  };
}

KernelTest name_test(const std::string& filter) {
  const std::size_t equals = filter.find('=');
  const std::string key = equals == std::string::npos ? "kns" : filter.substr(0, equals);
  const std::string value = filter.substr(equals + 1);
  if (key == "regex") return regex_test(value);
  if (key == "kne" || key == "kernel_name")
    return [value](const std::string& name) { return name == value; };
  if (key == "kns" || key == "kernel_substring") {
    return [value](const std::string& name) { return name.find(value) != std::string::npos; };
  }
  throw_bad_input(fmt::format("'{}' is no kernel filter", filter),
                  "Write kne=NAME, kns=PART or regex=PATTERN.");
}

// "kns=scan,kns=float". A comma that no key follows, as between template arguments, or one in a
// pattern belongs to the value.
KernelFilter parse_filter(std::string text) {
  KernelFilter filter;
  while (!text.starts_with("regex=")) {
    const std::size_t first = text.find('=');
    const std::size_t second = text.find('=', first + 1);
    const std::size_t comma = text.rfind(',', second);
    if (second == std::string::npos || comma == std::string::npos || comma < first) break;
    filter.push_back(name_test(text.substr(0, comma)));
    text.erase(0, comma + 1);
  }
  filter.push_back(name_test(text));
  return filter;
}

bool any_accepts(const std::vector<KernelFilter>& filters, const std::string& mangled) {
  const std::string name = short_function_name(mangled);
  return std::ranges::any_of(filters, [&](const KernelFilter& filter) {
    return std::ranges::all_of(filter,
                               [&](const KernelTest& test) { return test(mangled) || test(name); });
  });
}

// %p is lanestep's process id, and %q{NAME} a variable of the environment.
std::string expand_file_name(std::string_view pattern) {
  std::string name;
  for (std::size_t mark = 0; (mark = pattern.find('%')) != std::string_view::npos;) {
    name += pattern.substr(0, mark);
    pattern.remove_prefix(mark);
    std::size_t length = 2;
    if (pattern.starts_with("%p")) {
      name += std::to_string(::getpid());
    } else if (pattern.starts_with("%%")) {
      name += '%';
    } else if (pattern.starts_with("%q{") && pattern.find('}') != std::string_view::npos) {
      length = pattern.find('}') + 1;
      const std::string variable(pattern.substr(3, length - 4));
      const char* value = std::getenv(variable.c_str());
      if (value == nullptr) throw_bad_input(variable + " is not set");
      name += value;
    } else {
      throw_bad_input("a % in a file name must be %p, %q{NAME} or %%");
    }
    pattern.remove_prefix(length);
  }
  return name + std::string(pattern);
}

std::string output_name(const std::string& word) {
  // The option was taken for a switch, and has swallowed the next one.
  if (word.starts_with("--")) {
    throw_bad_input(word + " looks like an option", "Put the name of a file to write before it.");
  }
  std::string name = expand_file_name(word);
  if (name.empty()) throw_bad_input("the name is empty", "Name a file, or - for standard output.");
  return name;
}

bool choice(const std::string& text, std::string_view off, std::string_view on) {
  if (text == off) return false;
  for (const std::string_view word : split(on, '|')) {
    if (text == word) return true;
  }
  throw_bad_input(fmt::format("'{}' is not one of {}|{}", text, on, off));
}

// What the options say, before they are combined: their order does not matter.
struct Choices {
  std::optional<check::KindSet> tools;
  std::vector<std::pair<Kind, bool>> kinds;
  std::vector<KernelFilter> included;
  std::vector<KernelFilter> excluded;
};

void add_checker_options(OptionParser& parser, Choices& choices, CheckRequest& request) {
  using Text = const std::string&;
  check::Options& checks = request.checks;
  parser.add_value("--tool", "memcheck|racecheck|initcheck|synccheck",
                   "only this checker; may be repeated", [&](Text text) {
                     choices.tools = choices.tools.value_or(check::KindSet()) | kinds_of_tool(text);
                   });
  parser.add_flag("--nan", "report where a NaN is first made",
                  [&] { choices.kinds.emplace_back(Kind::Nan, true); });
  parser.add_flag("--inf", "the same for an infinity",
                  [&] { choices.kinds.emplace_back(Kind::Infinity, true); });
  parser.add_flag("--div-zero", "report integer division by zero",
                  [&] { choices.kinds.emplace_back(Kind::DivisionByZero, true); });
  parser.add_value(
      "--leak-check", "full|no", "report memory that is never freed (no)",
      [&](Text text) { choices.kinds.emplace_back(Kind::Leak, choice(text, "no", "full")); });
  parser.add_value(
      "--report-api-errors", "all|no", "report CUDA calls that fail (all)", [&](Text text) {
        choices.kinds.emplace_back(Kind::ApiError, choice(text, "no", "all|explicit|extended"));
      });
  parser.add_value("--suppressions", "FILE", "findings to leave out; may be repeated",
                   [&](Text file) {
                     checks.suppressions.add(read_file(file), file);
                     request.inputs.push_back(file);
                   });
  parser.add_value("--kernel-name", "FILTER",
                   "check only kernels that match kne=NAME, kns=PART or regex=RE",
                   [&](Text text) { choices.included.push_back(parse_filter(text)); });
  parser.add_value("--kernel-name-exclude", "FILTER", "do not check those that match",
                   [&](Text text) { choices.excluded.push_back(parse_filter(text)); });
  parser.add_value("--launch-skip", "N", "do not check the first N of their launches",
                   [&](Text text) { checks.launch_skip = parse_number(text, 0, kLargestCount); });
  parser.add_value("--launch-count", "N", "check at most N launches",
                   [&](Text text) { checks.launch_count = parse_number(text, 0, kLargestCount); });
}

void add_report_options(OptionParser& parser, CheckRequest& request) {
  using Text = const std::string&;
  parser.add_value(
      "--error-exitcode", "N", "the status if anything is found; 0 for the program's (66)",
      [&](Text text) { request.error_status = static_cast<int>(parse_number(text, 0, 255)); });
  parser.add_value("--print-limit", "N", "print at most N findings in full; 0 for all (100)",
                   [&](Text text) { request.print_limit = parse_number(text, 0, kLargestCount); });
  parser.add_value("--log-file", "FILE",
                   "print them there; - is standard output; %p and %q{VARIABLE} are expanded",
                   [&](Text text) { request.log_file = output_name(text); });
  parser.add_value("--json", "FILE", "also write them as JSON, to a file named likewise",
                   [&](Text text) { request.json_file = output_name(text); });
  parser.add_value("--sarif", "FILE", "the same as SARIF",
                   [&](Text text) { request.sarif_file = output_name(text); });
}

}  // namespace

CheckRequest parse_check_request(const Arguments& arguments) {
  CheckRequest request{
      .device = {.deterministic = true, .show_progress = ::isatty(STDERR_FILENO) == 1}};
  OptionParser parser(
      "Usage: lanestep check [OPTIONS] PROGRAM [ARGS...]\n\n"
      "Runs PROGRAM on a simulated GPU and reports bad accesses, races, uninitialised values,\n"
      "wrong synchronisation and failed calls. The status is 66 if it finds any, else the "
      "program's.");
  Choices choices;
  add_checker_options(parser, choices, request);
  add_report_options(parser, request);
  add_simulator_only_option(parser);
  add_simulator_options(parser, request.device);
  add_jit_debug_option(parser);
  add_replay_options(parser);
  request.command = parse_program(parser, arguments, request.device);

  request.inputs.insert(request.inputs.end(), request.command.begin(), request.command.end());
  request.inputs.insert(request.inputs.end(), launch_words().begin(), launch_words().end());
  if (choices.tools) request.checks.kinds = *choices.tools;
  for (const auto& [kind, wanted] : choices.kinds) request.checks.kinds.set(kind, wanted);
  if (!choices.included.empty() || !choices.excluded.empty()) {
    request.checks.kernels = [choices](const std::string& kernel) {
      return (choices.included.empty() || any_accepts(choices.included, kernel)) &&
             !any_accepts(choices.excluded, kernel);
    };
  }
  return request;
}

}  // namespace lanestep::cli
