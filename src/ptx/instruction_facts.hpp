// Small questions about instructions that several analyses ask.
#pragma once

#include <cstdint>

#include "ptx/module.hpp"

namespace lanestep::ptx {

// It makes registers from registers: the table has those before Ld.
constexpr bool stays_in_registers(Opcode opcode) {
  return opcode != Opcode::Unknown && opcode < Opcode::Ld;
}

// The index in Function::variables of what an address names, or kNone.
inline std::uint32_t frame_variable_at(const Function& function, const Operand& address) {
  if (address.element_count == 0) return kNone;
  const Operand& base = function.elements_of(address).front();
  return base.kind == OperandKind::FrameVariable ? base.index : kNone;
}

}  // namespace lanestep::ptx
