// Calls to the maths library. Under -G its functions are the ones that have no source lines.
#pragma once

#include <vector>

#include "check/values/float_operands.hpp"

namespace lanestep::check {

// Compiled from source with -G, so it computes only what the source asks for.
bool is_as_written(const sim::Code& code);

// Whether the instruction runs for such a call, of a function of floating-point arguments.
bool is_in_maths_call(const Scene& scene);

// Whether the instruction gives a result, by value or through a pointer, from the library to a
// caller that is as written.
bool stores_maths_result(const Scene& scene);

// The floating-point arguments of the function that is running.
std::vector<Numbers> maths_arguments(const Scene& scene);

}  // namespace lanestep::check
