#include "check/races/access_check.hpp"

#include "check/lane_addresses.hpp"

namespace lanestep::check {
namespace {

// When all lanes read one address, two of them stand for the rest.
LaneMask distinct_readers(const WarpAccess& access) {
  const auto& addresses = *access.addresses;
  const unsigned first = first_lane(access.lanes);
  const unsigned last = kWarpSize - 1 - std::countl_zero(access.lanes);
  if (access.record.is_write() || addresses[first] != addresses[last]) return access.lanes;
  if (lanes_like_first(addresses, access.lanes) != access.lanes) return access.lanes;
  return lane_bit(first) | lane_bit(last);
}

// How many lanes from the first of `lanes` on follow each other in memory, up to `most`.
unsigned neighbouring_lanes(const WarpAccess& access, LaneMask lanes, unsigned most) {
  const unsigned first = first_lane(lanes);
  const std::uint64_t* addresses = access.addresses->data() + first;
  most = std::min<unsigned>(most, std::countr_one(lanes >> first));
  std::uint64_t expected = addresses[0] + access.size;
  unsigned count = 1;
  for (; count < most && addresses[count] == expected; ++count) expected += access.size;
  return count;
}

std::uint32_t bits_from(unsigned first, unsigned count) {
  return ~std::uint32_t{0} >> (32 - count) << first;
}

}  // namespace

bool AccessCheck::are_morally_strong(AccessRecord earlier, AccessRecord record,
                                     std::uint32_t block) const {
  switch (std::min(earlier.scope(), record.scope())) {
    case Scope::Weak:
      return false;
    case Scope::Block:
      return block == order_.serial();
    case Scope::Cluster:
      return epochs_.identity(block).cluster == order_.cluster();
    default:
      return true;
  }
}

AccessCheck::Worth AccessCheck::compare(AccessRecord earlier, AccessRecord record, Conflict where) {
  const bool covered = record.covers(earlier);
  if (earlier < ordered_) return covered ? Worth::Nothing : Worth::Ordered;

  const std::uint32_t block = epochs_.block_of(earlier.epoch());
  const bool same_block = block == order_.serial();
  bool ordered = same_block && order_.plainly_precedes(earlier, record.thread());
  ordered |= precedent_.follows_observer && earlier.is_write() && earlier.scope() != Scope::Weak;
  if (!ordered && (earlier.is_write() || record.is_write()) &&
      !are_morally_strong(earlier, record, block)) {
    precedent_.usable = false;
    ordered = order_.precedes(earlier, record.thread());
    where.earlier = earlier.as_no_observer();
    if (!ordered) conflicts_.push_back(where);
  }
  if (ordered) return covered ? Worth::Nothing : Worth::Ordered;
  if (!covered) return Worth::Unique;
  if (!same_block) return Worth::OtherBlock;
  return earlier.thread() / kWarpSize == record.thread() / kWarpSize ? Worth::SameWarp
                                                                     : Worth::SameBlock;
}

inline bool AccessCheck::follows_observer(const Cell& cell, AccessRecord record) {
  return std::ranges::any_of(cell, [&](AccessRecord earlier) {
    if (!earlier.is_observer() || earlier < stale_ || earlier < ordered_) return false;
    precedent_.usable = false;
    return order_.precedes(earlier, record.thread());
  });
}

void AccessCheck::decide(const Cell& cell, AccessRecord record, Conflict where) {
  precedent_.usable = true;
  precedent_.follows_observer = !record.is_observer() && follows_observer(cell, record);
  using Part = AccessRecord::Part;
  const Part kept = record.is_write() ? Part::AllButObserver : Part::All;
  Worth least = Worth::Unique;
  precedent_.victim = 0;
  for (std::size_t i = 0; i < cell.size(); ++i) {
    const Worth worth = cell[i] < stale_ ? Worth::Nothing : compare(cell[i], record, where);
    precedent_.shapes[i] = cell[i].shape_for(where.lane);
    precedent_.kept[i] = worth != Worth::Nothing ? kept : Part::Nothing;
    // Of two alike, the write stays.
    if (worth < least || (worth == least && !cell[i].is_write())) {
      least = worth;
      precedent_.victim = i;
    }
  }
}

inline void AccessCheck::enter(Cell& cell, AccessRecord record, Conflict where) {
  if (cell[0] < stale_ && cell[1] < stale_ && cell[2] < stale_) {
    cell[0] = record;
    return;
  }
  const auto differs = [&](std::size_t i) {
    return cell[i].shape_for(where.lane) ^ precedent_.shapes[i];
  };
  if (!precedent_.usable || (differs(0) | differs(1) | differs(2)) != 0) {
    decide(cell, record, where);
    if (precedent_.follows_observer) record = record.as_observer();
  }
  for (std::size_t i = 0; i < cell.size(); ++i) cell[i] = cell[i].only(precedent_.kept[i]);
  cell[precedent_.victim] = record;
}

inline AccessHistory::Page& AccessCheck::page_of(AccessHistory& history, std::uint64_t address) {
  if (page_ == nullptr || page_number_ != address / AccessHistory::kPageSize) {
    page_number_ = address / AccessHistory::kPageSize;
    page_ = &history.page_of(address);
  }
  return *page_;
}

inline bool AccessCheck::wholly_precedes(const Run& earlier, const Run& run) const {
  if (earlier.record < ordered_) return true;
  if (epochs_.block_of(earlier.record.epoch()) != order_.serial()) return false;
  // Where the lanes line up, each word has one thread in both; otherwise any two may meet.
  const bool lined_up = earlier.origin == run.origin && earlier.shift == run.shift;
  return order_.plainly_precedes(earlier.record, run.record.thread() + (lined_up ? 0 : 1));
}

inline bool AccessCheck::add_run(Line& line, const Run& run) const {
  // What the new run makes needless is dropped at once: the cells would drop it too.
  for (std::size_t i = 0; i < line.count;) {
    Run& earlier = line.runs[i];
    if (earlier.record < stale_) earlier.words = 0;
    if ((earlier.words & run.words) != 0) {
      const bool ordered = wholly_precedes(earlier, run);
      if (!ordered && (earlier.record.is_write() || run.record.is_write())) return false;
      if (ordered && run.record.covers(earlier.record)) earlier.words &= ~run.words;
    }
    if (earlier.words == 0) {
      earlier = line.runs[--line.count];
    } else {
      ++i;
    }
  }
  if (line.count == line.runs.size()) return false;
  line.runs[line.count++] = run;
  return true;
}

inline LaneMask AccessCheck::enter_run(AccessHistory::Page& page, const WarpAccess& access,
                                       LaneMask lanes) const {
  const unsigned lane = first_lane(lanes);
  const std::uint64_t address = (*access.addresses)[lane];
  const bool whole_words =
      access.size >= 4 && access.size <= Line::kSize && std::has_single_bit(access.size);
  if (!whole_words || (address & (access.size - 1)) != 0 || access.record.in_flight()) return 0;

  const auto shift = static_cast<std::uint8_t>(std::countr_zero(access.size) - 2);
  const unsigned word = address % Line::kSize / 4;
  const unsigned count = neighbouring_lanes(access, lanes, (Line::kSize / 4 - word) >> shift);
  // Runs hold no unordered write that it could have observed.
  const Run run{access.record.as_no_observer().by(access.first_thread),
                bits_from(word, count << shift), static_cast<std::int16_t>(word - (lane << shift)),
                shift};
  return add_run(page.line_at(address), run) ? bits_from(lane, count) : 0;
}

inline void AccessCheck::enter_lane(AccessHistory& history, const WarpAccess& access,
                                    unsigned lane) {
  const AccessRecord record = access.record.by(access.first_thread + lane);
  std::uint64_t address = (*access.addresses)[lane];
  const std::uint64_t end = address + access.size;
  const std::uint64_t alignment = (address | end) & -(address | end);
  while (address < end) {
    AccessHistory::Page& page = page_of(history, address);
    if (page.lines || alignment >> page.shift == 0) history.make_cells(page, alignment);
    const std::uint32_t width = 1U << page.shift;
    enter(page.cell_at(address), record, {lane, address, width});
    address += width;
  }
}

void AccessCheck::run(AccessHistory& history, const WarpAccess& access) {
  precedent_.usable = false;
  page_ = nullptr;
  for (LaneMask lanes = distinct_readers(access); lanes != 0;) {
    const unsigned lane = first_lane(lanes);
    AccessHistory::Page& page = page_of(history, (*access.addresses)[lane]);
    const LaneMask entered = page.lines ? enter_run(page, access, lanes) : 0;
    if (entered == 0) enter_lane(history, access, lane);
    lanes &= ~(entered | lane_bit(lane));
  }
}

}  // namespace lanestep::check
