#include "check/races/stream_order.hpp"

#include <algorithm>

namespace lanestep::check {
namespace {

// Blocks and threads have the keys without this bit.
std::uint64_t timeline_key(device::TimelineId timeline) {
  return std::uint64_t{1} << 63 | timeline.value;
}

// No timeline has this key. Its bound holds for all of them, so that old ones can be dropped.
constexpr std::uint64_t kEveryTimeline = std::uint64_t{1} << 63;

// A program that never waits must not fill memory. Older work counts as waited for.
constexpr std::size_t kWorksKept = 8192;

bool follows(const View& view, device::TimelineId timeline, device::WorkId id) {
  return view.bound(timeline_key(timeline)) > id.value || view.bound(kEveryTimeline) > id.value;
}

void join_views(View& view, const View& other) {
  const bool floors_differ = view.bound(kEveryTimeline) != other.bound(kEveryTimeline);
  view.join(other);
  if (floors_differ) view.drop_bounds_below(view.bound(kEveryTimeline));
}

// The address, if it writes one value, for which another stream may be waiting.
std::optional<std::uint64_t> value_written_by(const wire::Operation& operation) {
  constexpr std::uint64_t kWidestValue = 8;
  if (const auto* write = std::get_if<wire::WriteValue>(&operation)) return write->address.value;
  const auto* fill = std::get_if<wire::Fill>(&operation);
  if (fill != nullptr && fill->extent.bytes() <= kWidestValue) return fill->to.address;
  const auto* copy = std::get_if<wire::Copy>(&operation);
  if (copy != nullptr && copy->extent.bytes() <= kWidestValue) return copy->to.address;
  return std::nullopt;
}

}  // namespace

bool follows(const View& view, const WorkRecord& work) {
  return follows(view, work.timeline, work.id);
}

device::WorkId StreamOrder::settled() const {
  return works_.empty() ? device::WorkId{} : works_.begin()->second.settled;
}

void StreamOrder::join_work(View& view, device::WorkId id) const {
  const auto found = works_.find(id);
  join_views(view, found != works_.end() ? found->second.view : host_);
}

void StreamOrder::queue(const device::Work& work) {
  if (++queued_ % (kWorksKept / 4) == 0) take_oldest_for_waited();
  Entry entry{work.timeline, host_, {host_.bound(kEveryTimeline)}};
  if (work.parent != device::WorkId{}) join_work(entry.view, work.parent);
  works_[work.id] = std::move(entry);
}

View StreamOrder::start(const device::Work& work) {
  if (!works_.contains(work.id)) queue(work);
  Entry& entry = works_[work.id];
  for (const device::WorkId earlier : work.after) join_work(entry.view, earlier);
  entry.view.raise(timeline_key(work.timeline), work.id.value);
  View before = entry.view;
  entry.view.raise(timeline_key(work.timeline), work.id.value + 1);
  if (const auto address = value_written_by(work.operation)) value_writers_[*address] = work.id;
  return before;
}

void StreamOrder::finish(const device::Work& work) {
  const auto found = works_.find(work.id);
  if (found == works_.end()) return;
  if (!work.started) start(work);
  found->second.finished = true;
  if (const auto* wait = std::get_if<wire::WaitValue>(&work.operation)) {
    const auto writer = value_writers_.find(wait->address.value);
    if (writer != value_writers_.end()) join_work(found->second.view, writer->second);
  }
}

bool StreamOrder::follows_by_stream_alone(const device::Work& work,
                                          const WorkRecord& earlier) const {
  const auto has_it = [&](device::WorkId id) {
    const auto found = works_.find(id);
    return follows(found != works_.end() ? found->second.view : host_, earlier);
  };
  return work.timeline == earlier.timeline && !has_it(work.id) &&
         std::ranges::none_of(work.after,
                              [&](device::WorkId id) { return id != earlier.id && has_it(id); });
}

void StreamOrder::host_waited(std::span<const device::WorkId> finished) {
  for (const device::WorkId id : finished) join_work(host_, id);
  forget_waited();
  if (works_.empty()) host_ = {};
}

void StreamOrder::forget_waited() {
  std::erase_if(works_, [&](const auto& item) {
    return item.second.finished && follows(host_, item.second.timeline, item.first);
  });
  std::erase_if(value_writers_, [&](const auto& item) { return !works_.contains(item.second); });
  if (works_.empty()) return;
  View all_earlier;
  all_earlier.raise(kEveryTimeline, works_.begin()->first.value);
  join_views(host_, all_earlier);
}

void StreamOrder::take_oldest_for_waited() {
  if (works_.size() <= kWorksKept) return;
  for (auto work = std::next(works_.rbegin(), kWorksKept); work != works_.rend(); ++work) {
    const auto& [id, entry] = *work;
    if (entry.finished && !follows(host_, entry.timeline, id)) host_.join(entry.view);
  }
  forget_waited();
}

}  // namespace lanestep::check
