// In its debug mode Numba keeps a variable of several types in one union, and then computes wrong
// results: it clears the union inside loops, and may make it smaller than its largest member.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace lanestep::jit {

// The body of a function, from its entry label on, with each such variable read from a slot for
// each type. The union is still written, for the debugger.
std::string with_unions_unread(std::span<const std::string_view> body);

}  // namespace lanestep::jit
