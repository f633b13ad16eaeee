// The pages of an allocation that neither the host nor the device has used. The host's stores are
// not seen, but Linux gives a page memory only when something first touches it.
#pragma once

#include <cstdint>
#include <vector>

namespace lanestep::check {

class UntouchedPages {
 public:
  UntouchedPages() = default;  // none
  explicit UntouchedPages(std::uint64_t size);

  bool empty() const { return maybe_count_ == 0; }
  // `byte` is where this process has mapped `offset`, or null. False if in doubt.
  bool contains(std::uint64_t offset, const std::uint8_t* byte) {
    return offset / kPageSize < maybe_untouched_.size() && maybe_untouched_[offset / kPageSize] &&
           ask_system(offset, byte);
  }

 private:
  static constexpr std::uint64_t kPageSize = 4096;

  bool ask_system(std::uint64_t offset, const std::uint8_t* byte);

  std::vector<bool> maybe_untouched_;
  std::uint64_t maybe_count_ = 0;
};

}  // namespace lanestep::check
