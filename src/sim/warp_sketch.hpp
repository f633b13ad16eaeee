// A copy of one group of a warp's lanes, in which some values are unknown. It stands for every
// state that agrees with it on the rest.
#pragma once

#include <cstdint>
#include <vector>

#include "sim/state.hpp"

namespace lanestep::sim {

class WarpSketch {
 public:
  WarpSketch(const Warp& original, const Group& group);

  Group& group() { return warp.groups.front(); }
  const Frame& frame() const { return warp.frames[warp.groups.front().frame]; }
  void keep_only(LaneMask lanes);
  // The lanes, and the instruction that they are at in each frame.
  std::vector<std::uint32_t> position() const;

  // `reg` is a register of the innermost frame.
  bool knows_register(std::uint32_t reg) const;
  void set_register_known(std::uint32_t reg, bool known);
  bool knows_local(std::uint64_t address, std::uint64_t size) const;
  void set_local_known(std::uint64_t address, std::uint64_t size, bool known);

  // Makes this stand for `other` too, which has the same position. False if it already did.
  bool widen(const WarpSketch& other);

  Warp warp;

 private:
  // What lies beyond the end of each is known.
  std::vector<bool> unknown_rows_;
  std::vector<bool> unknown_predicates_;
  std::vector<bool> unknown_local_;  // by byte
};

}  // namespace lanestep::sim
