#include "capture/launch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "support/address_map.hpp"
#include "support/demangle.hpp"
#include "support/image_descriptor.hpp"

namespace lanestep::capture {
namespace {

bool fits(std::uint64_t offset, std::uint64_t size, std::uint64_t whole) {
  return offset <= whole && size <= whole - offset;
}

bool is_whole(const Region& region) {
  std::uint64_t left = region.size;
  for (const Piece& piece : region.pieces) {
    const std::uint64_t size = std::min(left, kPieceSize);
    if (size == 0 || piece.before.size != size || piece.last().size != size) return false;
    left -= size;
  }
  return left == 0 && region.size != 0 && std::ranges::all_of(region.opaque, [&](Span span) {
           return fits(span.offset, span.size, region.size);
         });
}

// The simulator and the debugger give these addresses other meanings.
bool is_reserved(const Region& region) {
  constexpr std::uint64_t kAddressLimit = std::uint64_t{1} << 57;
  return region.address == 0 || !fits(region.address, region.size, kAddressLimit) ||
         (region.end() > ImageDescriptor::address_of(0) &&
          region.address < address_map::kDebugWindows.end());
}

bool is_whole(const SavedArray& array) {
  if (array.levels.empty() || array.levels.size() > ImageDescriptor::kMostLevels) return false;
  for (unsigned level = 0; level < array.levels.size(); ++level) {
    const Region& region = array.levels[level];
    if (!is_whole(region) || region.size != array.shape.extent_of(level).bytes()) return false;
  }
  return true;
}

}  // namespace

std::uint64_t Launch::pointer_in(const Parameter& parameter) const {
  std::uint64_t pointer = 0;
  if (parameter.size == sizeof pointer) {
    std::memcpy(&pointer, &arguments[parameter.offset], sizeof pointer);
  }
  return pointer;
}

const Region* Launch::region_at(std::uint64_t pointer) const {
  const auto after = std::ranges::upper_bound(memory, pointer, {}, &Region::address);
  return after != memory.begin() && pointer <= std::prev(after)->end() ? &*std::prev(after)
                                                                       : nullptr;
}

const Parameter* Launch::parameter_into(const Region& region) const {
  const Parameter* past_its_end = nullptr;
  for (const Parameter& parameter : parameters) {
    const std::uint64_t pointer = pointer_in(parameter);
    if (region.contains(pointer)) return &parameter;
    if (pointer == region.end() && region_at(pointer) == &region) past_its_end = &parameter;
  }
  return past_its_end;
}

std::string Launch::title() const {
  const auto text = [](Dim3 size) { return fmt::format("({},{},{})", size.x, size.y, size.z); };
  return fmt::format("{}<<<{},{}>>>", short_function_name(kernel), text(shape.grid),
                     text(shape.block));
}

std::uint64_t Launch::memory_size() const {
  std::uint64_t total = 0;
  for (const Region& region : memory) total += region.size;
  for (const SavedArray& array : arrays) {
    for (const Region& level : array.levels) total += level.size;
  }
  return total;
}

const char* description_of(wire::RangeKind kind) {
  constexpr std::array kDescriptions{"device allocation", "managed allocation", "pinned allocation",
                                     "mapping",           "variable",           "tensor",
                                     "memory pool"};
  return kDescriptions.at(static_cast<std::size_t>(kind));
}

std::string inconsistency_in(const Launch& launch) {
  if (launch.kernel.empty() || launch.ptx.empty()) return "it has no kernel";
  for (const Parameter& parameter : launch.parameters) {
    if (!fits(parameter.offset, parameter.size, launch.arguments.size())) {
      return "a parameter lies outside the arguments";
    }
  }
  std::uint64_t end = 0;
  for (const Region& region : launch.memory) {
    if (is_reserved(region) || region.address < end || !is_whole(region)) {
      return fmt::format("the memory at {:#x} is misplaced or incomplete", region.address);
    }
    end = region.end();
  }
  for (const SavedArray& array : launch.arrays) {
    if (!is_whole(array)) return "an array is incomplete";
  }
  for (const wire::Texture& texture : launch.textures) {
    if (texture.address == 0 && texture.array >= launch.arrays.size()) {
      return "a texture has no array";
    }
  }
  for (const auto& [in_arguments, place, map] : launch.tensor_maps) {
    if (map.rank > TensorMap::kMaxRank ||
        (in_arguments && !fits(place, wire::kTensorMapSize, launch.arguments.size()))) {
      return "a tensor map is misplaced";
    }
  }
  return {};
}

}  // namespace lanestep::capture
