#include "debug/warp_frame.hpp"

namespace lanestep::debug {

symbols::WarpCoordinates WarpFrame::coordinates() {
  const KernelInfo& kernel = warp_.kernel();
  const ThreadId first = warp_.state().first_thread;
  return {.grid_dim = kernel.grid,
          .block_dim = kernel.block,
          .block_idx = kernel.grid.unflatten(first.block),
          .cluster_dim = kernel.cluster.value_or(Dim3{1, 1, 1}),
          .first_thread = first.thread,
          .dynamic_shared_bytes = kernel.dynamic_shared_bytes};
}

LaneMask WarpFrame::read_register(const symbols::Register& reg, LaneMask lanes,
                                  LaneValues& values) {
  return warp_.read_register(reg, depth_, lanes, values);
}

LaneMask WarpFrame::address_of(const symbols::Symbol& symbol, LaneMask lanes, LaneValues& values) {
  if (lanes == 0) return 0;
  // Lanes at one pc may have come by different calls, and so have their frames in different places.
  const bool per_lane = symbol.space == Space::Local || symbol.space == Space::Param;
  LaneMask known = 0;
  std::optional<std::uint64_t> address;
  for (const unsigned lane : LanesOf{lanes}) {
    if (per_lane || lane == first_lane(lanes)) address = warp_.locate(symbol, depth_, lane);
    if (!address) continue;
    values[lane] = *address;
    known |= lane_bit(lane);
  }
  return known;
}

LaneMask WarpFrame::frame_base(LaneMask lanes, LaneValues& values) {
  LaneMask known = 0;
  for (const unsigned lane : LanesOf{lanes}) {
    const std::vector<Frame> frames = warp_.frames(lane);
    if (depth_ >= frames.size() || frames[depth_].base == kUnknownFrameBase) continue;
    values[lane] = frames[depth_].base;
    known |= lane_bit(lane);
  }
  return known;
}

bool WarpFrame::read_memory(unsigned lane, Space space, std::uint64_t address,
                            MutableByteView bytes) {
  return warp_.read({space, address}, lane, bytes);
}

std::optional<std::uint64_t> WarpFrame::generic_offset(unsigned lane, Space space) {
  if (space != Space::Local && space != Space::Shared) return std::nullopt;
  for (const Extent& extent : warp_.extents(lane)) {
    if (extent.start.space == space && extent.generic)
      return *extent.generic - extent.start.address;
  }
  return std::nullopt;
}

}  // namespace lanestep::debug
