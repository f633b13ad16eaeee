// The memory that copies, memsets and library calls use, and that streams allocate and free. It is
// kept as ranges, not word by word.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "check/kernel_record.hpp"
#include "check/races/race_report.hpp"
#include "check/races/view.hpp"

namespace lanestep::check {

// A box of device memory that a whole operation reads or writes.
struct RangeAccess {
  wire::Placement place;
  wire::Extent extent;
  bool is_write = false;
  std::shared_ptr<WorkRecord> work;
  Standing standing = Standing::Peer;

  Racer racer() const { return {.work = work.get(), .is_write = is_write, .standing = standing}; }
  // A copy is how the host reads or sets a flag that a running kernel uses.
  bool conflicts_with(AccessRecord record) const {
    return standing != Standing::Peer ||
           (record.scope() == Scope::Weak && (is_write || record.is_write()));
  }

  // The first of its bytes in the range.
  std::optional<std::uint64_t> overlap(std::uint64_t start, std::uint64_t size) const;
  std::optional<std::uint64_t> overlap(const RangeAccess& other) const;

  template <typename Visit>
  void for_each_row(const Visit& visit) const {
    for (std::uint64_t z = 0; z < extent.slices; ++z) {
      for (std::uint64_t y = 0; y < extent.rows; ++y) visit(place.row(y, z));
    }
  }
};

std::vector<RangeAccess> ranges_of(const device::Work& work,
                                   const std::shared_ptr<WorkRecord>& record);

class RangeHistory {
 public:
  void add(RangeAccess access);
  // Those that `work`, which has `view` behind it, does not follow.
  std::vector<RangeAccess> unordered_with(const WorkRecord& work, const View& view) const;
  void forget(std::uint64_t start, std::uint64_t size);
  void forget_below(device::WorkId id);
  void clear() { by_timeline_.clear(); }

 private:
  std::map<device::TimelineId, std::deque<RangeAccess>> by_timeline_;
};

}  // namespace lanestep::check
