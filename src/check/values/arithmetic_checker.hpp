// Finds where a NaN or an infinity is first made, and integer division by zero.
//
// The maths library makes NaNs and infinities that it then discards. So under -G a call to it is
// judged by its arguments and result, and in optimised code, where it cannot be told from the
// user's, what is made is held until it leaves the registers.
#pragma once

#include <vector>

#include "check/values/held_numbers.hpp"
#include "sim/observer.hpp"

namespace lanestep::check {

class ArithmeticChecker {
 public:
  explicit ArithmeticChecker(Findings& findings)
      : findings_(findings), nans_(findings, Kind::Nan), infinities_(findings, Kind::Infinity) {}

  static bool is_wanted(const Findings& findings);
  void start_block(const sim::Block& block);
  void before_instruction(const Scene& scene);
  void after_instruction(const Scene& scene);
  void access(const Scene& scene, const sim::AccessEvent& event);
  void call(const Scene& scene, const sim::Frame& callee);
  void return_from(const Scene& scene, const sim::Frame& caller, const sim::Frame& callee);

 private:
  void check_division(const Scene& scene);
  void check_maths_result(const Scene& scene);
  void check_atomic(const Scene& scene, const sim::AccessEvent& event, const ptx::Operand& added,
                    std::uint32_t offset);
  void report(const Scene& scene, const Making& making, Oddities made);

  Findings& findings_;
  HeldNumbers nans_;
  HeldNumbers infinities_;
  const sim::Op* watched_ = nullptr;
  // A result may replace its own operand, so these are read first.
  std::vector<Numbers> operands_;
  std::vector<Numbers> results_;
};

}  // namespace lanestep::check
