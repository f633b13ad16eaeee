#include "check/lane_addresses.hpp"
#include "check/values/printf_arguments.hpp"
#include "check/values/uninitialised_checker.hpp"

namespace lanestep::check {
namespace {

// The registers of a load or store, one for each element.
std::span<const ptx::Operand> value_operands(const Scene& scene, std::size_t position) {
  const ptx::Operand& operand = scene.operands()[position];
  return operand.element_count != 0 ? scene.function().elements_of(operand)
                                    : std::span(&operand, 1);
}

// Calls visit(address, size) for each run of neighbouring lanes' bytes.
template <typename Visit>
void for_each_run(const sim::AccessEvent& event, const Visit& visit) {
  std::uint64_t start = event.addresses[first_lane(event.lanes)];
  std::uint64_t end = start;
  for (const unsigned lane : LanesOf{event.lanes}) {
    if (event.addresses[lane] != end) {
      visit(start, end - start);
      start = event.addresses[lane];
    }
    end = event.addresses[lane] + event.size;
  }
  visit(start, end - start);
}

// Calls visit(address, lanes) for each distinct address; in local memory there is mostly one.
template <typename Visit>
void for_each_address(const sim::AccessEvent& event, const Visit& visit) {
  for (LaneMask left = event.lanes; left != 0;) {
    const LaneMask same = lanes_like_first(event.addresses, left);
    visit(event.addresses[first_lane(left)], same);
    left &= ~same;
  }
}

// Compilers copy a structure, padding included, as a row of stores with one source position, or in
// a loop over its bytes. Padding is shorter than 8 bytes.
bool may_copy_padding(const Scene& scene, std::uint32_t size) {
  if (size == 1 || size >= 8) return size == 1;
  const ptx::Function& function = scene.function();
  const auto position_of = [&](const sim::Op& op) {
    const std::uint32_t index = op.instruction->location;
    const ptx::Location location =
        index != ptx::kNone ? function.locations[index] : ptx::Location{};
    return std::pair(location.line, location.column);
  };
  const sim::Op& store = *scene.step.op;
  const sim::Code& code = *scene.frame().code;
  const sim::Segment& segment = code.segments[store.segment];
  return std::any_of(&code.ops[segment.first], &code.ops[segment.last] + 1, [&](const sim::Op& op) {
    return &op != &store && op.instruction->opcode == ptx::Opcode::St &&
           op.instruction->space() == store.instruction->space() &&
           position_of(op) == position_of(store);
  });
}

}  // namespace

void UninitialisedChecker::mark_local(Warp& warp, std::uint64_t address, std::uint64_t size,
                                      LaneMask lanes, LaneTaint value) {
  if ((value.lanes & lanes) != 0 && warp.local.size() < address + size)
    warp.local.resize(address + size);
  const std::uint64_t end = std::min<std::uint64_t>(address + size, warp.local.size());
  for (; address < end; ++address) warp.local[address].assign(lanes, value);
}

void UninitialisedChecker::start_block(const sim::Block& block) {
  if (blocks_.size() <= block.slot) blocks_.resize(block.slot + 1);
  Block& state = blocks_[block.slot];
  // The gaps count as defined, so that a block whose variables are all written needs no look-up.
  state.shared.reset(block.shared_size, false);
  std::uint32_t defined_from = 0;
  const auto leave_undefined = [&](std::uint32_t offset, std::uint32_t size) {
    if (offset >= defined_from) state.shared.define(defined_from, offset - defined_from);
    defined_from = std::max(defined_from, offset + size);
  };
  for (const sim::SharedLayout::Variable& variable : block.layout->variables) {
    if (variable.size != 0) leave_undefined(variable.offset, variable.size);
  }
  leave_undefined(block.layout->dynamic_offset, block.launch->dynamic_shared);
  leave_undefined(block.shared_size, 0);

  state.warps.resize(block.warps.size());
  for (const sim::Warp& warp : block.warps) {
    Warp& shadow = state.warps[warp.index];
    shadow.registers.clear();
    shadow.local.clear();
    const sim::Frame& frame = warp.frames.front();
    mark_local(shadow, frame.local_base + frame.code->layout.locals,
               frame.code->function.local_area.size, kAllLanes, {kAllLanes});
    shadow.registers.mark_unassigned(warp, frame, kAllLanes, unassigned_.of(*frame.code));
  }
}

void UninitialisedChecker::pass(const Scene& scene, const sim::Frame& caller,
                                const sim::Frame& callee, bool results) {
  Warp& warp = warp_of(scene);
  if (warp.local.empty()) return;
  const auto address_of = [](const sim::Frame& frame, std::uint32_t variable) {
    return frame.local_base + frame.code->layout.offset_of(frame.code->function, variable);
  };
  for_each_passed(
      caller, callee, results, [&](const ptx::Operand& operand, std::uint32_t variable) {
        const ptx::Variable& declared = callee.code->function.variables[variable];
        if (operand.kind != ptx::OperandKind::FrameVariable || declared.reg != ptx::kNone) return;
        std::uint64_t from = address_of(caller, operand.index);
        std::uint64_t to = address_of(callee, variable);
        if (results) std::swap(from, to);
        for (std::uint64_t byte = 0; byte < declared.size; ++byte) {
          mark_local(warp, to + byte, 1, scene.step.lanes,
                     from + byte < warp.local.size() ? warp.local[from + byte] : LaneTaint{});
        }
        mark_local(warp, from, declared.size, scene.step.lanes, {});
      });
}

void UninitialisedChecker::call(const Scene& scene, const sim::Frame& caller,
                                const sim::Frame& callee) {
  Warp& warp = warp_of(scene);
  if (warp.registers.any()) warp.registers.enter(*scene.step.warp, callee, scene.step.lanes);
  warp.registers.mark_unassigned(*scene.step.warp, callee, scene.step.lanes,
                                 unassigned_.of(*callee.code));
  pass(scene, caller, callee, false);
  mark_local(warp, callee.local_base + callee.code->layout.locals,
             callee.code->function.local_area.size, scene.step.lanes, {kAllLanes});
}

void UninitialisedChecker::return_from(const Scene& scene, const sim::Frame& caller,
                                       const sim::Frame& callee) {
  pass(scene, caller, callee, true);
  mark_local(warp_of(scene), callee.local_base, callee.local_top - callee.local_base,
             scene.step.lanes, {});
}

void UninitialisedChecker::shuffle(const Scene& scene, std::span<const sim::Party> parties) {
  warp_of(scene).registers.run_shuffle(scene, parties, reads_);
}

void UninitialisedChecker::check_printf(const Scene& scene) {
  const std::vector<LaneTaint>& local = warp_of(scene).local;
  if (local.empty()) return;
  for_each_printed(scene, [&](unsigned lane, std::uint64_t address, std::uint32_t size) {
    if (address + size > local.size() || local[address].taint.read == 0) return;
    const auto is_undefined = [&](const LaneTaint& byte) { return has_lane(byte.lanes, lane); };
    if (std::ranges::all_of(std::span(local).subspan(address, size), is_undefined))
      reads_.report_use(local[address].taint, scene, lane_bit(lane), "is printed");
  });
}

UninitialisedChecker::Place UninitialisedChecker::place_of(const sim::AccessEvent& event,
                                                           std::uint64_t address) {
  if (event.space == ptx::Space::Shared) return {&blocks_[event.owner->slot].shared, address};
  Allocation* allocation = allocation_at(address);
  return allocation != nullptr ? Place{&allocation->bytes, address - allocation->address} : Place{};
}

bool UninitialisedChecker::is_all_defined(const Scene& scene, const sim::AccessEvent& event) {
  if (event.space == ptx::Space::Local) return warp_of(scene).local.empty();
  if (event.space == ptx::Space::Shared) return blocks_[event.owner->slot].shared.all_defined();
  const Allocation* allocation = allocation_at(event.addresses[first_lane(event.lanes)]);
  if (allocation == nullptr || !allocation->bytes.all_defined()) return false;
  return lanes_outside(event.addresses, event.lanes, allocation->address,
                       allocation->address + allocation->size - 1) == 0;
}

LaneTaint UninitialisedChecker::read_untouched(const Scene& scene, const sim::AccessEvent& event) {
  if (!has_managed_memory_ || event.space != ptx::Space::Global) return {};
  Allocation* allocation = allocation_at(event.addresses[first_lane(event.lanes)]);
  if (allocation == nullptr || allocation->untouched.empty()) return {};
  LaneMask lanes = 0;
  for (const unsigned lane : LanesOf{event.lanes}) {
    const std::uint64_t offset = event.addresses[lane] - allocation->address;
    if (offset < allocation->size && allocation->untouched.contains(offset, event.pointers[lane]))
      lanes |= lane_bit(lane);
  }
  if (lanes == 0) return {};
  const unsigned lane = first_lane(lanes);
  return {lanes, reads_.note_read(scene, event.space, event.addresses[lane], event.size, lane)};
}

LaneTaint UninitialisedChecker::read_part(const Scene& scene, const sim::AccessEvent& event,
                                          std::uint32_t offset, std::uint32_t size) {
  LaneTaint result;
  if (event.space == ptx::Space::Local) {
    const std::vector<LaneTaint>& local = warp_of(scene).local;
    for_each_address(event, [&](std::uint64_t address, LaneMask lanes) {
      if (address + offset + size > local.size()) return;
      for (std::uint32_t byte = 0; byte < size; ++byte)
        lanes &= local[address + offset + byte].lanes;
      result.add({lanes, local[address + offset].taint});
    });
  } else {
    for (const unsigned lane : LanesOf{event.lanes}) {
      const Place place = place_of(event, event.addresses[lane] + offset);
      if (place.bytes == nullptr || place.bytes->any_defined(place.offset, size)) continue;
      DefinedBytes::Stored* stored = place.bytes->stored_at(place.offset);
      if (stored != nullptr && event.kind == sim::AccessKind::Read) stored->read_again = true;
      result.add({lane_bit(lane), stored != nullptr ? stored->taint : Taint{}});
    }
  }
  if (result.lanes != 0 && result.taint.read == 0) {
    const unsigned lane = first_lane(result.lanes);
    result.taint = reads_.note_read(scene, event.space, event.addresses[lane] + offset, size, lane);
  }
  return result;
}

void UninitialisedChecker::write_part(const Scene& scene, const sim::AccessEvent& event,
                                      std::uint32_t offset, std::uint32_t size, LaneTaint value) {
  if (event.space == ptx::Space::Local) {
    return for_each_address(event, [&](std::uint64_t address, LaneMask lanes) {
      mark_local(warp_of(scene), address + offset, size, lanes, value);
    });
  }
  if (value.lanes == 0 && size == event.size) {
    return for_each_run(event, [&](std::uint64_t address, std::uint64_t length) {
      if (const Place place = place_of(event, address); place.bytes != nullptr)
        place.bytes->define(place.offset, length);
    });
  }
  stored_for_host_ |= event.space != ptx::Space::Shared;
  for (const unsigned lane : LanesOf{event.lanes}) {
    const Place place = place_of(event, event.addresses[lane] + offset);
    if (place.bytes == nullptr) continue;
    if (has_lane(value.lanes, lane)) {
      place.bytes->store(place.offset, size, value.taint);
    } else {
      place.bytes->define(place.offset, size);
    }
  }
}

void UninitialisedChecker::load(const Scene& scene, const sim::AccessEvent& event) {
  const LaneTaint untouched = read_untouched(scene, event);
  if (untouched.lanes == 0 && is_all_defined(scene, event)) return;
  const auto results = value_operands(scene, 0);
  const auto size = static_cast<std::uint32_t>(event.size / results.size());
  for (std::uint32_t i = 0; i < results.size(); ++i) {
    warp_of(scene).registers.set(scene, results[i], untouched);
    warp_of(scene).registers.set(scene, results[i], read_part(scene, event, i * size, size));
  }
}

void UninitialisedChecker::store(const Scene& scene, const sim::AccessEvent& event) {
  RegisterTaints& registers = warp_of(scene).registers;
  const auto values = value_operands(scene, 1);
  LaneTaint any;
  LaneMask all = event.lanes;
  for (const ptx::Operand& operand : values) {
    any.add(registers.of(scene, operand).within(event.lanes));
    all &= registers.of(scene, operand).lanes;
  }
  if (event.space == ptx::Space::Global && any.lanes != 0 && !any.taint.computed) {
    // An undefined part of a vector that was only copied is taken for padding too.
    any.lanes = may_copy_padding(scene, event.size) ? 0 : all;
  }
  if (any.lanes == 0) {
    if (!is_all_defined(scene, event)) write_part(scene, event, 0, event.size, {});
    return;
  }
  const auto size = static_cast<std::uint32_t>(event.size / values.size());
  for (std::uint32_t i = 0; i < values.size(); ++i) {
    write_part(scene, event, i * size, size, registers.of(scene, values[i]).within(any.lanes));
  }
}

void UninitialisedChecker::update(const Scene& scene, const sim::AccessEvent& event) {
  const ptx::Instruction& instruction = scene.instruction();
  RegisterTaints& registers = warp_of(scene).registers;
  const bool has_result = instruction.opcode == ptx::Opcode::Atom;
  const LaneTaint operand =
      registers.of(scene, scene.operands()[has_result ? 2 : 1]).within(event.lanes);
  LaneTaint old = read_untouched(scene, event);
  if ((operand.lanes | old.lanes) == 0 && is_all_defined(scene, event)) return;

  old.add(read_part(scene, event, 0, event.size));
  if (has_result) registers.set(scene, scene.operands()[0], old);
  LaneTaint value = instruction.has(ptx::Modifier::Exch) ? LaneTaint{} : old;
  value.add(operand);
  value.taint.computed = true;
  write_part(scene, event, 0, event.size, value);
}

void UninitialisedChecker::access(const Scene& scene, const sim::AccessEvent& event) {
  if (event.lanes == 0) return;
  switch (event.op->instruction->opcode) {
    case ptx::Opcode::Ld:
    case ptx::Opcode::Ldu:
      if (has_managed_memory_ || !is_all_defined(scene, event)) load(scene, event);
      return;
    case ptx::Opcode::St:
      if (follows(scene)) return store(scene, event);
      if (!is_all_defined(scene, event)) write_part(scene, event, 0, event.size, {});
      return;
    case ptx::Opcode::Atom:
    case ptx::Opcode::Red:
      return update(scene, event);
    default:
      if (event.kind != sim::AccessKind::Read) write_part(scene, event, 0, event.size, {});
  }
}

}  // namespace lanestep::check
