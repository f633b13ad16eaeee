#include "check/races/handover.hpp"

namespace lanestep::check {

void Handover::before_child(std::uint64_t number, const View& view) {
  View known = known_to_child(number);
  known.join(view);
  known_from_child_[number] = std::move(known);
}

View Handover::known_to_child(std::uint64_t number) const {
  const auto later = known_from_child_.upper_bound(number);
  return later != known_from_child_.begin() ? std::prev(later)->second : View{};
}

bool Handover::precedes_dependent(std::uint32_t block, AccessRecord record) const {
  const auto found = triggers_.find(block);
  // Then the block's exit was its trigger.
  if (found == triggers_.end()) return !record.is_write();
  return record.epoch() < found->second.bound && (!record.is_write() || found->second.has_fenced);
}

}  // namespace lanestep::check
