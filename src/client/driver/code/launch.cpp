#include "client/driver/code/launch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "client/driver/graph/capture.hpp"
#include "client/driver/stream.hpp"
#include "support/notice.hpp"
#include "wire/limits.hpp"

namespace lanestep::driver {
namespace {

std::string dimensions(Dim3 size) { return fmt::format("({},{},{})", size.x, size.y, size.z); }

void check_block(const Function& function, const wire::LaunchShape& shape) {
  const auto refuse = [](std::string why) { fail(CUDA_ERROR_INVALID_VALUE, std::move(why)); };
  if (const auto broken = wire::broken_limit(shape)) refuse(*broken);
  if (function.facts.local_size > kLocalPerThread) {
    refuse(fmt::format("a thread needs {} bytes of local memory, and the limit is {}",
                       function.facts.local_size, kLocalPerThread));
  }
  if (function.facts.static_shared > wire::kSharedPerBlockOptIn) {
    refuse(fmt::format("a block needs {} bytes of shared memory, and the limit is {}",
                       function.facts.static_shared, wire::kSharedPerBlockOptIn));
  }
  const Dim3 required = function.facts.required_threads;
  if (required.volume() != 0 && shape.block != required) {
    refuse(fmt::format("blockDim is {}, and the kernel requires {}", dimensions(shape.block),
                       dimensions(required)));
  }
  if (shape.block.volume() > function.max_threads()) {
    refuse(fmt::format("a block has {} threads, and the kernel's __launch_bounds__ allow {}",
                       shape.block.volume(), function.max_threads()));
  }
  if (shape.dynamic_shared > function.max_dynamic_shared()) {
    refuse(
        fmt::format("the dynamic shared memory is {} bytes, and the limit is {}; "
                    "cudaFuncAttributeMaxDynamicSharedMemorySize can raise it to {}",
                    shape.dynamic_shared, function.max_dynamic_shared(),
                    wire::kSharedPerBlockOptIn - function.facts.static_shared));
  }
}

void check_residency(const Function& function, const wire::LaunchShape& shape) {
  const std::uint64_t resident =
      function.blocks_per_sm(shape.block.volume(), shape.dynamic_shared) * server().machine().sms;
  if (shape.cooperative && shape.grid.volume() > resident) {
    fail(CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE,
         fmt::format("a cooperative grid has {} blocks, and {} fit at once; --sms adds room",
                     shape.grid.volume(), resident));
  }
  if (shape.cluster.volume() > resident) {
    fail(CUDA_ERROR_INVALID_CLUSTER_SIZE,
         fmt::format("a cluster has {} blocks, and {} fit at once; --sms adds room",
                     shape.cluster.volume(), resident));
  }
}

void unpack_extra(Bytes& arguments, void** extra) {
  const void* buffer = nullptr;
  const std::size_t* size = nullptr;
  for (; *extra != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) {
      buffer = extra[1];
    } else {
      require(extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE);
      size = static_cast<const std::size_t*>(extra[1]);
    }
  }
  if (arguments.empty()) return;
  require(buffer != nullptr && size != nullptr);
  // A buffer may be padded, or lack the padding, as a struct of the arguments would.
  std::memcpy(arguments.data(), buffer, std::min(*size, arguments.size()));
}

Bytes pack_arguments(const Function& function, void** parameters, void** extra) {
  require(parameters == nullptr || extra == nullptr);
  Bytes arguments(function.facts.parameter_size);
  if (extra != nullptr) {
    unpack_extra(arguments, extra);
    return arguments;
  }
  for (const wire::Parameter& parameter : function.parameters) {
    if (parameters == nullptr || *parameters == nullptr) {
      fail(CUDA_ERROR_INVALID_VALUE, "an argument is missing");
    }
    std::memcpy(arguments.data() + parameter.offset, *parameters++, parameter.size);
  }
  return arguments;
}

bool is_programmatic_dependent(const CUlaunchConfig& config) {
  return std::ranges::any_of(
      std::span(config.attrs, config.numAttrs), [](const CUlaunchAttribute& attribute) {
        return attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION &&
               attribute.value.programmaticStreamSerializationAllowed != 0;
      });
}

void launch_kernel(const CUlaunchConfig& config, CUfunction handle, void** parameters,
                   void** extra) {
  note_python_stack();
  const std::shared_ptr<Stream> stream = stream_for_work(config.hStream);
  const std::shared_ptr<Function> function = find_function(handle, stream->context.get());
  Call::current().set_kernel(function->name.c_str());
  if (function->context != stream->context) {
    fail(CUDA_ERROR_INVALID_HANDLE, "the stream and the kernel belong to different contexts");
  }
  if (stream->captured.capture) {
    capture_launch(*stream, config, function->handle(), parameters, extra);
  } else {
    wire::Launch launch = prepare_launch(*function, shape_of(config), parameters, extra);
    Call::current().set_kernel(nullptr);
    if (launch.shape.priority == 0) launch.shape.priority = stream->priority;
    launch.may_start_early = is_programmatic_dependent(config);
    count_launches(1);
    enqueue(*stream, std::move(launch));
    if (launches_block()) synchronise(*stream);
  }
  // These may fire as late as the kernel's end.
  for (const CUlaunchAttribute& attribute : std::span(config.attrs, config.numAttrs)) {
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT ||
        attribute.id == CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT) {
      record_event(*Registry<Event>::get(attribute.value.programmaticEvent.event), *stream);
    }
  }
}

void set_preset_argument(CUfunction handle, int offset, const void* value, std::size_t size) {
  constexpr std::size_t kMostArguments = 32764;
  require(offset >= 0 && value != nullptr && offset + size <= kMostArguments);
  Bytes& arguments = find_function(handle)->preset_arguments;
  arguments.resize(std::max(arguments.size(), offset + size));
  std::memcpy(arguments.data() + offset, value, size);
}

}  // namespace

void apply_attribute(wire::LaunchShape& shape, CUlaunchAttributeID id,
                     const CUlaunchAttributeValue& value) {
  require(static_cast<unsigned>(id) <= CU_LAUNCH_ATTRIBUTE_NVLINK_UTIL_CENTRIC_SCHEDULING);
  if (id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) {
    shape.cooperative = value.cooperative != 0;
  } else if (id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) {
    shape.cluster = {value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
  } else if (id == CU_LAUNCH_ATTRIBUTE_PRIORITY) {
    shape.priority = std::clamp(value.priority, kGreatestPriority, 0);
  } else if (id == CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE &&
             value.deviceUpdatableKernelNode.deviceUpdatable != 0) {
    fail_unsupported("graph nodes that kernels update");
  }
}

wire::LaunchShape shape_of(const CUlaunchConfig& config) {
  require(config.numAttrs == 0 || config.attrs != nullptr);
  wire::LaunchShape shape{.grid = {config.gridDimX, config.gridDimY, config.gridDimZ},
                          .block = {config.blockDimX, config.blockDimY, config.blockDimZ},
                          .dynamic_shared = config.sharedMemBytes};
  for (const CUlaunchAttribute& attribute : std::span(config.attrs, config.numAttrs)) {
    apply_attribute(shape, attribute.id, attribute.value);
  }
  return shape;
}

void settle_cluster(const Function& function, wire::LaunchShape& shape) {
  const auto refuse = [](std::string why) {
    fail(CUDA_ERROR_INVALID_CLUSTER_SIZE, std::move(why));
  };
  const Dim3 required = function.required_cluster();
  if (shape.cluster == Dim3{}) shape.cluster = required;
  if (shape.cluster == Dim3{} && !function.facts.needs_cluster) return;
  if (shape.cluster.volume() == 0) refuse("the kernel needs a cluster size");
  if (required.volume() != 0 && shape.cluster != required) {
    refuse(fmt::format("the cluster is {}, and the kernel requires {}", dimensions(shape.cluster),
                       dimensions(required)));
  }
  if (shape.cluster.volume() > function.max_cluster_size()) {
    refuse(fmt::format("a cluster has {} blocks, and the limit is {}", shape.cluster.volume(),
                       function.max_cluster_size()));
  }
  if (shape.grid.x % shape.cluster.x != 0 || shape.grid.y % shape.cluster.y != 0 ||
      shape.grid.z % shape.cluster.z != 0) {
    refuse(fmt::format("gridDim {} is not a multiple of the cluster {}", dimensions(shape.grid),
                       dimensions(shape.cluster)));
  }
}

wire::Launch prepare_launch(const Function& function, wire::LaunchShape shape, void** parameters,
                            void** extra) {
  check_block(function, shape);
  settle_cluster(function, shape);
  if (shape.cooperative || shape.cluster.volume() > server().machine().sms) {
    check_residency(function, shape);
  }
  return {function.module_id, function.index, shape, pack_arguments(function, parameters, extra)};
}

bool launches_block() {
  static const bool asked = [] {
    const char* value = std::getenv("CUDA_LAUNCH_BLOCKING");
    return value != nullptr && std::string_view(value) == "1";
  }();
  return asked || server().bulletin().launch_blocking;
}

void count_launches(std::uint64_t count) {
  static std::uint64_t launched = 0;
  static bool is_ending = false;
  const std::uint64_t most = server().machine().max_launches;
  if (most == 0 || launched < most || count == 0 || is_ending) {
    launched += count;
    return;
  }
  is_ending = true;
  Registry<Context>::for_each([](Context& context) {
    if (context.is_active) synchronise(context, context.wire_id());
  });
  const Unlocked unlocked;
  std::fflush(nullptr);
  notice(fmt::format("the program was ended after {} launch{}, as --max-launches asks", launched,
                     launched == 1 ? "" : "es"));
  std::exit(EXIT_SUCCESS);
}

namespace api {

void cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** parameters,
                      void** extra) {
  launch_kernel(given(config), function, parameters, extra);
}

void cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                    unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                    CUstream stream, void** parameters, void** extra) {
  launch_kernel({grid_x, grid_y, grid_z, block_x, block_y, block_z, shared, stream}, function,
                parameters, extra);
}

void cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y,
                               unsigned grid_z, unsigned block_x, unsigned block_y,
                               unsigned block_z, unsigned shared, CUstream stream,
                               void** parameters) {
  CUlaunchAttribute cooperative{.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value = {.cooperative = 1}};
  launch_kernel(
      {grid_x, grid_y, grid_z, block_x, block_y, block_z, shared, stream, &cooperative, 1},
      function, parameters, nullptr);
}

// The oldest way to launch, which sets the block and the arguments on the function beforehand.

void cuFuncSetBlockShape(CUfunction handle, int x, int y, int z) {
  require(x > 0 && y > 0 && z > 0);
  find_function(handle)->preset_block = {static_cast<unsigned>(x), static_cast<unsigned>(y),
                                         static_cast<unsigned>(z)};
}

void cuFuncSetSharedSize(CUfunction handle, unsigned size) {
  find_function(handle)->preset_shared = size;
}

void cuParamSetSize(CUfunction handle, unsigned size) {
  set_preset_argument(handle, static_cast<int>(size), &size, 0);
}

void cuParamSeti(CUfunction handle, int offset, unsigned value) {
  set_preset_argument(handle, offset, &value, sizeof(value));
}

void cuParamSetf(CUfunction handle, int offset, float value) {
  set_preset_argument(handle, offset, &value, sizeof(value));
}

void cuParamSetv(CUfunction handle, int offset, void* value, unsigned size) {
  set_preset_argument(handle, offset, value, size);
}

void cuLaunchGridAsync(CUfunction handle, int width, int height, CUstream stream) {
  const std::shared_ptr<Function> function = find_function(handle);
  const Dim3 block = function->preset_block;
  std::size_t size = function->preset_arguments.size();
  std::array<void*, 5> extra{CU_LAUNCH_PARAM_BUFFER_POINTER, function->preset_arguments.data(),
                             CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
  api::cuLaunchKernel(handle, width, height, 1, block.x, block.y, block.z, function->preset_shared,
                      stream, nullptr, extra.data());
}

void cuLaunchGrid(CUfunction handle, int width, int height) {
  api::cuLaunchGridAsync(handle, width, height, nullptr);
}

void cuLaunch(CUfunction handle) { api::cuLaunchGrid(handle, 1, 1); }

}  // namespace api
}  // namespace lanestep::driver
