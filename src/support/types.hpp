// The kinds of number that every layer shares. Each is its own type, so none converts silently.
#pragma once

#include <bit>
#include <compare>
#include <cstdint>
#include <functional>

namespace lanestep {

template <typename Tag, typename Number = std::uint32_t>
struct Id {
  Number value = 0;

  auto operator<=>(const Id&) const = default;
};

template <typename Tag>
struct Address {
  std::uint64_t value = 0;

  auto operator<=>(const Address&) const = default;
  constexpr Address operator+(std::uint64_t offset) const { return {value + offset}; }
  constexpr std::uint64_t operator-(Address other) const { return value - other.value; }
};

// In the user's process.
using HostAddress = Address<struct HostAddressTag>;
// A generic pointer as kernels see it; never one of the server's own pointers.
using DeviceAddress = Address<struct DeviceAddressTag>;
// Device code as GDB sees it, inside address_map::kCode, on every device.
using CodeAddress = Address<struct CodeAddressTag>;

struct Dim3 {
  std::uint32_t x = 0;
  std::uint32_t y = 0;
  std::uint32_t z = 0;

  bool operator==(const Dim3&) const = default;

  // The next three take this value as a size, with x varying fastest.
  constexpr std::uint64_t volume() const { return std::uint64_t{x} * y * z; }
  constexpr std::uint64_t flatten(Dim3 index) const {
    return (std::uint64_t{index.z} * y + index.y) * x + index.x;
  }
  constexpr Dim3 unflatten(std::uint64_t flat) const {
    return {static_cast<std::uint32_t>(flat % x), static_cast<std::uint32_t>(flat / x % y),
            static_cast<std::uint32_t>(flat / x / y)};
  }
};

inline constexpr unsigned kWarpSize = 32;
inline constexpr std::uint32_t kLocalPerThread = 512 * 1024;

// Bit N stands for lane N.
using LaneMask = std::uint32_t;
inline constexpr LaneMask kAllLanes = ~LaneMask{0};

constexpr LaneMask lane_bit(unsigned lane) { return LaneMask{1} << lane; }
constexpr bool has_lane(LaneMask mask, unsigned lane) { return (mask >> lane & 1) != 0; }
constexpr unsigned first_lane(LaneMask mask) { return std::countr_zero(mask); }

// `for (unsigned lane : LanesOf{mask})` visits the set bits, lowest first.
struct LanesOf {
  LaneMask mask;

  constexpr LanesOf begin() const { return *this; }
  static constexpr LanesOf end() { return {0}; }
  constexpr unsigned operator*() const { return first_lane(mask); }
  constexpr void operator++() { mask &= mask - 1; }
  bool operator==(const LanesOf&) const = default;
};

}  // namespace lanestep

template <typename Tag, typename Number>
struct std::hash<lanestep::Id<Tag, Number>> {
  std::size_t operator()(lanestep::Id<Tag, Number> id) const { return id.value; }
};

template <typename Tag>
struct std::hash<lanestep::Address<Tag>> {
  std::size_t operator()(lanestep::Address<Tag> address) const { return address.value; }
};
