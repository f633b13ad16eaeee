#include "capture/recorder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "capture/output_names.hpp"
#include "capture/region_types.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/provided_sources.hpp"

namespace lanestep::capture {
namespace {

constexpr std::uint64_t kTensorMapAlignment = 64;

std::size_t hash_of(ByteView bytes) { return std::hash<std::string_view>()(text_of(bytes)); }

// The aligned 64-bit words of `bytes`, which lie at `place`, that start before `end`.
template <typename Visit>
void for_each_word(ByteView bytes, std::uint64_t place, std::uint64_t end, const Visit& visit) {
  std::uint64_t word = 0;
  for (std::uint64_t at = align_up(place, sizeof word) - place;
       place + at < end && at + sizeof word <= bytes.size(); at += sizeof word) {
    std::memcpy(&word, &bytes[at], sizeof word);
    visit(word);
  }
}

std::optional<std::string> source_text(const std::string& path, const std::string& folder) {
  if (const std::string* provided = provided_source(path)) return *provided;
  const std::filesystem::path file = std::filesystem::path(folder) / path;
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(file, ignored)) return std::nullopt;
  try {
    return read_file(file);
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::string size_text(std::uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} bytes", bytes);
  const unsigned power = std::min((static_cast<unsigned>(std::bit_width(bytes)) - 1) / 10, 3U);
  return fmt::format("{:.1f} {}iB", static_cast<double>(bytes) / (1U << 10 * power),
                     "KMG"[power - 1]);
}

}  // namespace

void save_code(const KernelCode& code, const std::string& folder, Launch& launch,
               LaunchWriter& file) {
  launch.kernel = code.symbol();
  for (const TypedParameter& parameter : code.parameters()) launch.parameters.push_back(parameter);
  for (const std::string_view unit : code.ptx()) launch.ptx.push_back(file.add(bytes_of(unit)));
  for (const std::string& path : code.source_paths()) {
    if (const auto text = source_text(path, folder)) {
      launch.sources.push_back({path, file.add(bytes_of(*text))});
    }
  }
}

void Recorder::save_inputs(const KernelCode& code, const std::string& folder, Device& device) {
  save_code(code, folder, launch_, file_);
  survey(code, device);
  reach_from_arguments(device);
  while (!waiting_.empty()) {
    Region region{waiting_.back()};
    waiting_.pop_back();
    if (const auto variable = variables_.find(region.address); variable != variables_.end()) {
      region.symbol = variable->second.symbol;
      region.opaque = variable->second.function_pointers;
    }
    save_region(region, device, true);
    launch_.memory.push_back(std::move(region));
  }
  std::ranges::sort(launch_.memory, {}, &Region::address);
  if (const std::string wrong = inconsistency_in(launch_); !wrong.empty()) {
    throw_unsupported("the launch could not be replayed: " + wrong);
  }
  describe_regions(code.parameters(), variables_, device, launch_);
  note_limits(code);
}

void Recorder::survey(const KernelCode& code, Device& device) {
  wire::DeviceObjects objects = device.objects();
  for (ModuleVariable& variable : code.variables()) {
    const wire::Range range = device.find_variable(variable.symbol);
    if (range.size < variable.size) continue;
    objects.memory.push_back({range.address, variable.size, wire::RangeKind::Variable});
    variables_[range.address] = std::move(variable);
  }
  map_ = MemoryMap(std::move(objects.memory));
  for (const auto& [address, variable] : variables_) reach(address);
  for (const wire::Texture& texture : objects.textures) handles_.insert(texture.handle);
  if (code.uses_textures()) save_textures(objects, device);
  wants_tensor_maps_ = code.uses_tensor_maps();
  for (const wire::EncodedTensorMap& map : objects.tensor_maps) {
    encoded_maps_[std::string(text_of(map.bytes))] = map.meaning;
  }
}

void Recorder::reach(std::uint64_t address) {
  const wire::Range* range = map_.find(address);
  if (range == nullptr || range->kind == wire::RangeKind::Unused) return;
  if (reached_.insert(range->address).second) waiting_.push_back(*range);
}

void Recorder::reach_from_arguments(Device& device) {
  const Bytes& arguments = launch_.arguments;
  for_each_word(arguments, 0, arguments.size(), [&](std::uint64_t word) {
    // On the simulator a handle is an address too, but the replay makes what lies there.
    if (word == 0 || handles_.contains(word)) return;
    if (map_.find(word) == nullptr) map_.add(device.find_allocation(word));
    const wire::Range* range = map_.find(word);
    // It may point just past the end of something.
    reach(range != nullptr && range->kind != wire::RangeKind::Unused ? word : word - 1);
  });
  find_tensor_maps(arguments, 0, arguments.size(), true);
}

// A handle is only a small number, so there is no telling which of them the kernel has.
void Recorder::save_textures(wire::DeviceObjects& objects, Device& device) {
  for (const wire::Array& array : objects.arrays) {
    SavedArray& saved = launch_.arrays.emplace_back(SavedArray{array.shape});
    for (const std::uint64_t address : array.levels) {
      Region level{{address, array.shape.extent_of(saved.levels.size()).bytes()}};
      save_region(level, device, false);
      saved.levels.push_back(std::move(level));
    }
  }
  launch_.textures = std::move(objects.textures);
  for (const wire::Texture& texture : launch_.textures) reach(texture.address);
  // That of a texture whose memory has been freed.
  std::erase_if(launch_.textures, [&](const wire::Texture& texture) {
    const wire::Range* range = map_.find(texture.address);
    return texture.address != 0 && (range == nullptr || !reached_.contains(range->address));
  });
}

void Recorder::save_region(Region& region, Device& device, bool follow) {
  for (std::uint64_t start = region.address; start < region.end(); start += kPieceSize) {
    const std::uint64_t end = std::min(start + kPieceSize, region.end());
    // With enough of the next piece to finish what starts in this one.
    const Bytes bytes =
        device.read(start, std::min(end + wire::kTensorMapSize, region.end()) - start);
    const ByteView piece = ByteView(bytes).first(end - start);
    const Blob blob = file_.add(piece);
    hashes_[blob.offset] = hash_of(piece);
    region.pieces.push_back({blob});
    if (!follow) continue;
    for_each_word(bytes, start, end, [&](std::uint64_t word) {
      if (map_.find(word) != nullptr) reach(word);
    });
    for (const std::uint64_t place : find_tensor_maps(bytes, start, end, false)) {
      region.opaque.push_back({place - region.address, wire::kTensorMapSize});
    }
  }
}

std::optional<TensorMap> Recorder::tensor_map_in(ByteView bytes) const {
  if (!encoded_maps_.empty()) {
    const auto known = encoded_maps_.find(std::string(text_of(bytes)));
    if (known != encoded_maps_.end()) return known->second;
  }
  // The simulator's own speak for themselves.
  const auto map = ByteReader(bytes, "a tensor map").read<TensorMap>();
  const bool is_ours = map.magic == TensorMap::kMagic && map.rank - 1U < TensorMap::kMaxRank &&
                       map_.find(map.address) != nullptr;
  return is_ours ? std::optional(map) : std::nullopt;
}

std::vector<std::uint64_t> Recorder::find_tensor_maps(ByteView bytes, std::uint64_t place,
                                                      std::uint64_t end, bool in_arguments) {
  std::vector<std::uint64_t> places;
  for (std::uint64_t at = align_up(place, kTensorMapAlignment);
       wants_tensor_maps_ && at < end && at - place + wire::kTensorMapSize <= bytes.size();
       at += kTensorMapAlignment) {
    if (const auto map = tensor_map_in(bytes.subspan(at - place, wire::kTensorMapSize))) {
      launch_.tensor_maps.push_back({in_arguments, at, *map});
      places.push_back(at);
      reach(map->address);
    }
  }
  return places;
}

void Recorder::note_limits(const KernelCode& code) {
  std::vector<std::string> pooled;
  for (const Region& region : launch_.memory) {
    if (region.kind == wire::RangeKind::Pool) pooled.push_back(name_of(launch_, region));
  }
  if (!pooled.empty()) {
    launch_.notes.push_back(fmt::format(
        "the bounds of {} are only the memory pool's, not a tensor's, so an overrun that stays "
        "inside the pool is not seen",
        fmt::join(pooled, ", ")));
  }
  if (code.calls_through_pointers()) {
    launch_.notes.emplace_back(
        "the kernel calls through pointers. Virtual calls and initialised variables are replayed, "
        "but not a function's address that was passed or stored while the program ran");
  }
  if (code.calls_malloc()) {
    launch_.notes.emplace_back(
        "the kernel calls malloc, which gives other addresses in a replay, so any that it stores "
        "will differ");
  }
}

void Recorder::save_outputs(Device& device) {
  const auto save_changes = [&](std::vector<Region>& regions) {
    for (Region& region : regions) {
      std::uint64_t address = region.address;
      for (Piece& piece : region.pieces) {
        const Bytes bytes = device.read(address, piece.before.size);
        if (hash_of(bytes) != hashes_.at(piece.before.offset)) piece.after = file_.add(bytes);
        address += kPieceSize;
      }
    }
  };
  save_changes(launch_.memory);
  for (SavedArray& array : launch_.arrays) save_changes(array.levels);
  launch_.outcome = Outcome::Finished;
}

void Recorder::note_failure(std::string error) {
  launch_.outcome = Outcome::Failed;
  launch_.error = std::move(error);
}

std::string Recorder::commit() {
  const std::uint64_t size = file_.commit(launch_);
  std::string text = fmt::format(
      "saved {}{} to {} ({}). The file holds the program's data, {} of device memory, and its "
      "source code: share it only as you would share those.",
      launch_.title(), launch_.error.empty() ? "" : ", which failed with " + launch_.error + ",",
      path(), size_text(size), size_text(launch_.memory_size()));
  for (const std::string& note : launch_.notes) text += fmt::format("\n  Note: {}.", note);
  return text;
}

}  // namespace lanestep::capture
