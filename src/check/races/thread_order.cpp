#include "check/races/thread_order.hpp"

#include "check/races/stream_order.hpp"

namespace lanestep::check {
namespace {

// A view's key is a block's serial number, then one of its threads, one of its warps, or all of it.
constexpr std::uint32_t kFirstWarpPart = 1024;
constexpr std::uint32_t kWholeBlockPart = 2047;

std::uint64_t part_key(std::uint32_t block, std::uint32_t part) {
  return std::uint64_t{block} << 11 | part;
}

// A view with this key has waited for the end of an overlapped launch.
std::uint64_t awaited_key(device::WorkId launch) { return std::uint64_t{1} << 62 | launch.value; }

std::uint32_t flat_thread(const sim::Warp& warp, unsigned lane) {
  return warp.index * kWarpSize + lane;
}

std::size_t scopes_within(Scope scope) { return static_cast<std::size_t>(scope); }

Scope written_scope(const ptx::Instruction& instruction) {
  if (instruction.has(ptx::Modifier::Cta)) return Scope::Block;
  return instruction.has(ptx::Modifier::Cluster) ? Scope::Cluster : Scope::Device;
}

}  // namespace

Scope scope_of(const ptx::Instruction& instruction) {
  using enum ptx::Modifier;
  switch (instruction.opcode) {
    case ptx::Opcode::Atom:
    case ptx::Opcode::Red:
    case ptx::Opcode::RedAsync:
    case ptx::Opcode::CpReduceAsyncBulk:
    case ptx::Opcode::CpReduceAsyncBulkTensor:
    case ptx::Opcode::Sured:
      return written_scope(instruction);
    default:
      return instruction.modifier_count != 0 &&
                     instruction.first_of({Volatile, Relaxed, Acquire, Release})
                 ? written_scope(instruction)
                 : Scope::Weak;
  }
}

View view_of_block(std::uint32_t block, Epoch bound) {
  View view;
  view.raise(part_key(block, kWholeBlockPart), bound);
  return view;
}

std::uint32_t EpochTable::add_block(BlockIdentity identity) {
  blocks_.push_back(std::move(identity));
  return next_block() - 1;
}

Epoch EpochTable::begin_epoch(std::uint32_t block) {
  blocks_by_epoch_.push_back(block);
  return next() - 1;
}

void EpochTable::forget_all() {
  first_epoch_ = next();
  blocks_by_epoch_.clear();
  first_block_ = 0;
  blocks_.clear();
}

void EpochTable::forget_before(Epoch epoch, std::uint32_t block) {
  blocks_by_epoch_.erase(blocks_by_epoch_.begin(),
                         blocks_by_epoch_.begin() + (epoch - first_epoch_));
  first_epoch_ = epoch;
  for (const std::uint32_t still_named : blocks_by_epoch_) block = std::min(block, still_named);
  blocks_.erase(blocks_.begin(), blocks_.begin() + (block - first_block_));
  first_block_ = block;
}

ThreadOrder::ThreadOrder(EpochTable& epochs, std::uint32_t serial, std::size_t warps, View before,
                         device::WorkId overlapped)
    : epochs_(epochs),
      serial_(serial),
      cluster_(epochs.identity(serial).cluster),
      overlapped_(overlapped),
      barrier_bound_(epochs.next()),
      warp_bounds_(warps),
      view_(std::move(before)) {}

Epoch ThreadOrder::end_epoch() {
  epoch_ = 0;
  return epochs_.next();
}

ThreadOrder::Thread& ThreadOrder::thread_state(std::uint32_t thread) {
  if (threads_.empty()) threads_.resize(warp_bounds_.size() * kWarpSize);
  return threads_[thread];
}

bool ThreadOrder::is_known(const View& view, AccessRecord earlier) const {
  if (view.empty()) return false;
  const std::uint32_t block = epochs_.block_of(earlier.epoch());
  const std::uint32_t thread = earlier.thread();
  for (const std::uint32_t part : {kWholeBlockPart, kFirstWarpPart + thread / kWarpSize, thread}) {
    if (earlier.epoch() < view.bound(part_key(block, part))) return true;
  }
  const WorkRecord& work = *epochs_.identity(block).work;
  return work.id == overlapped_ ? view.bound(awaited_key(work.id)) != 0 : follows(view, work);
}

bool ThreadOrder::precedes(AccessRecord earlier, std::uint32_t thread) const {
  if (earlier.in_flight()) return false;
  if (epochs_.block_of(earlier.epoch()) == serial_ && plainly_precedes(earlier, thread))
    return true;
  return is_known(view_, earlier) ||
         (!threads_.empty() && is_known(threads_[thread].view, earlier));
}

bool ThreadOrder::lacks_only_acquire(AccessRecord earlier) const {
  for (const Thread& thread : threads_) {
    for (const View& view : thread.unacquired) {
      if (!earlier.in_flight() && is_known(view, earlier)) return true;
    }
  }
  return false;
}

View ThreadOrder::publish(const sim::Warp& warp, LaneMask lanes) {
  const Epoch bound = end_epoch();
  const std::uint64_t warp_key = part_key(serial_, kFirstWarpPart + warp.index);
  View view;
  if ((warp.live & ~lanes) == 0) {
    view.raise(warp_key, bound);
  } else {
    view.raise(warp_key, warp_bounds_[warp.index]);
    for (const unsigned lane : LanesOf{lanes})
      view.raise(part_key(serial_, flat_thread(warp, lane)), bound);
  }
  view.raise(part_key(serial_, kWholeBlockPart), barrier_bound_);
  view.join(view_);
  if (!threads_.empty()) {
    for (const unsigned lane : LanesOf{lanes}) view.join(threads_[flat_thread(warp, lane)].view);
  }
  return view;
}

void ThreadOrder::learn(const sim::Warp& warp, LaneMask lanes, const View& view) {
  if (view.empty()) return;
  // Neighbouring lanes mostly know the same, and then one join serves them all.
  View known;
  View joined = view;
  for (const unsigned lane : LanesOf{lanes}) {
    View& own = thread_state(flat_thread(warp, lane)).view;
    if (!own.is_same(known)) {
      known = own;
      joined = own;
      joined.join(view);
    }
    own = joined;
  }
}

void ThreadOrder::sync_warp(const sim::Warp& warp, LaneMask lanes) {
  if ((warp.live & ~lanes) != 0) return learn(warp, lanes, publish(warp, lanes));
  warp_bounds_[warp.index] = end_epoch();
  share_acquired(warp, lanes);
}

void ThreadOrder::share_acquired(const sim::Warp& warp, LaneMask lanes) {
  if (threads_.empty()) return;
  View shared;
  for (const unsigned lane : LanesOf{lanes}) shared.join(threads_[flat_thread(warp, lane)].view);
  for (const unsigned lane : LanesOf{lanes}) threads_[flat_thread(warp, lane)].view = shared;
}

void ThreadOrder::note_collective(const sim::Warp& warp, LaneMask lanes) {
  if ((warp.live & ~lanes) != 0) return;
  collective_bounds_.resize(warp_bounds_.size());
  collective_bounds_[warp.index] = end_epoch();
}

bool ThreadOrder::precedes_collective(AccessRecord earlier) const {
  return !collective_bounds_.empty() &&
         earlier.epoch() < collective_bounds_[earlier.thread() / kWarpSize];
}

void ThreadOrder::await_overlapped() { view_.raise(awaited_key(overlapped_), 1); }

void ThreadOrder::arrive_without_waiting(const sim::Warp& warp, LaneMask lanes,
                                         std::uint32_t barrier) {
  barriers_[barrier].view.join(publish(warp, lanes));
  barriers_[barrier].passed[warp.index] |= lanes;
}

bool ThreadOrder::complete_barrier(const sim::Block& block, std::uint32_t barrier) {
  const sim::PerLane<LaneMask>& arrived = block.barriers[barrier].lanes;
  const bool everyone =
      !barriers_.contains(barrier) &&
      std::all_of(block.warps.begin(), block.warps.end(),
                  [&](const sim::Warp& warp) { return (warp.live & ~arrived[warp.index]) == 0; });
  if (everyone) {
    barrier_bound_ = end_epoch();
    const View* last = &view_;
    for (const Thread& thread : threads_) {
      if (!thread.view.is_same(*last)) view_.join(thread.view);
      last = &thread.view;
    }
    for (Thread& thread : threads_) thread.view = {};
    return true;
  }
  Barrier state = std::move(barriers_[barrier]);
  barriers_.erase(barrier);
  const auto waiters = [&](const sim::Warp& warp) {
    return arrived[warp.index] & ~state.passed[warp.index];
  };
  for (const sim::Warp& warp : block.warps) {
    if (waiters(warp) != 0) state.view.join(publish(warp, waiters(warp)));
  }
  for (const sim::Warp& warp : block.warps) learn(warp, waiters(warp), state.view);
  return false;
}

ThreadOrder::Moment ThreadOrder::moment_of(std::uint32_t thread) {
  return {end_epoch(), warp_bounds_[thread / kWarpSize], barrier_bound_, view_,
          thread_state(thread).view};
}

View ThreadOrder::view_of(const Moment& moment, std::uint32_t thread) const {
  View view;
  view.raise(part_key(serial_, thread), moment.own_bound);
  view.raise(part_key(serial_, kFirstWarpPart + thread / kWarpSize), moment.warp_bound);
  view.raise(part_key(serial_, kWholeBlockPart), moment.barrier_bound);
  view.join(moment.block_view);
  view.join(moment.thread_view);
  return view;
}

std::uint64_t ThreadOrder::domain_of(std::size_t scope_index) const {
  const std::array<std::uint64_t, 3> members{serial_, cluster_, 0};
  return members[scope_index] << 2 | scope_index;
}

void ThreadOrder::fence(const sim::Warp& warp, LaneMask lanes,
                        const ptx::Instruction& instruction) {
  if (instruction.has(ptx::Modifier::Proxy)) return;
  const std::size_t scopes = scopes_within(written_scope(instruction));
  for (const unsigned lane : LanesOf{lanes}) {
    Thread& thread = thread_state(flat_thread(warp, lane));
    if (!instruction.has(ptx::Modifier::Release)) {
      for (std::size_t i = 0; i < scopes; ++i)
        thread.view.join(std::exchange(thread.unacquired[i], {}));
    }
    if (!instruction.has(ptx::Modifier::Acquire)) {
      std::fill_n(thread.fenced.begin(), scopes, moment_of(flat_thread(warp, lane)));
    }
  }
}

void ThreadOrder::acquire(const Released& flag, std::uint32_t thread, Scope scope, bool at_once) {
  for (std::size_t i = 0; i < scopes_within(scope); ++i) {
    const auto released = flag.find(domain_of(i));
    if (released == flag.end()) continue;
    Thread& state = thread_state(thread);
    (at_once ? state.view : state.unacquired[i]).join(released->second);
  }
}

void ThreadOrder::release(Released& flag, std::uint32_t thread, Scope scope, bool at_once) {
  const Moment now = at_once ? moment_of(thread) : Moment{};
  View view;
  Epoch view_bound = 0;
  for (std::size_t i = 0; i < scopes_within(scope); ++i) {
    const Moment& moment = at_once ? now : thread_state(thread).fenced[i];
    if (moment.own_bound == 0) break;
    if (moment.own_bound != view_bound) view = view_of(moment, thread);
    view_bound = moment.own_bound;
    flag[domain_of(i)].join(view);
  }
}

}  // namespace lanestep::check
