// What the kernel left in memory: comparing it with what was saved, and saving it.
#pragma once

#include <string>

#include "client/replay/stage.hpp"

namespace lanestep::replay {

// Says that they match, or where they first differ.
bool compare_outputs(const capture::LaunchReader& file, const Stage& stage);

// So that none is taken for a result of this run, however that ends.
void remove_earlier_outputs(const capture::Launch& launch, const std::string& folder);

// Rewrites the launch file, which is at `path`, with how this run ended and what it wrote.
void keep_outcome(const capture::LaunchReader& file, const Stage& stage, CUresult result,
                  const std::string& path);

// Each array that is an output or that the kernel changed, as a .npy file.
void save_outputs(const capture::LaunchReader& file, const Stage& stage, const std::string& folder);

// Into the folder's `source`, without replacing any file.
void save_sources(const capture::LaunchReader& file, const std::string& folder);

}  // namespace lanestep::replay
