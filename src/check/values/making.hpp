// An instruction or a call that has made a NaN or an infinity, with the operands that it had.
#pragma once

#include <string>
#include <vector>

#include "check/values/float_operands.hpp"

namespace lanestep::check {

struct Making {
  Site site = 0;
  std::string text;    // "div.rn.f32 %f3, %f1, %f2"
  std::string action;  // "div"
  std::vector<Numbers> operands;
  bool fused = false;  // an add or sub that took over a mul, and so has its factors

  // `scene` is any of the same warp.
  Finding describe(const Scene& scene, Kind kind, unsigned lane) const;
};

}  // namespace lanestep::check
