// Writes one unit's part of .debug_line.
#pragma once

#include <span>
#include <string>

#include "symbols/module.hpp"

namespace lanestep::symbols {

// `paths` stand for DebugInfo::files; the table numbers them from 1.
void write_line_table(const Module& module, std::span<const Function* const> functions,
                      std::span<const std::string> paths, ByteWriter& out);

}  // namespace lanestep::symbols
