// Knowing a hang from a long wait.
#pragma once

#include <cstdint>

#include "sim/fault.hpp"

namespace lanestep::sim {

struct Cluster;

// A spinning cluster is stuck when it comes back to a state that it was in before, with nothing
// done anywhere in between, or when spins_endlessly() proves it.
class SpinWatch {
 public:
  // Called after each round in which the cluster only spun.
  void sample(const Cluster& cluster, std::uint64_t epoch);
  bool is_stuck(std::uint64_t epoch) const;
  // The same, but a proof is made afresh, since memory may have changed without a new epoch.
  bool is_still_stuck(const Cluster& cluster, std::uint64_t epoch) const;

 private:
  bool repeats() const;

  std::uint64_t epoch_ = 0;
  std::uint64_t rounds_ = 0;
  std::uint64_t digest_ = 0;
  std::uint64_t repeated_at_ = 0;
  bool proved_ = false;
};

void add_waiters(Hang& hang, const Cluster& cluster);

}  // namespace lanestep::sim
