#include "check/values/register_taints.hpp"

namespace lanestep::check {
namespace {

LaneTaint taint_in(std::span<const LaneTaint> registers, const ptx::Operand& operand) {
  return operand.kind == ptx::OperandKind::Register ? registers[operand.index] : LaneTaint{};
}

LaneMask predicate_value(const Scene& scene, const ptx::Operand& operand) {
  if (operand.kind != ptx::OperandKind::Register) return operand.value != 0 ? kAllLanes : 0;
  const LaneMask value =
      scene.step.registers.predicate(scene.frame().code->register_slots[operand.index]);
  return operand.negated ? ~value : value;
}

// `a && b` is defined where one side is a defined false, and `a || b` where it is a defined true.
LaneTaint short_circuit(const Scene& scene, std::span<const LaneTaint> registers) {
  const auto operands = scene.operands();
  const LaneMask flip = scene.instruction().opcode == ptx::Opcode::And ? kAllLanes : 0;
  LaneTaint result;
  LaneMask decided = 0;
  for (const ptx::Operand& operand : operands.subspan(1)) {
    const LaneTaint side = taint_in(registers, operand);
    result.add(side);
    decided |= ~side.lanes & (predicate_value(scene, operand) ^ flip);
  }
  return result.within(~decided);
}

LaneTaint selected(const Scene& scene, std::span<const LaneTaint> registers) {
  const auto operands = scene.operands();
  const LaneMask first = predicate_value(scene, operands[3]);
  LaneTaint result = taint_in(registers, operands[1]).within(first);
  result.add(taint_in(registers, operands[2]).within(~first));
  result.add(taint_in(registers, operands[3]));
  return result;
}

// Undefined only where every part is.
LaneTaint packed(std::span<const LaneTaint> registers, std::span<const ptx::Operand> parts) {
  LaneTaint result{kAllLanes};
  for (const ptx::Operand& part : parts) {
    const LaneTaint taint = taint_in(registers, part);
    result = {result.lanes & taint.lanes, taint.taint};
  }
  return result;
}

// The lane whose value `lane` gets; from the manual's description of shfl.sync.
unsigned shuffle_source(const ptx::Instruction& instruction, unsigned lane, std::uint32_t b,
                        std::uint32_t c) {
  const int own = static_cast<int>(lane);
  const int offset = static_cast<int>(b % kWarpSize);
  const int segment = static_cast<int>(c >> 8 & 31);
  const int limit = (own & segment) | (static_cast<int>(c % kWarpSize) & ~segment);
  if (instruction.has(ptx::Modifier::Up)) return own - offset >= limit ? own - offset : lane;
  const int source = instruction.has(ptx::Modifier::Down)   ? own + offset
                     : instruction.has(ptx::Modifier::Bfly) ? own ^ offset
                                                            : (own & segment) | (offset & ~segment);
  return source <= limit ? source : lane;
}

// That has its own report.
bool is_outside_own_mask(const sim::Party& party, unsigned lane) {
  const sim::Op& op = *party.op;
  return op.instruction->has(ptx::Modifier::Sync) &&
         !has_lane(party.registers.get<LaneMask>(op.slots[op.slot_count - 1], lane), lane);
}

}  // namespace

void RegisterTaints::clear() {
  if (std::exchange(any_, false)) table_.clear();
}

void RegisterTaints::mark_unassigned(const sim::Warp& warp, const sim::Frame& frame, LaneMask lanes,
                                     std::span<const std::uint32_t> registers) {
  any_ |= !registers.empty();
  for (const std::uint32_t reg : registers) table_.of(warp, frame)[reg].add({lanes});
}

LaneTaint RegisterTaints::of(const Scene& scene, const ptx::Operand& operand) {
  if (!any_ || operand.kind != ptx::OperandKind::Register) return {};
  return table_.of(*scene.step.warp, scene.frame())[operand.index];
}

void RegisterTaints::set(const Scene& scene, const ptx::Operand& operand, LaneTaint value) {
  if (operand.kind != ptx::OperandKind::Register || value.lanes == 0) return;
  any_ = true;
  table_.of(*scene.step.warp, scene.frame())[operand.index].add(value);
}

LaneTaint RegisterTaints::result_of(const Scene& scene,
                                    std::span<const LaneTaint> registers) const {
  const ptx::Function& function = scene.function();
  const ptx::Instruction& instruction = scene.instruction();
  const auto operands = scene.operands();
  const bool on_predicates = instruction.type() == ptx::Type::Pred;
  switch (instruction.opcode) {
    case ptx::Opcode::Mov:
      if (operands[1].element_count != 0)
        return packed(registers, function.elements_of(operands[1]));
      return taint_in(registers, operands[1]);
    case ptx::Opcode::Selp:
      return selected(scene, registers);
    case ptx::Opcode::And:
      if (on_predicates) return short_circuit(scene, registers);
      break;
    case ptx::Opcode::Or:
      return on_predicates ? short_circuit(scene, registers)
                           : packed(registers, operands.subspan(1));
    case ptx::Opcode::Bfi:
    case ptx::Opcode::Prmt:
    case ptx::Opcode::Shf:
      return packed(registers, operands.subspan(1, 2));
    case ptx::Opcode::Lop3:
    case ptx::Opcode::Atom:
      return {};
    default:
      // Lanes of a collective or a matrix instruction do not depend on their own operands alone.
      if (scene.step.op->flow != sim::Flow::Plain) return {};
  }
  LaneTaint result;
  function.for_each_register(operands, [&](const ptx::Operand& operand) {
    if (operand.role == ptx::Role::Read || operand.role == ptx::Role::ReadWrite)
      result.add(registers[operand.index]);
  });
  // Compilers widen, narrow and shift the parts of a structure that they only copy.
  const bool moves_bits =
      instruction.opcode == ptx::Opcode::Shl || instruction.opcode == ptx::Opcode::Shr ||
      (instruction.opcode == ptx::Opcode::Cvt && !ptx::is_float(instruction.type()));
  result.taint.computed |= !moves_bits;
  return result;
}

void RegisterTaints::run(const Scene& scene, UndefinedReads& reads) {
  const ptx::Function& function = scene.function();
  const ptx::Instruction& instruction = scene.instruction();
  const std::span registers(table_.of(*scene.step.warp, scene.frame()), function.registers.size());
  const auto steer = [&](LaneTaint& value, LaneMask lanes, std::string_view consequence) {
    if ((value.lanes & lanes) == 0) return;
    reads.report_use(value.taint, scene, value.lanes & lanes, consequence);
    value.lanes &= ~lanes;
  };
  // nvcc moves an unassigned variable between registers in places that are not in the source.
  const auto note_if_unassigned = [&](std::uint32_t reg, LaneMask readers) {
    LaneTaint& value = registers[reg];
    if ((value.lanes & readers) != 0 && value.taint.read == 0)
      value.taint = reads.note_unassigned(scene, reg, first_lane(value.lanes & readers));
  };
  if (instruction.opcode != ptx::Opcode::Mov) {
    function.for_each_register(scene.operands(), [&](const ptx::Operand& operand) {
      if (operand.role != ptx::Role::Write) note_if_unassigned(operand.index, scene.step.lanes);
    });
  }
  if (instruction.guard != ptx::kNone) {
    note_if_unassigned(instruction.guard, scene.step.warp->active_lanes());
    steer(registers[instruction.guard], scene.step.warp->active_lanes(), "decides a branch");
  }
  const LaneMask lanes = scene.step.lanes;
  if (lanes == 0 || exchanges_values(instruction.opcode)) return;

  const LaneTaint result = result_of(scene, registers);
  function.for_each_register(scene.operands(), [&](const ptx::Operand& operand) {
    if (operand.role == ptx::Role::Control)
      steer(registers[operand.index], lanes, "steers an instruction");
    if (ptx::is_address(operand.role) && operand.role != ptx::Role::HintAddress) {
      steer(registers[operand.index], lanes, "makes an address");
    }
  });
  function.for_each_register(scene.operands(), [&](const ptx::Operand& operand) {
    if (ptx::is_written(operand.role)) registers[operand.index].assign(lanes, result);
  });
}

void RegisterTaints::run_shuffle(const Scene& scene, std::span<const sim::Party> parties,
                                 UndefinedReads& reads) {
  LaneMask present = 0;
  for (const sim::Party& party : parties) present |= party.lanes;
  if (!any_ && present == kAllLanes) return;
  const sim::Warp& warp = *scene.step.warp;
  const auto operands_of = [&](const sim::Party& party) {
    return warp.frames[party.frame].code->function.operands_of(*party.op->instruction);
  };
  LaneTaint offered;
  for (const sim::Party& party : parties) {
    const ptx::Operand& value = operands_of(party)[1];
    if (value.kind != ptx::OperandKind::Register) continue;
    offered.add(table_.of(warp, warp.frames[party.frame])[value.index].within(party.lanes));
  }
  for (const sim::Party& party : parties) {
    const sim::Frame& frame = warp.frames[party.frame];
    const auto operands = operands_of(party);
    const bool has_predicate = operands[0].element_count != 0;
    const sim::Slot* inputs = party.op->slots + (has_predicate ? 2 : 1);
    LaneTaint taken{0, offered.lanes != 0 ? offered.taint : Taint{}};
    const bool reduces = party.op->instruction->opcode == ptx::Opcode::Redux;
    if (offered.lanes != 0 && reduces) taken = {party.lanes, {offered.taint.read, true}};
    for (const unsigned lane : LanesOf{reduces ? 0 : party.lanes}) {
      if (is_outside_own_mask(party, lane)) continue;
      const unsigned source = shuffle_source(*party.op->instruction, lane,
                                             party.registers.get<std::uint32_t>(inputs[1], lane),
                                             party.registers.get<std::uint32_t>(inputs[2], lane));
      if (!has_lane(present, source) && taken.taint.read == 0)
        taken.taint = reads.note_absent_lane(scene, party, lane, source);
      if (has_lane(offered.lanes | ~present, source)) taken.lanes |= lane_bit(lane);
    }
    any_ |= taken.lanes != 0;
    if (!any_) continue;
    frame.code->function.for_each_register(operands.first(1), [&](const ptx::Operand& result) {
      const bool is_predicate =
          frame.code->function.registers[result.index].type == ptx::Type::Pred;
      table_.of(warp, frame)[result.index].assign(party.lanes, is_predicate ? LaneTaint{} : taken);
    });
  }
}

}  // namespace lanestep::check
