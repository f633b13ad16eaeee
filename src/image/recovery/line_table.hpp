// A cubin's two DWARF line programs: .debug_line maps machine code to source lines, and
// .nv_debug_line_sass maps it to lines of PTX. libdw does not read the second, and gives the
// first's inlined calls the wrong callers: it counts their rows from the start of the table.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "image/elf.hpp"

namespace lanestep::image {

struct LineRow {
  std::uint64_t address = 0;  // in its function
  std::uint32_t file = 0;     // counts from 1 in LineTable::files
  std::uint32_t line = 0;
  std::uint32_t column = 0;
  // For inlined code: the row of the call, and the callee's name as an offset into .debug_str.
  std::optional<std::size_t> caller;
  std::uint64_t callee_name = 0;
};

struct LineTable {
  std::vector<std::string> files;
  std::map<std::uint64_t, std::uint32_t> files_before;  // each program's own, by its offset
  std::map<std::string_view, std::vector<LineRow>> rows_of_function;  // by rising address
};

LineTable read_line_table(const ElfFile& cubin, std::string_view section);

}  // namespace lanestep::image
