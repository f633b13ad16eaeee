// The floating-point numbers in an instruction's operands, of any format, as doubles.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "check/kernel_record.hpp"

namespace lanestep::check {

// One number in every lane; zero in those that do not run.
using Numbers = sim::PerLane<double>;

// The lanes that hold a NaN, and those that hold an infinity.
struct Oddities {
  LaneMask nan = 0;
  LaneMask infinite = 0;

  LaneMask lanes() const { return nan | infinite; }
  bool any() const { return lanes() != 0; }
};

// Two for a packed type, and none for an integer.
unsigned numbers_in(ptx::Type type);
double number_in(std::uint64_t bits, ptx::Type type, unsigned part);
std::uint64_t operand_bits(const Scene& scene, const ptx::Operand& operand, unsigned lane);
void append_numbers(const Scene& scene, const ptx::Operand& operand, std::vector<Numbers>& numbers);
Oddities oddities_in(std::span<const Numbers> numbers);

}  // namespace lanestep::check
