// Reading source variables from a stopped warp, all lanes at once.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "support/bytes.hpp"
#include "symbols/debug_info.hpp"

namespace lanestep::symbols {

using LaneValues = std::array<std::uint64_t, kWarpSize>;

struct WarpCoordinates {
  Dim3 grid_dim;
  Dim3 block_dim;
  Dim3 block_idx;
  Dim3 cluster_dim{1, 1, 1};
  std::uint32_t first_thread = 0;  // lane 0's flat index in its block
  std::uint32_t dynamic_shared_bytes = 0;
};

// One call frame of one warp. A function that takes `lanes` fills in their `values` and returns
// those that it knows; it may overwrite the other lanes' values.
class FrameReader {
 public:
  virtual ~FrameReader() = default;

  virtual WarpCoordinates coordinates() = 0;
  // Bits beyond the register's width may be anything. A predicate is 0 or 1.
  virtual LaneMask read_register(const Register& reg, LaneMask lanes, LaneValues& values) = 0;
  // An address that read_memory takes with `symbol.space`.
  virtual LaneMask address_of(const Symbol& symbol, LaneMask lanes, LaneValues& values) = 0;
  // The canonical frame address, in local memory. Only cubins need it.
  virtual LaneMask frame_base(LaneMask lanes, LaneValues& values) = 0;
  virtual bool read_memory(unsigned lane, Space space, std::uint64_t address,
                           MutableByteView bytes) = 0;
  // What the program adds to an address in local or shared memory to make a pointer of it.
  virtual std::optional<std::uint64_t> generic_offset(unsigned /*lane*/, Space /*space*/) {
    return std::nullopt;
  }
};

struct LaneAddresses {
  Space space = Space::Generic;
  LaneMask known = 0;
  LaneValues values{};
};

// Of a piece that is in memory.
LaneAddresses address_of(const Piece& piece, FrameReader& frame, LaneMask lanes);

// Up to 8 bytes, from `offset` within the variable. Returns the lanes whose value is known.
LaneMask read_scalar(const Location& location, std::uint64_t offset, std::uint32_t size,
                     FrameReader& frame, LaneMask lanes, LaneValues& values);

}  // namespace lanestep::symbols
