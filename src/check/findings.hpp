// Where every checker sends what it finds. Repeats are folded here, and a repeat costs one look-up.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "check/options.hpp"

namespace lanestep::check {

// Tells a repeat from a new finding without describing it. The numbers are each checker's own.
struct Signature {
  Kind kind;
  std::uint64_t first = 0;
  std::uint64_t second = 0;
  // WorkRecord::origin_key, as a place or a suppression may lie in the launch's host stack. Zero
  // stands for that of the running launch.
  std::uint64_t origin = 0;

  auto operator<=>(const Signature&) const = default;
};

struct Stop {
  const Finding* finding = nullptr;
  unsigned lane = 0;
};

class Findings {
 public:
  using Sink = std::function<void(const Finding&)>;

  Findings(Options options, Sink sink) : options_(std::move(options)), sink_(std::move(sink)) {}

  const Options& options() const { return options_; }
  bool wants(Kind kind) const { return options_.kinds.has(kind); }

  // Counts one occurrence in each of `lanes`, and calls `describe` only for a new signature.
  template <typename Describe>
  void add(Signature signature, LaneMask lanes, const Describe& describe) {
    if (wants(signature.kind)) add_even_if_unwanted(signature, lanes, describe);
  }
  void add(Finding finding) {
    if (wants(finding.kind)) add_even_if_unwanted(std::move(finding));
  }
  // For what would end a launch, which must never pass as clean.
  void add_even_if_unwanted(Finding finding) { file(std::move(finding), lane_bit(0)); }
  template <typename Describe>
  void add_even_if_unwanted(Signature signature, LaneMask lanes, const Describe& describe) {
    if (signature.origin == 0) signature.origin = running_origin_;
    auto known = by_signature_.find(signature);
    if (known == by_signature_.end()) {
      Finding finding = describe();
      finding.kind = signature.kind;
      known = by_signature_.emplace(signature, file(std::move(finding), lanes)).first;
    } else if (known->second != nullptr) {
      known->second->count += std::popcount(lanes);
    }
  }

  // What is added between these comes from an instruction of a launch with that origin, in
  // that process.
  void enter_instruction(std::uint64_t origin_key, const std::optional<ProcessCommand>& process) {
    running_origin_ = origin_key;
    running_process_ = &process;
  }
  void leave_instruction() { running_origin_ = 0; }

  // Whether some signature of that kind has `key` as one of its numbers.
  bool involves(Kind kind, std::uint64_t key) const;

  const std::deque<Finding>& all() const { return findings_; }
  std::size_t suppressed() const { return suppressed_keys_.size(); }

  // Under Options::stop, the new finding of a kernel since the last call.
  std::optional<Stop> take_stop() { return std::exchange(stop_, std::nullopt); }
  bool has_stop() const { return stop_.has_value(); }

 private:
  // Null if it is suppressed.
  Finding* file(Finding finding, LaneMask lanes);

  Options options_;
  Sink sink_;
  std::deque<Finding> findings_;
  std::map<Signature, Finding*> by_signature_;
  std::map<std::string, Finding*> by_key_;
  std::set<std::string> suppressed_keys_;
  std::uint64_t running_origin_ = 0;
  const std::optional<ProcessCommand>* running_process_ = nullptr;
  std::optional<Stop> stop_;
};

}  // namespace lanestep::check
