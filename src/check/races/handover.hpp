// What a launch hands to those that a GPU may start before it ends: its child kernels, and its
// programmatic dependent. The simulator runs them after it, and the checker may not rely on that.
#pragma once

#include <map>
#include <unordered_map>

#include "check/races/access_record.hpp"
#include "check/races/view.hpp"

namespace lanestep::check {

class Handover {
 public:
  Handover(std::shared_ptr<WorkRecord> work, Epoch first_epoch)
      : work_(std::move(work)), first_epoch_(first_epoch) {}

  const WorkRecord& work() const { return *work_; }
  // The launch has no record below this.
  Epoch first_epoch() const { return first_epoch_; }

  // Threads that know `view` call the device runtime. Children of this number or higher follow
  // them, which covers every order that their streams and events can give.
  void before_child(std::uint64_t number, const View& view);
  View known_to_child(std::uint64_t number) const;

  // The block lets the dependent start, having done all that lies below `bound`.
  void trigger(std::uint32_t block, Epoch bound, bool has_fenced) {
    triggers_[block] = {bound, has_fenced};
  }
  bool has_triggered() const { return !triggers_.empty(); }
  // A trigger comes after the block's reads so far, but only a fence makes its writes visible.
  bool precedes_dependent(std::uint32_t block, AccessRecord record) const;

 private:
  struct Trigger {
    Epoch bound = 0;
    bool has_fenced = false;
  };

  std::shared_ptr<WorkRecord> work_;
  Epoch first_epoch_;
  std::map<std::uint64_t, View> known_from_child_;
  std::unordered_map<std::uint32_t, Trigger> triggers_;  // each block's last
};

}  // namespace lanestep::check
