#include "debug/commands/commands.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "debug/core/write_core.hpp"
#include "support/error.hpp"

namespace lanestep::debug {
namespace {

std::vector<Command> all_commands();

Reply list_commands(Debugger& /*debugger*/, Words& /*words*/) {
  Table table{"Commands", {{"", "name"}, {"", "arguments"}, {"", "help"}}};
  for (const Command& command : all_commands()) {
    if (command.help.empty()) continue;
    table.rows.push_back(
        {{std::string(command.name), std::string(command.arguments), std::string(command.help)}});
  }
  return {.table = std::move(table)};
}

Reply list_settings(Debugger& /*debugger*/, Words& /*words*/) {
  Table table{"Settings", {{"", "name"}, {"", "choices"}, {"", "help"}}};
  for (const SettingFacts& facts : Settings::all()) {
    table.rows.push_back(
        {{std::string(facts.name), std::string(facts.choices), std::string(facts.help)}});
  }
  return {.table = std::move(table)};
}

Reply set_option(Debugger& debugger, Words& words) {
  const SettingFacts& facts = Settings::facts(words.take());
  Settings changed = debugger.settings;
  changed.set(facts.name, words.rest());
  if (changed[Setting::Check] != "off") debugger.simulation("Checking");
  debugger.settings = std::move(changed);
  debugger.target.configure(debugger.announcer.target_options());
  if (Simulation* simulation = facts.name == "check" ? debugger.target.simulation() : nullptr) {
    simulation->set_checking(debugger.settings[Setting::Check]);
  }
  if (facts.why_ignored.empty()) return {};
  return {fmt::format("cuda {} has no effect in lanestep: {}.\n", facts.name, facts.why_ignored)};
}

Reply show_option(Debugger& debugger, Words& words) {
  const std::string_view name = words.take();
  const std::string& value = debugger.settings.get(name);
  return {.text = fmt::format("cuda {} is {}.\n", name, value), .fields = {{"value", value}}};
}

Reply stop_seen(Debugger& debugger, Words& /*words*/) {
  std::string text = debugger.control.stop_seen();
  return {.text = text + run_displays(debugger),
          .fields = {{"modules", std::to_string(debugger.code.loaded().size())}}};
}

Reply set_grain(Debugger& debugger, Words& words) {
  debugger.control.step_by(words.take("next")   ? Grain::LineOverCalls
                           : words.take("step") ? Grain::Line
                                                : Grain::Instruction);
  return {};
}

Reply set_passing(Debugger& debugger, Words& words) {
  debugger.control.set_watches_may_pass(words.take("watches"));
  std::set<int> numbers;
  while (const auto number = words.take_integer()) numbers.insert(static_cast<int>(*number));
  debugger.breakpoints.set_passing(std::move(numbers));
  return {};
}

Reply write_core(Debugger& debugger, Words& words) {
  const std::uint64_t threads = append_core(debugger, std::string(words.rest()));
  return {fmt::format("Added the device, with {} CUDA threads.\n", threads)};
}

Reply require_simulator(Debugger& debugger, Words& words) {
  debugger.simulation(words.rest());
  return {};
}

std::vector<Command> all_commands() {
  std::vector<Command> commands{
      {"set cuda", set_option},
      {"show cuda", show_option},
      {"internal commands", list_commands},
      {"internal settings", list_settings},
      {"internal stop_seen", stop_seen},
      {"internal append_core", write_core},
      {"internal grain", set_grain},
      {"internal passing", set_passing},
      {"internal require_simulator", require_simulator},
  };
  for (const auto table :
       {focus_commands(), hardware_tables(), kernel_tables(), thread_tables(), across_commands(),
        array_commands(), access_commands(), variable_commands(), explain_commands(),
        toolkit_commands(), capture_commands()}) {
    commands.insert(commands.end(), table.begin(), table.end());
  }
  return commands;
}

}  // namespace

Reply run_command(Debugger& debugger, std::string_view line) {
  static const std::vector<Command> kCommands = all_commands();
  const Command* longest = nullptr;
  for (const Command& command : kCommands) {
    const bool matches = line.starts_with(command.name) &&
                         (line.size() == command.name.size() || line[command.name.size()] == ' ');
    if (matches && (longest == nullptr || command.name.size() > longest->name.size())) {
      longest = &command;
    }
  }
  if (longest == nullptr) throw_bad_input(fmt::format("Undefined command: \"{}\".", line));
  Words arguments(line.substr(longest->name.size()));
  return longest->run(debugger, arguments);
}

}  // namespace lanestep::debug
