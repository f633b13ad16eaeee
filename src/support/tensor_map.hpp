// What lanestep keeps in the 128 opaque bytes of a CUtensorMap. The driver library writes it and
// the simulator's tensor copies read it. The enumerators have the values of those in cuda.h.
#pragma once

#include <array>
#include <cstdint>

namespace lanestep {

struct TensorMap {
  static constexpr std::uint32_t kMagic = 0x014d544c;  // "LTM", and the version
  static constexpr unsigned kMaxRank = 5;

  enum class Element : std::uint8_t {
    U8,
    U16,
    U32,
    S32,
    U64,
    S64,
    F16,
    F32,
    F64,
    BF16,
    F32Ftz,
    TF32,
    TF32Ftz,
  };
  enum class Interleave : std::uint8_t { None, Bytes16, Bytes32 };
  enum class Swizzle : std::uint8_t { None, Bytes32, Bytes64, Bytes128 };

  std::uint64_t address = 0;
  std::array<std::uint64_t, kMaxRank - 1> strides{};  // in bytes, of dimensions 1 and up
  std::array<std::uint64_t, kMaxRank> sizes{};
  std::uint32_t magic = kMagic;
  // For im2col: the channels per pixel, then the pixels per column.
  std::array<std::uint16_t, kMaxRank> box{};
  std::array<std::int16_t, kMaxRank - 2> lower_corner{};
  std::array<std::int16_t, kMaxRank - 2> upper_corner{};
  std::array<std::uint8_t, kMaxRank> element_strides{};
  std::uint8_t rank = 0;
  Element element = Element::U8;
  Interleave interleave = Interleave::None;
  Swizzle swizzle = Swizzle::None;
  bool fill_nan = false;
  bool im2col = false;

  constexpr unsigned element_size() const {
    constexpr std::uint8_t kSizes[] = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4};
    return kSizes[static_cast<unsigned>(element)];
  }
};

static_assert(sizeof(TensorMap) <= 128);

}  // namespace lanestep
