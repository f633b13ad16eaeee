// The seam between the GPU target and NVIDIA's debugger API. Everything that crosses it is numbers
// and bytes, so an exchange can be recorded on a GPU and replayed without one, and only
// nvidia_driver.cpp needs cudadebugger.h.
#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "support/bytes.hpp"
#include "support/types.hpp"

namespace lanestep::gpu {

// CUDBGResult. These are the values that we tell apart; any other may come too.
enum class Status : std::uint32_t {
  Success = 0,
  AlreadySuspended = 0x0f,
  NoEvent = 0x16,
  SomeDevicesWatchdogged = 0x17,
  AllDevicesWatchdogged = 0x18,
  NoDevice = 0x27,
  CannotResumeWarp = 0x29,
};

// Recordings store these numbers. The comments give the arguments, then the reply.
// `warp` stands for three arguments: device, SM, slot.
enum class Call : std::uint8_t {
  // Actions, whose order matters.
  Initialize,        // session -> revision
  Finalize,          //
  ReportLaunches,    // on
  NextEvent,         // -> DriverEvent
  Acknowledge,       //
  Suspend,           // device
  Resume,            // device
  SingleStep,        // warp -> the SM's warps that moved
  RunUntil,          // device, SM, warps, pc
  SetBreakpoint,     // device, pc
  UnsetBreakpoint,   // device, pc
  WriteMemory,       // warp, lane, Segment, address; the bytes
  WriteRegister,     // warp, lane, RegisterFile, index; the word
  ClearAttachState,  //
  CleanUpOnDetach,   // the program's cudbgResumeForAttachDetach
  TakeLogEntry,      // -> LogReply
  // Queries, which give the same reply until the next action.
  DeviceCount = 64,  // -> count
  Device,            // device -> DeviceReply
  Image,             // device, handle, relocated -> bytes
  ValidWarps,        // device, SM -> mask
  BrokenWarps,       // device, SM -> mask
  WarpState,         // warp -> WarpReply
  WarpResources,     // warp -> ResourcesReply
  Grid,              // device, grid -> GridReply
  GridIsPresent,     // device, grid -> 0 or 1
  FaultedSms,        // device -> a bit for each SM
  SmFault,           // device, SM -> FaultReply
  ReturnAddresses,   // warp, lane -> how many there are, then as many as fit
  ReadMemory,        // warp, lane, Segment, address -> bytes
  ReadRegister,      // warp, lane, RegisterFile, index -> word
  ManagedRegions,    // address -> how many follow, then (start, size) pairs
  LaunchStack,       // device, grid -> how many host addresses follow, then those
  Allocations,       // -> how many there are, then as many (start, size) pairs as fit
  ParameterBank,     // device, grid -> the global address of constant bank 0
};

constexpr bool is_action(Call call) { return call < Call::DeviceCount; }

enum class Segment : std::uint8_t { Generic, Global, Shared, Local, Parameter };
enum class RegisterFile : std::uint8_t { General, Predicate, Uniform, UniformPredicate };

struct Request {
  Call call = Call::Finalize;
  std::array<std::uint64_t, 6> arguments{};
  ByteView input;
};

// Replies have no padding, so that their bytes are their value.

struct GridReply {
  std::uint64_t grid = 0;
  std::uint64_t parent_grid = 0;  // 0 for a launch by the host
  std::uint64_t context = 0;
  std::uint64_t entry = 0;
  std::uint64_t host_thread = 0;
  Dim3 grid_dim;
  Dim3 block_dim;
  Dim3 cluster_dim;             // zeros without clusters
  std::uint32_t is_system = 0;  // the driver's own, such as a memset
};

struct DriverEvent {
  enum class Kind : std::uint32_t {
    Other,
    ContextCreated,
    ContextDestroyed,
    ImageLoaded,
    ImageUnloaded,
    FunctionsLoaded,
    KernelReady,
    DevicesSuspended,
    AttachComplete,
    DetachComplete,
    InternalError,
    LogEntries,
  };

  Kind kind = Kind::Other;
  std::uint32_t device = 0;
  std::uint64_t context = 0;
  std::uint64_t module = 0;
  std::uint64_t image_handle = 0;
  std::uint64_t image_size = 0;
  std::uint32_t is_system_image = 0;
  Status error = Status::Success;
  GridReply launch;
};

struct DeviceReply {
  std::array<char, 96> name{};
  std::array<char, 32> chip{};
  std::array<char, 16> sm_type{};
  std::uint32_t pci_bus = 0;
  std::uint32_t pci_device = 0;
  std::uint32_t sms = 0;
  std::uint32_t warps_per_sm = 0;
  std::uint32_t registers_per_lane = 0;
};

struct FaultReply {
  std::uint64_t pc = 0;         // of the instruction that faulted; 0 if that is not known
  std::uint32_t exception = 0;  // CUDBGException_t; 0 for none
  LaneMask lanes = 0;
};

struct WarpReply {
  std::uint64_t grid = 0;
  Dim3 block;
  Dim3 first_live_thread;
  LaneMask live = 0;
  LaneMask active = 0;
  // Those that may be inside printf, malloc or assert. The driver shows such a lane where that call
  // will return, but with the registers that it has inside.
  std::uint64_t in_driver = 0;
  FaultReply fault;
  std::array<std::uint64_t, kWarpSize> pcs{};
};

struct ResourcesReply {
  std::uint32_t shared_bytes = 0;
  std::uint32_t registers = 0;
};

struct LogReply {
  std::array<char, 260> text{};
  std::uint32_t is_error = 0;
};

class Driver {
 public:
  virtual ~Driver() = default;

  // On success `reply` is filled in.
  virtual Status call(const Request& request, MutableByteView reply) = 0;
  // An eventfd that is written when NextEvent may have something.
  virtual int event_descriptor() const = 0;
};

// The installed driver. Throws, naming what is missing, if it cannot debug. One at a time.
std::unique_ptr<Driver> load_nvidia_driver();

}  // namespace lanestep::gpu
