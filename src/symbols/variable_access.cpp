#include "symbols/variable_access.hpp"

#include <algorithm>
#include <cstring>

namespace lanestep::symbols {

VariableAccess::VariableAccess(StoppedDevice& device, const ThreadName& thread, unsigned level,
                               const Module& module, const Variable& variable, CodeAddress address)
    : device_(device),
      thread_(thread),
      level_(level),
      variable_(variable),
      frame_(device.frame(thread, level)) {
  if (frame_.reader) copies_ = module.copies(variable, address);
}

const Piece* VariableAccess::in_memory() const {
  if (variable_.is_copy || copies_.empty() || copies_.front().size() != 1) return nullptr;
  const Piece& piece = copies_.front().front();
  const bool is_whole = piece.size == 0 || piece.size >= variable_.type->size;
  return piece.in_memory() && is_whole ? &piece : nullptr;
}

std::optional<WindowTarget> VariableAccess::target() const {
  const LaneAddresses addresses = address_of(*in_memory(), *frame_.reader, lane_bit(frame_.lane));
  if (addresses.known == 0) return std::nullopt;
  return WindowTarget{thread_, addresses.space, addresses.values[frame_.lane]};
}

std::optional<std::uint64_t> VariableAccess::pointer_to(const WindowTarget& target) const {
  const auto offset = frame_.reader->generic_offset(frame_.lane, target.space);
  return offset ? std::optional(*offset + target.address) : std::nullopt;
}

bool VariableAccess::read_from(const Location& location, std::uint64_t offset,
                               MutableByteView bytes) const {
  for (std::size_t done = 0; done < bytes.size(); done += 8) {
    const auto size = static_cast<std::uint32_t>(std::min<std::size_t>(8, bytes.size() - done));
    LaneValues values{};
    if (read_scalar(location, offset + done, size, *frame_.reader, lane_bit(frame_.lane), values) ==
        0) {
      return false;
    }
    std::memcpy(&bytes[done], &values[frame_.lane], size);
  }
  return true;
}

bool VariableAccess::read(std::uint64_t offset, MutableByteView bytes) const {
  return offset + bytes.size() <= variable_.type->size &&
         std::ranges::any_of(copies_,
                             [&](const Location& at) { return read_from(at, offset, bytes); });
}

bool VariableAccess::write_to(const Location& location, ByteView whole) const {
  for (const Piece& piece : location) {
    const std::size_t size =
        piece.size == 0 ? whole.size() : std::min<std::size_t>(piece.size, whole.size());
    if (piece.kind == Piece::Kind::InRegister && size <= 8) {
      std::uint64_t value = 0;
      std::memcpy(&value, whole.data(), size);
      // Code may rely on a narrow signed value's being extended through its register.
      if (variable_.type->bare().kind == TypeKind::Signed && size > 0) {
        const std::size_t spare = 64 - 8 * size;
        value = static_cast<std::uint64_t>(static_cast<std::int64_t>(value << spare) >> spare);
      }
      if (!device_.write_register(thread_, level_, piece.reg, value - piece.value)) return false;
    } else if (piece.in_memory()) {
      const LaneAddresses at = address_of(piece, *frame_.reader, lane_bit(frame_.lane));
      if (at.known == 0 ||
          !device_.write_memory(thread_, at.space, at.values[frame_.lane], whole.first(size))) {
        return false;
      }
    } else {
      return false;
    }
    whole = whole.subspan(size);
  }
  return true;
}

bool VariableAccess::write(std::uint64_t offset, ByteView bytes) const {
  Bytes whole(variable_.type->size);
  if (variable_.is_copy || offset + bytes.size() > whole.size() || !read(0, whole)) return false;
  std::ranges::copy(bytes, whole.begin() + static_cast<std::ptrdiff_t>(offset));
  bool is_written = false;
  for (const Location& location : copies_) is_written |= write_to(location, whole);
  return is_written;
}

}  // namespace lanestep::symbols
