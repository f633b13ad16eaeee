#pragma once

#include <cstddef>
#include <string_view>

namespace lanestep {

// How many letters must be added, removed or replaced to turn one into the other, ignoring case.
std::size_t edit_distance(std::string_view a, std::string_view b);

}  // namespace lanestep
