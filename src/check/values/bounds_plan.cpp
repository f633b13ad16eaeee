#include <algorithm>

#include "check/values/bounds_checker.hpp"
#include "ptx/instruction_facts.hpp"

namespace lanestep::check {
namespace {

class BoundsPlanner {
 public:
  BoundsPlanner(const KernelRecord& kernel, const sim::Code& code)
      : code_(code), function_(code.function), locals_(local_variables(kernel, code)) {}

  BoundsRule rule_for(const ptx::Instruction& instruction) const;

 private:
  using Kind = BoundsRule::Kind;

  static std::uint32_t register_of(const ptx::Operand& operand) {
    return operand.kind == ptx::OperandKind::Register ? operand.index : ptx::kNone;
  }
  // A whole .param variable that is as wide as a pointer stands in the table like a register.
  std::uint32_t parameter_of(const ptx::Operand& address) const;
  BoundsRule address_of_variable(std::uint32_t result, const ptx::Operand& source) const;
  BoundsRule addition(std::uint32_t result, const ptx::Operand& a, const ptx::Operand& b) const;
  BoundsRule load(std::uint32_t result, const ptx::Instruction& instruction) const;

  const sim::Code& code_;
  const ptx::Function& function_;
  std::vector<LocalVariable> locals_;
};

std::uint32_t BoundsPlanner::parameter_of(const ptx::Operand& address) const {
  const std::uint32_t index = ptx::frame_variable_at(function_, address);
  if (index == ptx::kNone) return ptx::kNone;
  const ptx::Variable& variable = function_.variables[index];
  if (variable.space != ptx::Space::Param || variable.size != sizeof(std::uint64_t))
    return ptx::kNone;
  return static_cast<std::uint32_t>(function_.registers.size()) + index;
}

BoundsRule BoundsPlanner::address_of_variable(std::uint32_t result,
                                              const ptx::Operand& source) const {
  for (const sim::SharedLayout::Variable& variable : code_.kernel.shared().variables) {
    if (variable.index == source.index && variable.size != 0)
      return {Kind::Shared, result, variable.offset, variable.size};
  }
  return {Kind::Clear, result};
}

BoundsRule BoundsPlanner::addition(std::uint32_t result, const ptx::Operand& a,
                                   const ptx::Operand& b) const {
  // Under -G, a local variable's address is the stack pointer plus its offset.
  if (a.kind == ptx::OperandKind::Register && b.kind == ptx::OperandKind::Immediate &&
      function_.registers[a.index].name.starts_with("%SP")) {
    for (const LocalVariable& variable : locals_) {
      if (variable.offset == code_.layout.locals + b.value && variable.size != 0) {
        return {Kind::Local, result, variable.offset, variable.size};
      }
    }
  }
  return {Kind::Add, result, register_of(a), register_of(b)};
}

BoundsRule BoundsPlanner::load(std::uint32_t result, const ptx::Instruction& instruction) const {
  const ptx::Operand& address = function_.operands_of(instruction)[1];
  if (instruction.space() != ptx::Space::Param ||
      ptx::size_of(instruction.type()) != sizeof(std::uint64_t)) {
    return {Kind::Clear, result};
  }
  const ptx::Operand& base = function_.elements_of(address).front();
  if (function_.is_kernel && base.kind == ptx::OperandKind::FrameVariable &&
      base.index < function_.parameter_count) {
    const std::uint64_t offset =
        function_.variables[base.index].offset + base.value + address.value;
    return {Kind::Argument, result, static_cast<std::uint32_t>(offset)};
  }
  return {Kind::Copy, result, parameter_of(address)};
}

BoundsRule BoundsPlanner::rule_for(const ptx::Instruction& instruction) const {
  const auto operands = function_.operands_of(instruction);
  if (operands.size() < 2) return {};
  if (instruction.opcode == ptx::Opcode::St) {
    const std::uint32_t parameter = parameter_of(operands[0]);
    return parameter != ptx::kNone ? BoundsRule{Kind::Copy, parameter, register_of(operands[1])}
                                   : BoundsRule{};
  }
  const std::uint32_t result =
      ptx::is_written(operands[0].role) ? register_of(operands[0]) : ptx::kNone;
  if (result == ptx::kNone) return {};
  if (ptx::is_float(instruction.type()) || ptx::size_of(instruction.type()) < 4)
    return {Kind::Clear, result};
  switch (instruction.opcode) {
    case ptx::Opcode::Mov:
    case ptx::Opcode::Cvta:
    case ptx::Opcode::Cvt:
      if (operands[1].kind == ptx::OperandKind::Variable)
        return address_of_variable(result, operands[1]);
      return {Kind::Copy, result, register_of(operands[1])};
    case ptx::Opcode::Add:
      return addition(result, operands[1], operands[2]);
    case ptx::Opcode::Mad:
      return {Kind::Add, result, register_of(operands[1]), register_of(operands[3])};
    case ptx::Opcode::Sub:
      return {Kind::Subtract, result, register_of(operands[1]), register_of(operands[2])};
    case ptx::Opcode::Selp:
      return {Kind::Select, result, register_of(operands[1]), register_of(operands[2])};
    case ptx::Opcode::Ld:
      return load(result, instruction);
    default:
      return {Kind::Clear, result};
  }
}

// The registers and parameters that can ever hold a pointer with bounds.
std::vector<bool> find_carriers(const ptx::Function& function,
                                const std::vector<BoundsRule>& rules) {
  std::vector<bool> carriers(function.registers.size(), false);
  carriers.resize(carriers.size() + function.variables.size(), true);
  const auto carries = [&](std::uint32_t index) { return index != ptx::kNone && carriers[index]; };
  for (bool changed = true; changed;) {
    changed = false;
    for (const BoundsRule& rule : rules) {
      if (rule.kind <= BoundsRule::Kind::Clear || carriers[rule.result]) continue;
      if (rule.kind >= BoundsRule::Kind::Shared || carries(rule.first) || carries(rule.second)) {
        carriers[rule.result] = changed = true;
      }
    }
  }
  return carriers;
}

// For each carrier, the rule that gives it its bounds if those are always of one variable.
std::vector<std::uint32_t> find_origins(const ptx::Function& function,
                                        const std::vector<BoundsRule>& rules,
                                        const std::vector<bool>& carriers) {
  using Kind = BoundsRule::Kind;
  constexpr std::uint32_t kNotYetKnown = ptx::kNone - 1;
  std::vector<std::uint32_t> origins(function.registers.size(), kNotYetKnown);
  origins.resize(carriers.size(), ptx::kNone);
  const auto carries = [&](std::uint32_t index) { return index != ptx::kNone && carriers[index]; };
  const auto origin_of = [&](std::uint32_t at) {
    const BoundsRule& rule = rules[at];
    if (rule.kind == Kind::Shared || rule.kind == Kind::Local) return at;
    if (rule.kind < Kind::Copy || rule.kind > Kind::Subtract) return ptx::kNone;
    if (carries(rule.first)) return carries(rule.second) ? ptx::kNone : origins[rule.first];
    return rule.kind == Kind::Add && carries(rule.second) ? origins[rule.second] : ptx::kNone;
  };
  for (bool changed = true; changed;) {
    changed = false;
    for (std::uint32_t at = 0; at < rules.size(); ++at) {
      if (rules[at].kind == Kind::None) continue;
      std::uint32_t& known = origins[rules[at].result];
      const std::uint32_t found = origin_of(at);
      if (known == ptx::kNone || found == kNotYetKnown || found == known) continue;
      known = known == kNotYetKnown ? found : ptx::kNone;
      changed = true;
    }
  }
  std::replace(origins.begin(), origins.end(), kNotYetKnown, ptx::kNone);
  return origins;
}

// Following a rule makes the engine run its segment an op at a time. Most pointers only ever point
// into one variable, and need no following unless they meet one that does not.
void settle_fixed_bounds(const ptx::Function& function, std::vector<BoundsRule>& rules,
                         const std::vector<bool>& carriers) {
  using Kind = BoundsRule::Kind;
  const std::vector<std::uint32_t> origins = find_origins(function, rules, carriers);
  std::vector<bool> is_read(carriers.size(), false);
  for (const BoundsRule& rule : rules) {
    if (rule.kind < Kind::Copy || rule.kind > Kind::Select || origins[rule.result] != ptx::kNone)
      continue;
    for (const std::uint32_t source : {rule.first, rule.second}) {
      if (source != ptx::kNone) is_read[source] = true;
    }
  }
  const auto extent_of = [&](std::uint32_t index) {
    const BoundsRule& origin = rules[origins[index]];
    return BoundsRule::Extent{origin.kind, origin.first, origin.second};
  };
  std::vector<BoundsRule> settled = rules;
  for (BoundsRule& rule : settled) {
    if (rule.base != ptx::kNone && origins[rule.base] != ptx::kNone)
      rule.fixed_base = extent_of(rule.base);
    if (rule.kind == Kind::None || origins[rule.result] == ptx::kNone) continue;
    const BoundsRule::Extent extent = extent_of(rule.result);
    rule.kind = is_read[rule.result] ? extent.kind : Kind::None;
    rule.first = extent.offset;
    rule.second = extent.size;
  }
  rules = std::move(settled);
}

}  // namespace

std::vector<BoundsRule> plan_bounds(const KernelRecord& kernel, const sim::Code& code,
                                    bool with_pools) {
  const ptx::Function& function = code.function;
  const BoundsPlanner planner(kernel, code);
  std::vector<BoundsRule> rules;
  for (const ptx::Instruction& instruction : function.instructions)
    rules.push_back(planner.rule_for(instruction));
  for (BoundsRule& rule : rules) {
    if (rule.kind == BoundsRule::Kind::Argument && !with_pools) rule.kind = BoundsRule::Kind::Clear;
  }
  std::vector<bool> carriers = find_carriers(function, rules);

  // A rule has one result, so a register that is also written as part of a vector is given up.
  for (const ptx::Instruction& instruction : function.instructions) {
    for (const ptx::Operand& operand : function.operands_of(instruction)) {
      if (!ptx::is_written(operand.role)) continue;
      function.for_each_register(function.elements_of(operand),
                                 [&](const ptx::Operand& part) { carriers[part.index] = false; });
    }
  }
  for (std::size_t i = 0; i < rules.size(); ++i) {
    if (rules[i].kind != BoundsRule::Kind::None && !carriers[rules[i].result])
      rules[i].kind = BoundsRule::Kind::None;
    const ptx::Instruction& instruction = function.instructions[i];
    if (instruction.opcode < ptx::Opcode::Ld || instruction.opcode > ptx::Opcode::Red) continue;
    for (const ptx::Operand& operand : function.operands_of(instruction)) {
      if (operand.kind != ptx::OperandKind::Address) continue;
      const ptx::Operand& base = function.elements_of(operand).front();
      if (base.kind == ptx::OperandKind::Register && carriers[base.index])
        rules[i].base = base.index;
      break;
    }
  }
  settle_fixed_bounds(function, rules, carriers);
  rules.resize(code.ops.size());
  for (std::size_t i = rules.size(); i-- > 0;) {
    rules[i].work_ahead = rules[i].kind != BoundsRule::Kind::None ||
                          (i < code.ops[i].segment_last && rules[i + 1].work_ahead);
  }
  return rules;
}

}  // namespace lanestep::check
