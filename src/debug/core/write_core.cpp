#include "debug/core/write_core.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "debug/core/core_state.hpp"
#include "support/descriptor.hpp"
#include "support/error.hpp"

namespace lanestep::debug {
namespace {

using symbols::Piece;

MutableByteView bytes_in(std::string& text) {
  return {reinterpret_cast<std::uint8_t*>(text.data()), text.size()};
}

class CoreCapture {
 public:
  explicit CoreCapture(Debugger& debugger) : debugger_(debugger), target_(debugger.target) {}

  CoreState take() {
    state_ = {.devices = target_.devices(),
              .contexts = target_.contexts(),
              .kernels = debugger_.view.kernels(),
              .focus = debugger_.view.focus_thread(),
              .fault = debugger_.control.fault()};
    for (const auto& module : debugger_.code.loaded()) add_module(*module);
    for (const WarpState& warp : debugger_.view.warps()) {
      if (const auto found = target_.find_warp(warp.first_thread)) add_warp(*found);
    }
    return std::move(state_);
  }

 private:
  void add_module(const symbols::Module& module) {
    CoreModule& saved = state_.modules.emplace_back(
        CoreModule{module.code().start, module.ptx_texts(), std::string(text_of(module.cubin()))});
    for (const symbols::Variable& variable : module.info().variables) {
      for (const Piece& piece : variable.location) {
        if (piece.kind != Piece::Kind::AtSymbol) continue;
        if (const auto address = target_.locate(module, piece.symbol)) {
          saved.variables[piece.symbol.name] = address->value;
        }
      }
    }
  }

  void add_warp(Warp& warp) {
    CoreWarp saved{warp.state(), std::vector<CoreLane>(kWarpSize)};
    std::map<std::pair<std::uint32_t, CodeAddress>, LaneMask> places;
    for (const unsigned lane : LanesOf{saved.state.live}) {
      CoreLane& own = saved.lanes[lane];
      own.frames = warp.frames(lane);
      for (std::uint32_t depth = 0; depth < own.frames.size(); ++depth) {
        places[{depth, own.frames[depth].pc}] |= lane_bit(lane);
      }
      for (const Extent& extent : warp.extents(lane)) {
        if (const auto contents = add_contents(warp, lane, extent))
          own.memory.push_back({extent, *contents});
      }
    }
    for (const auto& [place, lanes] : places)
      add_frame(warp, place.first, place.second, lanes, saved);
    state_.warps.push_back(std::move(saved));
  }

  std::optional<std::uint64_t> add_contents(Warp& warp, unsigned lane, const Extent& extent) {
    const ThreadId first = warp.state().first_thread;
    const std::tuple block_key{first.kernel, first.block, extent.start.address};
    const bool is_shared = extent.start.space == Space::Shared;
    if (const auto known = shared_.find(block_key); is_shared && known != shared_.end())
      return known->second;
    std::string bytes(extent.size, '\0');
    if (!warp.read(extent.start, lane, bytes_in(bytes))) return std::nullopt;
    const auto [entry, added] = indices_.try_emplace(bytes, state_.contents.size());
    if (added) state_.contents.push_back(std::move(bytes));
    if (is_shared) shared_[block_key] = entry->second;
    return entry->second;
  }

  static void add_register(Warp& warp, const symbols::Register& reg, std::uint32_t depth,
                           LaneMask lanes, CoreWarp& saved) {
    LaneValues values{};
    const LaneMask known = warp.read_register(reg, depth, lanes, values);
    for (const unsigned lane : LanesOf{known}) {
      CoreValues& entry = saved.registers[{depth, reg.name}];
      entry.values.at(lane) = values.at(lane);
      entry.known |= lane_bit(lane);
    }
  }

  static void add_piece(Warp& warp, const Piece& piece, std::uint32_t depth, LaneMask lanes,
                        CoreWarp& saved) {
    if (piece.kind == Piece::Kind::InRegister || piece.kind == Piece::Kind::AtRegister) {
      add_register(warp, piece.reg, depth, lanes, saved);
    }
    for (const unsigned lane : LanesOf{piece.kind == Piece::Kind::AtSymbol ? lanes : 0}) {
      if (const auto address = warp.locate(piece.symbol, depth, lane)) {
        CoreValues& entry = saved.symbols[{depth, piece.symbol.name}];
        entry.values.at(lane) = *address;
        entry.known |= lane_bit(lane);
      }
    }
  }

  void add_frame(Warp& warp, std::uint32_t depth, CodeAddress pc, LaneMask lanes, CoreWarp& saved) {
    for (std::string& name : warp.register_names(depth, first_lane(lanes))) {
      add_register(warp, {std::move(name)}, depth, lanes, saved);
    }
    pc.value -= depth > 0 ? 1 : 0;
    const symbols::Module* module = debugger_.code.module_at(pc);
    const symbols::Function* function = debugger_.code.function_at(pc);
    if (function == nullptr) return;
    for (const auto* variables : {&module->info(*function).variables, &module->info().variables}) {
      for (const symbols::Variable& variable : *variables) {
        for (const Piece& piece : module->locate(variable, pc))
          add_piece(warp, piece, depth, lanes, saved);
      }
    }
  }

  Debugger& debugger_;
  Target& target_;
  CoreState state_;
  std::map<std::string, std::uint64_t> indices_;
  std::map<std::tuple<KernelId, std::uint64_t, std::uint64_t>, std::uint64_t> shared_;
};

// Takes back what it has appended, unless it is told that all is there.
class CoreAppender {
 public:
  explicit CoreAppender(const std::string& path)
      : path_(path), file_(open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC)) {
    if (!file_) throw_errno("open " + path);
    size_ = kept_ = lseek(file_.get(), 0, SEEK_END);
  }
  CoreAppender(const CoreAppender&) = delete;
  CoreAppender& operator=(const CoreAppender&) = delete;
  ~CoreAppender() { std::ignore = ftruncate(file_.get(), static_cast<off_t>(kept_)); }

  std::uint64_t size() const { return size_; }
  void append(std::string_view bytes) {
    if (!write_all(file_.get(), bytes)) throw_errno("write " + path_);
    size_ += bytes.size();
  }
  void keep() { kept_ = size_; }

 private:
  std::string path_;
  Descriptor file_;
  std::uint64_t size_ = 0;
  std::uint64_t kept_ = 0;
};

void append_global_memory(Target& target, CoreAppender& file, CoreState& state) {
  constexpr std::uint64_t kChunkSize = 1 << 20;
  std::string bytes;
  for (const Extent& extent : target.allocations()) {
    for (std::uint64_t done = 0; done < extent.size; done += kChunkSize) {
      const std::uint64_t address = extent.start.address + done;
      bytes.resize(std::min(kChunkSize, extent.size - done));
      if (!target.read({address}, bytes_in(bytes))) continue;
      CoreChunk& chunk = state.chunks[address] = {.size = bytes.size(),
                                                  .is_managed = target.is_managed({address})};
      if (bytes.find_first_not_of('\0') == std::string::npos) continue;
      chunk.offset = file.size();
      file.append(bytes);
    }
  }
}

}  // namespace

std::uint64_t append_core(Debugger& debugger, const std::string& path) {
  CoreState state = CoreCapture(debugger).take();
  std::uint64_t threads = 0;
  for (const CoreWarp& warp : state.warps) threads += std::popcount(warp.state.live);
  CoreAppender file(path);
  append_global_memory(debugger.target, file, state);
  file.append(text_of(encode_core(std::move(state), file.size())));
  file.keep();
  return threads;
}

}  // namespace lanestep::debug
