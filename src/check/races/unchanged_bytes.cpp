#include "check/races/unchanged_bytes.hpp"

#include <cstring>

namespace lanestep::check {
namespace {

constexpr std::uint32_t kChunkSize = 64;

std::uint64_t mask_in_chunk(std::uint64_t address, std::uint32_t size) {
  return ~std::uint64_t{0} >> (kChunkSize - size) << address % kChunkSize;
}

}  // namespace

void UnchangedBytes::note(const sim::AccessEvent& store) {
  if (store.stored == nullptr || store.size == 0 || store.size > kChunkSize) return;
  for (const unsigned lane : LanesOf{store.lanes}) {
    const std::uint64_t address = store.addresses[lane];
    const std::uint8_t* now = store.pointers[lane];
    const std::uint8_t* stored = store.stored + std::size_t{lane} * store.size;
    if (now != nullptr && std::memcmp(now, stored, store.size) == 0) {
      masks_[address / kChunkSize] |= mask_in_chunk(address, store.size);
    } else if (const auto chunk = masks_.find(address / kChunkSize); chunk != masks_.end()) {
      chunk->second &= ~mask_in_chunk(address, store.size);
    }
  }
}

bool UnchangedBytes::has(std::uint64_t address, std::uint32_t size) const {
  const auto chunk = masks_.find(address / kChunkSize);
  return chunk != masks_.end() && (mask_in_chunk(address, size) & ~chunk->second) == 0;
}

}  // namespace lanestep::check
