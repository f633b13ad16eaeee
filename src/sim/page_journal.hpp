// Keeps what kernels overwrite in global memory, a page at a time. With Engine::snapshot, that is
// all it takes to go back: undo each later period, newest first, then restore the snapshot.
#pragma once

#include <cstdint>
#include <optional>
#include <unordered_set>
#include <vector>

#include "sim/observer.hpp"

namespace lanestep::sim {

// The part of one page that lies in one region, as it was before the period's first write to it.
struct SavedPage {
  const AddressSpace* memory = nullptr;
  DeviceAddress address;
  Bytes bytes;
  // Set in the device heap, where the bytes outlive their region and a later one may reuse them.
  std::uint8_t* heap_storage = nullptr;

  // Nothing if a byte is in no region.
  static std::optional<SavedPage> save(const AddressSpace& memory, DeviceAddress address,
                                       std::size_t size);
  void put_back() const;
};

class PageJournal : public Observer {
 public:
  static constexpr std::uint64_t kPageSize = 4096;

  // Ends the period, and begins another.
  std::vector<SavedPage> take();
  std::size_t size_in_bytes() const { return size_; }
  static void undo(const std::vector<SavedPage>& pages);

  std::uint32_t interests() const override { return interest::kGlobalWrites; }
  Verdict on_access(const Step& step, const AccessEvent& event) override;
  void on_runtime_write(const Step& step, unsigned lane, DeviceAddress address,
                        std::uint32_t size) override;

 private:
  void cover(const Step& step, std::uint64_t address, std::uint32_t size);
  void save(const Step& step, std::uint64_t address);

  std::vector<SavedPage> pages_;
  std::unordered_set<std::uint64_t> saved_;
  std::uint64_t last_begin_ = 0;
  std::uint64_t last_end_ = 0;
  std::size_t size_ = 0;
};

}  // namespace lanestep::sim
