// The seam's calls, made on the installed driver.
#include <elf.h>
#include <fmt/format.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>

#include "image/elf.hpp"
#include "image/mapped_file.hpp"
#include "support/error.hpp"
#include "support/temporary_folder.hpp"
#include "targets/gpu/api/driver.hpp"
#include "targets/gpu/api/nvidia_library.hpp"
#include "targets/gpu/api/nvidia_replies.hpp"

namespace lanestep::gpu {
namespace {

constexpr std::uint32_t kAnyLane = ~0U;
constexpr std::uint32_t kMostPredicates = 8;

// Never closed: a thread of the driver's writes to it, at times of its own choosing.
int notification_descriptor() {
  static const int descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  return descriptor;
}

void notify(CUDBGEventCallbackData41* /*data*/) { eventfd_write(notification_descriptor(), 1); }

// CUDA 13.2's header gave this name to a new entry, which older drivers lack.
template <typename Table>
auto resume_until_entry(const Table& api) {
  if constexpr (requires { api.resumeWarpsUntilPC60; }) {
    return api.resumeWarpsUntilPC60;
  } else {
    return api.resumeWarpsUntilPC;
  }
}

// The first four arguments, under the names that they have in most calls.
struct Coordinates {
  explicit Coordinates(const Request& request)
      : device(request.arguments[0]),
        sm(request.arguments[1]),
        warp(request.arguments[2]),
        lane(request.arguments[3]) {}

  std::uint32_t device;
  std::uint32_t sm;
  std::uint32_t warp;
  std::uint32_t lane;
};

// The caller's buffer is an object of this type.
template <typename T>
T* reply_as(MutableByteView reply) {
  return reinterpret_cast<T*>(reply.data());
}

class NvidiaDriver final : public Driver {
 public:
  Status call(const Request& request, MutableByteView reply) override {
    return static_cast<Status>(is_action(request.call) ? act(request, reply) : ask(request, reply));
  }
  int event_descriptor() const override { return notification_descriptor(); }

 private:
  CUDBGResult act(const Request& request, MutableByteView reply);
  CUDBGResult ask(const Request& request, MutableByteView reply) const;
  CUDBGResult next_event(DriverEvent& reply) const;
  CUDBGResult take_log_entry(LogReply& reply) const;
  CUDBGResult describe_device(std::uint32_t device, DeviceReply& reply) const;
  CUDBGResult warp_state(Coordinates at, WarpReply& reply) const;
  CUDBGResult sm_fault(Coordinates at, FaultReply& reply) const;
  CUDBGResult return_addresses(Coordinates at, MutableByteView reply) const;
  CUDBGResult managed_regions(std::uint64_t from, MutableByteView reply) const;
  CUDBGResult launch_stack(std::uint32_t device, std::uint64_t grid, MutableByteView reply) const;
  CUDBGResult allocations(MutableByteView reply) const;
  CUDBGResult read_memory(const Request& request, MutableByteView into) const;
  CUDBGResult write_memory(const Request& request) const;
  CUDBGResult read_register(const Request& request, std::uint32_t& value) const;
  CUDBGResult write_register(const Request& request) const;
  CUDBGResult read_predicates(Coordinates at, RegisterFile file, std::uint32_t count,
                              std::uint32_t* values) const;

  NvidiaLibrary library_;
  CUDBGAPI api_ = nullptr;
};

CUDBGResult NvidiaDriver::act(const Request& request, MutableByteView reply) {
  const auto& arguments = request.arguments;
  const Coordinates at(request);
  switch (request.call) {
    case Call::Initialize:
      api_ = library_.open_session(arguments[0]);
      *reply_as<std::uint32_t>(reply) = library_.revision();
      api_->setNotifyNewEventCallback41(notify);
      return api_->initialize();
    case Call::Finalize:
      return api_->finalize();
    case Call::ReportLaunches:
      return api_->setKernelLaunchNotificationMode(
          arguments[0] != 0 ? CUDBG_KNL_LAUNCH_NOTIFY_EVENT : CUDBG_KNL_LAUNCH_NOTIFY_DEFER);
    case Call::NextEvent:
      return next_event(*reply_as<DriverEvent>(reply));
    case Call::Acknowledge:
      return api_->acknowledgeSyncEvents();
    case Call::Suspend:
      return api_->suspendDevice(at.device);
    case Call::Resume:
      return api_->resumeDevice(at.device);
    case Call::SingleStep:
      return api_->singleStepWarp(at.device, at.sm, at.warp, kAnyLane, 1, 0,
                                  reply_as<std::uint64_t>(reply));
    case Call::RunUntil:
      return resume_until_entry(*api_)(at.device, at.sm, arguments[2], arguments[3]);
    case Call::SetBreakpoint:
      return api_->setBreakpoint(at.device, arguments[1]);
    case Call::UnsetBreakpoint:
      return api_->unsetBreakpoint(at.device, arguments[1]);
    case Call::WriteMemory:
      return write_memory(request);
    case Call::WriteRegister:
      return write_register(request);
    case Call::ClearAttachState:
      return api_->clearAttachState();
    case Call::CleanUpOnDetach:
      return api_->requestCleanupOnDetach(arguments[0]);
    case Call::TakeLogEntry:
      return take_log_entry(*reply_as<LogReply>(reply));
    default:
      throw_internal("an unknown action was asked of the driver");
  }
}

CUDBGResult NvidiaDriver::ask(const Request& request, MutableByteView reply) const {
  const auto& arguments = request.arguments;
  const Coordinates at(request);
  switch (request.call) {
    case Call::DeviceCount:
      return api_->getNumDevices(reply_as<std::uint32_t>(reply));
    case Call::Device:
      return describe_device(at.device, *reply_as<DeviceReply>(reply));
    case Call::Image:
      return api_->getElfImageByHandle(at.device, arguments[1],
                                       static_cast<CUDBGElfImageType>(arguments[2]), reply.data(),
                                       reply.size());
    case Call::ValidWarps:
      return api_->readValidWarps(at.device, at.sm, reply_as<std::uint64_t>(reply));
    case Call::BrokenWarps:
      return api_->readBrokenWarps(at.device, at.sm, reply_as<std::uint64_t>(reply));
    case Call::WarpState:
      return warp_state(at, *reply_as<WarpReply>(reply));
    case Call::WarpResources: {
      CUDBGWarpResources resources{};
      const CUDBGResult result = api_->readWarpResources(at.device, at.sm, at.warp, &resources);
      *reply_as<ResourcesReply>(reply) = {resources.sharedMemSize, resources.numRegisters};
      return result;
    }
    case Call::Grid: {
      CUDBGGridInfo120 info{};
      const CUDBGResult result = api_->getGridInfo120(at.device, arguments[1], &info);
      *reply_as<GridReply>(reply) = to_reply(info);
      return result;
    }
    case Call::ParameterBank: {
      std::uint32_t size = 0;
      return api_->getConstBankAddress(at.device, arguments[1], 0, reply_as<std::uint64_t>(reply),
                                       &size);
    }
    case Call::GridIsPresent: {
      CUDBGGridStatus status = CUDBG_GRID_STATUS_INVALID;
      const CUDBGResult result = api_->getGridStatus(at.device, arguments[1], &status);
      *reply_as<std::uint32_t>(reply) = status == CUDBG_GRID_STATUS_PENDING ||
                                        status == CUDBG_GRID_STATUS_ACTIVE ||
                                        status == CUDBG_GRID_STATUS_SLEEPING;
      return result;
    }
    case Call::FaultedSms:
      return api_->readDeviceExceptionState(at.device, reply_as<std::uint64_t>(reply),
                                            reply.size() / sizeof(std::uint64_t));
    case Call::SmFault:
      return sm_fault(at, *reply_as<FaultReply>(reply));
    case Call::ReturnAddresses:
      return return_addresses(at, reply);
    case Call::ReadMemory:
      return read_memory(request, reply);
    case Call::ReadRegister:
      return read_register(request, *reply_as<std::uint32_t>(reply));
    case Call::ManagedRegions:
      return managed_regions(arguments[0], reply);
    case Call::LaunchStack:
      return launch_stack(at.device, arguments[1], reply);
    case Call::Allocations:
      return allocations(reply);
    default:
      throw_internal("an unknown query was asked of the driver");
  }
}

CUDBGResult NvidiaDriver::next_event(DriverEvent& reply) const {
  CUDBGEvent event{};
  CUDBGResult result = api_->getNextEvent(CUDBG_EVENT_QUEUE_TYPE_ASYNC, &event);
  if (result != CUDBG_SUCCESS) result = api_->getNextEvent(CUDBG_EVENT_QUEUE_TYPE_SYNC, &event);
  reply = to_reply(event);
  return result;
}

CUDBGResult NvidiaDriver::take_log_entry(LogReply& reply) const {
  CUDBGCudaLogMessage entry{};
  std::uint32_t count = 0;
  if (api_->consumeCudaLogs(&entry, 1, &count) == CUDBG_SUCCESS && count != 0) {
    std::ranges::copy(entry.message, reply.text.begin());
    reply.is_error = entry.logLevel == CUDBG_CUDA_LOG_LEVEL_ERROR;
    return CUDBG_SUCCESS;
  }
  return CUDBG_ERROR_NO_EVENT_AVAILABLE;
}

CUDBGResult NvidiaDriver::describe_device(std::uint32_t device, DeviceReply& reply) const {
  for (const CUDBGResult result :
       {api_->getDeviceName(device, reply.name.data(), reply.name.size() - 1),
        api_->getDeviceType(device, reply.chip.data(), reply.chip.size() - 1),
        api_->getSmType(device, reply.sm_type.data(), reply.sm_type.size() - 1),
        api_->getDevicePCIBusInfo(device, &reply.pci_bus, &reply.pci_device),
        api_->getNumSMs(device, &reply.sms), api_->getNumWarps(device, &reply.warps_per_sm),
        api_->getNumRegisters(device, &reply.registers_per_lane)}) {
    if (result != CUDBG_SUCCESS) return result;
  }
  return CUDBG_SUCCESS;
}

CUDBGResult NvidiaDriver::warp_state(Coordinates at, WarpReply& reply) const {
  // Later revisions only add fields at the end.
  CUDBGWarpState120 state{};
  if (library_.serves(12, 9)) {
    CUDBGWarpState longer{};
    const CUDBGResult result = api_->readWarpState(at.device, at.sm, at.warp, &longer);
    std::memcpy(&state, &longer, sizeof state);
    reply = to_reply(state, longer.inSyscallLanes);
    return result;
  }
  const CUDBGResult result = api_->readWarpState120(at.device, at.sm, at.warp, &state);
  reply = to_reply(state, kAllLanes);
  return result;
}

CUDBGResult NvidiaDriver::sm_fault(Coordinates at, FaultReply& reply) const {
  CUDBGException_t exception = CUDBG_EXCEPTION_NONE;
  std::uint64_t pc = 0;
  bool has_pc = false;
  const CUDBGResult result = api_->readSmException(at.device, at.sm, &exception, &pc, &has_pc);
  reply = {.pc = has_pc ? pc : 0, .exception = exception};
  return result;
}

CUDBGResult NvidiaDriver::return_addresses(Coordinates at, MutableByteView reply) const {
  auto* words = reply_as<std::uint64_t>(reply);
  std::uint32_t depth = 0;
  std::uint32_t driver_depth = 0;
  const CUDBGResult result =
      api_->readAllVirtualReturnAddresses(at.device, at.sm, at.warp, at.lane, words + 1,
                                          reply.size() / sizeof *words - 1, &depth, &driver_depth);
  words[0] = depth;
  return result;
}

CUDBGResult NvidiaDriver::managed_regions(std::uint64_t from, MutableByteView reply) const {
  const MutableByteView regions = reply.subspan(sizeof(std::uint64_t));
  std::uint32_t count = 0;
  const CUDBGResult result = api_->getManagedMemoryRegionInfo(
      from, reply_as<CUDBGMemoryInfo>(regions), regions.size() / sizeof(CUDBGMemoryInfo), &count);
  *reply_as<std::uint64_t>(reply) = count;
  return result;
}

CUDBGResult NvidiaDriver::launch_stack(std::uint32_t device, std::uint64_t grid,
                                       MutableByteView reply) const {
  if (!library_.serves(12, 9)) return CUDBG_ERROR_NOT_SUPPORTED;
  auto* words = reply_as<std::uint64_t>(reply);
  const std::uint32_t room = reply.size() / sizeof *words - 1;
  std::uint32_t depth = 0;
  const CUDBGResult result = api_->readCPUCallStack(device, grid, words + 1, room, &depth);
  words[0] = std::min(depth, room);
  return result;
}

// The API lists no allocations, but its own core dump has a section for each.
CUDBGResult NvidiaDriver::allocations(MutableByteView reply) const {
  constexpr std::uint32_t kGlobalMemorySection = SHT_LOUSER + 2;
  const std::string path = temporary_folder() / fmt::format("lanestep-{}.nvcore", getpid());
  const auto flags = CUDBG_COREDUMP_LIGHTWEIGHT_FLAGS & ~CUDBG_COREDUMP_SKIP_GLOBAL_MEMORY;
  const CUDBGResult result =
      api_->generateCoredump(path.c_str(), static_cast<CUDBGCoredumpGenerationFlags>(flags));
  const auto dump = image::MappedFile::try_open(path);
  unlink(path.c_str());
  if (result != CUDBG_SUCCESS || !dump) return dump ? result : CUDBG_ERROR_OS_RESOURCES;

  const std::span words(reply_as<std::uint64_t>(reply), reply.size() / sizeof(std::uint64_t));
  const image::ElfFile elf(dump->bytes());
  for (const image::ElfSection& section : elf.sections()) {
    if (section.type != kGlobalMemorySection) continue;
    const std::size_t last = 2 * ++words[0];
    if (last >= words.size()) continue;
    words[last - 1] = section.address;
    words[last] = section.size;
  }
  return CUDBG_SUCCESS;
}

CUDBGResult NvidiaDriver::read_memory(const Request& request, MutableByteView into) const {
  const auto [device, sm, warp, lane] = Coordinates(request);
  const std::uint64_t address = request.arguments[5];
  switch (static_cast<Segment>(request.arguments[4])) {
    case Segment::Generic:
      return api_->readGenericMemory(device, sm, warp, lane, address, into.data(), into.size());
    case Segment::Global:
      return api_->readGlobalMemory(address, into.data(), into.size());
    case Segment::Shared:
      return api_->readSharedMemory(device, sm, warp, address, into.data(), into.size());
    case Segment::Local:
      return api_->readLocalMemory(device, sm, warp, lane, address, into.data(), into.size());
    case Segment::Parameter:
      return api_->readParamMemory(device, sm, warp, address, into.data(), into.size());
  }
  return CUDBG_ERROR_INVALID_MEMORY_SEGMENT;
}

CUDBGResult NvidiaDriver::write_memory(const Request& request) const {
  const auto [device, sm, warp, lane] = Coordinates(request);
  const std::uint64_t address = request.arguments[5];
  const ByteView from = request.input;
  switch (static_cast<Segment>(request.arguments[4])) {
    case Segment::Generic:
      return api_->writeGenericMemory(device, sm, warp, lane, address, from.data(), from.size());
    case Segment::Global:
      return api_->writeGlobalMemory(address, from.data(), from.size());
    case Segment::Shared:
      return api_->writeSharedMemory(device, sm, warp, address, from.data(), from.size());
    case Segment::Local:
      return api_->writeLocalMemory(device, sm, warp, lane, address, from.data(), from.size());
    case Segment::Parameter:
      return api_->writeParamMemory(device, sm, warp, address, from.data(), from.size());
  }
  return CUDBG_ERROR_INVALID_MEMORY_SEGMENT;
}

// Predicates are read and written from the first one on.
CUDBGResult NvidiaDriver::read_predicates(Coordinates at, RegisterFile file, std::uint32_t count,
                                          std::uint32_t* values) const {
  if (count > kMostPredicates) return CUDBG_ERROR_INVALID_ARGS;
  return file == RegisterFile::Predicate
             ? api_->readPredicates(at.device, at.sm, at.warp, at.lane, count, values)
             : api_->readUniformPredicates(at.device, at.sm, at.warp, count, values);
}

CUDBGResult NvidiaDriver::read_register(const Request& request, std::uint32_t& value) const {
  const Coordinates at(request);
  const auto file = static_cast<RegisterFile>(request.arguments[4]);
  const std::uint32_t index = request.arguments[5];
  if (file == RegisterFile::General) {
    return api_->readRegister(at.device, at.sm, at.warp, at.lane, index, &value);
  }
  if (file == RegisterFile::Uniform) {
    return api_->readUniformRegisterRange(at.device, at.sm, at.warp, index, 1, &value);
  }
  std::array<std::uint32_t, kMostPredicates> predicates{};
  const CUDBGResult result = read_predicates(at, file, index + 1, predicates.data());
  if (result == CUDBG_SUCCESS) value = predicates[index];
  return result;
}

CUDBGResult NvidiaDriver::write_register(const Request& request) const {
  const Coordinates at(request);
  const auto file = static_cast<RegisterFile>(request.arguments[4]);
  const std::uint32_t index = request.arguments[5];
  const auto value = ByteReader(request.input, "a register").read<std::uint32_t>();
  if (file == RegisterFile::General) {
    return api_->writeRegister(at.device, at.sm, at.warp, at.lane, index, value);
  }
  if (file == RegisterFile::Uniform) {
    return api_->writeUniformRegister(at.device, at.sm, at.warp, index, value);
  }
  std::array<std::uint32_t, kMostPredicates> predicates{};
  const std::uint32_t count = index + 1;
  const CUDBGResult result = read_predicates(at, file, count, predicates.data());
  if (result != CUDBG_SUCCESS) return result;
  predicates[index] = value != 0;
  return file == RegisterFile::Predicate
             ? api_->writePredicates(at.device, at.sm, at.warp, at.lane, count, predicates.data())
             : api_->writeUniformPredicates(at.device, at.sm, at.warp, count, predicates.data());
}

}  // namespace

std::unique_ptr<Driver> load_nvidia_driver() { return std::make_unique<NvidiaDriver>(); }

}  // namespace lanestep::gpu
