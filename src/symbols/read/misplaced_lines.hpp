// Where nvcc's lines would make a debugger stop too early, or not at all.
#pragma once

#include <vector>

#include "ptx/module.hpp"

namespace lanestep::symbols {

// Before a label, nvcc puts moves and a jump to it under the label's line. A breakpoint there
// would be missed by all that come by `goto` or `case`. Returns the label if `start` begins such
// a way in, and else `start`.
std::uint32_t past_way_into_label(const ptx::Function& source, std::uint32_t start);

// At the head of a `do` loop, nvcc can put the copies that carry its variables round under the line
// of a later statement. A stop there would come before that statement's turn.
bool is_copy_under_later_line(const ptx::Function& source, std::uint32_t start);

// For each instruction: whether it is the head of a loop, which needs a row even in the middle of a
// line. Other targets of jumps often have only the line of the code before them, which did not run.
std::vector<bool> loop_heads(const ptx::Function& source);

}  // namespace lanestep::symbols
