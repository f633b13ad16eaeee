// The stop at the start of a kernel that `step` on a <<<>>> line asks for.
#pragma once

#include "debug/target.hpp"

namespace lanestep::debug {

struct Debugger;

class LaunchStop {
 public:
  explicit LaunchStop(Debugger& debugger) : debugger_(debugger) {}

  // Kernels that the host has queued already do not count.
  void want(bool wanted);
  bool is_wanted() const { return is_wanted_; }
  void reached() { is_wanted_ = false; }
  void see(const TargetEvent& happened);

 private:
  void await_event(bool awaits);

  Debugger& debugger_;
  bool is_wanted_ = false;
  bool awaits_event_ = false;
};

}  // namespace lanestep::debug
