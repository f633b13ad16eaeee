#include "debug/core/core_state.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>
#include <type_traits>

#include "support/error.hpp"

namespace lanestep::debug {
namespace {

constexpr std::string_view kCoreMark = "LANESTEP";
// Raise it with any change to the lists of fields below.
constexpr std::uint64_t kCoreVersion = 1;
constexpr std::size_t kTrailerSize = 2 * sizeof(std::uint64_t) + kCoreMark.size();

// One list of fields serves both directions.
template <typename Tag, typename Number>
auto stored(Id<Tag, Number>& x) {
  return std::tie(x.value);
}
template <typename Tag>
auto stored(Address<Tag>& x) {
  return std::tie(x.value);
}
template <typename First, typename Second>
auto stored(std::pair<First, Second>& x) {
  return std::tie(x.first, x.second);
}
auto stored(Dim3& x) { return std::tie(x.x, x.y, x.z); }
auto stored(WarpId& x) { return std::tie(x.device, x.sm, x.slot); }
auto stored(ThreadId& x) { return std::tie(x.kernel, x.block, x.thread); }
auto stored(ContextInfo& x) { return std::tie(x.handle, x.device); }
auto stored(WarpState& x) { return std::tie(x.id, x.first_thread, x.live, x.active, x.pc); }
auto stored(Fault& x) { return std::tie(x.exception, x.thread, x.lanes, x.pc, x.detail); }
auto stored(Frame& x) { return std::tie(x.pc, x.base); }
auto stored(Extent& x) { return std::tie(x.start.space, x.start.address, x.size, x.generic); }
auto stored(CoreModule& x) { return std::tie(x.base, x.ptx_units, x.cubin, x.variables); }
auto stored(CoreValues& x) { return std::tie(x.known, x.values); }
auto stored(CoreExtent& x) { return std::tie(x.extent, x.contents); }
auto stored(CoreLane& x) { return std::tie(x.frames, x.memory); }
auto stored(CoreWarp& x) { return std::tie(x.state, x.lanes, x.registers, x.symbols); }
auto stored(CoreChunk& x) { return std::tie(x.size, x.offset, x.is_managed); }
auto stored(DeviceInfo& x) {
  return std::tie(x.name, x.description, x.sm_type, x.pci_bus, x.sms, x.warps_per_sm,
                  x.registers_per_lane);
}
auto stored(KernelInfo& x) {
  return std::tie(x.id, x.parent, x.device, x.grid_id, x.context, x.status, x.entry, x.grid,
                  x.block, x.cluster, x.static_shared_bytes, x.dynamic_shared_bytes, x.host_stack,
                  x.host_thread, x.python_stack);
}
auto stored(CoreState& x) {
  return std::tie(x.modules, x.devices, x.contexts, x.kernels, x.warps, x.contents, x.chunks,
                  x.focus, x.fault);
}

template <typename T>
concept CoreScalar = std::is_arithmetic_v<T> || std::is_enum_v<T>;

class CoreEncoder {
 public:
  template <CoreScalar T>
  void operator()(T value) {
    out.write_uleb(static_cast<std::uint64_t>(value));
  }
  void operator()(std::string& text) {
    (*this)(text.size());
    out.append(bytes_of(text));
  }
  void operator()(LaneValues& values) {
    for (const std::uint64_t value : values) (*this)(value);
  }
  template <typename T>
  void operator()(std::optional<T>& value) {
    (*this)(value.has_value());
    if (value) (*this)(*value);
  }
  template <typename T>
  void operator()(std::vector<T>& list) {
    (*this)(list.size());
    for (T& each : list) (*this)(each);
  }
  template <typename Key, typename Value>
  void operator()(std::map<Key, Value>& map) {
    std::vector<std::pair<Key, Value>> entries(map.begin(), map.end());
    (*this)(entries);
  }
  template <typename T>
    requires requires(T& x) { stored(x); }
  void operator()(T& record) {
    std::apply([this](auto&... field) { ((*this)(field), ...); }, stored(record));
  }

  ByteWriter out;
};

class CoreDecoder {
 public:
  explicit CoreDecoder(ByteView bytes) : in_(bytes, "the device's part of the core file") {}

  template <CoreScalar T>
  void operator()(T& value) {
    value = static_cast<T>(in_.read_uleb());
  }
  void operator()(std::string& text) { text = text_of(in_.take(in_.read_uleb())); }
  void operator()(LaneValues& values) {
    for (std::uint64_t& value : values) (*this)(value);
  }
  template <typename T>
  void operator()(std::optional<T>& value) {
    if (in_.read_uleb() != 0) (*this)(value.emplace(T{}));
  }
  template <typename T>
  void operator()(std::vector<T>& list) {
    for (std::uint64_t count = in_.read_uleb(); count > 0; --count) (*this)(list.emplace_back());
  }
  template <typename Key, typename Value>
  void operator()(std::map<Key, Value>& map) {
    std::vector<std::pair<Key, Value>> entries;
    (*this)(entries);
    map = {entries.begin(), entries.end()};
  }
  template <typename T>
    requires requires(T& x) { stored(x); }
  void operator()(T& record) {
    std::apply([this](auto&... field) { ((*this)(field), ...); }, stored(record));
  }

 private:
  ByteReader in_;
};

bool is_sound(const CoreWarp& warp, const CoreState& state) {
  const auto kernel =
      std::ranges::find(state.kernels, warp.state.first_thread.kernel, &KernelInfo::id);
  if (kernel == state.kernels.end() || warp.lanes.size() != kWarpSize || warp.state.live == 0)
    return false;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    if (has_lane(warp.state.live, lane) && warp.lanes[lane].frames.empty()) return false;
    for (const auto& [extent, contents] : warp.lanes[lane].memory) {
      if (contents >= state.contents.size() || state.contents[contents].size() != extent.size)
        return false;
    }
  }
  return true;
}

bool is_sound(const CoreState& state, std::uint64_t memory_end) {
  return std::ranges::all_of(state.kernels,
                             [&](const KernelInfo& kernel) {
                               return kernel.grid.volume() != 0 && kernel.block.volume() != 0 &&
                                      (!kernel.cluster || kernel.cluster->volume() != 0) &&
                                      kernel.status <= KernelStatus::Terminated &&
                                      kernel.device < state.devices.size();
                             }) &&
         std::ranges::all_of(state.warps,
                             [&](const CoreWarp& warp) { return is_sound(warp, state); }) &&
         std::ranges::all_of(state.chunks, [&](const auto& entry) {
           const auto& [size, offset, is_managed] = entry.second;
           return !offset || (*offset <= memory_end && size <= memory_end - *offset);
         });
}

}  // namespace

Bytes encode_core(CoreState state, std::uint64_t offset) {
  CoreEncoder encoder;
  encoder(state);
  encoder.out.write(offset);
  encoder.out.write(kCoreVersion);
  encoder.out.append(bytes_of(kCoreMark));
  return encoder.out.take();
}

std::optional<CoreState> decode_core(ByteView file) {
  if (file.size() < kTrailerSize || !text_of(file).ends_with(kCoreMark)) return std::nullopt;
  ByteReader trailer(file.last(kTrailerSize), "the core file");
  const auto offset = trailer.read<std::uint64_t>();
  if (const auto version = trailer.read<std::uint64_t>(); version != kCoreVersion) {
    throw_bad_input(fmt::format("the device's part of the core file has format {}, and this "
                                "lanestep reads format {}",
                                version, kCoreVersion),
                    "Open it with the lanestep that wrote it.");
  }
  const ByteView body = file.first(file.size() - kTrailerSize);
  CoreState state;
  if (offset <= body.size()) CoreDecoder(body.subspan(offset))(state);
  if (offset > body.size() || !is_sound(state, offset)) {
    throw_bad_input("the device's part of the core file is damaged",
                    "Plain gdb can still open the host's part.");
  }
  return state;
}

}  // namespace lanestep::debug
