#include "check/values/float_operands.hpp"

#include <bit>
#include <cmath>
#include <limits>

namespace lanestep::check {
namespace {

double half_value(std::uint32_t bits) {
  const int exponent = static_cast<int>(bits >> 10 & 31);
  const double fraction = bits & 1023;
  double value =
      exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
  if (exponent == 31)
    value = fraction == 0 ? std::numeric_limits<double>::infinity() : std::nan("");
  return (bits & 0x8000) != 0 ? -value : value;
}

}  // namespace

unsigned numbers_in(ptx::Type type) {
  using enum ptx::Type;
  if (type == F16x2 || type == BF16x2) return 2;
  return type == F16 || type == BF16 || type == F32 || type == TF32 || type == F64 ? 1 : 0;
}

double number_in(std::uint64_t bits, ptx::Type type, unsigned part) {
  using enum ptx::Type;
  if (type == F64) return std::bit_cast<double>(bits);
  const auto word = static_cast<std::uint32_t>(bits);
  if (type == F32 || type == TF32) return std::bit_cast<float>(word);
  const std::uint32_t half = word >> 16 * part & 0xffff;
  return type == F16 || type == F16x2 ? half_value(half) : std::bit_cast<float>(half << 16);
}

std::uint64_t operand_bits(const Scene& scene, const ptx::Operand& operand, unsigned lane) {
  if (operand.kind != ptx::OperandKind::Register) return operand.value;
  const sim::Slot slot = scene.frame().code->register_slots[operand.index];
  const unsigned bits = ptx::bits_of(operand.type);
  if (bits == 64) return scene.step.get<std::uint64_t>(slot, lane);
  return scene.step.get<std::uint32_t>(slot, lane) & ((std::uint64_t{1} << bits) - 1);
}

void append_numbers(const Scene& scene, const ptx::Operand& operand,
                    std::vector<Numbers>& numbers) {
  for (const ptx::Operand& element : scene.function().elements_of(operand))
    append_numbers(scene, element, numbers);
  if (operand.kind != ptx::OperandKind::Register && operand.kind != ptx::OperandKind::Immediate)
    return;
  for (unsigned part = 0; part < numbers_in(operand.type); ++part) {
    Numbers& number = numbers.emplace_back();
    for (const unsigned lane : LanesOf{scene.step.lanes}) {
      const double value = number_in(operand_bits(scene, operand, lane), operand.type, part);
      number[lane] = operand.negated ? -value : value;
    }
  }
}

Oddities oddities_in(std::span<const Numbers> numbers) {
  Oddities found;
  for (const Numbers& number : numbers) {
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      found.nan |= LaneMask{std::isnan(number[lane])} << lane;
      found.infinite |= LaneMask{std::isinf(number[lane])} << lane;
    }
  }
  return found;
}

}  // namespace lanestep::check
