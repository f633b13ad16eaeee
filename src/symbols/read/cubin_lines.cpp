#include "symbols/read/cubin_lines.hpp"

#include <algorithm>
#include <unordered_map>

namespace lanestep::symbols {
namespace {

constexpr std::size_t kDeepestInlining = 500;

std::unordered_map<std::string_view, CodeAddress> symbol_addresses(const image::ElfFile& cubin,
                                                                   const ModuleReader& module) {
  std::unordered_map<std::string, CodeAddress> sections;
  for (const CodeSection& section : module.sections) {
    sections.emplace(".text." + section.name, section.code.start);
  }
  std::unordered_map<std::string_view, CodeAddress> addresses;
  for (const image::ElfSymbol& symbol : cubin.symbols()) {
    if (symbol.section >= cubin.sections().size()) continue;
    const auto section = sections.find(std::string(cubin.sections()[symbol.section].name));
    if (section != sections.end()) addresses.emplace(symbol.name, section->second + symbol.value);
  }
  return addresses;
}

class EntryMaker {
 public:
  EntryMaker(const image::LineTable& table, ByteView strings, FileTable& files)
      : table_(table), strings_(text_of(strings)), files_(files) {}

  LineEntry make(const std::vector<image::LineRow>& rows, const image::LineRow* row) {
    LineEntry entry{.position = position_of(*row)};
    for (; row->caller && entry.calls.size() < kDeepestInlining; row = &rows[*row->caller]) {
      const std::string_view name = strings_.substr(std::min(row->callee_name, strings_.size()));
      entry.calls.push_back(
          {std::string(name.substr(0, name.find('\0'))), position_of(rows[*row->caller])});
    }
    std::ranges::reverse(entry.calls);
    return entry;
  }

 private:
  SourcePosition position_of(const image::LineRow& row) {
    const auto [known, is_new] = indices_.try_emplace(row.file);
    if (is_new) {
      const bool is_listed = row.file - 1 < table_.files.size();
      known->second = files_.index_of(is_listed ? table_.files[row.file - 1] : "");
    }
    return {known->second, row.line, row.column};
  }

  const image::LineTable& table_;
  std::string_view strings_;
  FileTable& files_;
  std::unordered_map<std::uint32_t, std::uint32_t> indices_;
};

}  // namespace

std::vector<std::vector<LineEntry>> place_lines(const image::ElfFile& cubin,
                                                const image::LineTable& table,
                                                const ModuleReader& module, FileTable& files) {
  const auto addresses = symbol_addresses(cubin, module);
  EntryMaker maker(table, cubin.section_data(".debug_str"), files);
  std::vector<std::vector<LineEntry>> entries(module.functions.size());
  for (const auto& [symbol, rows] : table.rows_of_function) {
    const auto start = addresses.find(symbol);
    if (start == addresses.end()) continue;
    for (const image::LineRow& row : rows) {
      const CodeAddress address = start->second + row.address;
      const Function* function = module.function_at(address);
      if (function == nullptr) continue;
      entries[function->index].emplace_back(maker.make(rows, &row)).address = address;
    }
  }
  for (std::vector<LineEntry>& list : entries) {
    std::ranges::stable_sort(list, {}, &LineEntry::address);
  }
  return entries;
}

}  // namespace lanestep::symbols
