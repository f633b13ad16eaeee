// Which of a process's launches and copies are ordered before which: by streams, events, graph
// edges, and what the host has waited for. The host's threads count as one.
#pragma once

#include <map>
#include <span>
#include <unordered_map>

#include "check/kernel_record.hpp"
#include "check/races/view.hpp"

namespace lanestep::check {

// Whether `view` has all of `work` behind it.
bool follows(const View& view, const WorkRecord& work);

class StreamOrder {
 public:
  void queue(const device::Work& work);
  // What is ordered before it.
  View start(const device::Work& work);
  void finish(const device::Work& work);
  void host_waited(std::span<const device::WorkId> finished);

  // Whether `earlier`, which is among the work's `after`, is the last of its stream, and nothing
  // else orders the two. Ask before the work starts.
  bool follows_by_stream_alone(const device::Work& work, const WorkRecord& earlier) const;
  // The host has waited for everything, so nothing done so far can race with anything to come.
  bool is_quiet() const { return works_.empty(); }
  // All work below this precedes all that is queued, and all to come.
  device::WorkId settled() const;

 private:
  struct Entry {
    device::TimelineId timeline;
    View view;               // once it has started, with the work itself
    device::WorkId settled;  // what the host had waited for entirely when it was queued
    bool finished = false;
  };

  void join_work(View& view, device::WorkId id) const;
  void forget_waited();
  void take_oldest_for_waited();

  std::map<device::WorkId, Entry> works_;  // those that the host has not waited for
  View host_;
  std::unordered_map<std::uint64_t, device::WorkId> value_writers_;  // the last, by address
  std::size_t queued_ = 0;
};

}  // namespace lanestep::check
