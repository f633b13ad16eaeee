// In its debug mode Numba keeps a variable of several types in one union, and then computes wrong
// results: it clears the union inside loops, and may make it too small or misaligned for a member.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>

namespace lanestep::jit {

// The module's lines "!7 = !DILocalVariable(...)", by their "!7".
using VariableDescriptions = std::map<std::string_view, std::string>;

// The body of a function, from its entry label on, with each such variable read from a slot for
// each type. The union is still written, for the debugger. For an argument Numba describes only the
// first value, so that is renamed in `variables`, and the name goes to a union if all are numbers.
std::string with_unions_unread(std::span<const std::string_view> body,
                               VariableDescriptions& variables);

}  // namespace lanestep::jit
