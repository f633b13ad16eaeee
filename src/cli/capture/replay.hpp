// A launch file as the PROGRAM of the commands that run, check and debug. lanestep replays one at a
// time, so what is chosen here holds for the whole process.
#pragma once

#include <string>

#include "cli/options.hpp"
#include "device/options.hpp"
#include "support/bytes.hpp"

namespace lanestep::cli {

// --source and --save.
void add_replay_options(OptionParser& parser);

// For `run`: --source is optimised if the saved kernel was.
void replay_for_results();

// As OptionParser::parse_leading, but a launch file takes no arguments, so options may follow it.
Arguments parse_program(const OptionParser& parser, const Arguments& words,
                        device::Options& simulator);

// Whether `program` is a launch file. If so, gives the simulator room for it; if not, refuses the
// options that are only for those.
bool choose_replay(const std::string& program, device::Options& simulator);

// Checks the whole file, builds --source, and returns the executable that replays it.
std::string prepare_replay(const std::string& file);

// The image that this executable will load, if it is that one; else empty.
Bytes replayed_image(const std::string& executable);

// The file is given the outputs of this run, unless they are those of --source.
void replay_keeps_outputs();

// `lanestep launch` has just made the file, from these words, which debugger_invocation() repeats.
void replay_was_launched_by(Arguments words);
// Those words, which name its inputs; none if the file came from elsewhere.
const Arguments& launch_words();
// The shell command that debugs the same program, given the debugger's options as shell words.
std::string debugger_invocation(const std::string& options, const Arguments& command);

}  // namespace lanestep::cli
