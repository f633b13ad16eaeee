// A module's layout and debug information, from its cubin.
#include <dwarf.h>

#include <algorithm>
#include <cstring>

#include "image/elf.hpp"
#include "support/error.hpp"
#include "symbols/read/cubin_lines.hpp"
#include "symbols/read/cubin_tracer.hpp"
#include "symbols/read/dwarf_reader.hpp"

namespace lanestep::symbols {
namespace {

constexpr std::string_view kTextPrefix = ".text.";
constexpr std::uint64_t kSectionAlignment = 128;
constexpr std::uint8_t kEntryFlag = 0x10;  // in a symbol's st_other

// The bytes that a relocation of this type fills; 0 for those that are no plain address.
std::size_t relocation_size(std::uint32_t type) {
  if (type == 1 || type == 3) return 4;
  return type == 2 || type == 4 ? 8 : 0;
}

std::optional<Space> module_space(std::string_view section) {
  if (section.starts_with(".nv.global")) return Space::Global;
  if (section.starts_with(".nv.constant")) return Space::Const;
  return std::nullopt;
}

class CubinReader : public ModuleReader {
 public:
  CubinReader(Bytes bytes, CodeAddress base) : bytes_(std::move(bytes)), elf_(bytes_) {
    if (!elf_.is_cubin()) throw_bad_input("the device code is an ELF file, but not a cubin");
    symbols_ = elf_.symbols();
    lay_out_sections(base);
    find_functions();
    if (!elf_.section_data(".debug_line").empty()) detail = Detail::Lines;
    if (!elf_.section_data(".debug_info").empty()) detail = Detail::Variables;
  }

  ByteView cubin() const override { return bytes_; }
  Bytes relocated_section(std::string_view name) const override { return relocate(name, nullptr); }

  void read_lines(DebugInfo& info) override {
    if (detail == Detail::None) return;
    FileTable files(info.files);
    image::LineTable table = image::read_line_table(elf_, ".debug_line");
    auto entries = place_lines(elf_, table, *this, files);
    file_names_ = {std::move(table.files), std::move(table.files_before)};
    for (const Function& function : functions) {
      if (detail == Detail::Variables) tracer().mend_lines(function, entries[function.index]);
      build_lines(function, std::move(entries[function.index]), info.functions[function.index]);
    }
  }

  void read_variables(DebugInfo& info) override {
    SymbolTokens tokens;
    FileTable files(info.files);
    const auto file_index = [&](Dwarf_Die& unit, std::uint64_t number) {
      const auto& [paths, files_before, rows] = file_names_;
      const auto before =
          files_before.find(number_attribute(unit, DW_AT_stmt_list).value_or(kNone));
      if (before == files_before.end() || number - 1 >= paths.size() - before->second) return kNone;
      return files.index_of(paths[before->second + number - 1]);
    };
    read_dwarf(DwarfImage(debug_sections(tokens)), *this, tokens, file_index, info);
  }

  std::vector<Stretch> trace(const Function& function, const Variable& variable,
                             const std::string& path) override {
    return tracer().trace(function, variable, path);
  }

 private:
  CubinTracer& tracer() { return tracer_ ? *tracer_ : tracer_.emplace(elf_, *this); }

  void lay_out_sections(CodeAddress base) {
    std::uint64_t offset = 0;
    for (const image::ElfSection& section : elf_.sections()) {
      const bool is_code = section.name.starts_with(kTextPrefix) && !section.data.empty();
      code_sections_.push_back(is_code ? static_cast<std::uint32_t>(sections.size()) : kNone);
      if (!is_code) continue;
      sections.push_back({std::string(section.name.substr(kTextPrefix.size())),
                          {base + offset, base + offset + section.data.size()}});
      offset = align_up(offset + section.data.size() + 1, kSectionAlignment);
    }
    code = {base, base + align_up(offset + 1, kModuleAlignment)};
  }

  std::uint32_t code_section_of(const image::ElfSymbol& symbol) const {
    return symbol.section < code_sections_.size() ? code_sections_[symbol.section] : kNone;
  }

  // An optimised kernel's section also holds the functions that it calls.
  void find_functions() {
    for (const image::ElfSymbol& symbol : symbols_) {
      const std::uint32_t section = code_section_of(symbol);
      if (symbol.type != STT_FUNC || section == kNone) continue;
      const CodeRange whole = sections[section].code;
      if (symbol.value >= whole.size()) continue;
      // Such a function is named $KERNEL$FUNCTION.
      const std::size_t own = symbol.name.starts_with('$') ? symbol.name.rfind('$') + 1 : 0;
      functions.push_back({.symbol = std::string(symbol.name.substr(own)),
                           .code = {whole.start + symbol.value, whole.end},
                           .is_kernel = (symbol.other & kEntryFlag) != 0,
                           .origin = section});
    }
    const auto start_of = [](const Function& function) { return function.code.start; };
    std::ranges::stable_sort(functions, {}, start_of);
    functions.erase(std::ranges::unique(functions, {}, start_of).begin(), functions.end());
    for (std::uint32_t i = 0; i < functions.size(); ++i) {
      functions[i].index = i;
      if (i > 0)
        functions[i - 1].code.end = std::min(functions[i - 1].code.end, functions[i].code.start);
    }
  }

  std::uint64_t target_of(const image::ElfSymbol& symbol, SymbolTokens* tokens) const {
    if (const std::uint32_t section = code_section_of(symbol); section != kNone) {
      return sections[section].code.start.value + symbol.value;
    }
    if (tokens == nullptr || symbol.section >= elf_.sections().size()) return symbol.value;
    const std::optional<Space> space = module_space(elf_.sections()[symbol.section].name);
    if (!space) return symbol.value;
    return tokens->token_for({.name = std::string(symbol.name), .space = *space});
  }

  Bytes relocate(std::string_view name, SymbolTokens* tokens) const {
    const image::ElfSection* section = elf_.find_section(name);
    if (section == nullptr) return {};
    Bytes data(section->data.begin(), section->data.end());
    const auto index = static_cast<std::size_t>(section - elf_.sections().data());
    for (const image::ElfRelocation& relocation : elf_.relocations_of(index)) {
      const std::size_t size = relocation_size(relocation.type);
      if (size == 0) continue;
      if (relocation.offset > data.size() || data.size() - relocation.offset < size ||
          relocation.symbol >= symbols_.size()) {
        throw_bad_input("a relocation of the cubin's debug information is out of bounds");
      }
      std::uint64_t value = relocation.addend;
      if (value == 0) std::memcpy(&value, &data[relocation.offset], size);
      value += target_of(symbols_[relocation.symbol], tokens);
      std::memcpy(&data[relocation.offset], &value, size);
    }
    return data;
  }

  ElfWriter debug_sections(SymbolTokens& tokens) const {
    ElfWriter elf;
    for (const char* name : {".debug_info", ".debug_abbrev", ".debug_loc", ".debug_line",
                             ".debug_str", ".debug_ranges"}) {
      const Bytes data = relocate(name, &tokens);
      if (!data.empty()) elf.add_section(name, data);
    }
    return elf;
  }

  Bytes bytes_;
  image::ElfFile elf_;
  std::vector<image::ElfSymbol> symbols_;
  std::vector<std::uint32_t> code_sections_;  // for each ELF section: in `sections`, or kNone
  image::LineTable file_names_;               // without its rows
  std::optional<CubinTracer> tracer_;
};

}  // namespace

std::unique_ptr<ModuleReader> make_cubin_reader(Bytes cubin, CodeAddress base) {
  return std::make_unique<CubinReader>(std::move(cubin), base);
}

}  // namespace lanestep::symbols
