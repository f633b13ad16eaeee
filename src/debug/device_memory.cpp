#include "debug/device_memory.hpp"

#include <algorithm>
#include <cstring>

#include "support/address_map.hpp"

namespace lanestep::debug {

using address_map::kCode;
using address_map::kDebugWindows;
using address_map::kSymbolFiles;

void DeviceMemory::add_shadow(HostAddress shadow, DeviceAddress variable, std::uint64_t size) {
  if (target_.is_managed(variable)) {
    managed_pointers_.insert_or_assign(shadow.value, variable);
  } else {
    shadows_.insert_or_assign(shadow.value, Shadow{variable, size});
  }
}

void DeviceMemory::start_run() {
  shadows_.clear();
  managed_pointers_.clear();
}

std::uint64_t DeviceMemory::without_shadow(std::uint64_t address) const {
  const auto after = shadows_.upper_bound(address);
  if (after == shadows_.begin()) return address;
  const auto& [start, shadow] = *std::prev(after);
  return address - start < shadow.size ? shadow.variable.value + (address - start) : address;
}

bool DeviceMemory::owns(std::uint64_t address) {
  return kCode.contains(address) || kSymbolFiles.contains(address) ||
         kDebugWindows.contains(address) || managed_pointers_.contains(address) ||
         target_.owns({without_shadow(address)});
}

bool DeviceMemory::read_whole(std::uint64_t address, MutableByteView into) {
  if (kDebugWindows.contains(address)) return windows_.read(address, into);
  if (target_.read({address}, into)) return true;
  // A generic pointer into shared or local memory means the focus's.
  const auto focus = view_.focus();
  return focus && view_.read_memory(*focus, Space::Generic, address, into);
}

std::size_t DeviceMemory::read(std::uint64_t address, MutableByteView into) {
  if (kSymbolFiles.contains(address)) return code_.read_symbol_file(address, into);
  if (kCode.contains(address)) {
    std::ranges::fill(into, symbols::kCodeByte);
    return into.size();
  }
  if (const auto pointer = managed_pointers_.find(address); pointer != managed_pointers_.end()) {
    const std::size_t size = std::min(into.size(), sizeof(std::uint64_t));
    std::memcpy(into.data(), &pointer->second.value, size);
    return size;
  }
  address = without_shadow(address);
  if (read_whole(address, into)) return into.size();
  std::size_t readable = 0;
  for (std::size_t unreadable = into.size(); unreadable - readable > 1;) {
    const std::size_t middle = (readable + unreadable) / 2;
    (read_whole(address, into.first(middle)) ? readable : unreadable) = middle;
  }
  return readable > 0 && read_whole(address, into.first(readable)) ? readable : 0;
}

bool DeviceMemory::write(std::uint64_t address, ByteView bytes) {
  // As in `set var p = &x`. Only the debugger can follow such an address: the program would fault.
  if (std::uint64_t word = 0; bytes.size() == sizeof word) {
    std::memcpy(&word, bytes.data(), sizeof word);
    if (windows_.is_view(word)) return false;
  }
  if (kCode.contains(address) || kSymbolFiles.contains(address)) return false;
  if (kDebugWindows.contains(address)) return windows_.write(address, bytes);
  if (target_.write({without_shadow(address)}, bytes)) return true;
  const auto focus = view_.focus();
  return focus && view_.write_memory(*focus, Space::Generic, address, bytes);
}

std::optional<MemoryRange> DeviceMemory::range_of(std::uint64_t address, std::uint64_t size) {
  if (kCode.contains(address) || kSymbolFiles.contains(address)) return std::nullopt;
  if (!kDebugWindows.contains(address)) {
    return MemoryRange{
        {Space::Generic, without_shadow(address)}, size, view_.focus_thread().value_or(ThreadId{})};
  }
  const auto place = windows_.target_of(address);
  const auto owner = place ? view_.thread_named(place->thread) : std::nullopt;
  if (!owner) return std::nullopt;
  return MemoryRange{{place->space, place->address}, size, *owner};
}

std::uint64_t DeviceMemory::pinned(std::uint64_t address) {
  const auto focus = view_.focus_thread();
  Warp* warp = focus ? view_.warp_of(*focus) : nullptr;
  if (warp == nullptr) return address;
  for (const Extent& extent : warp->extents(focus->lane())) {
    if (!extent.generic || address - *extent.generic >= extent.size) continue;
    return windows_.address_of({view_.name_of(*focus), extent.start.space,
                                extent.start.address + (address - *extent.generic)});
  }
  return address;
}

std::optional<Watch> DeviceMemory::make_watch(const Watched& watched) {
  if (const auto range = range_of(watched.address, watched.size)) {
    return Watch{next_watch_id_++, watched.kind, *range};
  }
  // The reads of a register are not told apart, so only its changes can be watched.
  const auto focus = view_.focus_thread();
  if (!kDebugWindows.contains(watched.address) || !focus) return std::nullopt;
  const auto sample = [this, watched]() -> std::optional<Bytes> {
    view_.forget();
    Bytes value(watched.size);
    if (!windows_.read(watched.address, value)) return std::nullopt;
    return value;
  };
  return Watch{next_watch_id_++, watched.kind, {.owner = *focus}, sample};
}

bool DeviceMemory::insert_watch(const Watched& watched) {
  if (target_.simulation() == nullptr) return false;
  const auto old = std::ranges::find(lately_removed_, watched, &ArmedWatch::asked);
  const auto watch = old != lately_removed_.end() ? old->watch : make_watch(watched);
  if (watch) watches_.push_back({watched, *watch});
  // A window that stands for nothing belongs to a thread that has ended, so it never changes again.
  return watch || kDebugWindows.contains(watched.address);
}

void DeviceMemory::remove_watch(const Watched& watched) {
  const auto found = std::ranges::find(watches_, watched, &ArmedWatch::asked);
  if (found == watches_.end()) return;
  lately_removed_.push_back(std::move(*found));
  watches_.erase(found);
}

const DeviceMemory::Watched* DeviceMemory::find_watch(std::uint64_t id) const {
  const auto found =
      std::ranges::find(watches_, id, [](const ArmedWatch& armed) { return armed.watch.id; });
  return found != watches_.end() ? &found->asked : nullptr;
}

void DeviceMemory::arm_watches() {
  lately_removed_.clear();
  Simulation* simulation = target_.simulation();
  if (simulation == nullptr) return;
  std::vector<Watch> watches;
  watches.reserve(watches_.size());
  for (const ArmedWatch& armed : watches_) watches.push_back(armed.watch);
  simulation->set_watches(std::move(watches));
}

}  // namespace lanestep::debug
