// Read-modify-write on memory, for atom and red and for the copies that reduce.
#pragma once

#include <cstdint>

#include "sim/access.hpp"

namespace lanestep::sim {

struct Update {
  ptx::Modifier operation;
  ptx::Type type;
};

Update update_of(const ptx::Instruction& instruction);

// Applies `update` to each value of its type in a lane's access of `size` bytes, each atomically.
// `second` is the new value of a cas, and `old` gets what was there; either may be null.
void apply_update(Step& step, const Access& access, unsigned lane, Update update, unsigned size,
                  const std::uint8_t* operands, const std::uint8_t* second, std::uint8_t* old);

// Gives an atom or red its results, and leaves memory alone. False if it would have changed any.
bool rehearse_atomic(Step& step, const Op& op);

// What an update of floating-point `a` by `b` leaves in memory.
std::uint64_t combine_floats(Update update, bool is_global, std::uint64_t a, std::uint64_t b);

}  // namespace lanestep::sim
