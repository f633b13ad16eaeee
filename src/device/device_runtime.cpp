#include "device/device_runtime.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <optional>

#include "device/task.hpp"
#include "ptx/module.hpp"
#include "sim/heap.hpp"
#include "sim/program.hpp"
#include "support/demangle.hpp"
#include "support/notice.hpp"
#include "wire/limits.hpp"

namespace lanestep::device {
namespace {

constexpr std::size_t kMostOutput = std::size_t{256} << 20;

// The runtime API's codes.
enum RuntimeCode : int {
  kNoError = 0,
  kInvalidValue = 1,
  kNoMemory = 2,
  kInvalidConfiguration = 9,
  kInvalidFunction = 98,
};

struct RuntimeError {
  RuntimeCode code;
  std::string_view name;
  std::string_view text;
};

constexpr RuntimeError kRuntimeErrors[] = {
    {kNoError, "cudaSuccess", "no error"},
    {kInvalidValue, "cudaErrorInvalidValue", "invalid argument"},
    {kNoMemory, "cudaErrorMemoryAllocation", "out of memory"},
    {kInvalidConfiguration, "cudaErrorInvalidConfiguration", "invalid configuration argument"},
    {kInvalidFunction, "cudaErrorInvalidDeviceFunction", "invalid device function"},
};

Task& task_of(const sim::Launch& launch) { return *static_cast<Task*>(launch.owner.get()); }

// One thread's call. Each public method is the function of that name, and returns its result.
class RuntimeCall {
 public:
  RuntimeCall(sim::ExternalCall& call, DeviceRuntime::State& state)
      : call_(call), launch_(call.launch), task_(task_of(call.launch)), state_(state) {}

  // `<<<>>>` names the kernel when it asks for the buffer, and the older pair of calls when it
  // launches.
  std::uint64_t get_parameter_buffer_v2() {
    std::optional<wire::Launch> child = checked_launch(1);
    if (!child) return 0;
    const DeviceAddress buffer = new_buffer(child->arguments.size());
    if (buffer.value != 0) state_.prepared[buffer] = std::move(*child);
    return buffer.value;
  }
  std::uint64_t launch_device_v2() {
    auto prepared = state_.prepared.extract({argument(0)});
    if (!prepared) return failure(kInvalidValue);
    return queue_launch(std::move(prepared.mapped()), prepared.key(), argument(1));
  }
  std::uint64_t get_parameter_buffer() { return new_buffer(argument(1)).value; }
  std::uint64_t launch_device() {
    std::optional<wire::Launch> child = checked_launch(2);
    return child ? queue_launch(std::move(*child), {argument(1)}, argument(5))
                 : peek_at_last_error();
  }

  std::uint64_t memcpy_async() {
    return queue(argument(4), wire::Copy{{argument(0)}, {argument(1)}, {argument(2)}});
  }
  std::uint64_t memcpy_2d_async() {
    return queue(argument(7), wire::Copy{{argument(0), argument(1)},
                                         {argument(2), argument(3)},
                                         {argument(4), argument(5)}});
  }
  std::uint64_t memset_async() {
    return queue(argument(3), wire::Fill{{argument(0)}, {argument(2)}, argument<std::uint8_t>(1)});
  }
  std::uint64_t memset_2d_async() {
    return queue(argument(5), wire::Fill{{argument(0), argument(1)},
                                         {argument(3), argument(4)},
                                         argument<std::uint8_t>(2)});
  }

  // Streams and events are mere names, which mean something only to the grid that made them.
  std::uint64_t create_handle() { return store(0, kFirstHandle + ++state_.handles); }
  std::uint64_t destroy_handle() { return argument(0) > kFirstHandle ? 0 : failure(kInvalidValue); }
  std::uint64_t event_record() { return queue(argument(1), wire::RecordEvent{event(0)}); }
  std::uint64_t stream_wait_event() { return queue(argument(0), wire::WaitEvent{event(1)}); }

  std::uint64_t allocate() {
    const DeviceAddress address = launch_.heap->allocate(argument(1), 256);
    return address.value == 0 ? failure(kNoMemory) : store(0, address.value);
  }
  std::uint64_t release() {
    return argument(0) == 0 || launch_.heap->release({argument(0)}) ? 0 : failure(kInvalidValue);
  }

  std::uint64_t get_device() { return store(0, launch_.device); }
  std::uint64_t get_device_count() { return store(0, std::uint32_t{1}); }
  std::uint64_t device_get_attribute() {
    const std::vector<int>& attributes = task_.owner->attributes;
    return argument(1) - 1 < attributes.size() - 1 ? store(0, attributes[argument(1)])
                                                   : failure(kInvalidValue);
  }
  std::uint64_t max_active_blocks() {
    const sim::Kernel* kernel = kernel_at(1);
    if (kernel == nullptr) return failure(kInvalidFunction);
    if (argument<int>(2) <= 0) return failure(kInvalidValue);
    return store(
        0, sim::occupancy({}, *kernel, argument<std::uint32_t>(2), argument<std::uint32_t>(3)));
  }

  std::uint64_t peek_at_last_error() {
    const auto found = state_.last_errors.find(thread_key());
    return found == state_.last_errors.end() ? kNoError : found->second;
  }
  std::uint64_t get_last_error() {
    const std::uint64_t error = peek_at_last_error();
    state_.last_errors.erase(thread_key());
    return error;
  }
  std::uint64_t get_error_name() { return error_text(&RuntimeError::name); }
  std::uint64_t get_error_string() { return error_text(&RuntimeError::text); }

  // A conditional handle is the address of its value.
  std::uint64_t set_conditional() { return store(0, argument<std::uint32_t>(1)); }

 private:
  static constexpr std::uint64_t kFirstHandle = 0x100;

  template <typename T = std::uint64_t>
  T argument(std::size_t index) const {
    T value{};
    if (index < call_.arguments.size()) {
      const Bytes& bytes = call_.arguments[index];
      std::memcpy(static_cast<void*>(&value), bytes.data(), std::min(bytes.size(), sizeof(T)));
    }
    return value;
  }

  wire::EventId event(std::size_t index) const { return {argument<std::uint32_t>(index)}; }

  template <typename T>
  std::uint64_t store(std::size_t pointer, T value) {
    const ByteView bytes(reinterpret_cast<const std::uint8_t*>(&value), sizeof(value));
    return call_.write(argument(pointer), bytes) ? 0 : failure(kInvalidValue);
  }

  std::tuple<std::uint64_t, std::uint64_t, std::uint64_t> thread_key() const {
    return {launch_.id.value, launch_.grid.flatten(call_.block),
            launch_.block.flatten(call_.thread)};
  }
  std::uint64_t failure(RuntimeCode code) { return state_.last_errors[thread_key()] = code; }

  const sim::Kernel* kernel_at(std::size_t index) const {
    const std::uint32_t function = launch_.program->function_at({argument(index)});
    const bool is_kernel =
        function != ptx::kNone && launch_.program->module().functions[function].is_kernel;
    return is_kernel ? &launch_.program->kernel(function) : nullptr;
  }

  // The kernel is the first argument; its grid, block and shared size start at `shape_index`.
  std::optional<wire::Launch> checked_launch(std::size_t shape_index) {
    const sim::Kernel* kernel = kernel_at(0);
    if (kernel == nullptr) {
      failure(kInvalidFunction);
      return std::nullopt;
    }
    const ptx::Function& function = kernel->function();
    const wire::LaunchShape shape{.grid = argument<Dim3>(shape_index),
                                  .block = argument<Dim3>(shape_index + 1),
                                  .dynamic_shared = argument<std::uint32_t>(shape_index + 2)};
    std::optional<std::string> broken = wire::broken_limit(shape);
    if (std::uint64_t{shape.dynamic_shared} + kernel->shared().static_size >
        wire::kSharedPerBlockOptIn) {
      broken = fmt::format("its shared memory is over the limit of {} bytes",
                           wire::kSharedPerBlockOptIn);
    }
    if (!broken) {
      return wire::Launch{task_.launch()->module, kernel->index(), shape,
                          Bytes(function.parameter_area.size)};
    }
    notice_once(fmt::format("warning: a kernel's launch of {} failed: {}",
                            short_function_name(std::string(function.name)), *broken));
    failure(kInvalidConfiguration);
    return std::nullopt;
  }

  DeviceAddress new_buffer(std::uint64_t size) {
    const DeviceAddress buffer = launch_.heap->allocate(std::max<std::uint64_t>(size, 1), 64);
    if (buffer.value == 0) failure(kNoMemory);
    return buffer;
  }

  std::uint64_t queue_launch(wire::Launch child, DeviceAddress buffer, std::uint64_t stream) {
    launch_.memory->read(buffer, child.arguments);
    launch_.heap->release(buffer);
    return queue(stream, std::move(child));
  }

  std::uint64_t queue(std::uint64_t stream, wire::Operation operation) {
    // Each block has its own default stream, and that order is also right for a per-thread one.
    constexpr std::uint64_t kDefaultStreams = std::uint64_t{1} << 63;
    if (stream < ChildWork::kTailStream)
      stream = kDefaultStreams | launch_.grid.flatten(call_.block);
    task_.children.push_back({stream, std::move(operation), task_.children_queued++});
    return kNoError;
  }

  std::uint64_t error_text(std::string_view RuntimeError::* field) {
    std::string_view text = "unrecognized error code";
    for (const RuntimeError& error : kRuntimeErrors) {
      if (error.code == argument<int>(0)) text = error.*field;
    }
    DeviceAddress& address = task_.owner->error_texts[text];
    if (address.value == 0) address = launch_.heap->allocate(text.size() + 1);
    call_.write(address.value, bytes_of({text.data(), text.size() + 1}));
    return address.value;
  }

  sim::ExternalCall& call_;
  const sim::Launch& launch_;
  Task& task_;
  DeviceRuntime::State& state_;
};

struct RuntimeFunction {
  std::string_view name;
  std::uint64_t (RuntimeCall::*body)();
};

constexpr RuntimeFunction kRuntimeFunctions[] = {
    {"GetParameterBufferV2", &RuntimeCall::get_parameter_buffer_v2},
    {"LaunchDeviceV2", &RuntimeCall::launch_device_v2},
    {"GetParameterBuffer", &RuntimeCall::get_parameter_buffer},
    {"LaunchDevice", &RuntimeCall::launch_device},
    {"DeviceGetAttribute", &RuntimeCall::device_get_attribute},
    {"OccupancyMaxActiveBlocksPerMultiprocessor", &RuntimeCall::max_active_blocks},
    {"OccupancyMaxActiveBlocksPerMultiprocessorWithFlags", &RuntimeCall::max_active_blocks},
    {"MemcpyAsync", &RuntimeCall::memcpy_async},
    {"Memcpy2DAsync", &RuntimeCall::memcpy_2d_async},
    {"MemsetAsync", &RuntimeCall::memset_async},
    {"Memset2DAsync", &RuntimeCall::memset_2d_async},
    {"StreamCreateWithFlags", &RuntimeCall::create_handle},
    {"StreamDestroy", &RuntimeCall::destroy_handle},
    {"StreamWaitEvent", &RuntimeCall::stream_wait_event},
    {"EventCreateWithFlags", &RuntimeCall::create_handle},
    {"EventDestroy", &RuntimeCall::destroy_handle},
    {"EventRecord", &RuntimeCall::event_record},
    {"EventRecordWithFlags", &RuntimeCall::event_record},
    {"Malloc", &RuntimeCall::allocate},
    {"Free", &RuntimeCall::release},
    {"GetDevice", &RuntimeCall::get_device},
    {"GetDeviceCount", &RuntimeCall::get_device_count},
    {"GetLastError", &RuntimeCall::get_last_error},
    {"PeekAtLastError", &RuntimeCall::peek_at_last_error},
    {"GetErrorName", &RuntimeCall::get_error_name},
    {"GetErrorString", &RuntimeCall::get_error_string},
    {"GraphSetConditional", &RuntimeCall::set_conditional},
};

// Both "__cudaCDP2Malloc" and the older "cudaMalloc" give "Malloc".
std::string_view runtime_stem(std::string_view name) {
  if (name.ends_with("_ptsz")) name.remove_suffix(5);
  for (const std::string_view prefix : {"__cudaCDP2", "cuda"}) {
    if (name.starts_with(prefix)) return name.substr(prefix.size());
  }
  return {};
}

}  // namespace

void DeviceRuntime::print(const sim::Launch&, Stream stream, std::string_view text) {
  const std::lock_guard lock(output_mutex_);
  std::string& buffer = stream == Stream::Output ? output_.output : output_.errors;
  if (buffer.size() > kMostOutput) {
    return notice_once(fmt::format(
        "kernels have printed over {} MiB since the program last synchronised; the rest is dropped",
        kMostOutput >> 20));
  }
  buffer += text;
  bulletin_.has_output = true;
}

bool DeviceRuntime::call(sim::ExternalCall& call) {
  const std::string_view stem = runtime_stem(call.name);
  for (const RuntimeFunction& function : kRuntimeFunctions) {
    if (function.name != stem) continue;
    const std::uint64_t result = (RuntimeCall(call, state_).*function.body)();
    std::copy_n(reinterpret_cast<const std::uint8_t*>(&result),
                std::min(call.result.size(), sizeof(result)), call.result.begin());
    return true;
  }
  return false;
}

// Children start only when their parent has ended, so until then they are a list that grows.
std::function<void()> DeviceRuntime::mark_calls(const sim::Launch& launch) {
  Task& task = task_of(launch);
  return [this, &task, state = state_, children = task.children_queued,
          error_texts = task.owner->error_texts] {
    state_ = state;
    task.children.resize(task.children_queued = children);
    task.owner->error_texts = error_texts;
  };
}

wire::FetchOutput::Reply DeviceRuntime::take_output() {
  const std::lock_guard lock(output_mutex_);
  bulletin_.has_output = false;
  return std::exchange(output_, {});
}

}  // namespace lanestep::device
