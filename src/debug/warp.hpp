// One stopped warp of any device. Reads work across lanes, because a GPU charges by the call.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "debug/device_state.hpp"
#include "support/bytes.hpp"
#include "symbols/frame_reader.hpp"

namespace lanestep::debug {

using symbols::LaneValues;
using symbols::Space;

struct SpaceAddress {
  Space space = Space::Generic;
  std::uint64_t address = 0;

  auto operator<=>(const SpaceAddress&) const = default;
};

inline constexpr std::uint64_t kUnknownFrameBase = ~std::uint64_t{0};

struct Frame {
  CodeAddress pc;          // in a caller, the return address
  std::uint64_t base = 0;  // in local memory: the depot in PTX, the CFA in a cubin
};

struct Extent {
  SpaceAddress start;
  std::uint64_t size = 0;
  std::optional<std::uint64_t> generic;  // the generic address of `start`, if it has one
};

// What keeps a lane from running.
struct Wait {
  enum class Kind { Nothing, Reconvergence, Collective, BlockBarrier, ClusterBarrier, Other };

  Kind kind = Kind::Nothing;
  std::uint32_t barrier = 0;
};

// In all of these `depth` counts real calls outwards from 0; inlined functions have no frame.
class Warp {
 public:
  virtual ~Warp() = default;

  virtual WarpState state() = 0;
  virtual const KernelInfo& kernel() = 0;
  virtual CodeAddress pc(unsigned lane) = 0;
  // Innermost first; the last is the kernel's.
  virtual std::vector<Frame> frames(unsigned lane) = 0;
  virtual Wait wait(unsigned /*lane*/) { return {}; }

  // The register's name is PTX's ("%r8") or the device's own ("R4", "P0"); it may have no index.
  // Returns those of `lanes` whose value is known for certain. The lanes are all at one pc.
  virtual LaneMask read_register(const symbols::Register& reg, unsigned depth, LaneMask lanes,
                                 LaneValues& values) = 0;
  virtual bool write_register(const symbols::Register& reg, unsigned depth, unsigned lane,
                              std::uint64_t value) = 0;
  virtual std::vector<std::string> register_names(unsigned depth, unsigned lane) = 0;
  // What the call that the lane has just returned from gave back. Empty if that is not known.
  virtual Bytes returned_value(unsigned lane) = 0;

  // Where a symbol of the code (a variable, a parameter, a depot) is, as seen from a frame.
  // The address is in the symbol's space.
  virtual std::optional<std::uint64_t> locate(const symbols::Symbol& symbol, unsigned depth,
                                              unsigned lane) = 0;
  // The lane's local memory in use, its block's shared memory, and its parameters.
  virtual std::vector<Extent> extents(unsigned /*lane*/) { return {}; }
  // All or nothing. For shared memory the lane may have exited.
  virtual bool read(SpaceAddress from, unsigned lane, MutableByteView into) = 0;
  virtual bool write(SpaceAddress to, unsigned lane, ByteView bytes) = 0;
};

}  // namespace lanestep::debug
