#include "symbols/symbol_file.hpp"

#include <dwarf.h>
#include <fmt/format.h>

#include <algorithm>

#include "symbols/elf_writer.hpp"
#include "symbols/write/unit_writer.hpp"

namespace lanestep::symbols {
namespace {

constexpr std::uint8_t kDwarfRbp = 6;
constexpr std::uint8_t kDwarfRip = 16;

// Returns the entry's offset.
std::uint32_t write_frame_entry(ByteView contents, ByteWriter& out) {
  const std::size_t start = out.size();
  out.write<std::uint32_t>(0);
  out.append(contents);
  out.pad_to(8);
  out.patch(start, static_cast<std::uint32_t>(out.size() - start - 4));
  return static_cast<std::uint32_t>(start);
}

std::uint32_t write_common_frame_entry(ByteView return_rule, ByteWriter& out) {
  ByteWriter entry;
  entry.write(~std::uint32_t{0});
  // The version, no augmentation, the code and data alignments (1 and -8), the return column.
  entry.append(Bytes{1, 0, 1, 0x78, kDwarfRip});
  entry.append(Bytes{DW_CFA_def_cfa, kDwarfRbp, 16, DW_CFA_offset | kDwarfRbp, 2});
  entry.append(return_rule);
  return write_frame_entry(entry.view(), out);
}

Bytes frame_section(std::span<const Module* const> modules) {
  ByteWriter out;
  const std::uint32_t called = write_common_frame_entry(Bytes{DW_CFA_offset | kDwarfRip, 1}, out);
  const std::uint32_t launched = write_common_frame_entry(Bytes{DW_CFA_undefined, kDwarfRip}, out);
  for (const Module* module : modules) {
    for (const Function& function : module->functions()) {
      ByteWriter entry;
      entry.write(function.is_kernel ? launched : called);
      entry.write(function.code.start.value);
      entry.write(function.code.size());
      write_frame_entry(entry.view(), out);
    }
  }
  return out.take();
}

// Modules that touch share a section. Other files' modules may lie in the gaps.
void add_code_and_symbols(std::vector<const Module*> modules, ElfWriter& elf) {
  std::ranges::sort(modules, {}, [](const Module* module) { return module->code().start; });
  ByteWriter names;
  ByteWriter symbols;
  names.write_c_string("");
  symbols.write(Elf64_Sym{});
  for (std::size_t first = 0, end = 1; first < modules.size(); first = end++) {
    while (end < modules.size() && modules[end]->code().start == modules[end - 1]->code().end)
      ++end;
    const CodeAddress start = modules[first]->code().start;
    const std::uint16_t section =
        elf.add_memory(first == 0 ? ".text" : fmt::format(".text.{}", first), start.value,
                       modules[end - 1]->code().end - start);
    for (std::size_t i = first; i < end; ++i) {
      for (const Function& function : modules[i]->functions()) {
        symbols.write(Elf64_Sym{.st_name = static_cast<Elf64_Word>(names.size()),
                                .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
                                .st_shndx = section,
                                .st_value = function.code.start.value,
                                .st_size = function.code.size()});
        names.write_c_string(function.symbol);
      }
    }
  }
  const std::uint16_t strings = elf.add_section(".strtab", names.view(), {.sh_type = SHT_STRTAB});
  elf.add_section(
      ".symtab", symbols.view(),
      {.sh_type = SHT_SYMTAB, .sh_link = strings, .sh_info = 1, .sh_entsize = sizeof(Elf64_Sym)});
}

}  // namespace

Bytes write_symbol_file(std::span<const Module* const> modules, const std::string& source_folder) {
  ElfWriter elf;
  add_code_and_symbols({modules.begin(), modules.end()}, elf);
  elf.add_section(".debug_frame", frame_section(modules));
  DwarfSections dwarf;
  for (const Module* module : modules) write_units(*module, source_folder, dwarf);
  if (!dwarf.dies.info().empty()) {
    elf.add_section(".debug_info", dwarf.dies.info());
    elf.add_section(".debug_abbrev", dwarf.dies.take_abbreviations());
    elf.add_section(".debug_line", dwarf.lines.view());
    elf.add_section(".debug_ranges", dwarf.ranges.view());
  }
  return elf.finish();
}

}  // namespace lanestep::symbols
