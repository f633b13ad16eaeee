#include "check/races/range_accesses.hpp"
#include "check/values/uninitialised_checker.hpp"

namespace lanestep::check {
namespace {

constexpr std::string_view kLeftAsResult = "is left in global memory as a result";

}  // namespace

UninitialisedChecker::Allocation* UninitialisedChecker::allocation_at(std::uint64_t address) {
  for (Allocation* allocation : recent_) {
    if (allocation != nullptr && address - allocation->address < allocation->size)
      return allocation;
  }
  const auto above = allocations_.upper_bound(address);
  if (above == allocations_.begin()) return nullptr;
  Allocation& allocation = std::prev(above)->second;
  if (address - allocation.address >= allocation.size) return nullptr;
  return recent_[next_recent_++ % recent_.size()] = &allocation;
}

void UninitialisedChecker::allocate(std::uint64_t address, std::uint64_t size, bool defined,
                                    bool host_visible) {
  Allocation& allocation = allocations_[address] = {address, size, host_visible};
  // The host's own writes are not seen.
  allocation.bytes.reset(size, defined || host_visible);
}

void UninitialisedChecker::watch_untouched(std::uint64_t address) {
  Allocation& allocation = allocations_.at(address);
  allocation.untouched = UntouchedPages(allocation.size);
  has_managed_memory_ = true;
}

void UninitialisedChecker::free(std::uint64_t address) {
  const auto found = allocations_.find(address);
  if (found == allocations_.end()) return;
  report_results(found->second, kLeftAsResult);
  allocations_.erase(found);
  recent_ = {};
}

void UninitialisedChecker::define(std::uint64_t address, std::uint64_t size) {
  if (Allocation* allocation = allocation_at(address))
    allocation->bytes.define(address - allocation->address, size);
}

// What a later kernel has read again was scratch space, and has had its chance to matter.
void UninitialisedChecker::report_results(const Allocation& allocation,
                                          std::string_view consequence) {
  for (const auto& [offset, value] : allocation.bytes.stored()) {
    if (!value.read_again) reads_.report_result(value.taint, nullptr, consequence);
  }
}

void UninitialisedChecker::copy_row(std::uint64_t to, std::uint64_t from, std::uint64_t size,
                                    const wire::Copy& copy, const WorkRecord& record) {
  Allocation* source = copy.from.pageable ? nullptr : allocation_at(from);
  Allocation* target = copy.to.pageable ? nullptr : allocation_at(to);
  if (source != nullptr && target != nullptr && !target->host_visible) {
    return target->bytes.copy(to - target->address, source->bytes, from - source->address, size);
  }
  if (target != nullptr) target->bytes.define(to - target->address, size);
  if (source == nullptr) return;
  const auto& stored = source->bytes.stored();
  const auto end = stored.lower_bound(from - source->address + size);
  for (auto value = stored.lower_bound(from - source->address); value != end; ++value) {
    reads_.report_result(value->second.taint, &record, "is copied to the host");
    source->bytes.stored_at(value->first)->read_again = true;
  }
}

void UninitialisedChecker::check_operands(const wire::HostCall& call, const WorkRecord& record) {
  for (const wire::DeviceRange& range : call.ranges) {
    const Allocation* allocation = range.read ? allocation_at(range.place.address) : nullptr;
    if (allocation == nullptr || allocation->bytes.all_defined()) continue;
    std::optional<std::uint64_t> offset;
    wire::for_each_row(range.extent, [&](std::uint64_t y, std::uint64_t z) {
      if (offset) return;
      offset = allocation->bytes.first_undefined(range.place.row(y, z) - allocation->address,
                                                 range.extent.width);
    });
    if (offset) return reads_.report_operand(record, range.name, allocation->address + *offset);
  }
}

void UninitialisedChecker::start(const device::Work& work, const WorkRecord& record) {
  if (const auto* copy = std::get_if<wire::Copy>(&work.operation)) {
    for (std::uint64_t z = 0; z < copy->extent.slices; ++z) {
      for (std::uint64_t y = 0; y < copy->extent.rows; ++y) {
        copy_row(copy->to.row(y, z), copy->from.row(y, z), copy->extent.width, *copy, record);
      }
    }
  } else if (const auto* write = std::get_if<wire::WriteValue>(&work.operation)) {
    define(write->address.value, write->size);
  } else {
    if (const auto* call = std::get_if<wire::HostCall>(&work.operation))
      check_operands(*call, record);
    for (const RangeAccess& range : ranges_of(work, nullptr)) {
      if (range.is_write)
        range.for_each_row([&](std::uint64_t row) { define(row, range.extent.width); });
    }
  }
}

void UninitialisedChecker::host_waited() {
  if (!std::exchange(stored_for_host_, false)) return;
  for (auto& [address, allocation] : allocations_) {
    if (!allocation.host_visible || allocation.bytes.all_defined()) continue;
    report_results(allocation, "is stored where the host reads it");
    allocation.bytes.define(0, allocation.size);
  }
}

void UninitialisedChecker::end_process() {
  while (!allocations_.empty()) free(allocations_.begin()->first);
}

}  // namespace lanestep::check
