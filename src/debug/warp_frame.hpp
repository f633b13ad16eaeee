#pragma once

#include "debug/warp.hpp"
#include "symbols/frame_reader.hpp"

namespace lanestep::debug {

// One call frame of a warp, as variables and expressions read it.
class WarpFrame final : public symbols::FrameReader {
 public:
  explicit WarpFrame(Warp& warp, unsigned depth = 0) : warp_(warp), depth_(depth) {}

  symbols::WarpCoordinates coordinates() override;
  LaneMask read_register(const symbols::Register& reg, LaneMask lanes, LaneValues& values) override;
  LaneMask address_of(const symbols::Symbol& symbol, LaneMask lanes, LaneValues& values) override;
  LaneMask frame_base(LaneMask lanes, LaneValues& values) override;
  bool read_memory(unsigned lane, Space space, std::uint64_t address,
                   MutableByteView bytes) override;
  std::optional<std::uint64_t> generic_offset(unsigned lane, Space space) override;

 private:
  Warp& warp_;
  unsigned depth_;
};

}  // namespace lanestep::debug
