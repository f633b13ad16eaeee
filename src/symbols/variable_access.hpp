// The bytes of one thread's variable, wherever its pieces are.
#pragma once

#include "symbols/debug_windows.hpp"

namespace lanestep::symbols {

class VariableAccess {
 public:
  // `address` is the instruction that the frame at `level` is running.
  VariableAccess(StoppedDevice& device, const ThreadName& thread, unsigned level,
                 const Module& module, const Variable& variable, CodeAddress address);

  const Variable& variable() const { return variable_; }
  // The only piece, if the variable is whole and in memory that may be written.
  const Piece* in_memory() const;
  // Of such a variable.
  std::optional<WindowTarget> target() const;
  // What the program's own pointers to that target hold, if the device tells.
  std::optional<std::uint64_t> pointer_to(const WindowTarget& target) const;

  bool read(std::uint64_t offset, MutableByteView bytes) const;
  bool write(std::uint64_t offset, ByteView bytes) const;

 private:
  bool read_from(const Location& location, std::uint64_t offset, MutableByteView bytes) const;
  bool write_to(const Location& location, ByteView whole) const;

  StoppedDevice& device_;
  ThreadName thread_;
  unsigned level_;
  const Variable& variable_;
  std::span<const Location> copies_;
  StoppedDevice::Frame frame_;
};

}  // namespace lanestep::symbols
