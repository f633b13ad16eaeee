// How checkers, watchpoints and history see a launch run. Each event is one warp's, with a lane
// mask. While any observer is attached, one thread runs everything, on the repeatable schedule.
#pragma once

#include <cstdint>
#include <span>

#include "sim/state.hpp"
#include "sim/step.hpp"

namespace lanestep::sim {

// The strongest answer of all observers counts.
enum class Verdict : std::uint8_t {
  Continue,
  Follow,     // from on_access: follows() has become true, so ask again after this instruction
  Skip,       // for a fault: go on without the guilty lanes' access; their loads give zero
  StopAfter,  // Engine::run returns once the instruction has committed
  // It returns with the state as before the instruction. When that runs again, its events come
  // again with Step::repeated set, and no Stop is heeded.
  Stop,
};

// Events that cost time come only if some observer asks for them; then all observers get them.
namespace interest {
inline constexpr std::uint32_t kGlobalReads = 1 << 0;   // const memory too
inline constexpr std::uint32_t kGlobalWrites = 1 << 1;  // an atomic both reads and writes
inline constexpr std::uint32_t kSharedReads = 1 << 2;
inline constexpr std::uint32_t kSharedWrites = 1 << 3;
inline constexpr std::uint32_t kLocalReads = 1 << 4;  // the .param variables of calls too
inline constexpr std::uint32_t kLocalWrites = 1 << 5;
inline constexpr std::uint32_t kAccesses = (1 << 6) - 1;
inline constexpr std::uint32_t kInstructions = 1 << 6;
inline constexpr std::uint32_t kSynchronisation = 1 << 7;
inline constexpr std::uint32_t kCalls = 1 << 8;
inline constexpr std::uint32_t kResults = 1 << 9;  // with kInstructions: after_instruction too
}  // namespace interest

// Lanes of one instruction that reach one space (and one block's shared memory), all in bounds.
// Ordering, scope and .volatile are the modifiers of step.op->instruction.
struct AccessEvent {
  ptx::Space space;  // Global, Shared or Local
  AccessKind kind;
  bool async;
  std::uint32_t size;
  LaneMask lanes;
  const PerLane<std::uint64_t>& addresses;  // a shared address is the offset in `owner`
  const PerLane<std::uint8_t*>& pointers;   // to the bytes now there; see Access::pointer
  const Block* owner;
  const std::uint8_t* stored;  // see AccessRequest::stored
  const Op* op;                // step.op, or the op that issued a copy which now completes
};

struct SyncEvent {
  enum class Kind : std::uint8_t {
    Fence,
    BarrierArrive,  // `id` is the barrier; from bar.sync, bar.red and bar.arrive alike
    ClusterArrive,
    ClusterWaitDone,  // on_cluster_barrier has come for the phase that these lanes waited for
    MbarrierInit,     // for the mbarrier kinds: one lane, with `owner` and `address`
    MbarrierInvalidate,
    MbarrierArrive,
    MbarrierCompleteTx,  // after the accesses of the copy that it counts
    MbarrierPhaseDone,
    MbarrierWaitDone,  // a test or try that succeeded
    CopyCommit,        // `id` is 1 for bulk groups and 0 for cp.async's
    CopyWaitDone,      // the same, and `address` is the number of groups left pending
  };

  Kind kind;
  LaneMask lanes = 0;
  std::uint32_t id = 0;
  const Block* owner = nullptr;
  std::uint32_t address = 0;
};

// Lanes that meet at a collective from one instruction and frame.
struct Party {
  const Op* op = nullptr;
  std::uint32_t frame = 0;
  LaneMask lanes = 0;
  Registers registers;
};

class Observer {
 public:
  virtual ~Observer() = default;
  // Read when attached, and at Engine::refresh_interests.
  virtual std::uint32_t interests() const = 0;

  virtual void on_launch_start(const Launch&) {}
  // Also when it is cancelled; then its resident blocks have had on_block_end.
  virtual void on_launch_end(const Launch&) {}
  virtual void on_block_start(Block&) {}
  virtual void on_block_end(Block&) {}
  virtual Verdict on_fault(const Step&, const Fault&) { return Verdict::Continue; }

  // kInstructions. step.lanes has the guard applied, and may be empty; the warp's first group has
  // the lanes before the guard. Operands' roles are in step.op->instruction, their slots in
  // Code::register_slots. `after` needs kResults, and comes only for Plain and WholeWarp ops.
  virtual Verdict before_instruction(const Step&) { return Verdict::Continue; }
  virtual Verdict after_instruction(const Step&) { return Verdict::Continue; }
  // Whether it wants those two from step.op to the end of the segment. If no observer does, the
  // segment runs at full speed.
  virtual bool follows(const Step&) { return (interests() & interest::kInstructions) != 0; }

  // Before the bytes move.
  virtual Verdict on_access(const Step&, const AccessEvent&) { return Verdict::Continue; }

  // kSynchronisation. Only for the two kinds of arrival at a barrier is Stop heeded.
  virtual Verdict on_sync(const Step&, const SyncEvent&) { return Verdict::Continue; }
  // A barrier completes. block.barriers[id].lanes has all that arrived; those that wait are still
  // in their groups, with Wait::Barrier, at the instructions where they arrived.
  virtual Verdict on_barrier(const Step&, const Block&, std::uint32_t /*id*/) {
    return Verdict::Continue;
  }
  virtual void on_cluster_barrier(const Cluster&) {}
  // bar.warp.sync, shfl, vote, match, redux or elect, before its results are written. Lanes of
  // `members` that are in no party have exited.
  virtual Verdict on_collective(const Step&, std::span<const Party>, LaneMask /*members*/) {
    return Verdict::Continue;
  }

  // kCalls, for step.lanes. The frames exist during both calls; arguments and results are copied
  // between their .param variables with no access event.
  virtual void on_call(const Step&, const Frame& /*caller*/, const Frame& /*callee*/) {}
  virtual void on_return(const Step&, const Frame& /*caller*/, const Frame& /*callee*/) {}
  // Device malloc and free, whatever the interests.
  virtual void on_heap(const Step&, unsigned /*lane*/, DeviceAddress, std::uint64_t /*size*/,
                       bool /*allocated*/) {}
  // Before a call of the device runtime writes global memory, whatever the interests.
  virtual void on_runtime_write(const Step&, unsigned /*lane*/, DeviceAddress,
                                std::uint32_t /*size*/) {}
};

}  // namespace lanestep::sim
