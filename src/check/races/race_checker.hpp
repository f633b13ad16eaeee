// Finds the data races of one process by happens-before, so a race is found whichever way this run
// went. It never reports two accesses that the memory model orders.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "check/findings.hpp"
#include "check/objects.hpp"
#include "check/races/access_check.hpp"
#include "check/races/handover.hpp"
#include "check/races/range_accesses.hpp"
#include "check/races/stream_order.hpp"
#include "check/races/unchanged_bytes.hpp"
#include "check/races/used_results.hpp"
#include "support/address_map.hpp"

namespace lanestep::check {

class RaceChecker {
 public:
  RaceChecker(Findings& findings, const Objects& objects);

  // Streams: race_checker.cpp.
  void queue(const device::Work& work) { streams_.queue(work); }
  void start(const device::Work& work, const std::shared_ptr<WorkRecord>& record);
  void finish(const device::Work& work);
  // Only work that follows `record` may use the allocation at `address`.
  void allocate_in_stream(const std::shared_ptr<WorkRecord>& record, DeviceAddress address);
  void host_waited(std::span<const device::WorkId> finished);
  void forget(std::uint64_t address, std::uint64_t size);
  void start_block(const sim::Block& block, const std::shared_ptr<WorkRecord>& work);
  void end_block(const sim::Block& block);

  // Accesses: race_accesses.cpp.
  void access(const Scene& scene, const sim::AccessEvent& event);
  void issue_copy(const Scene& scene);

  // Synchronisation: race_synchronisation.cpp.
  void synchronise(const Scene& scene, const sim::SyncEvent& event);
  void complete_barrier(const sim::Block& block, std::uint32_t barrier);
  void complete_cluster_barrier(const sim::Cluster& cluster);
  void meet_in_warp(const Scene& scene, ptx::Opcode collective, LaneMask lanes);

 private:
  // A launch's parent, or the primary of which it is the programmatic dependent.
  struct Overlap {
    std::shared_ptr<const Handover> handover;
    Standing standing;
  };

  struct Launch {
    View before;
    Epoch ordered = 0;  // every record below this precedes it, but for those of `overlap`
    Epoch first_epoch = 0;
    std::vector<RangeAccess> rivals;
    std::optional<Overlap> overlap;
    UnchangedBytes unchanged;  // kept for the kernels of Thrust and CUB alone

    Standing standing_of(const WorkRecord& other) const {
      return overlap && &overlap->handover->work() == &other ? overlap->standing : Standing::Peer;
    }
  };

  // Where the epoch table stood as a launch started.
  struct Mark {
    device::WorkId launch;
    Epoch epoch = 0;
    std::uint32_t block = 0;
  };

  struct DeferredRead {
    WarpAccess access;
    sim::PerLane<std::uint32_t> offsets;

    explicit DeferredRead(const WarpAccess& read) : access(read) {
      const std::uint64_t* addresses = read.addresses->data();
      for (unsigned lane = 0; lane < kWarpSize; ++lane)
        offsets[lane] = static_cast<std::uint32_t>(addresses[lane]);
    }
  };

  // What arrivals have published in the present phase, and in those that are complete.
  struct Phases {
    View arrived;
    View complete;
    std::optional<std::uint32_t> copy_engine;
  };

  // A resident block. The next block in its slot reuses the storage.
  struct Resident {
    std::optional<ThreadOrder> order;  // nothing if its launch is not checked
    Launch* launch = nullptr;
    Epoch ordered = 0;  // every record below this precedes it
    // Only its own threads reach its shared memory, so its barriers order every access there.
    bool alone = true;

    AccessHistory shared;
    Epoch shared_stale = 0;
    std::uint64_t copies_in_flight = 0;
    // What the present bulk copy has written, until it names its mbarrier.
    std::vector<address_map::Range> bulk_writes;
    std::unordered_map<std::uint64_t, Released> shared_flags;
    std::map<std::uint32_t, Phases> mbarriers;
    Phases cluster_barrier;  // kept by the cluster's first block

    // Reads of shared memory matter only if something is written before the next barrier. Until
    // then they wait here.
    bool deferring = false;
    std::vector<DeferredRead> deferred;
  };

  Resident* resident(const sim::Block& block) {
    return block.slot < residents_.size() && residents_[block.slot] &&
                   residents_[block.slot]->order && !exhausted_
               ? residents_[block.slot].get()
               : nullptr;
  }
  bool follows_all_launches(const View& view) const;
  void start_launch(const device::Work& work, const std::shared_ptr<WorkRecord>& record);
  std::optional<RangeAccess> whole_allocation(const std::shared_ptr<WorkRecord>& record,
                                              DeviceAddress address, Standing standing) const;
  void check_range(const RangeAccess& range, const View& before);
  void forget_settled();
  void watch_budget() {
    if (epochs_.next() + 1 >= AccessRecord::kEpochLimit || global_.bytes_used() >= shadow_budget_)
      give_up();
  }
  void give_up();

  void check_shared(Resident& block, Resident& owner, const WarpAccess& access);
  void stop_deferring(Resident& block);
  void land_copy(Resident& owner, const WarpAccess& access);
  void land_bulk_copy(const Resident& block, Resident& owner, Phases& mbarrier);
  void check_rivals(const Resident& block, const WarpAccess& access);
  void report_conflicts(const Scene& scene, const Resident& block, const WarpAccess& access,
                        const sim::AccessEvent* event);
  void pass_flags(const Scene& scene, const sim::AccessEvent& event, Scope scope);

  // Launches that a GPU may run together: race_overlaps.cpp.
  std::optional<Overlap> overlap_of(const device::Work& work);
  Handover& handover_of(const Scene& scene, const Resident& block);
  void fence(const Scene& scene, Resident& block, LaneMask lanes);

  // Conflicts that are not reported: race_excuses.cpp.
  bool is_excused(const Scene& scene, const Resident& block, const WarpAccess& access,
                  const sim::AccessEvent& event, const Conflict& conflict) const;
  bool reuses_warp_slot(const Scene& scene, const Resident& block, const Conflict& conflict) const;

  Findings& findings_;
  const Objects& objects_;
  std::uint64_t shadow_budget_;
  StreamOrder streams_;
  EpochTable epochs_;
  std::deque<Mark> marks_;
  std::size_t works_started_ = 0;
  AccessHistory global_;
  RangeHistory ranges_;
  std::unordered_map<std::uint64_t, Released> global_flags_;
  std::map<device::WorkId, Launch> launches_;
  std::map<device::TimelineId, std::shared_ptr<WorkRecord>> last_launches_;
  std::map<device::WorkId, std::shared_ptr<Handover>> handovers_;
  UsedResults results_;
  std::vector<std::unique_ptr<Resident>> residents_;
  std::vector<Conflict> conflicts_;
  // Out of memory or of epochs: nothing is checked until the host has waited for everything.
  bool exhausted_ = false;
};

}  // namespace lanestep::check
