// lanestep's own standard input, output and error.
#pragma once

#include <string_view>

namespace lanestep::cli {

// Fills any that is closed, whose number the next file opened would take, here or in a child.
// Such an input is empty, and writing to such an output still fails.
void reserve_standard_streams();

// To standard output; throws if it cannot be written.
void print_output(std::string_view text);

}  // namespace lanestep::cli
