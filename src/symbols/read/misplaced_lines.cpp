#include "symbols/read/misplaced_lines.hpp"

#include <algorithm>

namespace lanestep::symbols {

std::uint32_t past_way_into_label(const ptx::Function& source, std::uint32_t start) {
  const auto& all = source.instructions;
  const auto is_move = [](const ptx::Instruction& each) { return each.opcode == ptx::Opcode::Mov; };
  const auto jump = std::find_if_not(all.begin() + start, all.end(), is_move);
  if (jump == all.end() || jump->guard != ptx::kNone) return start;
  const auto label = static_cast<std::uint32_t>(jump + 1 - all.begin());
  const auto jumps_to_label = [&](const ptx::Instruction& each) {
    if (each.opcode != ptx::Opcode::Bra) return false;
    const ptx::Operand& target = source.operands_of(each).front();
    return target.kind == ptx::OperandKind::Label && target.index == label;
  };
  if (!jumps_to_label(*jump)) return start;
  const auto work = std::find_if_not(jump + 1, all.end(), is_move);
  const bool has_statement =
      work != all.end() && work->opcode != ptx::Opcode::Bra && work->location != ptx::kNone &&
      source.locations[work->location].line == source.locations[all[start].location].line;
  return has_statement && std::any_of(all.begin(), jump, jumps_to_label) ? label : start;
}

bool is_copy_under_later_line(const ptx::Function& source, std::uint32_t start) {
  const auto& all = source.instructions;
  const auto line_of = [&](const ptx::Instruction& each) {
    return each.location == ptx::kNone ? 0 : source.locations[each.location].line;
  };
  const auto next = std::find_if_not(all.begin() + start, all.end(), [&](const auto& each) {
    return each.location == all[start].location && each.opcode == ptx::Opcode::Mov;
  });
  const auto line = line_of(all[start]);
  return start > 0 && next != all.end() && line_of(all[start - 1]) <= line_of(*next) &&
         line_of(*next) < line &&
         std::any_of(next, all.end(), [&](const auto& each) { return line_of(each) == line; });
}

std::vector<bool> loop_heads(const ptx::Function& source) {
  std::vector<bool> is_head(source.instructions.size() + 1);
  for (std::uint32_t i = 0; i < source.instructions.size(); ++i) {
    if (source.instructions[i].opcode != ptx::Opcode::Bra) continue;
    const ptx::Operand& target = source.operands_of(source.instructions[i]).front();
    if (target.kind == ptx::OperandKind::Label && target.index <= i) is_head[target.index] = true;
  }
  return is_head;
}

}  // namespace lanestep::symbols
