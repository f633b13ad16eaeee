#include "targets/gpu/api/api.hpp"

#include <fmt/format.h>

#include <utility>

#include "support/error.hpp"
#include "support/notice.hpp"
#include "targets/gpu/api/unavailable.hpp"

namespace lanestep::gpu {
namespace {

constexpr std::size_t kUsualCallDepth = 15;
constexpr std::size_t kRegionsPerCall = 32;
constexpr std::size_t kDeepestLaunchStack = 64;
constexpr std::size_t kUsualAllocations = 4096;

template <typename T>
MutableByteView storage_of(T& value) {
  static_assert(std::has_unique_object_representations_v<T>);
  return {reinterpret_cast<std::uint8_t*>(&value), sizeof value};
}

MutableByteView storage_of(std::vector<std::uint64_t>& words) {
  return {reinterpret_cast<std::uint8_t*>(words.data()), words.size() * sizeof words[0]};
}

Request about(Call call, WarpId warp) { return {call, {warp.device, warp.sm, warp.slot}}; }

template <typename Kind = std::uint64_t>
Request about(Call call, LaneId at, Kind kind = {}, std::uint64_t where = 0, ByteView input = {}) {
  return {
      call,
      {at.warp.device, at.warp.sm, at.warp.slot, at.lane, static_cast<std::uint64_t>(kind), where},
      input};
}

[[noreturn]] void throw_refused(Call call, Status status) {
  throw Error(ErrorKind::System, fmt::format("the GPU's driver refused request {}: {}",
                                             static_cast<int>(call), describe(status)));
}

}  // namespace

std::string describe(Status status) {
  switch (status) {
    case Status::SomeDevicesWatchdogged:
      return "some GPUs drive a display and cannot be stopped";
    case Status::AllDevicesWatchdogged:
      return "the GPU drives a display, whose watchdog does not let it be stopped";
    case Status::NoDevice:
      return "there is no GPU";
    default:
      return fmt::format("debugger API error {:#x}", static_cast<std::uint32_t>(status));
  }
}

void Api::require(const Request& request, MutableByteView reply) {
  const Status status = driver_->call(request, reply);
  if (status != Status::Success) throw_refused(request.call, status);
}

template <typename Reply>
Reply Api::require(const Request& request) {
  Reply reply{};
  require(request, storage_of(reply));
  return reply;
}

template <typename Reply>
std::optional<Reply> Api::attempt(const Request& request) {
  Reply reply{};
  if (driver_->call(request, storage_of(reply)) != Status::Success) return std::nullopt;
  return reply;
}

Api::Api(std::unique_ptr<Driver> driver) : driver_(std::move(driver)) { open_session(0); }

Api::~Api() {
  try {
    close_session();
  } catch (const Error& error) {
    notice(error.what());
  }
}

void Api::open_session(std::uint32_t session) {
  close_session();
  const Status status = driver_->call({Call::Initialize, {session}}, storage_of(revision_));
  if (status == Status::SomeDevicesWatchdogged) {
    notice_once(describe(status));
  } else if (status == Status::AllDevicesWatchdogged) {
    throw_gpu_unavailable(describe(status), "Use a GPU without a display");
  } else if (status != Status::Success) {
    throw_gpu_unavailable(describe(status), "Check that nvidia-smi shows a GPU");
  }
  has_session_ = true;
  read_devices();
}

void Api::close_session() {
  if (std::exchange(has_session_, false)) driver_->call({Call::Finalize}, {});
}

void Api::read_devices() {
  const std::uint32_t count = attempt<std::uint32_t>({Call::DeviceCount}).value_or(0);
  if (count == 0) {
    throw_gpu_unavailable(describe(Status::NoDevice), "Check that nvidia-smi shows one");
  }
  devices_.clear();
  for (std::uint32_t device = 0; device < count; ++device) {
    const auto reply = require<DeviceReply>({Call::Device, {device}});
    devices_.push_back({.name = reply.name.data(),
                        .description = reply.chip.data(),
                        .sm_type = reply.sm_type.data(),
                        .pci_bus = fmt::format("{:02x}:{:02x}.0", reply.pci_bus, reply.pci_device),
                        .sms = reply.sms,
                        .warps_per_sm = reply.warps_per_sm,
                        .registers_per_lane = reply.registers_per_lane});
  }
}

std::optional<DriverEvent> Api::next_event() {
  return has_session_ ? attempt<DriverEvent>({Call::NextEvent}) : std::nullopt;
}

// This fails only if the program has gone, which the host's side reports.
void Api::acknowledge() { driver_->call({Call::Acknowledge}, {}); }

void Api::report_launches(bool on) { require({Call::ReportLaunches, {on}}); }

std::vector<std::string> Api::take_logged_errors() {
  std::vector<std::string> errors;
  while (const auto entry = attempt<LogReply>({Call::TakeLogEntry})) {
    const std::string_view text = entry->text.data();
    if (entry->is_error != 0) errors.emplace_back(text.substr(0, text.find_last_not_of('\n') + 1));
  }
  return errors;
}

void Api::suspend(std::uint32_t device) {
  const Status status = driver_->call({Call::Suspend, {device}}, {});
  if (status != Status::Success && status != Status::AlreadySuspended) {
    throw_refused(Call::Suspend, status);
  }
}

void Api::resume(std::uint32_t device) { require({Call::Resume, {device}}); }

void Api::single_step(WarpId warp) { require<WarpMask>(about(Call::SingleStep, warp)); }

bool Api::run_until(std::uint32_t device, std::uint32_t sm, WarpMask warps, GpuPc pc) {
  const Status status = driver_->call({Call::RunUntil, {device, sm, warps, pc.value}}, {});
  if (status != Status::Success && status != Status::CannotResumeWarp) {
    throw_refused(Call::RunUntil, status);
  }
  return status == Status::Success;
}

bool Api::set_breakpoint(std::uint32_t device, GpuPc pc) {
  return driver_->call({Call::SetBreakpoint, {device, pc.value}}, {}) == Status::Success;
}

// One that could not be set cannot be unset either, and that does no harm.
void Api::unset_breakpoint(std::uint32_t device, GpuPc pc) {
  driver_->call({Call::UnsetBreakpoint, {device, pc.value}}, {});
}

void Api::clear_attach_state() { require({Call::ClearAttachState}); }

void Api::clean_up_on_detach(std::uint32_t resume_flag) {
  require({Call::CleanUpOnDetach, {resume_flag}});
}

Bytes Api::image(const DriverEvent& loaded, bool relocated) {
  Bytes image(loaded.image_size);
  require({Call::Image, {loaded.device, loaded.image_handle, relocated}}, image);
  return image;
}

WarpMask Api::valid_warps(std::uint32_t device, std::uint32_t sm) {
  return require<WarpMask>({Call::ValidWarps, {device, sm}});
}

WarpMask Api::broken_warps(std::uint32_t device, std::uint32_t sm) {
  return require<WarpMask>({Call::BrokenWarps, {device, sm}});
}

std::optional<WarpReply> Api::warp_state(WarpId warp) {
  return attempt<WarpReply>(about(Call::WarpState, warp));
}

ResourcesReply Api::warp_resources(WarpId warp) {
  return require<ResourcesReply>(about(Call::WarpResources, warp));
}

std::optional<GridReply> Api::grid(std::uint32_t device, std::uint64_t grid) {
  return attempt<GridReply>({Call::Grid, {device, grid}});
}

bool Api::grid_is_present(std::uint32_t device, std::uint64_t grid) {
  return attempt<std::uint32_t>({Call::GridIsPresent, {device, grid}}).value_or(0) != 0;
}

std::vector<std::uint32_t> Api::faulted_sms(std::uint32_t device) {
  const std::uint32_t count = devices().at(device).sms;
  std::vector<std::uint64_t> mask(align_up(count, 64) / 64);
  require({Call::FaultedSms, {device}}, storage_of(mask));
  std::vector<std::uint32_t> sms;
  for (std::uint32_t sm = 0; sm < count; ++sm) {
    if ((mask[sm / 64] >> sm % 64 & 1) != 0) sms.push_back(sm);
  }
  return sms;
}

FaultReply Api::sm_fault(std::uint32_t device, std::uint32_t sm) {
  return require<FaultReply>({Call::SmFault, {device, sm}});
}

std::vector<GpuPc> Api::return_addresses(LaneId lane) {
  std::vector<std::uint64_t> words(1 + kUsualCallDepth);
  Status status = driver_->call(about(Call::ReturnAddresses, lane), storage_of(words));
  if (words[0] > kUsualCallDepth) {
    words.assign(1 + words[0], 0);
    status = driver_->call(about(Call::ReturnAddresses, lane), storage_of(words));
  }
  std::vector<GpuPc> addresses;
  if (status != Status::Success) return addresses;
  for (std::size_t level = 1; level <= words[0]; ++level) addresses.push_back({words.at(level)});
  return addresses;
}

std::vector<address_map::Range> Api::managed_regions() {
  using Reply = std::array<std::uint64_t, 1 + 2 * kRegionsPerCall>;
  std::vector<address_map::Range> regions;
  while (true) {
    // A later list starts with the region that holds the address, which we have already.
    const std::uint64_t from = regions.empty() ? 0 : regions.back().start;
    const Reply words = attempt<Reply>({Call::ManagedRegions, {from}}).value_or(Reply{});
    for (std::size_t index = from == 0 ? 0 : 1; index < words[0]; ++index) {
      regions.push_back({words.at(1 + 2 * index), words.at(2 + 2 * index)});
    }
    if (words[0] < kRegionsPerCall) return regions;
  }
}

std::vector<HostAddress> Api::launch_stack(std::uint32_t device, std::uint64_t grid) {
  using Reply = std::array<std::uint64_t, 1 + kDeepestLaunchStack>;
  const Reply words = attempt<Reply>({Call::LaunchStack, {device, grid}}).value_or(Reply{});
  std::vector<HostAddress> stack;
  // The driver gives the last byte of each call.
  for (std::size_t level = 1; level <= words[0]; ++level) stack.push_back({words.at(level) + 1});
  return stack;
}

std::vector<address_map::Range> Api::allocations() {
  std::vector<std::uint64_t> words;
  for (std::size_t room = kUsualAllocations; words.size() <= 2 * room; room = words[0]) {
    words.assign(1 + 2 * room, 0);
    require({Call::Allocations}, storage_of(words));
  }
  std::vector<address_map::Range> ranges;
  for (std::size_t index = 0; index < words[0]; ++index) {
    ranges.push_back({words[1 + 2 * index], words[2 + 2 * index]});
  }
  return ranges;
}

bool Api::read(LaneId lane, Segment segment, std::uint64_t address, MutableByteView into) {
  return driver_->call(about(Call::ReadMemory, lane, segment, address), into) == Status::Success;
}

bool Api::read_bank(std::uint32_t device, std::uint64_t grid, std::uint64_t offset,
                    MutableByteView into) {
  const auto bank = attempt<std::uint64_t>({Call::ParameterBank, {device, grid}});
  return bank && read({}, Segment::Global, *bank + offset, into);
}

bool Api::write(LaneId lane, Segment segment, std::uint64_t address, ByteView bytes) {
  return driver_->call(about(Call::WriteMemory, lane, segment, address, bytes), {}) ==
         Status::Success;
}

std::optional<std::uint32_t> Api::read(LaneId lane, HardwareRegister reg) {
  return attempt<std::uint32_t>(about(Call::ReadRegister, lane, reg.file, reg.index));
}

bool Api::write(LaneId lane, HardwareRegister reg, std::uint32_t value) {
  return driver_->call(about(Call::WriteRegister, lane, reg.file, reg.index, storage_of(value)),
                       {}) == Status::Success;
}

}  // namespace lanestep::gpu
