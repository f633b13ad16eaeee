#include "image/recovery/line_table.hpp"

#include <dwarf.h>

#include <algorithm>
#include <set>

#include "image/recovery/debug_section.hpp"
#include "support/error.hpp"

namespace lanestep::image {
namespace {

// NVIDIA's extended operations, as elfutils documents them.
constexpr std::uint8_t kInlinedCall = 0x90;
constexpr std::uint8_t kSetFunctionName = 0x91;

// One program of DWARF 2, which is the only version that ptxas writes.
class LineProgram {
 public:
  LineProgram(const DebugSection& section, ByteReader& reader, LineTable& table)
      : section_(section), reader_(reader), table_(table), first_file_(table.files.size()) {}

  void run() {
    table_.files_before[reader_.offset()] = first_file_;
    const std::uint64_t length = reader_.read<std::uint32_t>();
    const std::uint64_t end = reader_.offset() + length;
    read_header();
    start_sequence();
    while (reader_.offset() < end) step(reader_.read<std::uint8_t>());
  }

  // The linker joins the units' strings, but lets each unit go on counting from its own first. That
  // is the first from `earliest` on that puts every name at the start of a string. Returns where
  // this unit's names end.
  std::uint64_t settle_names(std::string_view strings, std::uint64_t earliest) {
    std::set<std::uint64_t> offsets;
    for (const auto& [rows, index] : inlined_rows_) offsets.insert((*rows)[index].callee_name);
    if (offsets.empty()) return earliest;
    const auto after = [&](std::uint64_t at) {
      return std::min(strings.find('\0', at), strings.size()) + 1;
    };
    const auto fits = [&](std::uint64_t start) {
      return std::ranges::all_of(offsets, [&](std::uint64_t offset) {
        const std::uint64_t at = start + offset;
        return at < strings.size() && (at == 0 || strings[at - 1] == '\0');
      });
    };
    std::uint64_t start = names_start_ != 0 ? names_start_ : earliest;
    while (names_start_ == 0 && start < strings.size() && !fits(start)) start = after(start);
    if (start >= strings.size()) start = names_start_;
    for (const auto& [rows, index] : inlined_rows_) (*rows)[index].callee_name += start;
    return after(start + *offsets.rbegin());
  }

 private:
  void read_header() {
    reader_.read<std::uint16_t>();
    const std::uint64_t length = reader_.read<std::uint32_t>();
    const std::uint64_t end = reader_.offset() + length;
    address_unit_ = reader_.read<std::uint8_t>();
    reader_.read<std::uint8_t>();
    line_base_ = reader_.read<std::int8_t>();
    line_range_ = reader_.read<std::uint8_t>();
    const unsigned first_special = reader_.read<std::uint8_t>();
    if (line_range_ == 0 || first_special == 0) throw_bad_input("a cubin's line table is damaged");
    operand_counts_ = reader_.take(first_special - 1);
    read_files();
    // What is left of the header is where this unit's names start in .debug_str.
    if (end >= reader_.offset() + sizeof(std::uint32_t)) names_start_ = read_section_offset();
    reader_.seek(end);
  }

  std::uint64_t read_section_offset() {
    const auto reference = section_.references.find(reader_.offset());
    const std::uint64_t stored = reader_.read<std::uint32_t>();
    return reference != section_.references.end() ? reference->second.addend : stored;
  }

  void read_files() {
    std::vector<std::string> folders{""};
    for (std::string_view name; !(name = reader_.read_c_string()).empty();) {
      folders.push_back(std::string(name) + "/");
    }
    for (std::string_view name; !(name = reader_.read_c_string()).empty();) {
      const std::uint64_t folder = reader_.read_uleb();
      reader_.read_uleb();
      reader_.read_uleb();
      const bool relative = folder < folders.size() && !name.starts_with('/');
      table_.files.push_back((relative ? folders[folder] : "") + std::string(name));
    }
  }

  void start_sequence() {
    row_ = {.file = first_file_ + 1, .line = 1};
    rows_ = nullptr;
  }

  void add_row() {
    if (rows_ == nullptr) return;
    if (row_.caller) inlined_rows_.emplace_back(rows_, rows_->size());
    rows_->push_back(row_);
  }

  void advance(std::uint64_t units) { row_.address += units * address_unit_; }

  void step(std::uint8_t operation) {
    const unsigned first_special = operand_counts_.size() + 1;
    if (operation >= first_special) {
      advance((operation - first_special) / line_range_);
      row_.line += line_base_ + int((operation - first_special) % line_range_);
      return add_row();
    }
    switch (operation) {
      case 0:
        return step_extended();
      case DW_LNS_copy:
        return add_row();
      case DW_LNS_advance_pc:
        return advance(reader_.read_uleb());
      case DW_LNS_const_add_pc:
        return advance((UINT8_MAX - first_special) / line_range_);
      case DW_LNS_fixed_advance_pc:
        row_.address += reader_.read<std::uint16_t>();
        return;
      case DW_LNS_advance_line:
        row_.line += reader_.read_sleb();
        return;
      case DW_LNS_set_column:
        row_.column = reader_.read_uleb();
        return;
      case DW_LNS_set_file:
        row_.file = first_file_ + reader_.read_uleb();
        return;
      default:
        for (unsigned i = 0; i < operand_counts_[operation - 1]; ++i) reader_.read_uleb();
    }
  }

  void step_extended() {
    const std::uint64_t size = reader_.read_uleb();
    const std::uint64_t operand_offset = reader_.offset() + 1;
    ByteReader operands(reader_.take(size), "a cubin's line table");
    const auto operation = operands.read<std::uint8_t>();
    if (operation == DW_LNE_end_sequence) {
      start_sequence();
    } else if (operation == DW_LNE_set_address) {
      enter_function(operand_offset);
    } else if (operation == kInlinedCall) {
      // Rows count from 1 in their sequence, and 0 means that the code is not inlined.
      const std::uint64_t caller = operands.read_uleb();
      const bool known = rows_ != nullptr && caller != 0 && caller <= rows_->size() - first_row_;
      row_.caller = known ? std::optional(first_row_ + caller - 1) : std::nullopt;
      row_.callee_name = operands.read_uleb();
    } else if (operation == kSetFunctionName) {
      row_.callee_name = operands.read_uleb();
    }
  }

  // The linker leaves no relocation for a function that it has dropped.
  void enter_function(std::uint64_t offset) {
    const auto reference = section_.references.find(offset);
    if (reference == section_.references.end()) {
      rows_ = nullptr;
      return;
    }
    rows_ = &table_.rows_of_function[reference->second.symbol.name];
    first_row_ = rows_->size();
    row_.caller.reset();
    row_.address = reference->second.addend;
  }

  const DebugSection& section_;
  ByteReader& reader_;
  LineTable& table_;
  std::uint32_t first_file_;
  unsigned address_unit_ = 1;
  int line_base_ = 0;
  unsigned line_range_ = 1;
  ByteView operand_counts_;
  std::uint64_t names_start_ = 0;

  LineRow row_;
  std::vector<LineRow>* rows_ = nullptr;
  std::size_t first_row_ = 0;
  std::vector<std::pair<std::vector<LineRow>*, std::size_t>> inlined_rows_;
};

}  // namespace

LineTable read_line_table(const ElfFile& cubin, std::string_view section) {
  const DebugSection lines = read_debug_section(cubin, section);
  const std::string_view strings = text_of(cubin.section_data(".debug_str"));
  std::uint64_t names_end = 0;
  LineTable table;
  for (ByteReader reader(lines.data, section); !reader.at_end();) {
    LineProgram program(lines, reader, table);
    program.run();
    names_end = program.settle_names(strings, names_end);
  }
  return table;
}

}  // namespace lanestep::image
