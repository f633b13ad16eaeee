// What a launch's memory is called, in messages and as files. docs/capture.md promises the latter.
#pragma once

#include <string>
#include <vector>

#include "capture/launch.hpp"

namespace lanestep::capture {

// "ns::total", without the scopes that the compiler adds.
std::string name_in_source(const std::string& symbol);

// "out", "argument 2", "variable table", "v.rows" or "the tensor at 0x7f0000".
std::string name_of(const Launch& launch, const Region& region);

// Such as "scale.out.npy", and all different: one for each region of `launch.memory`, and then
// one for each null argument, which another launch of the kernel may have written.
std::vector<std::string> output_files_of(const Launch& launch);

// A name from a launch file, made so that it can only be an ordinary file of one folder.
std::string plain_file_name(std::string name);

}  // namespace lanestep::capture
