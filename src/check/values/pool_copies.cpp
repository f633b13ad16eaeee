#include "check/values/pool_copies.hpp"

#include <fmt/format.h>

#include "check/races/range_accesses.hpp"

namespace lanestep::check {
namespace {

// An allocator may clear or copy its whole pool, and use any of it until it has a buffer.
std::optional<std::uint64_t> first_stray_byte(const Objects& objects, std::uint64_t start,
                                              std::uint64_t size) {
  const Region* pool = objects.pools.find(start);
  if (pool == nullptr || (start == pool->address && size >= pool->size)) return std::nullopt;
  const auto first = objects.pool_buffers.all().lower_bound(pool->address);
  if (first == objects.pool_buffers.all().end() || !pool->contains(first->first))
    return std::nullopt;
  const Region* buffer = objects.pool_buffers.find(start);
  if (buffer == nullptr) return start;
  if (buffer->contains(start + size - 1)) return std::nullopt;
  return buffer->address + buffer->size;
}

}  // namespace

void check_pool_copy(Findings& findings, HostSymbols& host, const Objects& objects,
                     const device::Work& work) {
  const bool copies = std::holds_alternative<wire::Copy>(work.operation);
  if (objects.pools.empty() || !(copies || std::holds_alternative<wire::Fill>(work.operation)))
    return;
  for (const RangeAccess& range : ranges_of(work, nullptr)) {
    const std::uint64_t start = range.place.address;
    const std::uint64_t size = range.place.span(range.extent);
    const std::optional<std::uint64_t> stray = first_stray_byte(objects, start, size);
    if (!stray) continue;
    findings.add({Kind::BadCopy, 0, 0, key_of_origin(work.origin)}, lane_bit(0), [&] {
      const std::string action = copies ? "copy" : "memset";
      const Object buffer = objects.describe(*objects.pool_buffers.nearest(start));
      return Finding{.message = fmt::format(
                         "a {} of {} {} {}", action, counted(range.extent.bytes(), "byte"),
                         range.is_write ? "writes" : "reads", position_text(buffer, *stray)),
                     .events = {{.action = action, .host_stack = host.stack_of(work.origin)}},
                     .object = buffer};
    });
  }
}

}  // namespace lanestep::check
