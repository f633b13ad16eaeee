// The seam's calls with their types. A call that returns no verdict throws when it is refused.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "debug/device_state.hpp"
#include "support/address_map.hpp"
#include "targets/gpu/api/driver.hpp"

namespace lanestep::gpu {

using debug::WarpId;

// Code where the driver put it.
using GpuPc = Address<struct GpuPcTag>;
// Bit N stands for slot N of an SM.
using WarpMask = std::uint64_t;

struct LaneId {
  WarpId warp;
  unsigned lane = 0;
};

struct HardwareRegister {
  RegisterFile file = RegisterFile::General;
  std::uint32_t index = 0;

  auto operator<=>(const HardwareRegister&) const = default;
};

std::string describe(Status status);

class Api {
 public:
  // Opens session 0. Throws, with the cure, if the driver has no GPU that it can debug.
  explicit Api(std::unique_ptr<Driver> driver);
  Api(const Api&) = delete;
  Api& operator=(const Api&) = delete;
  ~Api();

  // A session serves one program. Between two, only the devices can be asked for.
  void open_session(std::uint32_t session);
  void close_session();
  bool has_session() const { return has_session_; }
  std::uint32_t revision() const { return revision_; }
  const std::vector<debug::DeviceInfo>& devices() const { return devices_; }

  int event_descriptor() const { return driver_->event_descriptor(); }
  std::optional<DriverEvent> next_event();
  // The program waits in each event that was taken until this.
  void acknowledge();
  void report_launches(bool on);
  // Empties the log in which the driver says why calls failed.
  std::vector<std::string> take_logged_errors();

  void suspend(std::uint32_t device);
  void resume(std::uint32_t device);
  // These two block until the warps stop, however long that takes, and queue no event.
  void single_step(WarpId warp);
  // False, with nothing done, if one of the warps was stopped inside a barrier.
  bool run_until(std::uint32_t device, std::uint32_t sm, WarpMask warps, GpuPc pc);
  bool set_breakpoint(std::uint32_t device, GpuPc pc);
  void unset_breakpoint(std::uint32_t device, GpuPc pc);

  void clear_attach_state();
  void clean_up_on_detach(std::uint32_t resume_flag);

  // `loaded` is the image's ImageLoaded event.
  Bytes image(const DriverEvent& loaded, bool relocated);
  WarpMask valid_warps(std::uint32_t device, std::uint32_t sm);
  WarpMask broken_warps(std::uint32_t device, std::uint32_t sm);
  // Nothing if the slot is empty.
  std::optional<WarpReply> warp_state(WarpId warp);
  ResourcesReply warp_resources(WarpId warp);
  std::optional<GridReply> grid(std::uint32_t device, std::uint64_t grid);
  bool grid_is_present(std::uint32_t device, std::uint64_t grid);
  std::vector<std::uint32_t> faulted_sms(std::uint32_t device);
  FaultReply sm_fault(std::uint32_t device, std::uint32_t sm);
  // Innermost first.
  std::vector<GpuPc> return_addresses(LaneId lane);
  std::vector<address_map::Range> managed_regions();
  // Of the host thread, innermost first. Empty unless the driver collects them.
  std::vector<HostAddress> launch_stack(std::uint32_t device, std::uint64_t grid);
  // Slow: the driver writes all of that memory to a temporary file.
  std::vector<address_map::Range> allocations();

  // Global memory needs no lane, and is readable while the device runs.
  bool read(LaneId lane, Segment segment, std::uint64_t address, MutableByteView into);
  // What the driver puts before a kernel's parameters, which Segment::Parameter does not reach.
  bool read_bank(std::uint32_t device, std::uint64_t grid, std::uint64_t offset,
                 MutableByteView into);
  bool write(LaneId lane, Segment segment, std::uint64_t address, ByteView bytes);
  std::optional<std::uint32_t> read(LaneId lane, HardwareRegister reg);
  bool write(LaneId lane, HardwareRegister reg, std::uint32_t value);

 private:
  void read_devices();
  void require(const Request& request, MutableByteView reply = {});
  template <typename Reply>
  Reply require(const Request& request);
  template <typename Reply>
  std::optional<Reply> attempt(const Request& request);

  std::unique_ptr<Driver> driver_;
  std::uint32_t revision_ = 0;
  bool has_session_ = false;
  std::vector<debug::DeviceInfo> devices_;
};

}  // namespace lanestep::gpu
