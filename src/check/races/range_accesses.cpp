#include "check/races/range_accesses.hpp"

#include "check/races/stream_order.hpp"

namespace lanestep::check {
namespace {

// Every access of a kernel is held against those of other streams, so there may not be too many.
constexpr std::size_t kRangesKeptPerTimeline = 256;

}  // namespace

std::optional<std::uint64_t> RangeAccess::overlap(std::uint64_t start, std::uint64_t size) const {
  const std::uint64_t end = start + size;
  if (end <= place.address || start >= place.address + place.span(extent)) return std::nullopt;
  // Only the row that `start` is in, or the one after it, can hold the first common byte.
  const std::uint64_t offset = start > place.address ? start - place.address : 0;
  std::uint64_t z = extent.slices > 1 ? std::min(offset / place.slice_pitch, extent.slices - 1) : 0;
  std::uint64_t y = extent.rows > 1 ? std::min((offset - z * place.slice_pitch) / place.row_pitch,
                                               extent.rows - 1)
                                    : 0;
  if (start >= place.row(y, z) + extent.width && ++y == extent.rows) {
    y = 0;
    ++z;
  }
  const std::uint64_t first = std::max(start, place.row(y, z));
  return first < end ? std::optional(first) : std::nullopt;
}

std::optional<std::uint64_t> RangeAccess::overlap(const RangeAccess& other) const {
  std::optional<std::uint64_t> found;
  if (!overlap(other.place.address, other.place.span(other.extent))) return found;
  other.for_each_row([&](std::uint64_t row) {
    if (!found) found = overlap(row, other.extent.width);
  });
  return found;
}

std::vector<RangeAccess> ranges_of(const device::Work& work,
                                   const std::shared_ptr<WorkRecord>& record) {
  std::vector<RangeAccess> ranges;
  const auto add = [&](wire::Placement place, wire::Extent extent, bool is_write) {
    if (place.row_pitch == 0) extent.rows = std::min<std::uint64_t>(extent.rows, 1);
    if (place.slice_pitch == 0) extent.slices = std::min<std::uint64_t>(extent.slices, 1);
    if (!place.pageable && extent.bytes() != 0) ranges.push_back({place, extent, is_write, record});
  };
  if (const auto* copy = std::get_if<wire::Copy>(&work.operation)) {
    add(copy->from, copy->extent, false);
    add(copy->to, copy->extent, true);
  } else if (const auto* fill = std::get_if<wire::Fill>(&work.operation)) {
    add(fill->to, fill->extent, true);
  } else if (const auto* call = std::get_if<wire::HostCall>(&work.operation)) {
    for (const wire::DeviceRange& range : call->ranges)
      add(range.place, range.extent, range.written);
  }
  return ranges;
}

void RangeHistory::add(RangeAccess access) {
  auto& ranges = by_timeline_[access.work->timeline];
  if (ranges.size() == kRangesKeptPerTimeline) ranges.pop_front();
  // An allocation comes when it is queued, ahead of earlier work that has not started.
  auto place = ranges.end();
  while (place != ranges.begin() && std::prev(place)->standing == Standing::Allocation &&
         access.work->id < std::prev(place)->work->id) {
    --place;
  }
  ranges.insert(place, std::move(access));
}

std::vector<RangeAccess> RangeHistory::unordered_with(const WorkRecord& work,
                                                      const View& view) const {
  std::vector<RangeAccess> found;
  for (const auto& [timeline, ranges] : by_timeline_) {
    for (auto range = ranges.rbegin(); range != ranges.rend() && !follows(view, *range->work);
         ++range) {
      // What was queued before an allocation cannot have been given its address.
      if (range->standing != Standing::Allocation || range->work->id < work.id)
        found.push_back(*range);
    }
  }
  return found;
}

void RangeHistory::forget(std::uint64_t start, std::uint64_t size) {
  for (auto& [timeline, ranges] : by_timeline_) {
    std::erase_if(ranges,
                  [&](const RangeAccess& range) { return range.overlap(start, size).has_value(); });
  }
}

void RangeHistory::forget_below(device::WorkId id) {
  std::erase_if(by_timeline_, [&](const auto& timeline) {
    return timeline.second.empty() || timeline.second.back().work->id < id;
  });
}

}  // namespace lanestep::check
