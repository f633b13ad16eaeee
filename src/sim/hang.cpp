#include "sim/hang.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "sim/endless_spin.hpp"
#include "sim/inspect.hpp"
#include "sim/program.hpp"
#include "sim/state.hpp"

namespace lanestep::sim {
namespace {

constexpr std::uint64_t kRoundsBeforeSuspicion = 256;
// Diverged lanes take turns, so a warp's state may repeat only after this many rounds.
constexpr std::uint64_t kLongestCycle = 256;

// Zero if a warp is held, since that may be what the others wait for.
std::uint64_t digest_of(const Cluster& cluster) {
  std::uint64_t digest = 1;
  const auto mix = [&](std::uint64_t value) {
    digest = std::rotl(digest ^ value, 23) * 0x9e3779b97f4a7c15;
  };
  const auto mix_all = [&](const auto& storage) {
    mix(std::hash<std::string_view>{}(
        {reinterpret_cast<const char*>(storage.data()), storage.size() * sizeof(storage[0])}));
  };
  for (const Block& block : cluster.blocks) {
    for (const Warp& warp : block.warps) {
      if (warp.held) return 0;
      mix(warp.spins);
      for (const Group& group : warp.groups)
        mix(std::uint64_t{group.lanes} << 32 | group.pc << 1 | (group.yielded ? 1 : 0));
      if (!warp.can_run()) continue;
      mix_all(warp.rows);
      mix_all(warp.predicates);
      mix_all(warp.local);
    }
  }
  return digest;
}

// "0-15, 32, 34"
std::string format_ranges(const std::vector<std::uint32_t>& numbers) {
  constexpr std::size_t kLongest = 40;
  std::string text;
  for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    if (text.size() > kLongest) return text + ", ...";
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    text += fmt::format("{}{}", text.empty() ? "" : ", ", numbers[first]);
    if (last != first) text += fmt::format("-{}", numbers[last]);
  }
  return text;
}

std::string what_they_do(const Hang::Waiters& waiters) {
  switch (waiters.wait) {
    case Wait::Barrier:
      return fmt::format("waiting at barrier {}", waiters.detail);
    case Wait::Collective:
      return fmt::format("waiting for the lanes of mask {:#x}", waiters.detail);
    case Wait::WholeWarp:
      return "waiting for the rest of the warp";
    case Wait::ClusterBarrier:
      return "waiting at the cluster barrier";
    default:
      return "spinning";
  }
}

}  // namespace

void SpinWatch::sample(const Cluster& cluster, std::uint64_t epoch) {
  if (epoch != epoch_) *this = {};
  epoch_ = epoch;
  if (++rounds_ < kRoundsBeforeSuspicion) return;
  const std::uint64_t digest = digest_of(cluster);
  if (digest == digest_ && digest != 0) repeated_at_ = rounds_;
  if (rounds_ % kLongestCycle == 0) digest_ = digest;
  // Ever more seldom, so that a long wait pays little.
  if (!proved_ && std::has_single_bit(rounds_) && !repeats()) proved_ = spins_endlessly(cluster);
}

bool SpinWatch::repeats() const {
  return repeated_at_ != 0 && rounds_ - repeated_at_ < kLongestCycle;
}

bool SpinWatch::is_stuck(std::uint64_t epoch) const {
  return epoch == epoch_ && (proved_ || repeats());
}

bool SpinWatch::is_still_stuck(const Cluster& cluster, std::uint64_t epoch) const {
  return is_stuck(epoch) && (repeats() || spins_endlessly(cluster));
}

void add_waiters(Hang& hang, const Cluster& cluster) {
  for (const Block& block : cluster.blocks) {
    const auto first = static_cast<std::ptrdiff_t>(hang.waiters.size());
    for (const Warp& warp : block.warps) {
      for (LaneMask left = warp.live; left != 0;) {
        const Group& group = *warp.group_of(first_lane(left));
        left &= ~group.lanes;
        std::vector<CodePlace> stack;
        for (const ThreadFrame& frame : call_stack(warp, first_lane(group.lanes)))
          stack.push_back(frame.place);
        const std::string where = block.launch->program->describe_for_user(stack);
        const Wait wait = group.wait == Wait::None ? Wait::Spin : group.wait;
        const std::uint32_t detail =
            wait == Wait::Barrier || wait == Wait::Collective ? group.detail : 0;
        auto same =
            std::find_if(hang.waiters.begin() + first, hang.waiters.end(), [&](const auto& other) {
              return other.where == where && other.wait == wait && other.detail == detail;
            });
        if (same == hang.waiters.end()) {
          same = hang.waiters.insert(
              same, {block.launch->id, block.index, {}, stack, where, wait, detail});
        }
        for (unsigned lane : LanesOf{group.lanes})
          same->threads.push_back(warp.index * kWarpSize + lane);
        std::ranges::sort(same->threads);
      }
    }
  }
}

std::string describe(const Hang& hang) {
  std::string text =
      hang.certain ? "deadlock: no thread of the block can go on"
                   : "no running kernel can go on until the host or other work changes memory";
  std::vector<bool> folded(hang.waiters.size());
  for (std::size_t index = 0; index < hang.waiters.size(); ++index) {
    if (folded[index]) continue;
    const Hang::Waiters& waiters = hang.waiters[index];
    std::size_t alike = 0;
    for (std::size_t later = index + 1; later < hang.waiters.size(); ++later) {
      const Hang::Waiters& other = hang.waiters[later];
      if (other.where != waiters.where || other.wait != waiters.wait ||
          other.threads != waiters.threads)
        continue;
      folded[later] = true;
      ++alike;
    }
    text += fmt::format("\n  block ({},{},{}){}, thread{} {}: {} in {}", waiters.block.x,
                        waiters.block.y, waiters.block.z,
                        alike == 0 ? "" : fmt::format(" and {} more", alike),
                        waiters.threads.size() == 1 ? "" : "s", format_ranges(waiters.threads),
                        what_they_do(waiters), waiters.where);
  }
  if (hang.blocks_not_started != 0) {
    text += fmt::format("\n  {} more blocks cannot start until one of these ends",
                        hang.blocks_not_started);
  }
  return text;
}

}  // namespace lanestep::sim
