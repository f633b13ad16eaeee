#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "cli/commands.hpp"
#include "cli/debug/debug_options.hpp"
#include "cli/debug/gdb_arguments.hpp"
#include "support/edit_distance.hpp"
#include "support/error.hpp"
#include "support/files.hpp"

namespace lanestep::cli {
namespace {

constexpr std::string_view kCommandNames[] = {
#define LANESTEP_COMMAND(name, arguments, summary) #name,
#include "cli/commands.def"
#undef LANESTEP_COMMAND
};

// A command that is mistyped, or that follows an option, looks like a program to debug.
void refuse_likely_command(const std::string& program) {
  std::error_code ignored;
  if (find_program(program) || std::filesystem::exists(program, ignored)) return;
  for (const std::string_view name : kCommandNames) {
    if (edit_distance(program, name) > 1 && !std::ranges::is_permutation(program, name)) continue;
    throw_bad_input("cannot find the program " + program,
                    fmt::format("Did you mean `lanestep {}`?{}", name,
                                program == name ? " A command comes before its options." : ""));
  }
}

}  // namespace

int debug_command(const Arguments& arguments) {
  DebugOptions options;
  OptionParser parser(command_overview() + "\n\nWhen debugging, GDB's own options pass through.");
  options.add_to(parser);
  const Arguments gdb_words = parser.parse_known(arguments);
  if (const GdbArguments parsed = GdbArguments::parse(gdb_words); parsed.program) {
    refuse_likely_command(parsed.words[*parsed.program]);
  }
  return debug_with(options, gdb_words);
}

}  // namespace lanestep::cli
