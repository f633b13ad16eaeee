// Every request that a client can make. One with a `Reply` is answered with that; the others are
// answered, with nothing, only if the client asks. The client has checked the program's arguments.
#pragma once

#include <cstdint>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

#include "support/bytes.hpp"
#include "support/types.hpp"
#include "wire/ids.hpp"
#include "wire/operations.hpp"

namespace lanestep::wire {

// Raise it with any change to this folder's layouts.
inline constexpr std::uint32_t kProtocolVersion = 2;

// Bit N stands for GPU N.
using DeviceMask = std::uint64_t;
inline constexpr DeviceMask kAllDevices = ~DeviceMask{0};
constexpr DeviceMask device_bit(unsigned device) { return DeviceMask{1} << device; }

// The process.

struct Machine {
  std::uint64_t server = 0;  // tells this server's shared handles from another's
  std::uint32_t arch = 0;
  std::uint32_t sms = 0;
  std::uint32_t gpus = 0;
  std::uint64_t memory = 0;
  std::uint64_t max_launches = 0;
};

struct Hello {
  using Reply = Machine;
};

struct Exiting {};

struct FetchOutput {
  struct Reply {
    std::string output;
    std::string errors;
  };
};

struct ReportFailure {
  std::string call;
  int code = 0;
  std::string code_name;
  std::string detail;
  std::string kernel;
  Origin origin;
};

struct Annotate {
  std::string topic;
  Bytes data;
  Origin origin;
};

// Contexts.

struct CreateContext {
  ContextId context;
  std::uint64_t handle = 0;
  std::uint32_t device = 0;
  std::vector<int> attributes;  // of the device, by CUdevice_attribute, for kernels to ask
  Origin origin;
};

// With it go its streams, modules and memory.
struct DestroyContext {
  ContextId context;
  Origin origin;
};

struct NoteContextSwitch {
  ContextId context;
  bool pushed = false;
  Origin origin;
};

// Refused once a kernel has had the heap.
struct SetHeapSize {
  ContextId context;
  std::uint64_t size = 0;
};

// Which GPUs may reach the context's own allocations.
struct SetPeers {
  ContextId context;
  DeviceMask devices = 0;
};

// Memory.

// A part of the storage file, which is the unit of mapping. Offsets are never used twice.
struct Span {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

struct Grant {
  DeviceAddress address;
  std::uint64_t size = 0;
  Span segment;
  std::uint64_t offset = 0;  // in the segment
};

struct AllocationRequest {
  MemoryKind kind = MemoryKind::Device;
  std::uint64_t size = 0;
  ContextId context;
  std::uint32_t device = 0;
  DeviceMask reach = kAllDevices;
  bool of_graph = false;  // dormant until a Revive, and again after a Release
};

struct Allocate {
  using Reply = Grant;
  AllocationRequest wanted;
  Origin origin;
  // For a saved launch: the address that it must have, and what reports call it.
  DeviceAddress at;
  std::string description;
};

struct RegisterMemory {
  ContextId context;
  DeviceAddress address;
  std::uint64_t size = 0;
  bool read_only = false;
  Origin origin;
};

// Also unregisters and unmaps.
struct Free {
  DeviceAddress address;
  Origin origin;
};

// A graph's allocation is freed if it is dormant, and otherwise becomes an ordinary one.
struct Disown {
  DeviceAddress address;
};

struct SetAccess {
  DeviceAddress address;  // of an allocation
  DeviceMask reach = 0;
  bool read_only = false;
};

struct MemoryInUse {
  using Reply = std::uint64_t;
  std::uint32_t device = 0;
};

struct ReserveAddresses {
  using Reply = DeviceAddress;
  std::uint64_t size = 0;
  std::uint64_t alignment = 0;
  DeviceAddress hint;
};

struct ReleaseAddresses {
  DeviceAddress address;
};

// Memory with no address. The process holds it until DropSegment.
struct CreateSegment {
  using Reply = Span;
  std::uint32_t device = 0;
  std::uint64_t size = 0;
};

// Holds another process's segment, or one's own once more.
struct HoldSegment {
  Span segment;
};

struct DropSegment {
  Span segment;
};

// Gives an address to part of a live segment, of any process. With none, the server picks it.
struct MapSegment {
  using Reply = Grant;
  Grant part;
  ContextId context;
  std::uint32_t device = 0;
  DeviceMask reach = 0;
  Origin origin;
};

// Code.

struct KernelName {
  std::string name;
  std::uint32_t function = 0;
};

// Parses and links.
struct LoadImage {
  using Reply = std::vector<KernelName>;
  ImageId image;
  Bytes bytes;
};

struct DropImage {
  ImageId image;
};

struct VariableGrant {
  std::string name;
  Grant grant;
  bool managed = false;
};

struct VariablePlace {
  std::string name;
  DeviceAddress address;
};

// An image's managed variables are shared by its modules, and go with the image.
struct LoadModule {
  using Reply = std::vector<VariableGrant>;
  ContextId context;
  ModuleId module;
  ImageId image;
  std::vector<VariablePlace> places;  // of a saved launch's variables
};

struct UnloadModule {
  ModuleId module;
};

struct Parameter {
  std::uint32_t offset = 0;
  std::uint32_t size = 0;
};

struct KernelFacts {
  std::uint32_t parameter_size = 0;
  std::uint32_t static_shared = 0;
  std::uint32_t local_size = 0;
  std::uint32_t constant_size = 0;
  std::uint32_t max_registers = 0;  // this and the bounds are zero if the kernel states none
  std::uint32_t target = 0;         // 90 for sm_90
  Dim3 max_threads;
  Dim3 required_threads;
  Dim3 required_cluster;
  std::uint32_t max_cluster_size = 0;
  bool needs_cluster = false;
};

struct DescribeKernel {
  struct Reply {
    KernelFacts facts;
    std::vector<Parameter> parameters;
  };
  ModuleId module;
  std::uint32_t function = 0;
};

struct BlocksPerSm {
  using Reply = std::uint32_t;
  ModuleId module;
  std::uint32_t function = 0;
  std::uint32_t threads = 0;
  std::uint32_t dynamic_shared = 0;
};

// Streams and events. An event needs no making.

enum class StreamKind : std::uint8_t { Legacy, Blocking, NonBlocking };

struct CreateStream {
  ContextId context;
  StreamId stream;
  StreamKind kind = StreamKind::Blocking;
  int priority = 0;
};

struct DestroyStream {
  StreamId stream;
};

struct Enqueue {
  StreamId stream;
  Operation operation;
  Origin origin;
};

// Work that the client does, and then reports with FinishWork.
using Ticket = Id<struct TicketTag, std::uint64_t>;

// Queues a copy that the caller moves, and is answered when it may.
struct AwaitTurn {
  using Reply = Ticket;
  StreamId stream;
  Copy copy;
  Origin origin;
};

// Answered when a HostCall is due. Those of a failed context come too, with its error.
struct NextHostCall {
  struct Reply {
    Ticket ticket;
    std::uint64_t token = 0;
    Status status = Status::Success;
  };
};

// Makes a HostCall due at once.
struct CallBackNow {
  std::uint64_t token = 0;
};

// That HostCall is about to run the program's own code.
struct EnterHostFunction {
  Ticket ticket;
};

struct FinishWork {
  Ticket ticket;
  Status status = Status::Success;
};

// Answered when the stream has finished what it had at the last such request. It bounds the queue.
struct AwaitRoom {
  StreamId stream;
};

// Answered with the context's sticky error, or without `wait` with NotReady if there is work left.
struct Synchronise {
  using Reply = std::int64_t;  // of an event: when it completed, in nanoseconds
  ContextId context;
  std::variant<ContextId, StreamId, EventId> target;
  bool wait = true;
};

struct DestroyEvent {
  EventId event;
};

struct ShareEvent {
  using Reply = std::uint64_t;
  EventId event;
};

struct OpenEvent {
  EventId event;
  std::uint64_t shared = 0;
};

// Graphs.

struct GraphNode {
  ContextId context;  // zero for the launching stream's
  Operation operation;
  std::vector<std::uint32_t> after;  // earlier nodes
};

// Replaces the graph for later launches. The graphs that its nodes name are taken in, and
// forgotten.
struct DefineGraph {
  GraphId graph;
  std::vector<GraphNode> nodes;
};

// Asks for the HostCall `token`, if it is not 0, once the graph's launches so far have finished.
struct RetireGraph {
  GraphId graph;
  std::uint64_t token = 0;
  bool forget = false;
};

// A request's type on the wire is its index here.
using Request =
    std::variant<Hello, Exiting, FetchOutput, ReportFailure, Annotate, CreateContext,
                 DestroyContext, NoteContextSwitch, SetHeapSize, SetPeers, Allocate, RegisterMemory,
                 Free, Disown, SetAccess, MemoryInUse, ReserveAddresses, ReleaseAddresses,
                 CreateSegment, HoldSegment, DropSegment, MapSegment, LoadImage, DropImage,
                 LoadModule, UnloadModule, DescribeKernel, BlocksPerSm, CreateStream, DestroyStream,
                 Enqueue, AwaitTurn, NextHostCall, CallBackNow, FinishWork, AwaitRoom, Synchronise,
                 DestroyEvent, ShareEvent, OpenEvent, DefineGraph, RetireGraph, EnterHostFunction>;

template <typename Message, typename... All>
consteval std::uint32_t index_among(const std::variant<All...>*) {
  std::uint32_t index = 0;
  static_cast<void>(((std::is_same_v<Message, All> || (++index, false)) || ...));
  return index;
}

template <typename Message>
inline constexpr std::uint32_t kTypeOf = index_among<Message>(static_cast<Request*>(nullptr));

}  // namespace lanestep::wire
