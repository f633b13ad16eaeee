// Happens-before between threads, as PTX's memory model defines it: barriers, warp syncs,
// mbarriers, and release and acquire patterns at each scope.
//
// The common orders cost one comparison: a block and each of its warps keep the epoch of their last
// full synchronisation. All else is in sparse views, which most kernels never make.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

#include "check/races/access_record.hpp"
#include "check/races/view.hpp"
#include "sim/observer.hpp"

namespace lanestep::check {

// Weak unless the instruction is atomic, volatile, relaxed, acquire or release.
Scope scope_of(const ptx::Instruction& instruction);

// A block that has run, resident or not.
struct BlockIdentity {
  std::shared_ptr<WorkRecord> work;
  std::uint64_t flat_index = 0;
  std::uint32_t cluster = 0;  // the serial number of its cluster's first block
  // It stands for the bulk copies that one mbarrier counts, which no thread's order covers.
  bool is_copy_engine = false;
};

// Numbers blocks and their epochs, so that a record need not say whose it is.
class EpochTable {
 public:
  std::uint32_t add_block(BlockIdentity identity);
  Epoch begin_epoch(std::uint32_t block);
  // Above every epoch so far.
  Epoch next() const { return first_epoch_ + static_cast<Epoch>(blocks_by_epoch_.size()); }
  std::uint32_t next_block() const {
    return first_block_ + static_cast<std::uint32_t>(blocks_.size());
  }

  // Epochs below this are forgotten.
  Epoch first() const { return first_epoch_; }
  std::uint32_t block_of(Epoch epoch) const { return blocks_by_epoch_[epoch - first_epoch_]; }
  const BlockIdentity& identity(std::uint32_t block) const { return blocks_[block - first_block_]; }

  // Only while no block is resident.
  void forget_all();
  // Of a moment before any resident block started.
  void forget_before(Epoch epoch, std::uint32_t block);

 private:
  Epoch first_epoch_ = 1;
  std::uint32_t first_block_ = 0;
  std::vector<std::uint32_t> blocks_by_epoch_;
  std::vector<BlockIdentity> blocks_;
};

// A view of all that the block has done before `bound`.
View view_of_block(std::uint32_t block, Epoch bound);

// What has been released to one flag, for each block and cluster and for the whole device.
using Released = std::unordered_map<std::uint64_t, View>;

// One resident block's knowledge.
class ThreadOrder {
 public:
  // `before` is what precedes its launch. Streams put `overlapped` there too, if it is not zero,
  // but that may still be running.
  ThreadOrder(EpochTable& epochs, std::uint32_t serial, std::size_t warps, View before,
              device::WorkId overlapped);

  std::uint32_t serial() const { return serial_; }
  std::uint32_t cluster() const { return cluster_; }
  Epoch epoch() { return epoch_ != 0 ? epoch_ : epoch_ = epochs_.begin_epoch(serial_); }
  // Gives a bound above all that the block has done, and below all that it will.
  Epoch end_epoch();
  // This block's accesses of earlier epochs precede all that it does from now on.
  Epoch barrier_bound() const { return barrier_bound_; }

  // By program order, or a synchronisation of the whole warp or block. `earlier` is this block's.
  bool plainly_precedes(AccessRecord earlier, std::uint32_t thread) const {
    if (earlier.in_flight()) return false;
    return earlier.thread() == thread || earlier.epoch() < barrier_bound_ ||
           (earlier.thread() / kWarpSize == thread / kWarpSize &&
            earlier.epoch() < warp_bounds_[thread / kWarpSize]);
  }
  bool precedes(AccessRecord earlier, std::uint32_t thread) const;
  // Some thread of the block has seen a flag that was released after it, and has run no fence.
  bool lacks_only_acquire(AccessRecord earlier) const;

  void sync_warp(const sim::Warp& warp, LaneMask lanes);
  // At a shuffle or a vote. PTX promises no order there, but cooperative groups has one lane
  // acquire for its warp in this way, and on a GPU an acquire serves the whole multiprocessor.
  void share_acquired(const sim::Warp& warp, LaneMask lanes);
  // Nor does this order anything: it only serves precedes_collective.
  void note_collective(const sim::Warp& warp, LaneMask lanes);
  // All of its warp has met since. `earlier` is this block's.
  bool precedes_collective(AccessRecord earlier) const;
  // One thread's wait is taken for the block's.
  void await_overlapped();
  void arrive_without_waiting(const sim::Warp& warp, LaneMask lanes, std::uint32_t barrier);
  // True if every live thread waited.
  bool complete_barrier(const sim::Block& block, std::uint32_t barrier);

  void fence(const sim::Warp& warp, LaneMask lanes, const ptx::Instruction& instruction);
  // For a strong read or write of a flag. Without `at_once`, a fence makes the other half.
  void acquire(const Released& flag, std::uint32_t thread, Scope scope, bool at_once);
  void release(Released& flag, std::uint32_t thread, Scope scope, bool at_once);
  bool may_have_fenced() const { return !threads_.empty(); }
  bool has_fenced(std::uint32_t thread) const {
    return !threads_.empty() && threads_[thread].fenced[0].own_bound != 0;
  }

  // All that these lanes have done and know.
  View publish(const sim::Warp& warp, LaneMask lanes);
  void learn(const sim::Warp& warp, LaneMask lanes, const View& view);

 private:
  // A thread's knowledge at one moment; cheap to take, and made a View only if it is released.
  struct Moment {
    Epoch own_bound = 0;
    Epoch warp_bound = 0;
    Epoch barrier_bound = 0;
    View block_view;
    View thread_view;
  };

  // The arrays are by scope, from Scope::Block.
  struct Thread {
    View view;
    std::array<Moment, 3> fenced;
    std::array<View, 3> unacquired;
  };

  struct Barrier {
    View view;
    sim::PerLane<LaneMask> passed{};  // by warp: lanes that arrived and went on
  };

  Thread& thread_state(std::uint32_t thread);
  Moment moment_of(std::uint32_t thread);
  View view_of(const Moment& moment, std::uint32_t thread) const;
  std::uint64_t domain_of(std::size_t scope_index) const;
  bool is_known(const View& view, AccessRecord earlier) const;

  EpochTable& epochs_;
  std::uint32_t serial_;
  std::uint32_t cluster_;
  device::WorkId overlapped_;
  Epoch epoch_ = 0;  // none until the next access
  Epoch barrier_bound_ = 0;
  std::vector<Epoch> warp_bounds_;
  std::vector<Epoch> collective_bounds_;  // by warp; empty until one is noted
  View view_;                             // what every thread knows
  std::vector<Thread> threads_;           // empty until one knows more
  std::map<std::uint32_t, Barrier> barriers_;
};

}  // namespace lanestep::check
