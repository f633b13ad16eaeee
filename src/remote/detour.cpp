// Keeps a step going when GDB passes a hit on the way: see RunControl::Detour.
#include "remote/run_control.hpp"

namespace lanestep::remote {
namespace {

// SIGPRIO, which Linux lacks, and which GDB passes on without a word.
constexpr int kSignalUnseen = 44;

}  // namespace

// Returns whether GDB has its answer.
bool RunControl::follow_detour() {
  if (!device_request_) return false;
  // The hit's lanes pass their breakpoint by themselves, and must not move ahead of the step.
  if (std::exchange(passing_aside_, false) && device_steps()) {
    debug::Registers past = inferior_.session.registers();
    ++past.rip;
    report_ghost(past, kSignalTrap);
    return true;
  }
  const auto hit = detour_ ? std::exchange(detour_->first_hit, std::nullopt) : std::nullopt;
  // The thread has ended, so the anchor of its last step must serve.
  if (!hit && held_stop_ && held_stop_->reason == debug::Stop::Reason::ThreadExited &&
      device_steps())
    return false;
  if (detour_ && !inferior_.breakpoints.contains(detour_->anchor.rip)) detour_.reset();
  if (hit) {
    report_device_stop(*hit);
  } else if (detour_) {
    device_request_ = detour_->step;
    device_request_->rejoin = true;
  } else if (device_steps() && inferior_.has_focus()) {
    detour_ = {*device_request_, inferior_.session.registers()};
    ++detour_->anchor.rip;
  }
  return hit.has_value();
}

// Returns whether the stop is kept, for GDB to hear of at its next request.
bool RunControl::report_by_detour(debug::Stop& stop) {
  if (!detour_ || stop.aside == detour_->begun) return false;
  const debug::Registers anchor = detour_->anchor;
  if (stop.aside) {
    detour_->begun = true;
    detour_->first_hit = std::move(stop);
    report_ghost(anchor, kSignalUnseen);
  } else {
    detour_.reset();
    held_stop_ = std::move(stop);
    report_ghost(anchor, kSignalTrap);
  }
  return true;
}

}  // namespace lanestep::remote
