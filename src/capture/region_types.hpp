// Gives a launch's memory the names and types that its code has for it.
#pragma once

#include "capture/kernel_code.hpp"
#include "capture/recorder.hpp"

namespace lanestep::capture {

// The region is an array of `counts` such values.
void set_layout(Region& region, const Layout& layout, std::vector<std::uint64_t> counts);

// The variables, and what they and the arguments point into.
void describe_regions(const std::vector<TypedParameter>& parameters,
                      const std::map<std::uint64_t, ModuleVariable>& variables, Device& device,
                      Launch& launch);

}  // namespace lanestep::capture
