#include "device/transfers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "device/host_memory.hpp"
#include "device/refusal.hpp"

namespace lanestep::device {
namespace {

constexpr std::uint64_t kBounceSize = std::uint64_t{256} << 10;

[[noreturn]] void refuse_transfer(std::uint64_t address, std::uint64_t size) {
  throw Refusal(
      Status::IllegalAddress,
      fmt::format("a queued operation on {} bytes at {:#x} found that memory gone", size, address));
}

// One side of a copy or fill.
class Side {
 public:
  Side(const Allocator& memory, pid_t pid, const wire::Placement& where, const wire::Extent& extent)
      : memory_(memory),
        host_(pid, 0),
        where_(where),
        data_(where.pageable ? nullptr : memory.data({where.address}, where.span(extent))) {}

  // Null unless the whole box lies in one mapping of ours.
  std::uint8_t* at(std::uint64_t address) const {
    return data_ == nullptr ? nullptr : data_ + (address - where_.address);
  }

  void read(std::uint64_t address, MutableByteView out) {
    const bool done =
        where_.pageable ? host_.read(address, out) : memory_.space().read({address}, out);
    if (!done) refuse_transfer(address, out.size());
  }

  void write(std::uint64_t address, ByteView in) {
    if (data_ != nullptr) {
      std::memmove(at(address), in.data(), in.size());
    } else if (!(where_.pageable ? host_.write(address, in)
                                 : memory_.space().write({address}, in))) {
      refuse_transfer(address, in.size());
    }
  }

 private:
  const Allocator& memory_;
  HostMemory host_;
  const wire::Placement& where_;
  std::uint8_t* data_;
};

void copy_row(Side& to, std::uint64_t target, Side& from, std::uint64_t source,
              std::uint64_t size) {
  if (const std::uint8_t* bytes = from.at(source)) return to.write(target, {bytes, size});
  if (std::uint8_t* bytes = to.at(target)) return from.read(source, {bytes, size});
  Bytes bounce;
  for (std::uint64_t done = 0; done < size; done += bounce.size()) {
    bounce.resize(std::min(size - done, kBounceSize));
    from.read(source + done, bounce);
    to.write(target + done, bounce);
  }
}

}  // namespace

std::vector<ByteView> storage_touched_by(const Allocator& memory,
                                         const wire::Operation& operation) {
  constexpr std::uint64_t kSmallestCounted = 1 << 20;
  std::vector<ByteView> parts;
  const auto add = [&](const wire::Placement& where, const wire::Extent& extent) {
    const std::uint64_t span = where.span(extent);
    if (where.pageable || span < kSmallestCounted || span / 2 > extent.bytes()) return;
    if (const std::uint8_t* data = memory.data({where.address}, span))
      parts.emplace_back(data, span);
  };
  if (const auto* copy = std::get_if<wire::Copy>(&operation)) {
    add(copy->to, copy->extent);
    add(copy->from, copy->extent);
  } else if (const auto* fill = std::get_if<wire::Fill>(&operation)) {
    add(fill->to, fill->extent);
  }
  return parts;
}

void perform_copy(const Allocator& memory, pid_t pid, const wire::Copy& copy) {
  const wire::Extent& extent = copy.extent;
  Side to(memory, pid, copy.to, extent);
  Side from(memory, pid, copy.from, extent);
  ByteReader staged(copy.staged, "a staged copy");
  wire::for_each_row(extent, [&](std::uint64_t y, std::uint64_t z) {
    if (copy.mover == wire::Copy::Mover::Staged) {
      to.write(copy.to.row(y, z), staged.take(extent.width));
    } else {
      copy_row(to, copy.to.row(y, z), from, copy.from.row(y, z), extent.width);
    }
  });
}

void perform_fill(const Allocator& memory, const wire::Fill& fill) {
  constexpr std::uint64_t kPatternSize = 16 << 10;
  const std::uint64_t width = fill.extent.width;
  Bytes pattern(std::min(width, kPatternSize));
  for (std::size_t index = 0; index < pattern.size(); ++index) {
    pattern[index] = static_cast<std::uint8_t>(fill.value >> (8 * (index & (fill.value_size - 1))));
  }
  Side to(memory, 0, fill.to, fill.extent);
  wire::for_each_row(fill.extent, [&](std::uint64_t y, std::uint64_t z) {
    for (std::uint64_t done = 0; done < width; done += pattern.size()) {
      to.write(fill.to.row(y, z) + done, {pattern.data(), std::min(pattern.size(), width - done)});
    }
  });
}

void write_value(const Allocator& memory, const wire::WriteValue& write) {
  const ByteView bytes(reinterpret_cast<const std::uint8_t*>(&write.value),
                       std::min<std::size_t>(write.size, sizeof(write.value)));
  if (!memory.space().write(write.address, bytes)) refuse_transfer(write.address.value, write.size);
}

std::uint64_t read_value(const Allocator& memory, DeviceAddress address, std::uint32_t size) {
  std::uint64_t value = 0;
  const MutableByteView bytes(reinterpret_cast<std::uint8_t*>(&value),
                              std::min<std::size_t>(size, sizeof(value)));
  if (!memory.space().read(address, bytes)) refuse_transfer(address.value, size);
  return value;
}

bool is_satisfied(const Allocator& memory, const wire::WaitValue& wait) {
  // Shifted to the top, 32-bit values wrap round as 64-bit ones do.
  const unsigned shift = wait.size == 4 ? 32 : 0;
  const std::uint64_t found = read_value(memory, wait.address, wait.size) << shift;
  const std::uint64_t wanted = wait.value << shift;
  switch (wait.test) {
    case wire::WaitValue::Test::AtLeast:
      return static_cast<std::int64_t>(found - wanted) >= 0;
    case wire::WaitValue::Test::Equal:
      return found == wanted;
    case wire::WaitValue::Test::And:
      return (found & wanted) != 0;
    case wire::WaitValue::Test::Nor:
      break;
  }
  return ~(found | wanted) >> shift != 0;
}

}  // namespace lanestep::device
