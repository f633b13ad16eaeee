// Writes a module as one DWARF compilation unit for each of its sources.
#pragma once

#include <string>

#include "symbols/module.hpp"
#include "symbols/write/die_writer.hpp"

namespace lanestep::symbols {

struct DwarfSections {
  DieWriter dies;
  ByteWriter lines;
  ByteWriter ranges;
};

void write_units(const Module& module, const std::string& source_folder, DwarfSections& out);

// The name that GDB should know a function by: its symbol, unless that has compilers' marks.
std::string linkage_name_for_gdb(const Function& function);

}  // namespace lanestep::symbols
