#include "sim/page_journal.hpp"

#include <algorithm>
#include <utility>

#include "sim/heap.hpp"
#include "sim/region_cache.hpp"

namespace lanestep::sim {

std::optional<SavedPage> SavedPage::save(const AddressSpace& memory, DeviceAddress address,
                                         std::size_t size) {
  SavedPage saved{&memory, address, Bytes(size)};
  if (!memory.read(address, saved.bytes)) return std::nullopt;
  if (const auto region = memory.find(address); region && region->tag == DeviceHeap::kTag)
    saved.heap_storage = region->data + (address - region->address);
  return saved;
}

void SavedPage::put_back() const {
  if (heap_storage != nullptr) {
    std::ranges::copy(bytes, heap_storage);
  } else {
    memory->write(address, bytes);
  }
}

std::vector<SavedPage> PageJournal::take() {
  saved_.clear();
  last_begin_ = last_end_ = size_ = 0;
  return std::exchange(pages_, {});
}

void PageJournal::undo(const std::vector<SavedPage>& pages) {
  std::for_each(pages.rbegin(), pages.rend(), [](const SavedPage& page) { page.put_back(); });
}

inline void PageJournal::cover(const Step& step, std::uint64_t address, std::uint32_t size) {
  for (std::uint64_t at = address; at < address + size; at = last_end_) {
    if (at < last_begin_ || at >= last_end_) save(step, at);
  }
}

Verdict PageJournal::on_access(const Step& step, const AccessEvent& event) {
  if (event.space != ptx::Space::Global || event.kind == AccessKind::Read) return Verdict::Continue;
  for (unsigned lane : LanesOf{event.lanes}) cover(step, event.addresses[lane], event.size);
  return Verdict::Continue;
}

void PageJournal::on_runtime_write(const Step& step, unsigned /*lane*/, DeviceAddress address,
                                   std::uint32_t size) {
  cover(step, address.value, size);
}

void PageJournal::save(const Step& step, std::uint64_t address) {
  const AddressSpace& memory = *step.launch->memory;
  const Span& span = step.regions->find(address, step.op->index);
  const std::uint64_t page = address / kPageSize * kPageSize;
  const std::uint64_t size = span.region ? std::max(span.size, span.region->size) : 0;
  last_begin_ = std::max(page, span.begin);
  last_end_ = std::max(address + 1, std::min(page + kPageSize, span.begin + size));
  // The device heap can put a longer allocation where a shorter one was.
  if (!saved_.insert(last_begin_ ^ (last_end_ - last_begin_) << 48).second) return;
  auto saved = SavedPage::save(memory, {last_begin_}, last_end_ - last_begin_);
  if (!saved) return;
  size_ += sizeof(SavedPage) + saved->bytes.size();
  pages_.push_back(std::move(*saved));
}

}  // namespace lanestep::sim
