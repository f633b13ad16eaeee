// Follows undefined values through one warp's registers. It errs towards "defined": a value that is
// partly defined, as a packed word or a bit field, counts as defined.
#pragma once

#include <span>

#include "check/values/frame_table.hpp"
#include "check/values/undefined_reads.hpp"
#include "sim/observer.hpp"

namespace lanestep::check {

// An undefined value in some lanes.
struct LaneTaint {
  LaneMask lanes = 0;
  Taint taint;

  LaneTaint within(LaneMask mask) const { return {lanes & mask, taint}; }
  void add(LaneTaint other) {
    if (other.lanes != 0) *this = {lanes | other.lanes, other.taint};
  }
  // Replaces what the lanes of `mask` hold.
  void assign(LaneMask mask, LaneTaint value) {
    lanes &= ~mask;
    add(value.within(mask));
  }
};

// Their results are settled by run_shuffle, once all their lanes have met.
inline bool exchanges_values(ptx::Opcode opcode) {
  return opcode == ptx::Opcode::Shfl || opcode == ptx::Opcode::Redux;
}

class RegisterTaints {
 public:
  // Until some register is tainted, only run_shuffle needs calling.
  bool any() const { return any_; }
  void clear();

  // Reports a value that steers the instruction, and gives its results their operands' taints.
  void run(const Scene& scene, UndefinedReads& reads);
  void run_shuffle(const Scene& scene, std::span<const sim::Party> parties, UndefinedReads& reads);
  void enter(const sim::Warp& warp, const sim::Frame& callee, LaneMask lanes) {
    table_.forget(warp, callee, lanes);
  }
  void mark_unassigned(const sim::Warp& warp, const sim::Frame& frame, LaneMask lanes,
                       std::span<const std::uint32_t> registers);

  // An operand that is not a register is defined.
  LaneTaint of(const Scene& scene, const ptx::Operand& operand);
  void set(const Scene& scene, const ptx::Operand& operand, LaneTaint value);

 private:
  LaneTaint result_of(const Scene& scene, std::span<const LaneTaint> registers) const;

  bool any_ = false;
  FrameTable<LaneTaint> table_;
};

}  // namespace lanestep::check
