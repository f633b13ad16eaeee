#include "targets/core/core_target.hpp"

#include <elf.h>

#include <algorithm>
#include <deque>

#include "debug/core/core_state.hpp"
#include "image/elf.hpp"
#include "image/mapped_file.hpp"
#include "ptx/module.hpp"
#include "support/error.hpp"
#include "support/pop_front.hpp"

namespace lanestep::targets {
namespace {

using debug::Space;

class SavedWarp final : public debug::Warp {
 public:
  SavedWarp(debug::Target& target, const debug::CoreState& core, const debug::CoreWarp& warp)
      : target_(target), core_(core), warp_(warp) {}

  debug::WarpState state() override { return warp_.state; }
  const debug::KernelInfo& kernel() override {
    return *std::ranges::find(core_.kernels, warp_.state.first_thread.kernel,
                              &debug::KernelInfo::id);
  }
  CodeAddress pc(unsigned lane) override {
    return warp_.lanes[lane].frames.empty() ? CodeAddress{} : warp_.lanes[lane].frames.front().pc;
  }
  std::vector<debug::Frame> frames(unsigned lane) override { return warp_.lanes[lane].frames; }

  LaneMask read_register(const symbols::Register& reg, unsigned depth, LaneMask lanes,
                         debug::LaneValues& values) override {
    const auto found = warp_.registers.find({depth, reg.name});
    if (found == warp_.registers.end()) return 0;
    values = found->second.values;
    return lanes & found->second.known;
  }

  std::vector<std::string> register_names(unsigned depth, unsigned lane) override {
    std::vector<std::string> names;
    for (const auto& [key, saved] : warp_.registers) {
      if (key.first == depth && has_lane(saved.known, lane)) names.push_back(key.second);
    }
    return names;
  }

  std::optional<std::uint64_t> locate(const symbols::Symbol& symbol, unsigned depth,
                                      unsigned lane) override {
    const auto found = warp_.symbols.find({depth, symbol.name});
    if (found == warp_.symbols.end() || !has_lane(found->second.known, lane)) return std::nullopt;
    return found->second.values.at(lane);
  }

  bool read(debug::SpaceAddress from, unsigned lane, MutableByteView into) override {
    if (!has_lane(warp_.state.live, lane)) lane = first_lane(warp_.state.live);
    for (const auto& [extent, contents] : warp_.lanes[lane].memory) {
      const auto start = from.space == Space::Generic       ? extent.generic
                         : from.space == extent.start.space ? std::optional(extent.start.address)
                                                            : std::nullopt;
      const std::uint64_t offset = from.address - start.value_or(0);
      if (!start || offset > extent.size || into.size() > extent.size - offset) continue;
      std::ranges::copy(bytes_of(core_.contents[contents]).subspan(offset, into.size()),
                        into.begin());
      return true;
    }
    const bool global =
        from.space == Space::Generic || from.space == Space::Global || from.space == Space::Const;
    return global && target_.read({from.address}, into);
  }

  Bytes returned_value(unsigned /*lane*/) override { return {}; }
  bool write_register(const symbols::Register& /*reg*/, unsigned /*depth*/, unsigned /*lane*/,
                      std::uint64_t /*value*/) override {
    return false;
  }
  bool write(debug::SpaceAddress /*to*/, unsigned /*lane*/, ByteView /*bytes*/) override {
    return false;
  }

 private:
  debug::Target& target_;
  const debug::CoreState& core_;
  const debug::CoreWarp& warp_;
};

std::shared_ptr<const symbols::Module> rebuild(const debug::CoreModule& saved) {
  if (saved.ptx_units.empty()) {
    return symbols::Module::from_cubin({saved.cubin.begin(), saved.cubin.end()}, saved.base);
  }
  std::vector<ptx::Module> units;
  units.reserve(saved.ptx_units.size());
  for (const std::string& text : saved.ptx_units) units.push_back(ptx::parse(text));
  return symbols::Module::from_ptx(
      std::make_shared<const ptx::Module>(units.size() == 1 ? std::move(units.front())
                                                            : ptx::link(std::move(units))),
      saved.base);
}

// Where the host's part of a core file ends, going by its own tables.
std::uint64_t host_part_size(ByteView file) {
  const image::ElfFile elf(file);
  const auto header = ByteReader(file, "the core file").read<Elf64_Ehdr>();
  std::uint64_t size = header.e_shoff + elf.sections().size() * sizeof(Elf64_Shdr);
  const auto include = [&](ByteView part) {
    if (part.empty()) return;
    size = std::max<std::uint64_t>(size, part.data() + part.size() - file.data());
  };
  for (const image::ElfSection& section : elf.sections()) include(section.data);
  for (const image::ElfSegment& segment : elf.segments()) include(segment.data);
  return size;
}

// The device's part is known by its last bytes, so without them it is only a surplus.
debug::CoreState read_device_part(const std::string& path, ByteView file) {
  if (std::optional<debug::CoreState> state = debug::decode_core(file)) return std::move(*state);
  if (file.size() > host_part_size(file)) {
    throw_bad_input(path + " is cut short or damaged in the device's part",
                    "Copy or write it again. Plain gdb can still open the host's part.");
  }
  return {};
}

class CoreTarget final : public debug::Target {
 public:
  CoreTarget(const std::string& path, symbols::ModuleSet& modules)
      : file_(path), core_(read_device_part(path, file_.bytes())) {
    for (const debug::CoreModule& saved : core_.modules) {
      auto module = rebuild(saved);
      modules.add(module);
      events_.emplace_back(debug::event::ModuleLoaded{std::move(module)});
    }
    events_.emplace_back(debug::event::Stopped{.fault = core_.fault, .thread = core_.focus});
    for (const debug::CoreWarp& warp : core_.warps) {
      warps_[warp.state.first_thread] = &warp;
      for (const debug::CoreLane& lane : warp.lanes) {
        for (const auto& [extent, contents] : lane.memory) {
          if (extent.generic)
            windows_[*extent.generic] = std::max(windows_[*extent.generic], extent.size);
        }
      }
    }
  }

  debug::Capabilities capabilities() const override { return {.executes = false}; }
  void configure(const debug::TargetOptions& /*options*/) override {}
  void process_started(std::uint32_t /*pid*/) override {}
  void process_ended() override {}
  void suspend() override {}
  void set_breakpoints(std::span<const CodeAddress> /*sorted*/) override {}
  void resume(debug::HitFilter& /*filter*/) override { throw_internal("running a core file"); }
  void step(const debug::Step& /*step*/, debug::HitFilter& filter) override { resume(filter); }

  int event_descriptor() const override { return -1; }
  std::optional<debug::TargetEvent> next_event() override {
    if (events_.empty()) return std::nullopt;
    return pop_front(events_);
  }

  std::vector<debug::DeviceInfo> devices() override { return core_.devices; }
  std::vector<debug::ContextInfo> contexts() override { return core_.contexts; }
  std::vector<debug::KernelInfo> kernels() override { return core_.kernels; }
  std::vector<debug::WarpState> warps() override {
    std::vector<debug::WarpState> states(core_.warps.size());
    std::ranges::transform(core_.warps, states.begin(), &debug::CoreWarp::state);
    return states;
  }
  std::unique_ptr<debug::Warp> find_warp(debug::ThreadId thread) override {
    const auto found = warps_.find(thread.warp_start());
    return found != warps_.end() ? std::make_unique<SavedWarp>(*this, core_, *found->second)
                                 : nullptr;
  }

  bool owns(DeviceAddress address) override {
    return chunk_at(address.value) != nullptr ||
           std::ranges::any_of(windows_, [&](const auto& window) {
             return address.value - window.first < window.second;
           });
  }

  bool is_managed(DeviceAddress address) override {
    const auto* entry = chunk_at(address.value);
    return entry != nullptr && entry->second.is_managed;
  }

  bool read(DeviceAddress from, MutableByteView into) override {
    for (std::uint64_t address = from.value; !into.empty();) {
      const auto* entry = chunk_at(address);
      if (entry == nullptr) return false;
      const auto& [start, chunk] = *entry;
      const MutableByteView part = into.first(std::min(into.size(), start + chunk.size - address));
      if (chunk.offset) {
        std::ranges::copy(file_.bytes().subspan(*chunk.offset + (address - start), part.size()),
                          part.begin());
      } else {
        std::ranges::fill(part, 0);
      }
      address += part.size();
      into = into.subspan(part.size());
    }
    return true;
  }
  bool write(DeviceAddress /*to*/, ByteView /*bytes*/) override { return false; }

  std::optional<DeviceAddress> locate(const symbols::Module& module,
                                      const symbols::Symbol& symbol) override {
    const auto saved =
        std::ranges::find(core_.modules, module.code().start, &debug::CoreModule::base);
    if (saved == core_.modules.end()) return std::nullopt;
    const auto found = saved->variables.find(symbol.name);
    return found != saved->variables.end() ? std::optional(DeviceAddress{found->second})
                                           : std::nullopt;
  }

  std::optional<debug::Instruction> disassemble(CodeAddress /*pc*/) override {
    return std::nullopt;
  }

 private:
  const std::pair<const std::uint64_t, debug::CoreChunk>* chunk_at(std::uint64_t address) const {
    const auto after = core_.chunks.upper_bound(address);
    if (after == core_.chunks.begin()) return nullptr;
    const auto& entry = *std::prev(after);
    return address - entry.first < entry.second.size ? &entry : nullptr;
  }

  image::MappedFile file_;
  debug::CoreState core_;
  std::deque<debug::TargetEvent> events_;
  std::map<debug::ThreadId, const debug::CoreWarp*> warps_;
  std::map<std::uint64_t, std::uint64_t>
      windows_;  // sizes of shared and local memory, by generic address
};

}  // namespace

std::unique_ptr<debug::Target> make_core_target(const std::string& path,
                                                symbols::ModuleSet& modules) {
  return std::make_unique<CoreTarget>(path, modules);
}

}  // namespace lanestep::targets
