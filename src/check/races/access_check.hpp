// One warp instruction's accesses, held against the history and then entered into it.
#pragma once

#include <vector>

#include "check/races/access_history.hpp"
#include "check/races/thread_order.hpp"

namespace lanestep::check {

struct WarpAccess {
  AccessRecord record;  // without its thread
  std::uint32_t first_thread = 0;
  LaneMask lanes = 0;
  std::uint32_t size = 0;
  const sim::PerLane<std::uint64_t>* addresses = nullptr;
};

// A lane's access to `size` bytes at `address` conflicts with an unordered earlier one.
struct Conflict {
  unsigned lane = 0;
  std::uint64_t address = 0;
  std::uint32_t size = 0;
  AccessRecord earlier;
};

class AccessCheck {
 public:
  // Records below `stale` precede everything to come, and those below `ordered` this launch.
  AccessCheck(const EpochTable& epochs, const ThreadOrder& order, Epoch stale, Epoch ordered,
              std::vector<Conflict>& conflicts)
      : epochs_(epochs),
        order_(order),
        stale_(AccessRecord::first_of(stale)),
        ordered_(AccessRecord::first_of(ordered)),
        conflicts_(conflicts) {}

  void run(AccessHistory& history, const WarpAccess& access);

 private:
  // How much is lost by forgetting an earlier record in favour of a new one; least first.
  enum class Worth : std::uint8_t { Nothing, SameWarp, SameBlock, OtherBlock, Ordered, Unique };

  // What was done with the last cell. Neighbouring lanes mostly find cells of the same shape.
  struct Precedent {
    bool usable = false;
    std::array<std::uint64_t, 3> shapes;
    std::array<AccessRecord::Part, 3> kept;
    std::size_t victim;
    bool follows_observer;
  };

  AccessHistory::Page& page_of(AccessHistory& history, std::uint64_t address);

  // The lanes that it entered; none if the page must become cells to judge them.
  LaneMask enter_run(AccessHistory::Page& page, const WarpAccess& access, LaneMask lanes) const;
  bool add_run(Line& line, const Run& run) const;
  bool wholly_precedes(const Run& earlier, const Run& run) const;

  void enter_lane(AccessHistory& history, const WarpAccess& access, unsigned lane);
  bool follows_observer(const Cell& cell, AccessRecord record);
  void decide(const Cell& cell, AccessRecord record, Conflict where);
  void enter(Cell& cell, AccessRecord record, Conflict where);
  Worth compare(AccessRecord earlier, AccessRecord record, Conflict where);
  bool are_morally_strong(AccessRecord earlier, AccessRecord record, std::uint32_t block) const;

  const EpochTable& epochs_;
  const ThreadOrder& order_;
  AccessRecord stale_;
  AccessRecord ordered_;
  std::vector<Conflict>& conflicts_;
  Precedent precedent_{};
  AccessHistory::Page* page_ = nullptr;
  std::uint64_t page_number_ = 0;
};

}  // namespace lanestep::check
