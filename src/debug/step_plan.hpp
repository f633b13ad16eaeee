// Turns GDB's range step into a run to addresses, so that a whole line is one resume of a GPU.
#pragma once

#include <optional>
#include <set>
#include <span>
#include <vector>

#include "debug/program_code.hpp"
#include "debug/session.hpp"
#include "debug/simulation.hpp"

namespace lanestep::debug {

// The return address of the innermost frame, past callers that only forward. A kernel has none.
std::optional<CodeAddress> way_out(const ProgramCode& code, std::span<const Frame> frames);

// Where a thread with these frames can first be once it has left its line: the starts of its
// function's other lines, and its return address. Sorted; empty if only single steps will do.
std::vector<CodeAddress> exits_of_line(const ProgramCode& code, std::span<const Frame> frames,
                                       const Resume& how);

// GDB steps backwards an instruction at a time, and each costs a replay. Told which command is
// running, we go straight to where it would end.
enum class Grain { Instruction, Line, LineOverCalls };

// Also ends at any of `breakpoints`.
Undo undo_step(const ProgramCode& code, std::span<const Frame> frames, Grain grain,
               std::set<CodeAddress> breakpoints);

}  // namespace lanestep::debug
