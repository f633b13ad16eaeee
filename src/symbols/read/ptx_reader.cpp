// A module's layout and debug information, from its PTX.
#include <algorithm>
#include <cstring>
#include <map>

#include "ptx/module.hpp"
#include "symbols/read/dwarf_reader.hpp"
#include "symbols/read/line_builder.hpp"
#include "symbols/read/misplaced_lines.hpp"
#include "symbols/read/ptx_as_source.hpp"
#include "symbols/read/ptx_tracer.hpp"

namespace lanestep::symbols {
namespace {

constexpr std::uint64_t kPtxFunctionAlignment = 128;

bool has_dwarf(const ptx::Unit& unit) {
  const ptx::Section* section = unit.find_section(".debug_info");
  return section != nullptr && !section->data.empty();
}

std::uint32_t file_index(const ptx::Unit& unit, std::uint64_t number, FileTable& files) {
  const auto found = unit.files.find(static_cast<std::uint32_t>(number));
  return found == unit.files.end() ? kNone : files.index_of(found->second);
}

std::vector<LineEntry> line_entries(const Function& function, const ptx::Function& source,
                                    const ptx::Unit& unit, FileTable& files) {
  const auto position_of = [&](const ptx::Location& location) {
    const std::uint32_t file = file_index(unit, location.file, files);
    return SourcePosition{file, file == kNone ? 0 : location.line, location.column};
  };
  const std::vector<bool> is_target = jump_targets(source);
  const std::vector<bool> is_head = loop_heads(source);
  std::vector<LineEntry> entries;
  const auto add = [&](std::uint32_t instruction, const ptx::Location* location) {
    LineEntry& entry = entries.emplace_back(LineEntry{.address = function.address_of(instruction),
                                                      .position = position_of(*location),
                                                      .is_jump_target = is_target[instruction],
                                                      .starts_loop = is_head[instruction]});
    while (location->inlined_at != ptx::kNone && entry.calls.size() < source.locations.size()) {
      const ptx::Location* site = &source.locations[location->inlined_at];
      entry.calls.push_back({std::string(location->function_name), position_of(*site)});
      location = site;
    }
    std::reverse(entry.calls.begin(), entry.calls.end());
  };
  if (!source.locations.empty()) add(0, &source.locations.front());
  std::uint32_t current = 0;
  for (std::uint32_t i = 0; i < source.instructions.size(); ++i) {
    const std::uint32_t location = source.instructions[i].location;
    if (location == ptx::kNone) continue;
    if (const auto label = location != current ? past_way_into_label(source, i) : i; label != i) {
      i = label - 1;
      continue;
    }
    if (location != current || is_target[i]) add(i, &source.locations[location]);
    if (is_target[i] && has_dwarf(unit) && is_copy_under_later_line(source, i))
      entries.back().position.line = 0;
    current = location;
  }
  return entries;
}

class PtxReader : public ModuleReader {
 public:
  PtxReader(std::shared_ptr<const ptx::Module> module, CodeAddress base)
      : module_(std::move(module)), starts_(module_->functions.size()) {
    std::uint64_t offset = 0;
    for (std::uint32_t i = 0; i < module_->functions.size(); ++i) {
      const ptx::Function& source = module_->functions[i];
      if (!source.is_defined) continue;
      // A thread can stand one past the last instruction.
      const std::uint64_t size = (source.instructions.size() + 1) * kInstructionSize;
      starts_[i] = base + offset;
      functions.push_back({.symbol = std::string(source.name),
                           .code = {base + offset, base + offset + size},
                           .is_kernel = source.is_kernel,
                           .index = static_cast<std::uint32_t>(functions.size()),
                           .origin = i});
      offset = align_up(offset + size, kPtxFunctionAlignment);
      if (!source.locations.empty()) detail = Detail::Lines;
    }
    code = {base, base + align_up(offset + 1, kModuleAlignment)};
    if (std::any_of(module_->units.begin(), module_->units.end(), has_dwarf)) {
      detail = Detail::Variables;
    }
  }

  const ptx::Module* ptx() const override { return module_.get(); }

  void read_lines(DebugInfo& info) override {
    if (detail == Detail::None) return describe_ptx_text(*module_, *this, info);
    FileTable files(info.files);
    for (const Function& function : functions) {
      const ptx::Function& source = module_->functions[function.origin];
      build_lines(function, line_entries(function, source, module_->units[source.unit], files),
                  info.functions[function.index]);
    }
  }

  void read_variables(DebugInfo& info) override {
    FileTable files(info.files);
    for (const ptx::Unit& unit : module_->units) {
      if (!has_dwarf(unit)) continue;
      SymbolTokens tokens;
      ElfWriter elf;
      for (const ptx::Section& section : unit.sections) {
        elf.add_section(section.name, relocate(section, tokens));
      }
      read_dwarf(
          DwarfImage(std::move(elf)), *this, tokens,
          [&](Dwarf_Die&, std::uint64_t number) { return file_index(unit, number, files); }, info);
    }
  }

  std::vector<Stretch> trace(const Function& function, const Variable& variable,
                             const std::string& path) override {
    const ptx::Function& source = module_->functions[function.origin];
    PtxTracer& tracer =
        tracers_.try_emplace(function.index, module_->units[source.unit], source).first->second;
    std::vector<Stretch> stretches;
    for (ValueFlow::Change& change : tracer.trace(
             variable, path, [&](CodeAddress at) { return function.instruction_at(at); })) {
      stretches.push_back({function.address_of(change.instruction), std::move(change.copies)});
    }
    return stretches;
  }

 private:
  std::uint64_t target_of(const ptx::Relocation& relocation, SymbolTokens& tokens) const {
    using Kind = ptx::Relocation::Kind;
    const std::uint32_t index = relocation.index;
    switch (relocation.kind) {
      case Kind::Variable:
        return tokens.token_for(symbol_of(module_->variables[index], index, false));
      case Kind::FrameVariable:
        return tokens.token_for(
            symbol_of(module_->functions[relocation.function].variables[index], index, true));
      case Kind::Function:
        return starts_[index].value;
      case Kind::Label:
        return starts_[relocation.function].value + index * kInstructionSize;
      default:
        return 0;
    }
  }

  Bytes relocate(const ptx::Section& section, SymbolTokens& tokens) const {
    Bytes data = section.data;
    for (const ptx::Relocation& relocation : section.relocations) {
      if (relocation.kind == ptx::Relocation::Kind::Unresolved) continue;
      const std::uint64_t value = target_of(relocation, tokens) + relocation.addend;
      std::memcpy(&data[relocation.offset], &value, relocation.size);
    }
    return data;
  }

  std::shared_ptr<const ptx::Module> module_;
  std::vector<CodeAddress> starts_;  // in the order of ptx::Module::functions
  std::map<std::uint32_t, PtxTracer> tracers_;
};

}  // namespace

std::unique_ptr<ModuleReader> make_ptx_reader(std::shared_ptr<const ptx::Module> ptx,
                                              CodeAddress base) {
  return std::make_unique<PtxReader>(std::move(ptx), base);
}

}  // namespace lanestep::symbols
