#include "device/allocator.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "device/host_memory.hpp"
#include "device/refusal.hpp"
#include "support/system_memory.hpp"

namespace lanestep::device {
namespace {

constexpr std::uint64_t kMebibyte = std::uint64_t{1} << 20;
constexpr std::uint64_t kSlabSize = 64 * kMebibyte;
constexpr std::uint64_t kLargestInSlab = kMebibyte;
// What a GPU's allocator gives, and what programs have come to rely on.
constexpr std::uint64_t kSmallAlignment = 512;
constexpr std::uint64_t kLargeAlignment = 2 * kMebibyte;
constexpr std::uint64_t kLargestGap = 1024 * kMebibyte;

bool is_host_visible(MemoryKind kind) {
  return kind == MemoryKind::Pinned || kind == MemoryKind::Managed;
}

// An index that is off by a factor of two should still miss the neighbour.
std::uint64_t gap_after(std::uint64_t size) { return std::clamp(size, kMebibyte, kLargestGap); }

void check_host_has_room(std::uint64_t size) {
  static const std::uint64_t total = system_memory().total;
  if (size > total) {
    throw Refusal(Status::OutOfMemory, fmt::format("this machine cannot pin {} bytes", size));
  }
}

[[noreturn]] void refuse_addresses() {
  throw Refusal(Status::OutOfMemory, "there are not that many free device addresses");
}

}  // namespace

Allocator::Allocator(Process& process, Storage& storage, Audience& audience, std::uint64_t slack)
    : process_(process), storage_(storage), audience_(audience), space_(slack) {}

std::shared_ptr<Slab> Allocator::give_addresses(std::shared_ptr<Segment> segment,
                                                std::uint64_t gap) {
  const auto start = addresses_.take(segment->span().size, kLargeAlignment, gap);
  if (!start) refuse_addresses();
  std::shared_ptr<void> claim(&addresses_, [start](AddressRanges* all) { all->give_back(*start); });
  return std::make_shared<Slab>(Slab{{*start}, std::move(segment), std::move(claim)});
}

std::shared_ptr<Slab> Allocator::make_slab(std::uint64_t size) {
  if (size > address_map::kAllocations.size) refuse_addresses();
  return give_addresses(storage_.make_segment(size + space_.slack()), gap_after(size));
}

void Allocator::place(Record& record, std::uint64_t alignment) {
  const std::uint64_t room = record.size + space_.slack();
  if (std::max({record.size, room, alignment}) > kLargestInSlab) {
    record.slab = make_slab(record.size);
    record.address = record.slab->address;
    return;
  }
  OpenSlab& open = is_host_visible(record.kind) ? host_slab_ : device_slab_;
  std::uint64_t offset = align_up(open.used, std::max(alignment, kSmallAlignment));
  if (!open.slab || offset + room > kSlabSize) {
    open.slab = make_slab(kSlabSize);
    offset = 0;
  }
  // Beyond this many allocations, a page and a wide gap for each would cost too much.
  constexpr std::size_t kSpaciousCount = 2048;
  open.used =
      offset + room + (records_.size() < kSpaciousCount ? gap_after(room) : kSmallAlignment);
  record.slab = open.slab;
  record.address = open.slab->address + offset;
}

void Allocator::place_at(Record& record, DeviceAddress at) {
  // Its storage must be aligned as its address is.
  const std::uint64_t lead = at.value % kSmallAlignment;
  record.size += lead;
  place(record, 0);
  record.size -= lead;
  const std::uint64_t offset = record.address - record.slab->address + lead;
  record.slab = std::make_shared<Slab>(Slab{{at.value - offset}, record.slab->segment});
  record.address = at;
}

wire::Grant Allocator::allocate(const wire::AllocationRequest& wanted, Origin origin,
                                const std::string& name, std::uint64_t alignment,
                                DeviceAddress at) {
  Record record{{.size = wanted.size,
                 .kind = wanted.kind,
                 .device = wanted.device,
                 .context = wanted.context,
                 .starts_defined = !name.empty() || wanted.kind == MemoryKind::Internal,
                 .name = name,
                 .origin = std::move(origin)}};
  record.of_graph = wanted.of_graph;
  if (wanted.kind == MemoryKind::Pinned) check_host_has_room(wanted.size);
  if (!is_host_visible(wanted.kind)) record.charge = storage_.charge(wanted.device, wanted.size);
  if (at.value != 0) {
    place_at(record, at);
  } else {
    place(record, alignment);
  }
  return grant_of(add(std::move(record), wanted.reach));
}

void Allocator::register_host_memory(wire::RegisterMemory request, unsigned device) {
  auto remote = std::make_shared<HostMemory>(process_.pid(), request.address.value);
  std::array<std::uint8_t, 1> probe{};
  if (!remote->read(0, probe) || !remote->read(request.size - 1, probe)) {
    if (errno == EFAULT) throw Refusal(Status::InvalidValue, "the range is not mapped");
    throw Refusal(Status::NotSupported,
                  "this system does not let lanestep reach the program's memory, so it cannot be "
                  "registered. Use cudaMallocHost, or allow process_vm_readv");
  }
  Record record{{.address = request.address,
                 .size = request.size,
                 .kind = MemoryKind::Registered,
                 .device = device,
                 .context = request.context,
                 .starts_defined = true,
                 .origin = std::move(request.origin)}};
  record.region.remote = std::move(remote);
  record.region.read_only = request.read_only;
  add(std::move(record), wire::kAllDevices);
}

std::shared_ptr<Segment> Allocator::existing_segment(wire::Span span) const {
  std::shared_ptr<Segment> segment = storage_.find_segment(span);
  if (!segment) throw Refusal(Status::InvalidHandle, "its owner has freed that memory");
  return segment;
}

wire::Grant Allocator::map_segment(wire::MapSegment request) {
  const wire::Grant& part = request.part;
  std::shared_ptr<Segment> segment = existing_segment(part.segment);
  if (part.offset > segment->span().size || part.size > segment->span().size - part.offset) {
    throw Refusal(Status::InvalidValue, "the range is larger than the memory");
  }
  Record record{{.size = part.size,
                 .kind = MemoryKind::Mapped,
                 .device = request.device,
                 .context = request.context,
                 .starts_defined = true,
                 .origin = std::move(request.origin)}};
  if (const auto held = held_.find(part.segment.offset); held != held_.end()) {
    record.charge = held->second.charge;
  }
  record.slab = part.address.value == 0
                    ? give_addresses(segment, gap_after(part.size))
                    : std::make_shared<Slab>(Slab{{part.address.value - part.offset}, segment});
  record.address = record.slab->address + part.offset;
  return grant_of(add(std::move(record), request.reach));
}

Allocator::Record& Allocator::add(Record record, wire::DeviceMask reach) {
  record.region.address = record.address;
  record.region.size = record.size;
  record.region.devices = reach;
  if (record.slab) {
    record.region.data = record.slab->segment->data() + (record.address - record.slab->address);
    record.region.storage = record.slab->segment;
  }
  const DeviceAddress address = record.address;
  const auto [added, is_new] = records_.emplace(address, std::move(record));
  if (!is_new) throw Refusal(Status::InvalidValue, "the address is in use");
  if (!added->second.of_graph) wake(added->second);
  return added->second;
}

wire::Grant Allocator::grant_of(const Record& record) {
  return {record.address, record.size, record.slab->segment->span(),
          record.address - record.slab->address};
}

void Allocator::wake(Record& record) {
  if (std::exchange(record.is_live, true)) return;
  space_.map(record.region);
  audience_.tell([&](Listener& listener) { listener.on_allocated(process_, record); });
}

void Allocator::put_to_sleep(Record& record, FreeCause cause, const Origin& origin) {
  if (!record.is_live) return;
  audience_.tell([&](Listener& listener) { listener.on_freeing(process_, record, cause, origin); });
  record.is_live = false;
  space_.unmap(record.address);
}

void Allocator::free(DeviceAddress address, FreeCause cause, const Origin& origin) {
  const auto found = records_.find(address);
  if (found == records_.end()) return;
  Record& record = found->second;
  put_to_sleep(record, cause, origin);
  if (record.slab && record.kind != MemoryKind::Mapped) {
    record.slab->segment->discard(address - record.slab->address, record.size);
  }
  records_.erase(found);
}

void Allocator::free_all_of(wire::ContextId context, const Origin& origin) {
  for (auto next = records_.begin(); next != records_.end();) {
    const Record& record = next++->second;
    if (record.context == context) free(record.address, FreeCause::ContextDestroyed, origin);
  }
}

void Allocator::release(DeviceAddress address, const Origin& origin) {
  const auto found = records_.find(address);
  if (found != records_.end() && found->second.of_graph) {
    put_to_sleep(found->second, FreeCause::Call, origin);
  } else {
    free(address, FreeCause::Call, origin);
  }
}

void Allocator::revive(DeviceAddress address) {
  // A free that is not ordered after it may have come first.
  if (const auto found = records_.find(address); found != records_.end()) wake(found->second);
}

void Allocator::disown(DeviceAddress address) {
  Record& record = find_or_refuse(records_, address);
  record.of_graph = false;
  if (!record.is_live) free(address, FreeCause::Call);
}

void Allocator::set_access(DeviceAddress address, wire::DeviceMask reach, bool read_only) {
  Record& record = find_or_refuse(records_, address);
  record.region.devices = reach;
  record.region.read_only = read_only;
  if (!record.is_live) return;
  space_.unmap(address);
  space_.map(record.region);
}

void Allocator::set_peers(wire::ContextId context, wire::DeviceMask devices) {
  for (const auto& [address, record] : records_) {
    if (record.context == context && record.region.devices != wire::kAllDevices) {
      set_access(address, devices, record.region.read_only);
    }
  }
}

DeviceAddress Allocator::reserve_addresses(const wire::ReserveAddresses& request) {
  if (addresses_.take_at(request.hint.value, request.size)) return request.hint;
  // Twice the size stays free after it, as programs grow a range by asking for what follows it.
  const std::uint64_t gap = std::min(request.size, kLargestGap) * 2;
  const auto start =
      addresses_.take(request.size, std::max(request.alignment, kLargeAlignment), gap);
  if (!start) refuse_addresses();
  return {*start};
}

wire::Span Allocator::create_segment(unsigned device, std::uint64_t size) {
  HeldSegment held{.charge = storage_.charge(device, size)};
  held.segment = storage_.make_segment(size + space_.slack());
  const wire::Span span = held.segment->span();
  held_.emplace(span.offset, std::move(held));
  return span;
}

void Allocator::hold_segment(wire::Span span) {
  const auto own = held_.find(span.offset);
  held_.emplace(span.offset,
                own != held_.end() ? own->second : HeldSegment{existing_segment(span)});
}

void Allocator::drop_segment(wire::Span span) {
  if (const auto found = held_.find(span.offset); found != held_.end()) held_.erase(found);
}

std::vector<const Allocation*> Allocator::live() const {
  std::vector<const Allocation*> result;
  for (const auto& [address, record] : records_) {
    if (record.is_live) result.push_back(&record);
  }
  return result;
}

const Allocation* Allocator::find(DeviceAddress address) const {
  const auto after = records_.upper_bound(address);
  if (after == records_.begin()) return nullptr;
  const Record& record = std::prev(after)->second;
  return record.is_live && address - record.address < record.size ? &record : nullptr;
}

std::uint8_t* Allocator::data(DeviceAddress address, std::uint64_t size) const {
  const auto region = space_.find(address);
  if (!region || region->data == nullptr) return nullptr;
  const std::uint64_t offset = address - region->address;
  return offset <= region->size && size <= region->size - offset ? region->data + offset : nullptr;
}

bool Allocator::covers(DeviceAddress address, std::uint64_t size) const {
  while (size != 0) {
    const auto region = space_.find(address);
    if (!region || address - region->address >= region->size) return false;
    const std::uint64_t part = std::min(size, region->address + region->size - address);
    address = address + part;
    size -= part;
  }
  return true;
}

}  // namespace lanestep::device
