// Which source files are the CUDA toolkit's, for `step` and stops to pass over.
#include <algorithm>
#include <filesystem>
#include <set>

#include "debug/commands/commands.hpp"

namespace lanestep::debug {
namespace {

// Nothing for a thread that is in the toolkit's code already: its user wants to be there.
Reply folders_to_pass_over(Debugger& debugger, Words& /*words*/) {
  Table table{"Folders", {{"", "folder"}}};
  const auto focus = debugger.view.focus_position();
  if (!focus || debugger.settings.is_on(Setting::StepIntoToolkit)) return {.table = table};
  const CodeAddress pc = debugger.view.frames(focus->thread).front().pc;
  const symbols::Module* module = debugger.code.module_at(pc);
  if (module == nullptr) return {.table = table};

  // GDB shows the first instruction of an inlined call as its caller's, so the outermost counts.
  if (debugger.toolkit.holds_function_at(*module, pc)) return {.table = table};
  std::set<std::string> folders;
  for (const symbols::SourceFile& file : module->info().files) {
    const std::string& folder = debugger.toolkit.folder_of(file.path);
    if (folder.empty() || !folders.insert(folder).second) continue;
    // GDB 13 matches a file's name as it was compiled, and GDB 18 with its links resolved.
    std::error_code ignored;
    folders.insert(std::filesystem::canonical(folder, ignored).string());
  }
  folders.erase("");
  for (const std::string& folder : folders) table.rows.push_back({{folder}});
  return {.table = std::move(table)};
}

// "FILE"
Reply is_users_file(Debugger& debugger, Words& words) {
  const bool wants_toolkit = !words.empty() && debugger.settings.is_on(Setting::StepIntoToolkit);
  if (!wants_toolkit && !debugger.toolkit.is_users_file(std::string(words.rest()))) return {};
  return {.fields = {{"users", "1"}}};
}

}  // namespace

std::span<const Command> toolkit_commands() {
  static constexpr std::array kCommands{Command{"internal toolkit_folders", folders_to_pass_over},
                                        Command{"internal is_users_file", is_users_file}};
  return kCommands;
}

}  // namespace lanestep::debug
