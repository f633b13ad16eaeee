#include "sim/endless_spin.hpp"

#include <map>

#include "ptx/instruction_facts.hpp"
#include "sim/groups.hpp"
#include "sim/inspect.hpp"
#include "sim/observers.hpp"
#include "sim/ops/atomics.hpp"
#include "sim/ops/loads.hpp"
#include "sim/ops/waits.hpp"
#include "sim/region_cache.hpp"
#include "sim/spaces.hpp"
#include "sim/warp_sketch.hpp"

namespace lanestep::sim {
namespace {

constexpr std::uint32_t kMostInstructions = 1 << 17;
constexpr std::size_t kMostSketches = 256;

bool is_clock(const ptx::Operand& operand) {
  using enum ptx::SpecialRegister;
  if (operand.kind != ptx::OperandKind::Special) return false;
  const ptx::SpecialRegister name = operand.special();
  return name == Clock || name == Clock64 || name == ClockHi || name == Globaltimer ||
         name == GlobaltimerLo || name == GlobaltimerHi;
}

bool only_computes(ptx::Opcode opcode) {
  using enum ptx::Opcode;
  return ptx::stays_in_registers(opcode) || opcode == Cvta || opcode == Isspacep ||
         opcode == Activemask;
}

// A sketch keeps neither the carry flag nor which other lanes are running.
bool has_hidden_input(ptx::Opcode opcode) {
  using enum ptx::Opcode;
  return opcode == Addc || opcode == Subc || opcode == Madc || opcode == Activemask;
}

// Under -G, libcu++ asserts that its back-off, which comes from a clock, is in range. An assertion
// of the user's may be a time limit, and so is a way out.
bool fails_libcudacxx_assertion(const Warp& warp) {
  const Group& group = warp.groups.front();
  const ptx::Instruction& instruction = *op_at(warp, group).instruction;
  if (instruction.opcode != ptx::Opcode::Call || instruction.guard != ptx::kNone) return false;
  const ptx::Module& module = warp.block->launch->program->module();
  const ptx::Operand& callee = warp.frames[group.frame].code->function.operands_of(instruction)[1];
  if (callee.kind != ptx::OperandKind::Function ||
      module.functions[callee.index].name != "__assertfail")
    return false;
  for (const ThreadFrame& frame : call_stack(warp, first_lane(group.lanes))) {
    const ptx::Function& function = frame.frame->code->function;
    const std::uint32_t location = function.instructions[frame.place.instruction].location;
    if (location == ptx::kNone) continue;
    const auto& files = module.units[function.unit].files;
    const auto file = files.find(function.locations[location].file);
    return file != files.end() && file->second.find("/cuda/std/__thread/") != std::string::npos;
  }
  return false;
}

// Follows every path of one group. Each bool result is false if the lanes may get out.
class PathSearch {
 public:
  PathSearch(const Launch& launch, RegionCache& regions) {
    step_.launch = &launch;
    step_.regions = &regions;
    step_.observers = &nobody_;
  }

  bool stays_in_loop(WarpSketch start) {
    pending_.push_back(std::move(start));
    while (!pending_.empty()) {
      WarpSketch sketch = std::move(pending_.back());
      pending_.pop_back();
      if (!run_to_fork(sketch) || visited_.size() > kMostSketches) return false;
    }
    // Lanes that part at an unknown branch may meet with values that no one sketch holds.
    return !(has_guessed_ && has_collective_);
  }

 private:
  bool run_to_fork(WarpSketch& sketch) {
    while (++instructions_ < kMostInstructions) {
      focus(step_, sketch.warp, sketch.group());
      const Op& op = *(step_.uncounted = step_.op);
      const LaneMask group = step_.lanes;
      const bool knows_guard = !op.guarded || sketch.knows_register(op.instruction->guard);
      const LaneMask lanes = knows_guard ? guarded_lanes(step_, op) : group;
      if (lanes == 0) {
        ++sketch.group().pc;
      } else if (has_guessed_ && fails_libcudacxx_assertion(sketch.warp)) {
        return true;
      } else if (op.flow != Flow::Branch) {
        set_lanes(step_, lanes);
        if (!run(sketch, op, knows_guard, knows_guard && lanes == group)) return false;
      } else if (knows_guard && lanes == group && op.target > op.index) {
        sketch.group().pc = op.target;
      } else {
        has_guessed_ |= !knows_guard;
        visit(sketch, op.target, lanes);
        visit(sketch, op.index + 1, knows_guard ? group & ~lanes : group);
        return true;
      }
    }
    return false;
  }

  void visit(WarpSketch sketch, std::uint32_t pc, LaneMask lanes) {
    if (lanes == 0) return;
    sketch.keep_only(lanes);
    sketch.group().pc = pc;
    const auto [entry, is_new] = visited_.try_emplace(sketch.position(), sketch);
    if (is_new || entry->second.widen(sketch)) pending_.push_back(entry->second);
  }

  // `by_all`: every lane of the group is sure to run it.
  bool run(WarpSketch& sketch, const Op& op, bool knows_guard, bool by_all) {
    using enum ptx::Opcode;
    const ptx::Opcode opcode = op.instruction->opcode;
    if (opcode == Call) return by_all && call(sketch, op);
    if (opcode == Ret) return by_all && return_from_call(sketch, op);
    const ptx::Function& function = sketch.frame().code->function;
    const auto operands = function.operands_of(*op.instruction);
    bool known = knows_guard && !has_hidden_input(opcode);
    bool knows_address = knows_guard;
    const auto consider = [&](const ptx::Operand& operand) {
      const bool is_register = operand.kind == ptx::OperandKind::Register;
      if (!ptx::is_read(operand.role) ||
          (is_register ? sketch.knows_register(operand.index) : !is_clock(operand)))
        return;
      known = false;
      knows_address &= !ptx::is_address(operand.role);
    };
    for (const ptx::Operand& operand : operands) {
      consider(operand);
      for (const ptx::Operand& element : function.elements_of(operand)) consider(element);
    }

    if (only_computes(opcode)) {
      if (known) op.run(step_, op);
    } else if (opcode == Ld || opcode == Ldu) {
      if (!knows_address) return false;
      known = load(sketch, op);
    } else if (opcode == St) {
      if (!knows_address || !store(sketch, op, known, by_all)) return false;
    } else if (opcode != Nanosleep && opcode != Fence && opcode != Membar) {
      if (!known || !poll(op)) return false;
    }
    function.for_each_register(operands, [&](const ptx::Operand& operand) {
      if (ptx::is_written(operand.role) && (by_all || !known))
        sketch.set_register_known(operand.index, known);
    });
    ++sketch.group().pc;
    return true;
  }

  bool poll(const Op& op) {
    using enum ptx::Opcode;
    const ptx::Opcode opcode = op.instruction->opcode;
    if (opcode == Atom || opcode == Red) return rehearse_atomic(step_, op);
    if (is_collective(op)) {
      has_collective_ = true;
      return complete_collective_alone(step_, op);
    }
    if (opcode != MbarrierTestWait && opcode != MbarrierTryWait) return false;
    op.run(step_, op);
    return true;
  }

  // Whether the value is known.
  bool load(const WarpSketch& sketch, const Op& op) {
    const auto addresses = addresses_of(step_, op.addresses[0]);
    const Transfer transfer = transfer_of(*op.instruction);
    op.run(step_, op);
    for (const unsigned lane : LanesOf{step_.lanes}) {
      const auto [space, address] = resolve_space(transfer.space, addresses[lane]);
      if (space == ptx::Space::Local && !sketch.knows_local(address, transfer.size())) return false;
    }
    return true;
  }

  bool store(WarpSketch& sketch, const Op& op, bool known, bool by_all) {
    const auto addresses = addresses_of(step_, op.addresses[0]);
    const Transfer transfer = transfer_of(*op.instruction);
    for (const unsigned lane : LanesOf{step_.lanes}) {
      if (resolve_space(transfer.space, addresses[lane]).space != ptx::Space::Local) return false;
      by_all &= addresses[lane] == addresses[first_lane(step_.lanes)];
    }
    // Running it would read a clock, and so move it on.
    if (is_clock(sketch.frame().code->function.operands_of(*op.instruction)[1])) return false;
    op.run(step_, op);
    for (const unsigned lane : LanesOf{by_all || !known ? step_.lanes : 0}) {
      sketch.set_local_known(resolve_space(transfer.space, addresses[lane]).address,
                             transfer.size(), known);
    }
    return true;
  }

  bool call(WarpSketch& sketch, const Op& op) {
    const Frame caller = sketch.frame();
    const auto operands = caller.code->function.operands_of(*op.instruction);
    if (operands[1].kind != ptx::OperandKind::Function ||
        !step_.launch->program->module().functions[operands[1].index].is_defined)
      return false;
    op.run(step_, op);
    const Frame& callee = sketch.frame();
    sketch.set_local_known(callee.local_base, callee.local_top - callee.local_base, true);
    return pass(sketch, caller, callee, false);
  }

  bool return_from_call(WarpSketch& sketch, const Op& op) {
    const Frame callee = sketch.frame();
    if (callee.parent == ptx::kNone) return false;
    op.run(step_, op);
    return pass(sketch, sketch.frame(), callee, true);
  }

  // The values have been copied; this copies whether they are known.
  static bool pass(WarpSketch& sketch, const Frame& caller, const Frame& callee, bool results) {
    const auto address_of = [](const Frame& frame, std::uint32_t variable) {
      return frame.local_base + frame.code->layout.offset_of(frame.code->function, variable);
    };
    bool in_memory = true;
    for_each_passed(
        caller, callee, results, [&](const ptx::Operand& operand, std::uint32_t variable) {
          const ptx::Variable& declared = callee.code->function.variables[variable];
          in_memory &=
              operand.kind == ptx::OperandKind::FrameVariable && declared.space != ptx::Space::Reg;
          if (!in_memory) return;
          std::uint64_t from = address_of(caller, operand.index);
          std::uint64_t to = address_of(callee, variable);
          if (results) std::swap(from, to);
          for (std::uint64_t byte = 0; byte < declared.size; ++byte)
            sketch.set_local_known(to + byte, 1, sketch.knows_local(from + byte, 1));
        });
    return in_memory;
  }

  Observers nobody_;
  Step step_;
  std::vector<WarpSketch> pending_;
  std::map<std::vector<std::uint32_t>, WarpSketch> visited_;
  std::uint32_t instructions_ = 0;
  bool has_guessed_ = false;
  bool has_collective_ = false;
};

}  // namespace

bool spins_endlessly(const Cluster& cluster) {
  const Launch& launch = *cluster.blocks.front().launch;
  RegionCache regions;
  regions.use(*launch.memory, launch.device);
  try {
    for (const Block& block : cluster.blocks) {
      for (const Warp& warp : block.warps) {
        if (warp.held) return false;
        for (const Group& group : warp.groups) {
          if (group.wait == Wait::None && !PathSearch(launch, regions).stays_in_loop({warp, group}))
            return false;
        }
      }
    }
  } catch (const FaultRaised&) {
    return false;
  }
  return true;
}

}  // namespace lanestep::sim
