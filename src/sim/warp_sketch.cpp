#include "sim/warp_sketch.hpp"

#include <algorithm>

namespace lanestep::sim {
namespace {

bool any_flag(const std::vector<bool>& flags, std::uint64_t first, std::uint64_t count = 1) {
  for (std::uint64_t at = first; at - first < count && at < flags.size(); ++at) {
    if (flags[at]) return true;
  }
  return false;
}

void set_flags(std::vector<bool>& flags, std::uint64_t first, std::uint64_t count, bool value) {
  if (flags.size() < first + count) flags.resize(first + count);
  for (std::uint64_t at = first; at < first + count; ++at) flags[at] = value;
}

std::uint32_t differing_bits(const Row& a, const Row& b, LaneMask lanes) {
  std::uint32_t bits = 0;
  for (const unsigned lane : LanesOf{lanes}) bits |= a[lane] ^ b[lane];
  return bits;
}

std::uint32_t rows_of_register(const Code& code, std::uint32_t reg) {
  return rows_for(ptx::size_of(code.function.registers[reg].type));
}

}  // namespace

WarpSketch::WarpSketch(const Warp& original, const Group& group) : warp(original) {
  warp.groups = {group};
  warp.stamps.clear();
  keep_only(group.lanes);
}

void WarpSketch::keep_only(LaneMask lanes) {
  group().lanes = lanes;
  for (Frame& frame : warp.frames) frame.lanes &= lanes;
}

std::vector<std::uint32_t> WarpSketch::position() const {
  const Group& group = warp.groups.front();
  std::vector position{group.lanes, group.pc};
  for (std::uint32_t index = group.frame; index != ptx::kNone; index = warp.frames[index].parent)
    position.insert(position.end(),
                    {warp.frames[index].code->function_index, warp.frames[index].call});
  return position;
}

bool WarpSketch::knows_register(std::uint32_t reg) const {
  const Slot slot = frame().code->register_slots[reg];
  if (slot.bank() == Bank::Predicates)
    return !any_flag(unknown_predicates_, frame().predicate_base + slot.index());
  return !any_flag(unknown_rows_, frame().row_base + slot.index(),
                   rows_of_register(*frame().code, reg));
}

void WarpSketch::set_register_known(std::uint32_t reg, bool known) {
  const Slot slot = frame().code->register_slots[reg];
  if (slot.bank() == Bank::Predicates)
    return set_flags(unknown_predicates_, frame().predicate_base + slot.index(), 1, !known);
  set_flags(unknown_rows_, frame().row_base + slot.index(), rows_of_register(*frame().code, reg),
            !known);
}

bool WarpSketch::knows_local(std::uint64_t address, std::uint64_t size) const {
  return !any_flag(unknown_local_, address, size);
}

void WarpSketch::set_local_known(std::uint64_t address, std::uint64_t size, bool known) {
  set_flags(unknown_local_, address, size, !known);
}

bool WarpSketch::widen(const WarpSketch& other) {
  const LaneMask lanes = group().lanes;
  bool widened = false;
  const auto merge = [&](std::vector<bool>& ours, const std::vector<bool>& theirs, std::uint32_t at,
                         bool differs) {
    if (any_flag(ours, at) || !(differs || any_flag(theirs, at))) return;
    set_flags(ours, at, 1, true);
    widened = true;
  };
  const Frame& top = frame();
  for (std::uint32_t at = 0; at < top.row_base + top.code->row_count; ++at) {
    merge(unknown_rows_, other.unknown_rows_, at,
          differing_bits(warp.rows[at], other.warp.rows[at], lanes) != 0);
  }
  for (std::uint32_t at = 0; at < top.predicate_base + top.code->predicate_count; ++at) {
    merge(unknown_predicates_, other.unknown_predicates_, at,
          ((warp.predicates[at] ^ other.warp.predicates[at]) & lanes) != 0);
  }
  const std::size_t words =
      std::min<std::size_t>({rows_for(top.local_top), warp.local.size(), other.warp.local.size()});
  for (std::uint32_t word = 0; word < words; ++word) {
    const std::uint32_t bits = differing_bits(warp.local[word], other.warp.local[word], lanes);
    for (std::uint32_t byte = 0; byte < 4; ++byte)
      merge(unknown_local_, other.unknown_local_, 4 * word + byte, (bits >> 8 * byte & 0xff) != 0);
  }
  return widened;
}

}  // namespace lanestep::sim
