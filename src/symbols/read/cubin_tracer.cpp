#include "symbols/read/cubin_tracer.hpp"

#include <algorithm>

#include "image/cubin_ptx.hpp"
#include "support/error.hpp"
#include "symbols/read/cubin_lines.hpp"
#include "symbols/read/misplaced_lines.hpp"

namespace lanestep::symbols {
namespace {

std::uint32_t instruction_on_line(const ptx::Function& source, std::uint32_t line) {
  const auto found = std::partition_point(
      source.instructions.begin(), source.instructions.end(),
      [line](const ptx::Instruction& instruction) { return instruction.line < line; });
  return static_cast<std::uint32_t>(found - source.instructions.begin());
}

// With no control flow to go by, only a list that never changes its mind can be trusted.
std::vector<Stretch> trace_without_ptx(const Function& function, const Variable& variable) {
  const std::vector<LocationRange>& list = variable.location_list;
  if (list.empty()) return {{function.code.start, {variable.location}}};
  std::vector<Stretch> stretches{{function.code.start, {}}};
  for (const LocationRange& range : list) {
    if (range.location != list.front().location) return stretches;
  }
  stretches.push_back({list.front().code.start, {list.front().location}});
  return stretches;
}

// ptxas puts the BSYNC that joins branches at the end of the last one, under that branch's PTX
// line, though all of them come to it. So it belongs with the code after it.
void move_joins_forward(const Function& function, const CodeSection& section, ByteView code,
                        std::vector<LineEntry>& rows) {
  constexpr unsigned kOpcodeMask = 0x1ff;
  constexpr unsigned kBsync = 0x141;
  const auto follows_join = [&](CodeAddress address) {
    const std::uint64_t offset = address - section.code.start - kInstructionSize;
    return address > function.code.start && offset < code.size() - 1 &&
           ((code[offset] | code[offset + 1] << 8) & kOpcodeMask) == kBsync;
  };
  for (LineEntry& row : rows) {
    while (follows_join(row.address)) row.address.value -= kInstructionSize;
  }
}

// `lines` are of the PTX, and `entries` of the source.
void add_loop_heads(const ptx::Function& source, const std::vector<LineEntry>& lines,
                    std::vector<LineEntry>& entries) {
  const std::vector<bool> is_head = loop_heads(source);
  std::uint32_t unseen = 0;
  for (const LineEntry& row : lines) {
    // The head itself may have no machine code.
    bool starts_loop = false;
    for (const std::uint32_t last = instruction_on_line(source, row.position.line);
         unseen <= last;) {
      starts_loop |= is_head[unseen++];
    }
    const auto after = std::ranges::upper_bound(entries, row.address, {}, &LineEntry::address);
    if (!starts_loop || after == entries.begin()) continue;
    LineEntry head = *std::prev(after);
    head.address = row.address;
    head.is_jump_target = head.starts_loop = true;
    entries.insert(after, std::move(head));
  }
}

// The indices are into PTX that nobody else sees.
std::vector<Location> without_indices(std::vector<Location> copies) {
  for (Location& location : copies) {
    for (Piece& piece : location) piece.reg.index = kNone;
  }
  return copies;
}

}  // namespace

CubinTracer::CubinTracer(const image::ElfFile& cubin, const ModuleReader& module) {
  try {
    std::vector<SourceFile> files;
    FileTable table(files);
    ptx_lines_ =
        place_lines(cubin, image::read_line_table(cubin, ".nv_debug_line_sass"), module, table);
    running_lines_ = ptx_lines_;
    for (const Function& function : module.functions) {
      const CodeSection& section = module.sections[function.origin];
      move_joins_forward(function, section, cubin.section_data(".text." + section.name),
                         running_lines_[function.index]);
    }
    for (std::string& text : image::recover_ptx(cubin))
      units_.push_back(ptx::parse(std::move(text)));
  } catch (const Error&) {
    units_.clear();
  }
}

std::pair<const ptx::Unit*, const ptx::Function*> CubinTracer::find_source(
    const Function& function) const {
  for (const ptx::Module& unit : units_) {
    const std::uint32_t index = unit.find_function(function.symbol);
    if (index == ptx::kNone || !unit.functions[index].is_defined) continue;
    // A weak function may be in several units, on other lines than the one that was kept.
    const ptx::Function& source = unit.functions[index];
    const std::vector<LineEntry>& lines = ptx_lines_[function.index];
    if (lines.empty() || source.instructions.empty()) continue;
    const std::uint32_t first = lines.front().position.line;
    if (first >= source.line && first <= source.instructions.back().line)
      return {&unit.units.front(), &source};
  }
  return {};
}

void CubinTracer::mend_lines(const Function& function, std::vector<LineEntry>& entries) const {
  const ptx::Function* source = find_source(function).second;
  if (source == nullptr) return;
  const std::vector<LineEntry>& lines = ptx_lines_[function.index];
  const std::vector<bool> is_target = jump_targets(*source);
  const auto instruction_of = [&](const LineEntry& row) {
    return instruction_on_line(*source, row.position.line);
  };
  for (std::size_t index = 1; index < entries.size(); ++index) {
    LineEntry& entry = entries[index];
    const auto row = std::ranges::lower_bound(lines, entry.address, {}, &LineEntry::address);
    if (row == lines.end() || row->address != entry.address) continue;
    const std::uint32_t start = instruction_of(*row);
    if (start >= source->instructions.size() ||
        source->instructions[start].location == ptx::kNone) {
      continue;
    }
    if (const std::uint32_t label = past_way_into_label(*source, start); label != start) {
      const auto past = std::find_if(
          row, lines.end(), [&](const LineEntry& later) { return instruction_of(later) >= label; });
      const CodeAddress end =
          index + 1 < entries.size() ? entries[index + 1].address : function.code.end;
      if (past != lines.end()) entry.address = std::min(past->address, end);
    } else if (is_target[start] && is_copy_under_later_line(*source, start)) {
      entry.position.line = 0;
      entry.is_jump_target = true;
    }
  }
  add_loop_heads(*source, lines, entries);
}

std::vector<Stretch> CubinTracer::trace(const Function& function, const Variable& variable,
                                        const std::string& path) {
  const auto [unit, source] = find_source(function);
  if (source == nullptr) return trace_without_ptx(function, variable);
  const std::vector<LineEntry>& lines = ptx_lines_[function.index];
  const auto instruction_at = [&](CodeAddress address) {
    const auto row = std::partition_point(lines.begin(), lines.end(),
                                          [address](const auto& e) { return e.address < address; });
    return instruction_on_line(*source, row == lines.end() ? kNone : row->position.line);
  };
  const std::vector<ValueFlow::Change> changes =
      tracers_.try_emplace(function.index, *unit, *source)
          .first->second.trace(variable, path, instruction_at);

  std::vector<Stretch> stretches;
  const ValueFlow::Change* previous = nullptr;
  for (const LineEntry& row : running_lines_[function.index]) {
    const std::uint32_t instruction = instruction_on_line(*source, row.position.line);
    const ValueFlow::Change& change =
        *std::prev(std::partition_point(changes.begin(), changes.end(), [=](const auto& c) {
          return c.instruction <= instruction;
        }));
    if (&change == previous) continue;
    stretches.push_back(
        {previous != nullptr ? row.address : function.code.start, without_indices(change.copies)});
    previous = &change;
  }
  return stretches;
}

}  // namespace lanestep::symbols
