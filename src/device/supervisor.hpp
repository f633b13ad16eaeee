// Acts on what the engine reports of running launches: their ends, faults and hangs. It also shows
// the progress of long ones.
#pragma once

#include <chrono>
#include <memory>
#include <optional>

#include "device/session.hpp"
#include "sim/engine.hpp"

namespace lanestep::device {

class Supervisor {
 public:
  explicit Supervisor(Hardware& hardware) : hardware_(hardware) {}
  ~Supervisor() { hide_progress(); }

  void act_on(const sim::Outcome& outcome);
  // To be called after each run of the engine.
  void watch(sim::Engine& engine);

 private:
  using Clock = std::chrono::steady_clock;

  // A hang that a write from outside could still end.
  struct Suspicion {
    TaskPtr task;
    sim::Hang hang;
    Clock::time_point since;
    std::uint64_t requests_served = 0;
    bool told = false;
  };

  void report_fault(Task& task, const sim::Fault& fault);
  void report_hang(Task& task, const sim::Hang& hang);
  void follow_suspicion(sim::Engine& engine);
  void watch_memory(const sim::Engine& engine);
  void show_progress(const sim::Engine& engine);
  void hide_progress();

  Hardware& hardware_;
  std::optional<Suspicion> suspicion_;
  sim::LaunchId oldest_launch_;
  Clock::time_point next_progress_;
  bool progress_is_shown_ = false;
};

}  // namespace lanestep::device
