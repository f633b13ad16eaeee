#include "check/values/arithmetic_checker.hpp"

#include <fmt/format.h>

#include <cstring>

#include "check/values/maths_calls.hpp"
#include "ptx/instruction_facts.hpp"
#include "sim/ops/atomics.hpp"

namespace lanestep::check {
namespace {

bool is_matrix(ptx::Opcode opcode) {
  return opcode == ptx::Opcode::Mma || opcode == ptx::Opcode::WmmaMma;
}

// The others only pass a number on.
bool computes(ptx::Opcode opcode) {
  using enum ptx::Opcode;
  return is_matrix(opcode) ||
         (ptx::stays_in_registers(opcode) && opcode != Mov && opcode != Selp && opcode != Slct);
}

void read_numbers(const Scene& scene, bool results, std::vector<Numbers>& numbers) {
  numbers.clear();
  for (const ptx::Operand& operand : scene.operands()) {
    if (results ? ptx::is_written(operand.role) : ptx::is_read(operand.role))
      append_numbers(scene, operand, numbers);
  }
}

// The results that no operand accounts for.
Oddities newly_made(Oddities operands, Oddities results) {
  return {results.nan & ~operands.nan, results.infinite & ~operands.nan & ~operands.infinite};
}

Making making_by_instruction(const Scene& scene, const std::vector<Numbers>& operands) {
  const ptx::Instruction& instruction = scene.instruction();
  // A fused add or sub keeps its text.
  const bool fused = instruction.opcode == ptx::Opcode::Fma &&
                     instruction.text.find("fma") == std::string_view::npos;
  return {scene.site(), ptx::one_line(instruction), std::string(ptx::spelling(instruction.opcode)),
          operands, fused};
}

}  // namespace

bool ArithmeticChecker::is_wanted(const Findings& findings) {
  return findings.wants(Kind::Nan) || findings.wants(Kind::Infinity) ||
         findings.wants(Kind::DivisionByZero);
}

void ArithmeticChecker::check_division(const Scene& scene) {
  const auto operands = scene.operands();
  LaneMask lanes = 0;
  for (const unsigned lane : LanesOf{scene.step.lanes}) {
    if (operand_bits(scene, operands[2], lane) == 0) lanes |= lane_bit(lane);
  }
  if (lanes == 0) return;
  findings_.add({Kind::DivisionByZero, scene.site_key()}, lanes, [&] {
    return Finding{
        .message = fmt::format("'{}' divides by zero", ptx::one_line(scene.instruction())),
        .events = {scene.event("division", first_lane(lanes))}};
  });
}

void ArithmeticChecker::check_maths_result(const Scene& scene) {
  if (!stores_maths_result(scene)) return;
  results_.clear();
  append_numbers(scene, scene.operands()[1], results_);
  const Oddities results = oddities_in(results_);
  if (!results.any() || !is_in_maths_call(scene)) return;
  const std::vector<Numbers> arguments = maths_arguments(scene);
  const std::string name(scene.function().name);
  report(scene, {scene.site(), name, name, arguments}, newly_made(oddities_in(arguments), results));
}

void ArithmeticChecker::before_instruction(const Scene& scene) {
  watched_ = nullptr;
  if (!scene.has_instruction() || scene.step.lanes == 0) return;
  nans_.before_instruction(scene);
  infinities_.before_instruction(scene);
  const ptx::Instruction& instruction = scene.instruction();
  if (!computes(instruction.opcode)) return check_maths_result(scene);
  const bool divides =
      instruction.opcode == ptx::Opcode::Div || instruction.opcode == ptx::Opcode::Rem;
  if (divides && !ptx::is_float(instruction.type())) return check_division(scene);
  if (numbers_in(scene.operands().front().type) == 0) return;
  watched_ = scene.step.op;
  read_numbers(scene, false, operands_);
}

void ArithmeticChecker::after_instruction(const Scene& scene) {
  if (!scene.has_instruction() || scene.step.lanes == 0) return;
  nans_.after_instruction(scene);
  infinities_.after_instruction(scene);
  if (watched_ != scene.step.op) return;
  read_numbers(scene, true, results_);
  Oddities operands = oddities_in(operands_);
  // A matrix instruction's results come from the operands of every lane.
  const bool mixes_lanes = is_matrix(scene.instruction().opcode);
  if (mixes_lanes)
    operands = {operands.nan != 0 ? kAllLanes : 0, operands.infinite != 0 ? kAllLanes : 0};
  const Oddities made = newly_made(operands, oddities_in(results_));
  if (!made.any() || is_in_maths_call(scene)) return;
  const Making making = making_by_instruction(scene, operands_);
  if (mixes_lanes || is_as_written(*scene.frame().code)) return report(scene, making, made);
  nans_.hold(scene, making, made.nan);
  infinities_.hold(scene, making, made.infinite);
}

void ArithmeticChecker::access(const Scene& scene, const sim::AccessEvent& event) {
  const ptx::Instruction& instruction = *event.op->instruction;
  const bool has_result = instruction.opcode == ptx::Opcode::Atom;
  if ((!has_result && instruction.opcode != ptx::Opcode::Red) || !ptx::is_float(instruction.type()))
    return;
  const ptx::Operand& added = scene.operands()[has_result ? 2 : 1];
  if (added.element_count == 0) return check_atomic(scene, event, added, 0);
  std::uint32_t offset = 0;
  for (const ptx::Operand& element : scene.function().elements_of(added)) {
    check_atomic(scene, event, element, offset);
    offset += ptx::size_of(instruction.type());
  }
}

void ArithmeticChecker::check_atomic(const Scene& scene, const sim::AccessEvent& event,
                                     const ptx::Operand& added, std::uint32_t offset) {
  const sim::Update update = sim::update_of(scene.instruction());
  sim::PerLane<std::uint64_t> before{};
  sim::PerLane<std::uint64_t> after{};
  LaneMask done = 0;
  for (const unsigned lane : LanesOf{event.lanes}) {
    if (event.pointers[lane] == nullptr) continue;
    std::memcpy(&before[lane], event.pointers[lane] + offset, ptx::size_of(update.type));
    // Lanes with one address take turns.
    for (const unsigned earlier : LanesOf{done}) {
      if (event.pointers[earlier] == event.pointers[lane]) before[lane] = after[earlier];
    }
    after[lane] = sim::combine_floats(update, event.space == ptx::Space::Global, before[lane],
                                      operand_bits(scene, added, lane));
    done |= lane_bit(lane);
  }
  for (unsigned part = 0; part < numbers_in(update.type); ++part) {
    std::vector<Numbers> operands(2);
    Numbers sums{};
    for (const unsigned lane : LanesOf{done}) {
      operands[0][lane] = number_in(before[lane], update.type, part);
      operands[1][lane] = number_in(operand_bits(scene, added, lane), update.type, part);
      sums[lane] = number_in(after[lane], update.type, part);
    }
    const Oddities made = newly_made(oddities_in(operands), oddities_in({&sums, 1}));
    if (made.any()) report(scene, making_by_instruction(scene, operands), made);
  }
}

void ArithmeticChecker::report(const Scene& scene, const Making& making, Oddities made) {
  for (const auto& [kind, lanes] :
       {std::pair(Kind::Nan, made.nan), {Kind::Infinity, made.infinite}}) {
    if (lanes == 0) continue;
    findings_.add({kind, scene.site_key()}, lanes,
                  [&] { return making.describe(scene, kind, first_lane(lanes)); });
  }
}

void ArithmeticChecker::start_block(const sim::Block& block) {
  nans_.start_block(block);
  infinities_.start_block(block);
}

void ArithmeticChecker::call(const Scene& scene, const sim::Frame& callee) {
  nans_.call(scene, callee);
  infinities_.call(scene, callee);
}

void ArithmeticChecker::return_from(const Scene& scene, const sim::Frame& caller,
                                    const sim::Frame& callee) {
  nans_.return_from(scene, caller, callee);
  infinities_.return_from(scene, caller, callee);
}

}  // namespace lanestep::check
