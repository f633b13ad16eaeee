#include "targets/gpu/residents.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace lanestep::gpu {
namespace {

constexpr std::size_t kMostRememberedWarps = 1 << 14;

}  // namespace

void Residents::forget() {
  warps_.clear();
  kernels_.clear();
}

// Launches are not watched, which would slow each one down, but a device numbers them from 1. With
// several devices, or launches by device code, that number may be taken or be negative.
debug::KernelId Residents::kernel_id(GridKey grid) {
  const auto known = kernel_ids_.find(grid);
  if (known != kernel_ids_.end()) return known->second;
  debug::KernelId id{grid.second - 1};
  if (static_cast<std::int64_t>(id.value) < 0 || grids_by_id_.contains(id)) {
    id.value = grids_by_id_.empty() ? 0 : grids_by_id_.rbegin()->first.value + 1;
  }
  grids_by_id_[id] = grid;
  return kernel_ids_[grid] = id;
}

std::optional<ResidentKernel> Residents::describe(std::uint32_t device, const GridReply& grid) {
  if (grid.is_system != 0) return std::nullopt;
  const auto entry = code_.find(device, {grid.entry});
  if (!entry) return std::nullopt;
  debug::KernelInfo info{.device = device,
                         .grid_id = static_cast<std::int64_t>(grid.grid),
                         .context = grid.context,
                         .entry = entry->address,
                         .grid = grid.grid_dim,
                         .block = grid.block_dim};
  if (grid.parent_grid != 0) info.parent = kernel_id({device, grid.parent_grid});
  info.id = kernel_id({device, grid.grid});
  if (grid.cluster_dim.volume() != 0) info.cluster = grid.cluster_dim;
  info.host_thread = grid.host_thread;
  return ResidentKernel{std::move(info), entry->module};
}

// The driver says that a cooperative launch has one block. The kernel itself knows better.
void Residents::correct_grid(ResidentKernel& kernel) {
  if (kernel.info.grid.volume() != 1) return;
  std::array<std::uint8_t, sizeof(Dim3)> bytes{};
  const std::uint64_t field = kernel.module->cubin().grid_size_field();
  if (!api_.read_bank(kernel.info.device, kernel.info.grid_id, field, bytes)) return;
  if (const auto size = std::bit_cast<Dim3>(bytes); size.volume() != 0) kernel.info.grid = size;
}

void Residents::complete(ResidentKernel& kernel, WarpId warp) {
  correct_grid(kernel);
  kernel.resources = api_.warp_resources(warp);
  kernel.info.host_stack = api_.launch_stack(warp.device, kernel.info.grid_id);
  const symbols::Function* function = kernel.module->symbols()->function_at(kernel.info.entry);
  if (function == nullptr) return;
  const Cubin& cubin = kernel.module->cubin();
  const std::uint64_t static_end = cubin.static_shared_end(*function);
  const std::uint64_t end = kernel.resources.shared_bytes;
  kernel.info.static_shared_bytes = static_end - cubin.reserved_shared_bytes();
  kernel.info.dynamic_shared_bytes = std::max(end, static_end) - static_end;
}

const ResidentKernel* Residents::kernel_of(WarpId warp, std::uint64_t grid) {
  const auto [entry, is_new] = kernels_.try_emplace({warp.device, grid});
  std::optional<ResidentKernel>& kernel = entry->second;
  if (is_new) {
    if (const auto reply = api_.grid(warp.device, grid)) kernel = describe(warp.device, *reply);
    if (kernel) complete(*kernel, warp);
  }
  return kernel ? &*kernel : nullptr;
}

std::optional<ResidentWarp> Residents::read(WarpId id) {
  const auto state = api_.warp_state(id);
  if (!state || state->live == 0) return std::nullopt;
  const ResidentKernel* kernel = kernel_of(id, state->grid);
  if (kernel == nullptr) return std::nullopt;
  const debug::KernelInfo& info = kernel->info;
  const debug::ThreadId thread{
      info.id, info.grid.flatten(state->block),
      static_cast<std::uint32_t>(info.block.flatten(state->first_live_thread))};
  return ResidentWarp{id, thread.warp_start(), *state, kernel};
}

const ResidentWarp* Residents::at(WarpId id) {
  auto entry = warps_.find(id);
  if (entry == warps_.end()) entry = warps_.emplace(id, read(id)).first;
  const std::optional<ResidentWarp>& warp = entry->second;
  if (!warp) return nullptr;
  if (last_seen_.size() == kMostRememberedWarps) last_seen_.clear();
  last_seen_[warp->first_thread] = id;
  return &*warp;
}

const ResidentWarp* Residents::find(debug::ThreadId thread) {
  const auto holds_thread = [&](const ResidentWarp* warp) {
    return warp != nullptr && warp->first_thread == thread.warp_start();
  };
  const auto seen = last_seen_.find(thread.warp_start());
  const ResidentWarp* warp = seen != last_seen_.end() ? at(seen->second) : nullptr;
  if (!holds_thread(warp)) {
    const auto warps = all();
    const auto found = std::ranges::find_if(warps, holds_thread);
    if (found == warps.end()) return nullptr;
    warp = *found;
  }
  last_found_ = warp->id;
  return warp;
}

const ResidentWarp* Residents::last_found() { return last_found_ ? at(*last_found_) : nullptr; }

void Residents::add(std::vector<const ResidentWarp*>& warps, std::uint32_t device, std::uint32_t sm,
                    WarpMask slots) {
  for (; slots != 0; slots &= slots - 1) {
    const auto slot = static_cast<std::uint32_t>(std::countr_zero(slots));
    if (const ResidentWarp* warp = at({device, sm, slot})) warps.push_back(warp);
  }
}

std::vector<const ResidentWarp*> Residents::on_sm(std::uint32_t device, std::uint32_t sm) {
  std::vector<const ResidentWarp*> warps;
  add(warps, device, sm, api_.valid_warps(device, sm));
  return warps;
}

std::vector<const ResidentWarp*> Residents::collect(WarpMask (Api::*select)(std::uint32_t,
                                                                            std::uint32_t)) {
  std::vector<const ResidentWarp*> warps;
  for (const std::uint32_t device : devices_) {
    for (std::uint32_t sm = 0; sm < api_.devices().at(device).sms; ++sm) {
      add(warps, device, sm, (api_.*select)(device, sm));
    }
  }
  std::ranges::sort(warps, {}, &ResidentWarp::first_thread);
  return warps;
}

}  // namespace lanestep::gpu
