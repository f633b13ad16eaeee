// Says, when the program has ended, why a breakpoint was never hit.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "debug/commands/commands.hpp"
#include "support/edit_distance.hpp"
#include "symbols/names.hpp"

namespace lanestep::debug {
namespace {

// What GDB knows of the breakpoint.
struct Unhit {
  std::string spec;  // as the user wrote it
  bool conditional = false;
  bool invalid = false;  // GDB could not evaluate the condition at any place that counts
  bool on_host = false;  // it has a host location that is really where the user asked
  std::vector<CodeAddress> addresses;

  std::string_view file() const { return std::string_view(spec).substr(0, spec.rfind(':')); }
  // 0 unless the spec is FILE:LINE or LINE.
  std::uint64_t line() const {
    Words last(std::string_view(spec).substr(spec.rfind(':') + 1));
    const auto number = last.take_integer();
    return number && last.empty() ? *number : 0;
  }
};

std::string some_of(const std::set<std::string>& names) {
  constexpr std::ptrdiff_t kMostNames = 10;
  const std::ptrdiff_t shown = std::min(std::ssize(names), kMostNames);
  const std::string text =
      fmt::format("{}", fmt::join(names.begin(), std::next(names.begin(), shown), ", "));
  return shown < std::ssize(names) ? fmt::format("{} and {} more", text, std::ssize(names) - shown)
                                   : text;
}

bool any_module_lacks(const ProgramCode& code, symbols::Detail detail) {
  return std::ranges::any_of(code.known(), [&](const auto& module) {
    return !module->functions().empty() && module->detail() < detail;
  });
}

// A library's template arguments run to thousands of characters.
std::string brief(const std::string& name) {
  constexpr std::size_t kLongestName = 60;
  if (name.size() <= kLongestName) return name;
  const std::string_view own = symbols::split_scopes(name).back();
  const std::string stem(own.substr(0, std::min(own.find('<'), kLongestName)));
  return stem.size() == own.size() ? stem : stem + (own[stem.size()] == '<' ? "<...>" : "...");
}

std::string explain_unbound_name(const ProgramCode& code, const Unhit& unhit) {
  std::set<std::string> kernels;
  std::set<std::string> similar;
  for (const auto& module : code.known()) {
    for (const symbols::Function& function : module->functions()) {
      const std::string name = function.name();
      if (function.is_kernel) kernels.insert(brief(name));
      const std::string stem = name.substr(0, name.find('<'));
      if (edit_distance(stem, unhit.spec) <= (unhit.spec.size() + 3) / 4 ||
          (function.is_kernel && stem.find(unhit.spec) != std::string::npos)) {
        similar.insert(brief(name));
      }
    }
  }
  std::string text = "no kernel or function has that name.";
  if (!similar.empty()) text += fmt::format(" Did you mean {}?", some_of(similar));
  text += kernels.empty() ? " No kernel was loaded."
                          : fmt::format(" The kernels loaded were: {}.", some_of(kernels));
  if (similar.empty() && any_module_lacks(code, symbols::Detail::Variables)) {
    text += " A device function may have been inlined: build with nvcc -G.";
  }
  return text;
}

std::string explain_unbound_line(const ProgramCode& code, const Unhit& unhit) {
  if (any_module_lacks(code, symbols::Detail::Lines)) {
    return "the device code has no line information. Build with nvcc -G, or with -lineinfo.";
  }
  const bool file_known = std::ranges::any_of(code.known(), [&](const auto& module) {
    return std::ranges::any_of(module->info().files, [&](const symbols::SourceFile& file) {
      return file.path.ends_with(unhit.file());
    });
  });
  return fmt::format(
      "{} If it is host code, build with -g -O0.",
      file_known ? "that line has no device code." : "no code from that file was loaded.");
}

std::string explain_place(Debugger& debugger, const Unhit& unhit, CodeAddress address) {
  const symbols::Module* module = debugger.code.module_at(address);
  const symbols::Function* function = debugger.code.function_at(address);
  if (function == nullptr) return "it is in no function.";
  const std::string name = brief(function->name());
  const auto never_launched = [&](const symbols::Function& each) {
    return !each.is_kernel || debugger.target.was_launched(each.code.start) == false;
  };
  if (function->is_kernel && debugger.target.was_launched(function->code.start) != true) {
    for (const event::LaunchRefused& refused : debugger.announcer.refused_launches()) {
      if (refused.kernel == function->name())
        return fmt::format("the launch of {} failed: {}.", name, refused.reason);
    }
    if (never_launched(*function)) return fmt::format("the kernel {} was never launched.", name);
  }
  if (std::ranges::all_of(module->functions(), never_launched)) {
    return fmt::format("no kernel that could call {} was launched.", name);
  }
  return fmt::format("no thread reached it in {}{}.", name,
                     unhit.conditional ? " with its condition true" : "");
}

std::string explain_bound(Debugger& debugger, const Unhit& unhit) {
  std::string text;
  const std::uint32_t line = debugger.code.source_at(unhit.addresses.front()).line;
  if (unhit.line() != 0 && line > unhit.line()) {
    text = fmt::format("line {} has no code, so it was put at line {}, and ", unhit.line(), line);
  }
  std::set<std::string> reasons;
  for (const CodeAddress address : unhit.addresses)
    reasons.insert(explain_place(debugger, unhit, address));
  return text + some_of(reasons);
}

std::string reason_for(Debugger& debugger, const Unhit& unhit) {
  if (unhit.invalid) return "its condition cannot be evaluated there. Change it with `condition`.";
  if (!unhit.addresses.empty()) return explain_bound(debugger, unhit);
  return unhit.line() != 0 ? explain_unbound_line(debugger.code, unhit)
                           : explain_unbound_name(debugger.code, unhit);
}

// "NUMBER [conditional] [invalid] [host] [ADDRESS...] = SPEC"
Reply explain(Debugger& debugger, Words& words) {
  const std::uint64_t number = words.expect_unsigned("a breakpoint number");
  Unhit unhit{.conditional = words.take("conditional"),
              .invalid = words.take("invalid"),
              .on_host = words.take("host")};
  while (!words.take('=')) {
    const CodeAddress address{words.expect_unsigned("an address")};
    if (address_map::kCode.contains(address.value)) unhit.addresses.push_back(address);
  }
  unhit.spec = words.rest();
  // A host breakpoint that the program did not reach is no surprise.
  if (unhit.addresses.empty() && unhit.on_host && !unhit.invalid) return {};
  const std::string why = reason_for(debugger, unhit);
  return {fmt::format("Breakpoint {} ({}) was never hit: {}\n", number, unhit.spec, why)};
}

}  // namespace

std::span<const Command> explain_commands() {
  static constexpr std::array kCommands{Command{"internal explain", explain}};
  return kCommands;
}

}  // namespace lanestep::debug
