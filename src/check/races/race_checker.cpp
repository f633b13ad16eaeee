#include "check/races/race_checker.hpp"

#include "check/races/race_report.hpp"
#include "support/notice.hpp"
#include "support/system_memory.hpp"

namespace lanestep::check {

RaceChecker::RaceChecker(Findings& findings, const Objects& objects)
    : findings_(findings), objects_(objects), shadow_budget_(system_memory().total / 2) {}

bool RaceChecker::follows_all_launches(const View& view) const {
  return std::all_of(last_launches_.begin(), last_launches_.end(),
                     [&](const auto& last) { return follows(view, *last.second); });
}

void RaceChecker::start_launch(const device::Work& work,
                               const std::shared_ptr<WorkRecord>& record) {
  std::optional<Overlap> overlap = overlap_of(work);
  View before = streams_.start(work);
  if (!record->checked) return;
  const Epoch ordered = follows_all_launches(before) ? epochs_.next() : epochs_.first();
  // A launch that follows another stands for it from now on.
  std::erase_if(last_launches_, [&](const auto& last) { return follows(before, *last.second); });
  last_launches_[record->timeline] = record;
  marks_.push_back({work.id, epochs_.next(), epochs_.next_block()});
  if (overlap && work.child_number)
    before.join(overlap->handover->known_to_child(*work.child_number));
  launches_[work.id] = {before, ordered, epochs_.next(), ranges_.unordered_with(*record, before),
                        std::move(overlap)};
}

std::optional<RangeAccess> RaceChecker::whole_allocation(const std::shared_ptr<WorkRecord>& record,
                                                         DeviceAddress address,
                                                         Standing standing) const {
  const Region* region = objects_.live().find(address.value);
  if (region == nullptr) return std::nullopt;
  return RangeAccess{{region->address}, {region->size}, true, record, standing};
}

void RaceChecker::allocate_in_stream(const std::shared_ptr<WorkRecord>& record,
                                     DeviceAddress address) {
  if (auto range = whole_allocation(record, address, Standing::Allocation))
    ranges_.add(std::move(*range));
}

void RaceChecker::start(const device::Work& work, const std::shared_ptr<WorkRecord>& record) {
  forget_settled();
  if (work.launch() != nullptr) return start_launch(work, record);
  const View before = streams_.start(work);
  // Any later use is one after the free, so the range need not be kept.
  if (const auto* release = std::get_if<wire::Release>(&work.operation)) {
    if (const auto range = whole_allocation(record, release->address, Standing::Free))
      check_range(*range, before);
    return;
  }
  std::vector<RangeAccess> ranges = ranges_of(work, record);
  for (const RangeAccess& range : ranges) check_range(range, before);
  for (RangeAccess& range : ranges) {
    for (auto& [id, launch] : launches_) launch.rivals.push_back(range);
    ranges_.add(std::move(range));
  }
}

void RaceChecker::check_range(const RangeAccess& range, const View& before) {
  const Racer later = range.racer();
  const auto report = [&](const Racer& earlier, std::uint64_t address) {
    findings_.add(race_signature(later, earlier), lane_bit(0), [&] {
      return describe_race(later, earlier, objects_.near_global(address), address);
    });
  };
  for (const RangeAccess& rival : ranges_.unordered_with(*range.work, before)) {
    if (!range.is_write && !rival.is_write) continue;
    if (const auto address = range.overlap(rival)) report(rival.racer(), *address);
  }
  if (exhausted_ || follows_all_launches(before)) return;
  const AccessRecord oldest = AccessRecord::first_of(epochs_.first());
  range.for_each_row([&](std::uint64_t row) {
    global_.for_each_record(row, range.extent.width, [&](AccessRecord record, std::uint64_t at) {
      if (record < oldest || !range.conflicts_with(record)) return;
      const Racer earlier = racer_of(epochs_, record);
      if (!follows(before, *earlier.work)) report(earlier, at);
    });
  });
}

void RaceChecker::finish(const device::Work& work) {
  streams_.finish(work);
  launches_.erase(work.id);
}

void RaceChecker::host_waited(std::span<const device::WorkId> finished) {
  streams_.host_waited(finished);
  if (!streams_.is_quiet()) return;
  epochs_.forget_all();
  marks_.clear();
  ranges_.clear();
  global_flags_.clear();
  last_launches_.clear();
  handovers_.clear();
  if (exhausted_ || epochs_.next() > AccessRecord::kEpochLimit / 2) {
    epochs_ = {};
    global_.clear();
    residents_.clear();
    exhausted_ = false;
  }
}

// For a program that is never quiet.
void RaceChecker::forget_settled() {
  constexpr std::size_t kWorksBetweenSweeps = 256;
  if (++works_started_ % kWorksBetweenSweeps != 0) return;
  const device::WorkId settled = streams_.settled();
  ranges_.forget_below(settled);
  handovers_.erase(handovers_.begin(), handovers_.lower_bound(settled));
  if (marks_.size() < 2 || marks_.front().launch >= settled) return;
  while (marks_.size() > 1 && marks_.front().launch < settled) marks_.pop_front();
  epochs_.forget_before(marks_.front().epoch, marks_.front().block);
}

void RaceChecker::forget(std::uint64_t address, std::uint64_t size) {
  global_.forget(address, size);
  ranges_.forget(address, size);
}

void RaceChecker::give_up() {
  exhausted_ = true;
  global_.clear();
  notice_once(
      "the race checker has run out of room, and misses races until the program next waits for "
      "the whole device. Check a smaller input, or fewer kernels with --kernel-name.");
}

void RaceChecker::start_block(const sim::Block& block, const std::shared_ptr<WorkRecord>& work) {
  const auto launch = launches_.find(work->id);
  if (launch == launches_.end() || exhausted_) return;
  if (residents_.size() <= block.slot) residents_.resize(block.slot + 1);
  if (!residents_[block.slot]) residents_[block.slot] = std::make_unique<Resident>();

  // The blocks of a cluster start one after another.
  const std::uint32_t serial = epochs_.add_block(
      {work, work->launch.grid.flatten(block.index), epochs_.next_block() - block.rank});
  Resident& state = *residents_[block.slot];
  state.launch = &launch->second;
  state.ordered = state.launch->ordered;
  device::WorkId overlapped;
  if (const std::optional<Overlap>& overlap = state.launch->overlap) {
    overlapped = overlap->handover->work().id;
    state.ordered = std::min(state.ordered, overlap->handover->first_epoch());
  }
  state.order.emplace(epochs_, serial, block.warps.size(), state.launch->before, overlapped);
  state.alone = block.cluster->blocks.size() == 1;
  state.shared_stale = epochs_.next();
  state.deferring = state.alone;
}

void RaceChecker::end_block(const sim::Block& block) {
  if (block.slot >= residents_.size() || !residents_[block.slot]) return;
  Resident& state = *residents_[block.slot];
  state.order.reset();
  if (std::exchange(state.copies_in_flight, 0) != 0) state.shared.clear();
  if (!state.shared_flags.empty()) state.shared_flags.clear();
  state.bulk_writes.clear();
  state.mbarriers.clear();
  state.cluster_barrier = {};
  state.deferred.clear();
}

}  // namespace lanestep::check
