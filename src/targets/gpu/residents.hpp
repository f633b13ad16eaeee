// The program's kernels and warps on the stopped devices. Each is read when it is first asked for,
// and kept until something runs. The driver's own kernels are left out.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "debug/device_state.hpp"
#include "targets/gpu/loaded_code.hpp"

namespace lanestep::gpu {

struct ResidentKernel {
  debug::KernelInfo info;
  LoadedModule* module = nullptr;
  ResourcesReply resources;  // zeros until it has a warp
};

struct ResidentWarp {
  WarpId id;
  debug::ThreadId first_thread;
  WarpReply state;
  const ResidentKernel* kernel = nullptr;

  WarpMask bit() const { return WarpMask{1} << id.slot; }
  LoadedModule& module() const { return *kernel->module; }
  unsigned leading_lane() const {
    return first_lane(state.active != 0 ? state.active : state.live);
  }
  // Nothing inside the driver's code, such as printf.
  std::optional<CodeAddress> pc(unsigned lane) const {
    return module().from_gpu({state.pcs[lane]});
  }
  std::optional<CodeAddress> pc() const { return pc(leading_lane()); }
};

// The pointers that it returns last until forget_warps(); a warp's kernel lasts until forget().
class Residents {
 public:
  Residents(Api& api, LoadedCode& code) : api_(api), code_(code) {}

  void set_devices(std::vector<std::uint32_t> devices) { devices_ = std::move(devices); }
  const std::vector<std::uint32_t>& devices() const { return devices_; }
  // After a step.
  void forget_warps() { warps_.clear(); }
  // After the devices ran.
  void forget();

  // Null if there is none.
  const ResidentWarp* at(WarpId id);
  const ResidentWarp* find(debug::ThreadId thread);
  // The one that find() found last, if it is still there.
  const ResidentWarp* last_found();
  std::vector<const ResidentWarp*> on_sm(std::uint32_t device, std::uint32_t sm);
  // These two are in the order of their threads.
  std::vector<const ResidentWarp*> all() { return collect(&Api::valid_warps); }
  std::vector<const ResidentWarp*> at_breakpoints() { return collect(&Api::broken_warps); }

  // Nothing for one of the driver's.
  std::optional<ResidentKernel> describe(std::uint32_t device, const GridReply& grid);

 private:
  using GridKey = std::pair<std::uint32_t, std::uint64_t>;

  std::optional<ResidentWarp> read(WarpId id);
  const ResidentKernel* kernel_of(WarpId warp, std::uint64_t grid);
  void correct_grid(ResidentKernel& kernel);
  void complete(ResidentKernel& kernel, WarpId warp);
  debug::KernelId kernel_id(GridKey grid);
  void add(std::vector<const ResidentWarp*>& warps, std::uint32_t device, std::uint32_t sm,
           WarpMask slots);
  std::vector<const ResidentWarp*> collect(WarpMask (Api::*select)(std::uint32_t, std::uint32_t));

  Api& api_;
  LoadedCode& code_;
  std::vector<std::uint32_t> devices_;
  std::map<WarpId, std::optional<ResidentWarp>> warps_;
  std::map<GridKey, std::optional<ResidentKernel>> kernels_;
  std::map<GridKey, debug::KernelId> kernel_ids_;
  std::map<debug::KernelId, GridKey> grids_by_id_;
  // Where warps were found before; they seldom move, and searching a full GPU takes 0.2 s.
  std::map<debug::ThreadId, WarpId> last_seen_;
  std::optional<WarpId> last_found_;
};

}  // namespace lanestep::gpu
