#include "check/values/untouched_pages.hpp"

#include <sys/mman.h>
#include <sys/sysinfo.h>

namespace lanestep::check {
namespace {

bool may_have_swapped() {
  struct sysinfo system{};
  return ::sysinfo(&system) != 0 || system.freeswap != system.totalswap;
}

}  // namespace

UntouchedPages::UntouchedPages(std::uint64_t size)
    : maybe_untouched_((size + kPageSize - 1) / kPageSize, true),
      maybe_count_(maybe_untouched_.size()) {}

bool UntouchedPages::ask_system(std::uint64_t offset, const std::uint8_t* byte) {
  auto* page =
      reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(byte) / kPageSize * kPageSize);
  unsigned char resident = 0;
  // A page that is swapped out is not resident either.
  const bool untouched = byte != nullptr && ::mincore(page, kPageSize, &resident) == 0 &&
                         (resident & 1) == 0 && !may_have_swapped();
  maybe_untouched_[offset / kPageSize] = untouched;
  maybe_count_ -= untouched ? 0 : 1;
  return untouched;
}

}  // namespace lanestep::check
