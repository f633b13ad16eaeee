#include "client/agent/calls.hpp"

#include <algorithm>

#include "client/agent/ledger.hpp"
#include "client/agent/watch.hpp"

namespace lanestep::agent {
namespace {

using wire::RangeKind;
using Call = const wire::TracedCall&;

// Takes a call's parameters in order. Each lies where a C struct of them would have it.
class Parameters {
 public:
  explicit Parameters(Call call) : next_(reinterpret_cast<std::uintptr_t>(call.parameters)) {}

  template <typename T>
  T next() {
    next_ = align_up(next_, alignof(T)) + sizeof(T);
    return *reinterpret_cast<const T*>(next_ - sizeof(T));
  }
  Dim3 next_size() { return {next<unsigned>(), next<unsigned>(), next<unsigned>()}; }

 private:
  std::uintptr_t next_;
};

std::unique_lock<std::mutex> lock_ledger() { return std::unique_lock(ledger().mutex); }

void add_memory(wire::Range range) {
  const auto lock = lock_ledger();
  ledger().add_memory(range);
}

template <RangeKind kKind>
void on_allocated(Call call) {
  Parameters parameters(call);
  add_memory({*parameters.next<CUdeviceptr*>(), parameters.next<std::size_t>(), kKind});
}

template <RangeKind kKind>
void on_mapped(Call call) {
  Parameters parameters(call);
  add_memory({parameters.next<CUdeviceptr>(), parameters.next<std::size_t>(), kKind});
}

void on_allocated_rows(Call call) {
  Parameters parameters(call);
  const CUdeviceptr address = *parameters.next<CUdeviceptr*>();
  const std::size_t pitch = *parameters.next<std::size_t*>();
  parameters.next<std::size_t>();
  add_memory({address, pitch * parameters.next<std::size_t>()});
}

void on_freed(Call call) {
  const auto lock = lock_ledger();
  ledger().remove_memory(Parameters(call).next<CUdeviceptr>());
}

void on_unmapped(Call call) {
  Parameters parameters(call);
  const auto address = parameters.next<CUdeviceptr>();
  const auto lock = lock_ledger();
  ledger().remove_memory(address, parameters.next<std::size_t>());
}

template <bool kIsLibrary, bool kFromFile>
void on_loaded(Call call) {
  Parameters parameters(call);
  void* handle = *parameters.next<void**>();
  const char* image = parameters.next<const char*>();
  Code code = kFromFile ? code_in_file(image, kIsLibrary) : code_in_memory(image, kIsLibrary);
  // A context that is destroyed takes its modules along unannounced, and handles are used again.
  forget_functions();
  const auto lock = lock_ledger();
  ledger().code[handle] = std::move(code);
}

void on_unloaded(Call call) {
  forget_functions();
  const auto lock = lock_ledger();
  ledger().code.erase(Parameters(call).next<void*>());
}

template <bool kIsSurface>
void on_texture_made(Call call) {
  CUcontext context = nullptr;
  DRIVER(cuCtxGetCurrent, &context);
  const auto lock = lock_ledger();
  ledger().textures[{*Parameters(call).next<CUtexObject*>(), kIsSurface}] = context;
}

template <bool kIsSurface>
void on_texture_destroyed(Call call) {
  const auto lock = lock_ledger();
  ledger().textures.erase({Parameters(call).next<CUtexObject>(), kIsSurface});
}

template <bool kIsIm2col>
void on_tensor_map_made(Call call) {
  Parameters parameters(call);
  const CUtensorMap& bytes = *parameters.next<CUtensorMap*>();
  TensorMap map{.im2col = kIsIm2col};
  map.element = static_cast<TensorMap::Element>(parameters.next<int>());
  map.rank = std::min(parameters.next<cuuint32_t>(), TensorMap::kMaxRank);
  map.address = parameters.next<CUdeviceptr>();
  std::copy_n(parameters.next<cuuint64_t*>(), map.rank, map.sizes.begin());
  std::copy_n(parameters.next<cuuint64_t*>(), map.rank - 1, map.strides.begin());
  if (kIsIm2col) {
    std::copy_n(parameters.next<int*>(), map.rank - 2, map.lower_corner.begin());
    std::copy_n(parameters.next<int*>(), map.rank - 2, map.upper_corner.begin());
    map.box[0] = parameters.next<cuuint32_t>();
    map.box[1] = parameters.next<cuuint32_t>();
  } else {
    std::copy_n(parameters.next<cuuint32_t*>(), map.rank, map.box.begin());
  }
  std::copy_n(parameters.next<cuuint32_t*>(), map.rank, map.element_strides.begin());
  map.interleave = static_cast<TensorMap::Interleave>(parameters.next<int>());
  map.swizzle = static_cast<TensorMap::Swizzle>(parameters.next<int>());
  parameters.next<CUtensorMapL2promotion>();
  map.fill_nan = parameters.next<int>() != 0;
  const auto lock = lock_ledger();
  ledger().add_tensor_map(bytes, map);
}

// What the map meant must be looked up before the call changes it.
void on_tensor_map_moved(Call call) {
  thread_local std::optional<TensorMap> meaning;
  Parameters parameters(call);
  const CUtensorMap& bytes = *parameters.next<CUtensorMap*>();
  const auto lock = lock_ledger();
  if (!call.has_returned) {
    const auto& known = ledger().tensor_maps;
    const auto found = known.find(std::bit_cast<decltype(Ledger::tensor_maps)::key_type>(bytes));
    meaning = found != known.end() ? std::optional(found->second) : std::nullopt;
  } else if (meaning && call.result == CUDA_SUCCESS) {
    meaning->address = parameters.next<CUdeviceptr>();
    ledger().add_tensor_map(bytes, *meaning);
  }
}

void on_launch(Call call, LaunchCall launch) {
  if (launch.stream == nullptr && call.per_thread_stream) launch.stream = CU_STREAM_PER_THREAD;
  before_launch(launch);
}

template <bool kIsCooperative>
void on_plain_launch(Call call) {
  if (call.has_returned) return after_launch(static_cast<CUresult>(call.result));
  Parameters parameters(call);
  LaunchCall launch{parameters.next<CUfunction>(),
                    {.grid = parameters.next_size(),
                     .block = parameters.next_size(),
                     .dynamic_shared = parameters.next<unsigned>(),
                     .cooperative = kIsCooperative},
                    parameters.next<CUstream>(),
                    parameters.next<void**>()};
  if (!kIsCooperative) launch.extra = parameters.next<void**>();
  on_launch(call, launch);
}

void on_configured_launch(Call call) {
  if (call.has_returned) return after_launch(static_cast<CUresult>(call.result));
  Parameters parameters(call);
  const auto* config = parameters.next<const CUlaunchConfig*>();
  if (config == nullptr || (config->attrs == nullptr && config->numAttrs != 0)) return;
  wire::LaunchShape shape{.grid = {config->gridDimX, config->gridDimY, config->gridDimZ},
                          .block = {config->blockDimX, config->blockDimY, config->blockDimZ},
                          .dynamic_shared = config->sharedMemBytes};
  for (const auto& [id, padding, value] : std::span(config->attrs, config->numAttrs)) {
    if (id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) shape.cooperative = value.cooperative != 0;
    if (id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) {
      shape.cluster = {value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
    }
  }
  on_launch(call, {parameters.next<CUfunction>(), shape, config->hStream, parameters.next<void**>(),
                   parameters.next<void**>()});
}

constexpr WatchedCall kWatchedCalls[] = {
    {"cuLaunchKernel", on_plain_launch<false>, true},
    {"cuLaunchCooperativeKernel", on_plain_launch<true>, true},
    {"cuLaunchKernelEx", on_configured_launch, true},
    {"cuModuleLoad", on_loaded<false, true>},
    {"cuModuleLoadData", on_loaded<false, false>},
    {"cuModuleLoadDataEx", on_loaded<false, false>},
    {"cuModuleLoadFatBinary", on_loaded<false, false>},
    {"cuLibraryLoadData", on_loaded<true, false>},
    {"cuLibraryLoadFromFile", on_loaded<true, true>},
    {"cuModuleUnload", on_unloaded},
    {"cuLibraryUnload", on_unloaded},
    {"cuMemAlloc", on_allocated<RangeKind::Allocation>},
    {"cuMemAllocAsync", on_allocated<RangeKind::Allocation>},
    {"cuMemAllocFromPoolAsync", on_allocated<RangeKind::Allocation>},
    {"cuMemAllocManaged", on_allocated<RangeKind::Managed>},
    {"cuMemAllocHost", on_allocated<RangeKind::Pinned>},
    {"cuMemHostAlloc", on_allocated<RangeKind::Pinned>},
    {"cuMemAllocPitch", on_allocated_rows},
    {"cuMemHostRegister", on_mapped<RangeKind::Pinned>},
    {"cuMemMap", on_mapped<RangeKind::Mapping>},
    {"cuMemFree", on_freed},
    {"cuMemFreeAsync", on_freed},
    {"cuMemFreeHost", on_freed},
    {"cuMemHostUnregister", on_freed},
    {"cuMemUnmap", on_unmapped},
    {"cuTexObjectCreate", on_texture_made<false>},
    {"cuSurfObjectCreate", on_texture_made<true>},
    {"cuTexObjectDestroy", on_texture_destroyed<false>},
    {"cuSurfObjectDestroy", on_texture_destroyed<true>},
    {"cuTensorMapEncodeTiled", on_tensor_map_made<false>},
    {"cuTensorMapEncodeIm2col", on_tensor_map_made<true>},
    {"cuTensorMapReplaceAddress", on_tensor_map_moved, true},
};

}  // namespace

const WatchedCall* find_watched_call(std::string_view name) {
  const auto* found = std::ranges::find(kWatchedCalls, name, &WatchedCall::name);
  return found != std::end(kWatchedCalls) ? found : nullptr;
}

void dispatch(const WatchedCall& watched, Call call) {
  thread_local bool is_in_agent = false;
  const bool has_succeeded = call.has_returned && call.result == CUDA_SUCCESS;
  if (is_in_agent || !(watched.hears_both_ends || has_succeeded)) return;
  is_in_agent = true;
  try {
    if (is_watching()) watched.handle(call);
  } catch (...) {
    give_up();
  }
  is_in_agent = false;
}

}  // namespace lanestep::agent
