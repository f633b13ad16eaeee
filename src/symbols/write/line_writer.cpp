#include "symbols/write/line_writer.hpp"

#include <dwarf.h>

namespace lanestep::symbols {
namespace {

void write_header(std::span<const std::string> paths, ByteWriter& out) {
  out.write<std::uint16_t>(3);  // the version
  const std::size_t length_at = out.size();
  out.write<std::uint32_t>(0);
  // The instruction size, is_stmt, line base, line range and opcode base; then operand counts.
  out.append(Bytes{1, 1, 0, 1, 13});
  out.append(Bytes{0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1});
  out.write<std::uint8_t>(0);  // no directories
  for (const std::string& path : paths) {
    out.write_c_string(path.empty() ? "??" : path);
    out.append(Bytes{0, 0, 0});
  }
  out.write<std::uint8_t>(0);
  out.patch(length_at, static_cast<std::uint32_t>(out.size() - length_at - 4));
}

void write_sequence(const Module& module, const Function& function, ByteWriter& out) {
  const FunctionInfo& info = module.info(function);
  out.append(Bytes{0, 9, DW_LNE_set_address});
  out.write(function.code.start.value);
  LineRow state{function.code.start, {0, 1}};
  const auto advance = [&](CodeAddress address) {
    out.write<std::uint8_t>(DW_LNS_advance_pc);
    out.write_uleb(address - state.address);
  };
  for (const LineRow& row : info.rows) {
    const bool is_body = row.address == info.body;
    // One row serves a run of the same line, except that GDB ends a step only at a row's start.
    const bool is_new_file = row.position.file != state.position.file;
    const bool is_new_line = is_new_file || row.position.line != state.position.line;
    if (!is_new_line && !is_body && !row.starts_loop && &row != &info.rows.front()) continue;
    advance(row.address);
    if (is_new_file) {
      out.write<std::uint8_t>(DW_LNS_set_file);
      out.write_uleb(row.position.file + 1);
    }
    out.write<std::uint8_t>(DW_LNS_advance_line);
    out.write_sleb(std::int64_t{row.position.line} - state.position.line);
    if (is_body) out.write<std::uint8_t>(DW_LNS_set_prologue_end);
    out.write<std::uint8_t>(DW_LNS_copy);
    state = row;
  }
  advance(function.code.end);
  out.append(Bytes{0, 1, DW_LNE_end_sequence});
}

}  // namespace

void write_line_table(const Module& module, std::span<const Function* const> functions,
                      std::span<const std::string> paths, ByteWriter& out) {
  const std::size_t start = out.size();
  out.write<std::uint32_t>(0);
  write_header(paths, out);
  for (const Function* function : functions) {
    if (!module.info(*function).rows.empty()) write_sequence(module, *function, out);
  }
  out.patch(start, static_cast<std::uint32_t>(out.size() - start - 4));
}

}  // namespace lanestep::symbols
