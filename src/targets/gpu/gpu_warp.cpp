#include "targets/gpu/gpu_warp.hpp"

#include <fmt/format.h>

#include <array>
#include <charconv>

namespace lanestep::gpu {
namespace {

struct NamedFile {
  std::string_view prefix;
  RegisterFile file;
};

constexpr std::array<NamedFile, 4> kNamedFiles{{{"R", RegisterFile::General},
                                                {"P", RegisterFile::Predicate},
                                                {"UR", RegisterFile::Uniform},
                                                {"UP", RegisterFile::UniformPredicate}}};
constexpr std::uint32_t kPredicates = 7;
constexpr std::uint32_t kUniformRegisters = 63;
constexpr std::uint32_t kResultWords = 4;
constexpr unsigned kWordBits = 32;

std::optional<HardwareRegister> parse_register(std::string_view name) {
  for (const auto& [prefix, file] : kNamedFiles) {
    if (!name.starts_with(prefix)) continue;
    std::uint32_t index = 0;
    const char* end = name.data() + name.size();
    const auto result = std::from_chars(name.data() + prefix.size(), end, index);
    if (result.ec == std::errc() && result.ptr == end) return HardwareRegister{file, index};
  }
  return std::nullopt;
}

// The driver gives constant variables addresses in global memory.
Segment segment_of(debug::Space space) {
  switch (space) {
    case debug::Space::Generic:
      return Segment::Generic;
    case debug::Space::Local:
      return Segment::Local;
    case debug::Space::Param:
      return Segment::Parameter;
    case debug::Space::Shared:
      return Segment::Shared;
    default:
      return Segment::Global;
  }
}

// A caller's frame has lost some of the places that hold a part.
std::optional<std::uint64_t> read_value(CallStack& stack, const Homes& parts, unsigned depth) {
  if (parts.empty()) return std::nullopt;
  std::uint64_t value = 0;
  for (std::size_t part = 0; part < parts.size(); ++part) {
    std::optional<std::uint32_t> word;
    for (const Home& home : parts[part]) {
      if (!word) word = stack.read(home, depth);
    }
    if (!word) return std::nullopt;
    value |= std::uint64_t{*word} << (kWordBits * part);
  }
  return value;
}

}  // namespace

debug::WarpState GpuWarp::state() {
  return {warp_.id, warp_.first_thread, warp_.state.live, warp_.state.active,
          pc(warp_.leading_lane())};
}

// A warp runs on for a few instructions after a bad access. It is shown at that access, while its
// registers are still found by where it really is.
CodeAddress GpuWarp::pc(unsigned lane) {
  const CodeAddress actual = CallStack(api_, warp_, lane).pc(0);
  if (warp_.state.fault.pc == 0 || !has_lane(warp_.state.active, lane)) return actual;
  const auto faulted = warp_.module().from_gpu({warp_.state.fault.pc});
  const symbols::Module& symbols = *warp_.module().symbols();
  return faulted && symbols.function_at(*faulted) == symbols.function_at(actual) ? *faulted
                                                                                 : actual;
}

std::vector<debug::Frame> GpuWarp::frames(unsigned lane) {
  CallStack stack(api_, warp_, lane);
  std::vector<debug::Frame> frames;
  for (unsigned depth = 0; depth < stack.size(); ++depth) {
    const auto base = stack.base(depth);
    frames.push_back(
        {depth == 0 ? pc(lane) : stack.pc(depth), base ? *base : debug::kUnknownFrameBase});
  }
  return frames;
}

std::uint32_t GpuWarp::register_count(RegisterFile file) {
  if (file == RegisterFile::General) {
    return std::min(warp_.kernel->resources.registers, kGeneralRegisters);
  }
  return file == RegisterFile::Uniform ? kUniformRegisters : kPredicates;
}

Homes GpuWarp::homes_of(std::string_view name, CallStack& stack, unsigned depth) {
  if (depth > 0 && depth >= stack.size()) return {};
  const auto hardware = parse_register(name);
  if (!hardware) return warp_.module().cubin().homes(name, stack.pc(depth));
  // The driver would "read" a register that the kernel does not have.
  if (hardware->index >= register_count(hardware->file)) return {};
  return {{Home{.reg = *hardware}}};
}

LaneMask GpuWarp::read_register(const symbols::Register& reg, unsigned depth, LaneMask lanes,
                                debug::LaneValues& values) {
  LaneMask known = 0;
  for (const unsigned lane : LanesOf{lanes & warp_.state.live}) {
    CallStack stack(api_, warp_, lane);
    if (const auto value = read_value(stack, homes_of(reg.name, stack, depth), depth)) {
      values[lane] = *value;
      known |= lane_bit(lane);
    }
  }
  return known;
}

bool GpuWarp::write_register(const symbols::Register& reg, unsigned depth, unsigned lane,
                             std::uint64_t value) {
  if (!has_lane(warp_.state.live, lane)) return false;
  CallStack stack(api_, warp_, lane);
  const Homes parts = homes_of(reg.name, stack, depth);
  if (!read_value(stack, parts, depth)) return false;
  for (const std::vector<Home>& homes : parts) {
    bool is_written = false;
    for (const Home& home : homes) is_written |= stack.write(home, depth, value);
    if (!is_written) return false;
    value >>= kWordBits;
  }
  return true;
}

std::vector<std::string> GpuWarp::register_names(unsigned /*depth*/, unsigned /*lane*/) {
  std::vector<std::string> names;
  for (const auto& [prefix, file] : kNamedFiles) {
    const std::uint32_t count = register_count(file);
    for (std::uint32_t index = 0; index < count; ++index) {
      names.push_back(fmt::format("{}{}", prefix, index));
    }
  }
  return names;
}

Bytes GpuWarp::returned_value(unsigned lane) {
  using Kind = Instruction::Kind;
  const auto pc = warp_.pc(lane);
  // Optimised code keeps to no convention inside a module.
  if (!pc || warp_.module().symbols()->detail() != symbols::Detail::Variables) return {};
  const auto* call = warp_.module().cubin().instruction_at({pc->value - symbols::kInstructionSize});
  if (call == nullptr || (call->kind != Kind::Call && call->kind != Kind::IndirectCall)) return {};

  ByteWriter value;
  for (std::uint32_t word = 0; word < kResultWords; ++word) {
    const auto bits = api_.read({warp_.id, lane}, {.index = kFirstArgument + word});
    if (!bits) return {};
    value.write(*bits);
  }
  return value.take();
}

std::optional<std::uint64_t> GpuWarp::locate(const symbols::Symbol& symbol, unsigned /*depth*/,
                                             unsigned /*lane*/) {
  return warp_.module().variable_address(symbol.name);
}

std::vector<debug::Extent> GpuWarp::extents(unsigned lane) {
  using debug::Space;
  LoadedModule& module = warp_.module();
  const auto parameters = module.cubin().parameters(*module.symbols()->function_at(kernel().entry));
  std::vector<debug::Extent> extents{{{Space::Param, parameters.start}, parameters.size},
                                     {{Space::Shared, 0}, warp_.kernel->resources.shared_bytes}};
  CallStack stack(api_, warp_, lane);
  const auto low = stack.read({.reg = {.index = kStackPointer}}, 0);
  const auto high = stack.base(stack.size() - 1);
  if (low && high > low) extents.push_back({{Space::Local, *low}, *high - *low});
  for (debug::Extent& extent : extents) extent.generic = generic_address_of(extent, lane);
  return extents;
}

// The API does not say where the generic windows are. Up to Hopper they are at the start of the
// parameters' bank, so what is there is taken if it leads to the same bytes.
std::optional<std::uint64_t> GpuWarp::generic_address_of(const debug::Extent& extent,
                                                         unsigned lane) {
  constexpr std::uint64_t kSharedWindowField = 0x18;
  constexpr std::uint64_t kLocalWindowField = 0x20;
  using debug::Space;
  if (extent.start.space == Space::Param) return std::nullopt;
  const auto field = extent.start.space == Space::Shared ? kSharedWindowField : kLocalWindowField;
  std::array<std::uint8_t, sizeof(std::uint64_t)> window{};
  if (!api_.read_bank(warp_.id.device, warp_.state.grid, field, window)) return std::nullopt;
  const std::uint64_t address = std::bit_cast<std::uint64_t>(window) + extent.start.address;
  Bytes own(std::min<std::uint64_t>(extent.size, 64));
  Bytes generic(own.size());
  const bool are_same = read(extent.start, lane, own) &&
                        read({Space::Generic, address}, lane, generic) && own == generic;
  return are_same ? std::optional(address) : std::nullopt;
}

bool GpuWarp::read(debug::SpaceAddress from, unsigned lane, MutableByteView into) {
  return api_.read({warp_.id, lane}, segment_of(from.space), from.address, into);
}

bool GpuWarp::write(debug::SpaceAddress to, unsigned lane, ByteView bytes) {
  return api_.write({warp_.id, lane}, segment_of(to.space), to.address, bytes);
}

}  // namespace lanestep::gpu
