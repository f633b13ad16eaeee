// Places the rows of a cubin's line table in the module's code.
#pragma once

#include "image/recovery/line_table.hpp"
#include "symbols/read/line_builder.hpp"
#include "symbols/read/module_reader.hpp"

namespace lanestep::symbols {

// The entries of each of the module's functions, by rising address.
std::vector<std::vector<LineEntry>> place_lines(const image::ElfFile& cubin,
                                                const image::LineTable& table,
                                                const ModuleReader& module, FileTable& files);

}  // namespace lanestep::symbols
