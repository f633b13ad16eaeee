#include "check/values/held_numbers.hpp"

#include "ptx/instruction_facts.hpp"

namespace lanestep::check {
namespace {

// Signs are set, and halves packed, with integer instructions.
bool passes_number_on(const Scene& scene) {
  using enum ptx::Opcode;
  const ptx::Opcode opcode = scene.instruction().opcode;
  return opcode == Mov || opcode == Selp || opcode == And || opcode == Or || opcode == Xor ||
         opcode == Prmt || (opcode != Set && numbers_in(scene.operands().front().type) != 0);
}

// Bits of no floating-point type count as not finite.
LaneMask lanes_not_finite(const Scene& scene, const ptx::Operand& operand) {
  std::vector<Numbers> numbers;
  append_numbers(scene, operand, numbers);
  return numbers.empty() ? kAllLanes : oddities_in(numbers).lanes();
}

// The index in Function::variables of what an ld.param or st.param names, or ptx::kNone.
std::uint32_t parameter_of(const Scene& scene, ptx::Opcode opcode) {
  if (scene.instruction().opcode != opcode || scene.instruction().space() != ptx::Space::Param)
    return ptx::kNone;
  return ptx::frame_variable_at(scene.function(),
                                scene.operands()[opcode == ptx::Opcode::Ld ? 1 : 0]);
}

// The library's helpers stay calls in optimised code, and their callers may discard the result.
bool returns_from_helper(const Scene& scene) {
  return scene.function().name.starts_with("__internal_") &&
         parameter_of(scene, ptx::Opcode::St) < scene.function().result_count;
}

}  // namespace

void HeldNumbers::Held::add(const Held& other, LaneMask mask) {
  mask &= other.lanes;
  if (mask != 0) makings.resize(kWarpSize);
  for (const unsigned lane : LanesOf{mask}) makings[lane] = other.makings[lane];
  lanes |= mask;
}

void HeldNumbers::Held::assign(const Held& other, LaneMask mask) {
  lanes &= ~mask;
  add(other, mask);
}

void HeldNumbers::start_block(const sim::Block& block) {
  if (blocks_.size() <= block.slot) blocks_.resize(block.slot + 1);
  blocks_[block.slot].assign(block.warps.size(), {});
}

HeldNumbers::Held HeldNumbers::inherited_by_results(const Scene& scene) {
  Held result;
  if (!passes_number_on(scene)) return result;
  const Held* values = values_of(scene);
  const auto operands = scene.operands();
  for (std::size_t position = 1; position < operands.size(); ++position) {
    LaneMask lanes = kAllLanes;
    if (scene.instruction().opcode == ptx::Opcode::Selp &&
        operands[3].kind == ptx::OperandKind::Register) {
      const LaneMask chosen =
          scene.step.registers.predicate(scene.frame().code->register_slots[operands[3].index]);
      lanes = (position == 1) != operands[3].negated ? chosen : ~chosen;
    }
    scene.function().for_each_register(
        operands.subspan(position, 1),
        [&](const ptx::Operand& operand) { result.add(values[operand.index], lanes); });
  }
  return result;
}

void HeldNumbers::assign_results(const Scene& scene, const Held& value) {
  Held* values = values_of(scene);
  scene.function().for_each_register(scene.operands(), [&](const ptx::Operand& operand) {
    if (ptx::is_written(operand.role)) values[operand.index].assign(value, scene.step.lanes);
  });
}

void HeldNumbers::release(const Scene& scene, const ptx::Operand& operand) {
  Held& value = values_of(scene)[operand.index];
  const LaneMask lanes = value.lanes & scene.step.lanes;
  if (lanes == 0) return;
  value.lanes &= ~lanes;
  for (const unsigned lane : LanesOf{lanes & lanes_not_finite(scene, operand)}) {
    const Making& making = *value.makings[lane];
    findings_.add({kind_, scene.work->kernel->key_of(making.site)}, lane_bit(lane), [&] {
      Finding finding = making.describe(scene, kind_, lane);
      finding.events.push_back(scene.event("use", lane));
      finding.notes.emplace_back(
          "If that line calls a maths function, these may be its inner values; -G shows its "
          "arguments.");
      return finding;
    });
  }
}

void HeldNumbers::before_instruction(const Scene& scene) {
  if (!warp_of(scene).holds_any) return;
  if (ptx::stays_in_registers(scene.instruction().opcode)) {
    inherited_ = inherited_by_results(scene);
    return;
  }
  Held* values = values_of(scene);
  Held* variables = values + scene.function().registers.size();
  const bool returns = returns_from_helper(scene);
  scene.function().for_each_register(scene.operands(), [&](const ptx::Operand& operand) {
    if (operand.role != ptx::Role::Read && operand.role != ptx::Role::ReadWrite) return;
    if (!returns) return release(scene, operand);
    variables[parameter_of(scene, ptx::Opcode::St)].add(values[operand.index], scene.step.lanes);
  });
  const std::uint32_t loaded = parameter_of(scene, ptx::Opcode::Ld);
  assign_results(scene, loaded != ptx::kNone ? variables[loaded] : Held{});
}

void HeldNumbers::after_instruction(const Scene& scene) {
  if (!warp_of(scene).holds_any || !ptx::stays_in_registers(scene.instruction().opcode)) return;
  if (inherited_.lanes != 0) inherited_.lanes &= lanes_not_finite(scene, scene.operands().front());
  assign_results(scene, inherited_);
}

void HeldNumbers::hold(const Scene& scene, const Making& making, LaneMask lanes) {
  if (lanes == 0 || !findings_.wants(kind_)) return;
  warp_of(scene).holds_any = true;
  const Held made{lanes, {kWarpSize, std::make_shared<const Making>(making)}};
  scene.function().for_each_register(scene.operands().first(1), [&](const ptx::Operand& result) {
    values_of(scene)[result.index].add(made, lanes);
  });
}

void HeldNumbers::call(const Scene& scene, const sim::Frame& callee) {
  warp_of(scene).table.forget(*scene.step.warp, callee, scene.step.lanes);
}

void HeldNumbers::return_from(const Scene& scene, const sim::Frame& caller,
                              const sim::Frame& callee) {
  Warp& warp = warp_of(scene);
  if (!warp.holds_any) return;
  const auto variables_of = [&](const sim::Frame& frame) {
    return warp.table.of(*scene.step.warp, frame) + frame.code->function.registers.size();
  };
  for_each_passed(caller, callee, true, [&](const ptx::Operand& operand, std::uint32_t variable) {
    if (operand.kind == ptx::OperandKind::FrameVariable)
      variables_of(caller)[operand.index].assign(variables_of(callee)[variable], scene.step.lanes);
  });
}

}  // namespace lanestep::check
