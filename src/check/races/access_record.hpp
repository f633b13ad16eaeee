// One thread's access to memory, in the 64 bits that the shadow keeps of it.
#pragma once

#include <algorithm>
#include <cstdint>

#include "check/kernel_record.hpp"

namespace lanestep::check {

// A stretch of one block's run between two synchronisations. Epochs rise in the order they begin.
using Epoch = std::uint32_t;

// An access with a scope is strong in PTX's memory model: atomic, volatile, relaxed or stronger.
enum class Scope : std::uint8_t { Weak, Block, Cluster, Device };

class AccessRecord {
  static constexpr std::uint64_t kObserver = 1 << 3;

 public:
  static constexpr Epoch kEpochLimit = 1 << 29;
  // Masks, so that a cell is updated without a branch.
  enum class Part : std::uint64_t { Nothing = 0, AllButObserver = ~kObserver, All = ~0ULL };

  constexpr AccessRecord() = default;
  constexpr AccessRecord(Epoch epoch, Site site, Scope scope, bool write)
      : bits_(std::uint64_t{epoch} << kEpochShift |
              std::uint64_t{site < kSiteLimit ? site : 0} << kSiteShift |
              static_cast<std::uint64_t>(scope) << 1 | static_cast<std::uint64_t>(write)) {}

  // Records of earlier epochs compare less than this, and so does the empty record.
  static constexpr AccessRecord first_of(Epoch epoch) { return {epoch, 0, Scope::Weak, false}; }

  // `thread` is a flat index in the block.
  constexpr AccessRecord by(std::uint32_t thread) const {
    return with(std::uint64_t{thread} << kThreadShift);
  }
  // An asynchronous copy that nobody has waited for: it precedes nothing, and never goes stale.
  constexpr AccessRecord as_in_flight() const { return with(kInFlight); }
  // Every strong write that its cell has comes before it, in PTX's observation order: it read the
  // word strongly after them, or follows a record that did.
  constexpr AccessRecord as_observer() const { return with(kObserver); }
  constexpr AccessRecord as_no_observer() const { return only(Part::AllButObserver); }
  constexpr AccessRecord only(Part part) const {
    AccessRecord record;
    record.bits_ = bits_ & static_cast<std::uint64_t>(part);
    return record;
  }

  constexpr bool empty() const { return bits_ == 0; }
  constexpr bool in_flight() const { return (bits_ & kInFlight) != 0; }
  constexpr bool is_observer() const { return (bits_ & kObserver) != 0; }
  constexpr Epoch epoch() const { return bits_ >> kEpochShift & (kEpochLimit - 1); }
  constexpr std::uint32_t thread() const { return bits_ >> kThreadShift & 1023; }
  constexpr Site site() const { return bits_ >> kSiteShift & (kSiteLimit - 1); }
  constexpr Scope scope() const { return static_cast<Scope>(bits_ >> 1 & 3); }
  constexpr bool is_write() const { return (bits_ & 1) != 0; }

  // Whether every kind of access that can race with `other` can also race with this one.
  constexpr bool covers(AccessRecord other) const {
    return (is_write() || !other.is_write()) && scope() <= other.scope();
  }

  // The record with its lane reduced to whether it is `lane`.
  constexpr std::uint64_t shape_for(unsigned lane) const {
    constexpr std::uint64_t kLaneBits = std::uint64_t{kWarpSize - 1} << kThreadShift;
    const bool same_lane = !empty() && thread() % kWarpSize == lane;
    return (bits_ & ~kLaneBits) | std::uint64_t{same_lane} << kThreadShift;
  }

  bool operator==(const AccessRecord&) const = default;
  constexpr bool operator<(AccessRecord other) const { return bits_ < other.bits_; }

 private:
  static constexpr unsigned kSiteShift = 4;
  static constexpr unsigned kThreadShift = 24;
  static constexpr unsigned kEpochShift = 34;
  static constexpr Site kSiteLimit = 1 << (kThreadShift - kSiteShift);
  static constexpr std::uint64_t kInFlight = std::uint64_t{1} << 63;

  constexpr AccessRecord with(std::uint64_t bits) const {
    AccessRecord record;
    record.bits_ = bits_ | bits;
    return record;
  }

  std::uint64_t bits_ = 0;
};

}  // namespace lanestep::check
