#include "check/races/used_results.hpp"

#include <algorithm>

#include "ptx/instruction_facts.hpp"

namespace lanestep::check {
namespace {

enum class Fate : std::uint8_t { Dropped, Returned, Used };

bool is_parameter_access(const ptx::Instruction& instruction, ptx::Opcode opcode) {
  return instruction.opcode == opcode && instruction.space() == ptx::Space::Param;
}

bool stores_result(const ptx::Function& function, const ptx::Instruction& instruction) {
  if (!is_parameter_access(instruction, ptx::Opcode::St)) return false;
  return ptx::frame_variable_at(function, function.operands_of(instruction)[0]) <
         function.result_count;
}

// What becomes of the registers that `source` writes, and of their copies.
Fate fate_of(const ptx::Function& function, const ptx::Instruction& source) {
  std::vector<std::uint32_t> holders;
  const auto hold_results = [&](const ptx::Instruction& instruction) {
    function.for_each_register(function.operands_of(instruction), [&](const ptx::Operand& reg) {
      if (ptx::is_written(reg.role) && std::ranges::count(holders, reg.index) == 0)
        holders.push_back(reg.index);
    });
  };
  hold_results(source);
  Fate fate = Fate::Dropped;
  for (std::size_t next = 0; next < holders.size(); ++next) {
    for (const ptx::Instruction& instruction : function.instructions) {
      bool reads = false;
      function.for_each_register(function.operands_of(instruction), [&](const ptx::Operand& reg) {
        reads |= ptx::is_read(reg.role) && reg.index == holders[next];
      });
      if (!reads) continue;
      if (instruction.opcode == ptx::Opcode::Mov) {
        hold_results(instruction);
      } else if (stores_result(function, instruction)) {
        fate = Fate::Returned;
      } else {
        return Fate::Used;
      }
    }
  }
  return fate;
}

// Under -G an atomic lies some calls deep.
bool reaches_a_use(const Scene& scene) {
  Fate fate = fate_of(scene.function(), scene.instruction());
  for (const sim::Frame* frame = &scene.frame(); fate == Fate::Returned && frame->depth != 0;) {
    const std::size_t after_call = frame->call + 1;
    frame = &scene.step.warp->frames[frame->parent];
    const ptx::Function& caller = frame->code->function;
    const auto rest = std::span(caller.instructions).subspan(after_call);
    fate = Fate::Dropped;
    for (const ptx::Instruction& instruction : rest) {
      if (!is_parameter_access(instruction, ptx::Opcode::Ld)) break;
      fate = std::max(fate, fate_of(caller, instruction));
    }
  }
  return fate != Fate::Dropped;
}

}  // namespace

bool UsedResults::is_used(const Scene& scene) {
  const auto [known, is_new] = by_site_.try_emplace(scene.site_key());
  if (is_new) known->second = reaches_a_use(scene);
  return known->second;
}

}  // namespace lanestep::check
