#include "check/findings.hpp"

#include "check/report/identity.hpp"

namespace lanestep::check {

bool Findings::involves(Kind kind, std::uint64_t key) const {
  for (auto entry = by_signature_.lower_bound({kind});
       entry != by_signature_.end() && entry->first.kind == kind; ++entry) {
    if (entry->first.first == key || entry->first.second == key) return true;
  }
  return false;
}

Finding* Findings::file(Finding finding, LaneMask lanes) {
  finding.id = fingerprint(finding);
  finding.count = std::popcount(lanes);
  finding.at_instruction = running_origin_ != 0;
  const std::string key = folding_key(finding);
  if (options_.suppressions.match(finding)) {
    suppressed_keys_.insert(key);
    return nullptr;
  }
  const auto [entry, is_new] = by_key_.try_emplace(key, nullptr);
  if (!is_new) {
    entry->second->count += finding.count;
    return entry->second;
  }
  if (finding.at_instruction) finding.process = *running_process_;
  entry->second = &findings_.emplace_back(std::move(finding));
  const Finding& filed = *entry->second;
  const bool chosen = options_.stop_only_at.empty() || options_.stop_only_at == filed.id;
  if (options_.stop && filed.at_instruction && chosen && !stop_)
    stop_ = Stop{&filed, first_lane(lanes)};
  if (sink_) sink_(filed);
  return entry->second;
}

}  // namespace lanestep::check
