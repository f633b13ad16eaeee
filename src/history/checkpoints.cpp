#include "history/checkpoints.hpp"

#include <algorithm>

namespace lanestep::history {
namespace {

constexpr std::size_t kMostCheckpoints = 48;
// With fewer, going back would take so long that a shorter history serves better.
constexpr std::size_t kFewestCheckpoints = 6;
// A step backwards replays an interval twice, and must feel immediate.
constexpr std::uint64_t kShortestInterval = 100'000;
constexpr std::uint64_t kLongestInterval = 2'000'000;
// An instruction takes about as long as copying 40 bytes, so this holds copying to a tenth.
constexpr std::size_t kBytesPerInstruction = 4;

}  // namespace

void Checkpoints::Checkpoint::absorb(std::vector<sim::SavedPage> pages) {
  for (sim::SavedPage& page : pages) {
    // Only the oldest contents of a range are ever put back.
    if (!saved_ranges.emplace(page.memory, page.address, page.bytes.size()).second) continue;
    overwritten_bytes += page.bytes.size();
    overwritten.push_back(std::move(page));
  }
}

void Checkpoints::clear() {
  journal_.take();
  list_.clear();
}

std::size_t Checkpoints::size_in_bytes() const {
  std::size_t size = journal_.size_in_bytes();
  for (const Checkpoint& each : list_) size += each.snapshot_bytes + each.overwritten_bytes;
  return size;
}

bool Checkpoints::add(std::size_t cursor) {
  std::vector<sim::SavedPage> pages = journal_.take();
  if (!list_.empty()) list_.back().absorb(std::move(pages));
  Checkpoint& added =
      list_.emplace_back(Checkpoint{{engine_.instructions(), cursor}, engine_.snapshot()});
  added.snapshot_bytes = sim::size_in_bytes(*added.snapshot);
  for (const sim::Block* block : engine_.resident_blocks()) {
    added.block_clocks[key_of(*block)] = block->clock;
  }

  // Room is left for the journal to grow until the next one is due.
  const auto too_large = [&] { return size_in_bytes() > limit_ - limit_ / 4; };
  while (list_.size() > kMostCheckpoints || (list_.size() > kFewestCheckpoints && too_large()))
    thin();
  const std::size_t count = list_.size();
  while (list_.size() > 1 && too_large()) list_.erase(list_.begin());
  return list_.size() < count;
}

// Drops the one that leaves the smallest gap for its age.
void Checkpoints::thin() {
  const Time now = list_.back().mark.time;
  const auto loss = [&](std::size_t index) {
    const Time next = list_[index + 1].mark.time;
    return static_cast<double>(next - list_[index - 1].mark.time) /
           static_cast<double>(now - next + kShortestInterval);
  };
  std::size_t cheapest = 1;
  for (std::size_t index = 2; index + 1 < list_.size(); ++index) {
    if (loss(index) < loss(cheapest)) cheapest = index;
  }
  list_[cheapest - 1].absorb(std::move(list_[cheapest].overwritten));
  // The next may share most of this snapshot, and now keeps that alive alone.
  Checkpoint& next = list_[cheapest + 1];
  next.snapshot_bytes = std::max(next.snapshot_bytes, list_[cheapest].snapshot_bytes);
  list_.erase(list_.begin() + static_cast<std::ptrdiff_t>(cheapest));
}

std::uint64_t Checkpoints::time_to_next() const {
  if (list_.empty() || journal_.size_in_bytes() > limit_ / 8) return 0;
  const Checkpoint& last = list_.back();
  const Time due =
      last.mark.time + std::clamp<std::uint64_t>(last.snapshot_bytes / kBytesPerInstruction,
                                                 kShortestInterval, kLongestInterval);
  return due - std::min(due, engine_.instructions());
}

void Checkpoints::save(sim::SavedPage bytes) {
  list_.back().absorb(journal_.take());
  list_.back().absorb({std::move(bytes)});
}

std::size_t Checkpoints::index_at(Time time) const {
  const auto later = std::ranges::upper_bound(
      list_, time, {}, [](const Checkpoint& each) { return each.mark.time; });
  return std::max<std::size_t>(later - list_.begin(), 1) - 1;
}

bool Checkpoints::may_have_run(WarpKey block, Time time) const {
  const std::size_t index = index_at(time);
  if (index + 1 == list_.size()) return true;
  block.warp = 0;
  const auto before = list_[index].block_clocks.find(block);
  const auto after = list_[index + 1].block_clocks.find(block);
  if (after == list_[index + 1].block_clocks.end()) return false;
  return before == list_[index].block_clocks.end() || before->second != after->second;
}

Checkpoints::Mark Checkpoints::restore(Time time) {
  const std::size_t index = index_at(time);
  list_.back().absorb(journal_.take());
  engine_.restore(*list_[index].snapshot);
  while (true) {
    sim::PageJournal::undo(list_.back().overwritten);
    if (list_.size() == index + 1) break;
    list_.pop_back();
  }
  Checkpoint& kept = list_.back();
  kept.overwritten.clear();
  kept.saved_ranges.clear();
  kept.overwritten_bytes = 0;
  return kept.mark;
}

}  // namespace lanestep::history
