#include "check/races/race_checker.hpp"
#include "check/races/race_report.hpp"
#include "sim/access.hpp"
#include "sim/memory.hpp"

namespace lanestep::check {
namespace {

constexpr std::size_t kMostDeferredReads = 4096;

bool is_bulk_copy(const ptx::Instruction& instruction) {
  return instruction.opcode == ptx::Opcode::CpAsyncBulk ||
         instruction.opcode == ptx::Opcode::CpAsyncBulkTensor;
}

// Makes the copies in flight to these bytes, of one thread or of any, ordinary writes of `epoch`.
void land(AccessHistory& history, address_map::Range range, Epoch epoch,
          std::optional<std::uint32_t> thread) {
  history.for_each_cell(range.start, range.size, [&](Cell& cell, std::uint64_t) {
    for (AccessRecord& record : cell) {
      if (!record.in_flight() || record.thread() != thread.value_or(record.thread())) continue;
      record = AccessRecord(epoch, record.site(), Scope::Weak, true).by(record.thread());
    }
  });
}

}  // namespace

void RaceChecker::access(const Scene& scene, const sim::AccessEvent& event) {
  const ptx::Instruction& instruction = *event.op->instruction;
  Resident* block = resident(*scene.step.block);
  if (block == nullptr || event.lanes == 0 || event.space == ptx::Space::Local) return;

  const Scope scope = scope_of(instruction);
  const bool is_write = event.kind != sim::AccessKind::Read;
  const bool is_atomic = event.kind == sim::AccessKind::Atomic;
  WarpAccess access{{block->order->epoch(), scene.site(), scope, is_write},
                    scene.step.warp->index * kWarpSize,
                    event.lanes,
                    event.size,
                    &event.addresses};
  if (is_atomic && scope == Scope::Weak) {
    access.record = {access.record.epoch(), access.record.site(), Scope::Device, true};
  }
  if (scope != Scope::Weak &&
      (!is_write || (instruction.opcode == ptx::Opcode::Atom && results_.is_used(scene)))) {
    access.record = access.record.as_observer();
  }
  if (event.space == ptx::Space::Shared) {
    Resident* owner = resident(*event.owner);
    if (owner == nullptr) return;
    if (instruction.opcode == ptx::Opcode::CpAsync) return land_copy(*owner, access);
    if (is_write && is_bulk_copy(instruction)) {
      access.record = access.record.as_in_flight();
      for (const unsigned lane : LanesOf{event.lanes})
        owner->bulk_writes.push_back({event.addresses[lane], event.size});
      ++owner->copies_in_flight;
    }
    check_shared(*block, *owner, access);
  } else {
    AccessCheck(epochs_, *block->order, epochs_.first(), block->ordered, conflicts_)
        .run(global_, access);
    if (!block->launch->rivals.empty()) check_rivals(*block, access);
    if (event.kind == sim::AccessKind::Write && scene.work->kernel->is_thrust_or_cub())
      block->launch->unchanged.note(event);
  }
  if (!conflicts_.empty()) report_conflicts(scene, *block, access, &event);
  if (scope != Scope::Weak) pass_flags(scene, event, scope);
  watch_budget();
}

void RaceChecker::check_shared(Resident& block, Resident& owner, const WarpAccess& access) {
  if (owner.deferring && !access.record.is_write() && owner.deferred.size() < kMostDeferredReads) {
    owner.deferred.emplace_back(access);
    return;
  }
  stop_deferring(owner);
  AccessCheck(epochs_, *block.order, owner.shared_stale, 0, conflicts_).run(owner.shared, access);
}

void RaceChecker::stop_deferring(Resident& block) {
  if (!std::exchange(block.deferring, false)) return;
  AccessCheck check(epochs_, *block.order, block.shared_stale, 0, conflicts_);
  for (DeferredRead& read : block.deferred) {
    sim::PerLane<std::uint64_t> addresses;
    std::copy(read.offsets.begin(), read.offsets.end(), addresses.begin());
    read.access.addresses = &addresses;
    check.run(block.shared, read.access);
  }
  block.deferred.clear();
}

// A cp.async owns its destination from here until the thread has waited for it.
void RaceChecker::issue_copy(const Scene& scene) {
  Resident* block = resident(*scene.step.block);
  if (block == nullptr || scene.step.repeated) return;
  sim::PerLane<std::uint64_t> addresses =
      sim::addresses_of(scene.step, scene.step.op->addresses[0]);
  for (std::uint64_t& address : addresses) address &= sim::windows::kSharedOffsetMask;
  const AccessRecord record{block->order->epoch(), scene.site(), Scope::Weak, true};
  const WarpAccess access{record.as_in_flight(), scene.step.warp->index * kWarpSize,
                          scene.step.lanes, static_cast<std::uint32_t>(scene.operands()[2].value),
                          &addresses};
  block->copies_in_flight += std::popcount(access.lanes);
  check_shared(*block, *block, access);
  report_conflicts(scene, *block, access, nullptr);
}

void RaceChecker::land_copy(Resident& owner, const WarpAccess& access) {
  stop_deferring(owner);
  for (const unsigned lane : LanesOf{access.lanes}) {
    land(owner.shared, {(*access.addresses)[lane], access.size}, access.record.epoch(),
         access.first_thread + lane);
  }
  owner.copies_in_flight -=
      std::min<std::uint64_t>(owner.copies_in_flight, std::popcount(access.lanes));
}

void RaceChecker::land_bulk_copy(const Resident& block, Resident& owner, Phases& mbarrier) {
  if (owner.bulk_writes.empty()) return;
  if (!mbarrier.copy_engine) {
    BlockIdentity engine = epochs_.identity(block.order->serial());
    engine.is_copy_engine = true;
    mbarrier.copy_engine = epochs_.add_block(std::move(engine));
  }
  const Epoch epoch = epochs_.begin_epoch(*mbarrier.copy_engine);
  for (const address_map::Range range : owner.bulk_writes)
    land(owner.shared, range, epoch, std::nullopt);
  owner.bulk_writes.clear();
  owner.alone = false;
  mbarrier.arrived.join(view_of_block(*mbarrier.copy_engine, epoch + 1));
}

void RaceChecker::check_rivals(const Resident& block, const WarpAccess& access) {
  std::uint64_t low = ~std::uint64_t{0};
  std::uint64_t high = 0;
  for (const unsigned lane : LanesOf{access.lanes}) {
    low = std::min(low, (*access.addresses)[lane]);
    high = std::max(high, (*access.addresses)[lane] + access.size);
  }
  for (const RangeAccess& rival : block.launch->rivals) {
    if (!rival.conflicts_with(access.record) || !rival.overlap(low, high - low)) continue;
    for (const unsigned lane : LanesOf{access.lanes}) {
      const auto address = rival.overlap((*access.addresses)[lane], access.size);
      if (!address) continue;
      const Racer later = racer_of(epochs_, access.record.by(access.first_thread + lane));
      const Racer earlier = rival.racer();
      findings_.add(race_signature(later, earlier), lane_bit(lane), [&] {
        return describe_race(later, earlier, objects_.near_global(*address), *address);
      });
    }
  }
}

void RaceChecker::report_conflicts(const Scene& scene, const Resident& block,
                                   const WarpAccess& access, const sim::AccessEvent* event) {
  for (const Conflict& conflict : conflicts_) {
    if (event != nullptr && is_excused(scene, block, access, *event, conflict)) continue;
    const std::uint32_t thread = access.first_thread + conflict.lane;
    const Racer later = racer_of(epochs_, access.record.by(thread));
    Racer earlier = racer_of(epochs_, conflict.earlier);
    earlier.standing = block.launch->standing_of(*earlier.work);
    findings_.add(race_signature(later, earlier), lane_bit(conflict.lane), [&] {
      const ptx::Space space = event != nullptr ? event->space : ptx::Space::Shared;
      Finding finding = describe_race(later, earlier, objects_.near(scene, space, conflict.address),
                                      conflict.address);
      if (block.order->lacks_only_acquire(conflict.earlier)) {
        finding.notes = {
            "The other thread released its access, and this block saw the flag but did not "
            "acquire it. Put __threadfence() after reading the flag."};
      }
      return finding;
    });
  }
  conflicts_.clear();
}

}  // namespace lanestep::check
