// call and ret, and the stack that they share with alloca.
#include <fmt/format.h>

#include "sim/decoder.hpp"
#include "sim/groups.hpp"
#include "sim/observers.hpp"
#include "sim/ops/builtins.hpp"
#include "sim/ops/waits.hpp"
#include "sim/program.hpp"

namespace lanestep::sim {
namespace {

// A GPU saves registers on a thread's stack. Ours take more room, and have limits of their own.
constexpr std::uint32_t kDeepestCall = 8192;
constexpr std::uint32_t kMostRows = 1 << 19;

// Where a call's argument or result is, in a frame of its function.
struct ValuePlace {
  Slot slot;
  bool is_local = false;
  std::uint32_t offset = 0;
  std::uint32_t size = 0;
};

struct CallSite {
  std::uint32_t callee = ptx::kNone;  // of a direct call
  Slot pointer;                       // of an indirect one
  std::vector<ValuePlace> results;
  std::vector<ValuePlace> arguments;
};

ValuePlace place_of_variable(const Code& code, std::uint32_t index) {
  const ptx::Variable& variable = code.function.variables[index];
  const auto size = static_cast<std::uint32_t>(variable.size);
  if (variable.space != ptx::Space::Reg)
    return {{}, true, code.layout.offset_of(code.function, index), size};
  if (variable.reg != ptx::kNone) return {code.register_slots[variable.reg], false, 0, size};
  return {variable.type == ptx::Type::Pred ? code.predicate_sink : code.value_sink, false, 0, size};
}

CallValue value_at(Warp& warp, const Frame& frame, const ValuePlace& place) {
  if (place.is_local) return {warp.local.data(), frame.local_base + place.offset, place.size};
  const Registers registers = warp.registers(frame);
  if (place.slot.bank() != Bank::Predicates) return {registers.rows(place.slot), 0, place.size};
  return {.predicate = &registers.predicate(place.slot)};
}

void pass_value(const Step& step, const CallValue& to, const CallValue& from) {
  if (to.predicate != nullptr) {
    const LaneMask value = from.predicate ? *from.predicate : (*from.rows)[0] != 0 ? kAllLanes : 0;
    *to.predicate = (*to.predicate & ~step.lanes) | (value & step.lanes);
    return;
  }
  const std::uint32_t size = std::min(to.size, from.size);
  if (((to.offset | from.offset | size) & 3) == 0) {
    return copy_rows(to.rows + to.offset / 4, from.rows + from.offset / 4, size / 4,
                     step.whole ? kAllLanes : step.lanes);
  }
  Bytes bytes(size);
  for (unsigned lane : LanesOf{step.lanes}) {
    read_lane(from.rows, lane, from.offset, bytes.data(), size);
    write_lane(to.rows, lane, to.offset, bytes.data(), size);
  }
}

void check_stack(const Step& step, std::uint64_t local_top, std::uint32_t depth,
                 std::uint32_t rows) {
  if (local_top <= kLocalPerThread && depth <= kDeepestCall && rows <= kMostRows) return;
  raise_fault(
      step, FaultKind::StackOverflow, step.lanes,
      fmt::format("stack overflow, with {} calls and {} bytes of local memory", depth, local_top));
}

Frame frame_for(const Step& step, const Op& call, const Code& callee) {
  const Frame& caller = step.frame();
  const auto base = static_cast<std::uint32_t>(align_up(caller.local_top, callee.layout.alignment));
  return {.code = &callee,
          .parent = step.frame_index,
          .call = call.index,
          .depth = caller.depth + 1,
          .row_base = caller.row_base + caller.code->row_count,
          .predicate_base = caller.predicate_base + caller.code->predicate_count,
          .stamp_base = caller.stamp_base + caller.code->stamp_count,
          .local_base = base,
          .local_top = base + callee.layout.size};
}

// Lanes join a frame in which others have made the same call, so that they can meet there.
std::uint32_t share_or_add_frame(Warp& warp, const Frame& wanted) {
  auto& frames = warp.frames;
  while (frames.back().lanes == 0) frames.pop_back();
  if (warp.groups.size() > 1) {
    std::uint32_t unused = frames.size();
    for (std::uint32_t index = wanted.parent + 1; index < frames.size(); ++index) {
      const Frame& frame = frames[index];
      if (frame.lanes == 0) {
        unused = std::min(unused, index);
      } else if (frame.parent == wanted.parent && frame.call == wanted.call &&
                 frame.code == wanted.code && frame.local_base == wanted.local_base) {
        return index;
      }
    }
    if (unused < frames.size()) {
      frames[unused] = wanted;
      return unused;
    }
  }
  frames.push_back(wanted);
  return frames.size() - 1;
}

void enter_function(Step& step, const Op& op, const CallSite& site, const Code& code) {
  Warp& warp = *step.warp;
  const Frame wanted = frame_for(step, op, code);
  check_stack(step, std::uint64_t{wanted.local_base} + code.function.local_area.size, wanted.depth,
              wanted.row_base);
  const std::uint32_t index = share_or_add_frame(warp, wanted);
  Frame& callee = warp.frames[index];
  const Frame& caller = step.frame();
  callee.lanes |= step.lanes;
  enter_frame(warp, callee, step.lanes, step.debugging);
  const std::size_t count =
      std::min<std::size_t>(site.arguments.size(), code.function.parameter_count);
  for (std::uint32_t argument = 0; argument < count; ++argument) {
    pass_value(
        step,
        value_at(warp, callee, place_of_variable(code, code.function.result_count + argument)),
        value_at(warp, caller, site.arguments[argument]));
  }
  if ((step.interests & interest::kCalls) != 0) {
    focus(step, warp, warp.groups.front());
    step.observers->tell([&](Observer& observer) { observer.on_call(step, caller, callee); });
  }
  Group& group = warp.groups.front();
  group.frame = index;
  group.pc = group.rank = 0;
  choose_group(warp);
}

void call_declared(Step& step, const CallSite& site, const ptx::Function& callee) {
  std::vector<CallValue> arguments;
  for (const ValuePlace& place : site.arguments)
    arguments.push_back(value_at(*step.warp, step.frame(), place));
  CallValue result;
  if (!site.results.empty()) result = value_at(*step.warp, step.frame(), site.results.front());
  call_builtin(step, callee, arguments, site.results.empty() ? nullptr : &result);
  advance_first_group(*step.warp);
}

// Leaves the lanes that call another function for later, at the same instruction.
std::uint32_t choose_callee(Step& step, const CallSite& site) {
  const auto pointer = step.get<std::uint64_t>(site.pointer, first_lane(step.lanes));
  LaneMask alike = 0;
  for (unsigned lane : LanesOf{step.lanes}) {
    if (step.get<std::uint64_t>(site.pointer, lane) == pointer) alike |= lane_bit(lane);
  }
  const Program& program = *step.launch->program;
  const std::uint32_t callee = program.function_at({pointer});
  if (callee == ptx::kNone || program.module().functions[callee].is_kernel) {
    raise_fault(
        step, FaultKind::InvalidPc, alike,
        fmt::format("a call through the pointer {:#x}, which is no device function", pointer));
  }
  if (const LaneMask others = step.lanes & ~alike; others != 0) {
    const Code& code = *step.frame().code;
    split_off(*step.warp, others).rank = code.segments[step.op->segment].rank;
    step.warp->past_breakpoint |= others;
    set_lanes(step, alike);
  }
  return callee;
}

void call(Step& step, const Op& op) {
  const auto& site = op.kept<CallSite>();
  const std::uint32_t index = site.callee != ptx::kNone ? site.callee : choose_callee(step, site);
  const ptx::Function& callee = step.launch->program->module().functions[index];
  if (!callee.is_defined) return call_declared(step, site, callee);
  enter_function(step, op, site, step.launch->kernel->code(index));
}

void return_from_call(Step& step, const Op& /*op*/) {
  Warp& warp = *step.warp;
  Frame& callee = step.frame();
  if (callee.parent == ptx::kNone) return exit_lanes(step);
  const Frame& caller = warp.frames[callee.parent];
  const auto& site = caller.code->ops[callee.call].kept<CallSite>();
  const std::size_t count =
      std::min<std::size_t>(site.results.size(), callee.code->function.result_count);
  for (std::uint32_t result = 0; result < count; ++result) {
    pass_value(step, value_at(warp, caller, site.results[result]),
               value_at(warp, callee, place_of_variable(*callee.code, result)));
  }
  if ((step.interests & interest::kCalls) != 0) {
    step.observers->tell([&](Observer& observer) { observer.on_return(step, caller, callee); });
  }
  callee.lanes &= ~step.lanes;
  Group& group = warp.groups.front();
  group.frame = callee.parent;
  group.pc = callee.call;
  advance_first_group(warp);
}

void write_stack_pointer(const Step& step, const Op& op, std::uint32_t address) {
  Row* rows = step.registers.rows(op.slots[0]);
  fill_row(rows[0], address, step.lanes);
  if (op.instruction->type() == ptx::Type::U64) fill_row(rows[1], 0, step.lanes);
}

void set_stack_top(Step& step, std::uint32_t top) {
  Warp& warp = *step.warp;
  step.local_top = step.frame().local_top = top;
  if (warp.local.size() < rows_for(top)) warp.local.resize(rows_for(top));
  step.local = warp.local.data();
}

// A frame's lanes have one stack pointer, so each gets as much as the one that asks for most.
void allocate_on_stack(Step& step, const Op& op) {
  const bool is_wide = op.instruction->type() == ptx::Type::U64;
  std::uint64_t size = 0;
  for (unsigned lane : LanesOf{step.lanes}) {
    size = std::max(size, is_wide ? step.get<std::uint64_t>(op.slots[1], lane)
                                  : step.get<std::uint32_t>(op.slots[1], lane));
  }
  const std::uint32_t alignment = op.slot_count > 2 ? step.get<std::uint32_t>(op.slots[2], 0) : 0;
  const std::uint64_t start = align_up(step.local_top, std::max(alignment, 16U));
  check_stack(step, start + std::min<std::uint64_t>(size, 1U << 31), step.frame().depth, 0);
  set_stack_top(step, start + size);
  write_stack_pointer(step, op, start);
}

void save_stack(Step& step, const Op& op) { write_stack_pointer(step, op, step.local_top); }

void restore_stack(Step& step, const Op& op) {
  const Frame& frame = step.frame();
  if (step.lanes != frame.lanes) return;  // the others may still use what they allocated
  std::uint32_t top = frame.local_base + frame.code->layout.size;
  for (unsigned lane : LanesOf{step.lanes})
    top = std::max(top, step.get<std::uint32_t>(op.slots[0], lane));
  set_stack_top(step, std::min(top, frame.local_top));
}

CallSite describe_call(const Decoder& decoder) {
  const Code& code = decoder.code();
  const auto operands = code.function.operands_of(decoder.instruction());
  const std::uint32_t result_count = operands[0].element_count;
  CallSite site{.pointer = decoder.op().slots[result_count]};
  if (operands[1].kind == ptx::OperandKind::Function) site.callee = operands[1].index;
  for (unsigned slot = 0; slot < decoder.operands().size(); ++slot) {
    if (slot == result_count) continue;
    const ptx::Operand& operand = decoder.operand(slot);
    ValuePlace place{decoder.op().slots[slot], false, 0, sizeof(std::uint64_t)};
    if (operand.kind == ptx::OperandKind::FrameVariable)
      place = place_of_variable(code, operand.index);
    if (operand.kind == ptx::OperandKind::Register)
      place.size = ptx::size_of(code.function.registers[operand.index].type);
    (slot < result_count ? site.results : site.arguments).push_back(place);
  }
  return site;
}

}  // namespace

Handler decode_calls(Decoder& decoder) {
  using enum ptx::Opcode;
  switch (decoder.instruction().opcode) {
    case Call:
      decoder.set_flow(Flow::Control);
      decoder.keep(describe_call(decoder));
      return call;
    case Ret:
      decoder.set_flow(Flow::Control);
      return return_from_call;
    case Alloca:
      return allocate_on_stack;
    case Stacksave:
      return save_stack;
    case Stackrestore:
      return restore_stack;
    default:
      return nullptr;
  }
}

}  // namespace lanestep::sim
