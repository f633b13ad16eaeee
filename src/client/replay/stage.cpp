#include "client/replay/stage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "client/driver/private_api.hpp"
#include "support/error.hpp"
#include "support/image_descriptor.hpp"
#include "wire/pool_events.hpp"

namespace lanestep::replay {
namespace {

using capture::Region;

void allocate_at(std::uint64_t address, std::uint64_t size, const char* description) {
  const LanestepPlace place{address, size, description};
  require_success(lanestepAllocateAt(&place), fmt::format("allocate memory at {:#x}", address));
}

void write_memory(std::uint64_t address, const void* data, std::size_t size) {
  require_success(cuMemcpyHtoD(address, data, size), fmt::format("write to {:#x}", address));
}

CUDA_MEMCPY3D copy_of_level(const wire::Extent& extent) {
  return {.srcPitch = extent.width,
          .srcHeight = extent.rows,
          .dstPitch = extent.width,
          .dstHeight = extent.rows,
          .WidthInBytes = extent.width,
          .Height = extent.rows,
          .Depth = extent.slices};
}

CUDA_TEXTURE_DESC description_of(const wire::Sampling& saved) {
  CUDA_TEXTURE_DESC sampling{.filterMode = static_cast<CUfilter_mode>(saved.filter),
                             .flags = saved.flags,
                             .maxAnisotropy = saved.anisotropy,
                             .mipmapFilterMode = static_cast<CUfilter_mode>(saved.level_filter),
                             .mipmapLevelBias = std::bit_cast<float>(saved.level_bias),
                             .minMipmapLevelClamp = std::bit_cast<float>(saved.lowest_level),
                             .maxMipmapLevelClamp = std::bit_cast<float>(saved.highest_level)};
  std::memcpy(sampling.addressMode, &saved.address_modes, sizeof sampling.addressMode);
  std::memcpy(sampling.borderColor, &saved.border, sizeof sampling.borderColor);
  return sampling;
}

}  // namespace

std::string error_name(CUresult result) {
  const char* name = "an unknown error";
  cuGetErrorName(result, &name);
  return name;
}

void require_success(CUresult result, std::string_view action) {
  if (result == CUDA_SUCCESS) return;
  throw Error(ErrorKind::System, fmt::format("cannot {}: {}", action, error_name(result)));
}

void copy_opaque(const Region& region, std::uint64_t offset, ByteView from, Bytes& bytes) {
  for (const capture::Span span : region.opaque) {
    const std::uint64_t end = std::min(span.offset + span.size, offset + bytes.size());
    for (std::uint64_t at = std::max(span.offset, offset); at < end; ++at) {
      bytes[at - offset] = from[at - offset];
    }
  }
}

Stage::Stage(const capture::LaunchReader& file, const Code& code)
    : file_(file), launch_(file.launch()), code_(code), arguments_(launch_.arguments) {
  require_success(cuInit(0), "reach the simulated GPU");
  lanestepStandInFor(nullptr, 0);
  reserve_addresses();
  CUcontext context = nullptr;
  require_success(cuDevicePrimaryCtxRetain(&context, 0), "make a context");
  require_success(cuCtxSetCurrent(context), "make a context");
  if (launch_.heap_size != 0) {
    require_success(cuCtxSetLimit(CU_LIMIT_MALLOC_HEAP_SIZE, launch_.heap_size), "size the heap");
  }
  load_module();
  for (const Region& region : launch_.memory) place(region);
  for (const capture::SavedArray& array : launch_.arrays) make_array(array);
  for (const wire::Texture& texture : launch_.textures) make_texture(texture);
  for (const capture::SavedTensorMap& map : launch_.tensor_maps) place_tensor_map(map);
}

// A launch that was saved on the simulator has addresses which it would give out again.
void Stage::reserve_addresses() const {
  constexpr std::uint64_t kGranule = std::uint64_t{2} << 20;
  constexpr address_map::Range kOwn = address_map::kAllocations;
  std::uint64_t end = kOwn.start;
  for (const Region& region : launch_.memory) {
    if (kOwn.contains(region.address)) end = std::max(end, region.end());
  }
  for (const wire::Texture& texture : launch_.textures) {
    if (kOwn.contains(texture.handle)) end = std::max(end, texture.handle + kGranule);
  }
  if (end == kOwn.start) return;
  CUdeviceptr start = 0;
  require_success(
      cuMemAddressReserve(&start, align_up(end - kOwn.start, kGranule), 0, kOwn.start, 0),
      "reserve the launch's addresses");
  if (start != kOwn.start) throw_internal("the launch's addresses are taken");
}

bool Stage::is_in_use(const Region& region) const {
  return !code_.own_variables.contains(region.symbol);
}

void Stage::load_module() {
  std::vector<LanestepPlace> variables;
  for (const Region& region : launch_.memory) {
    if (!region.symbol.empty() && is_in_use(region)) {
      const auto renamed = code_.new_symbols.find(region.symbol);
      const std::string& symbol =
          renamed != code_.new_symbols.end() ? renamed->second : region.symbol;
      variables.push_back({region.address, region.size, symbol.c_str()});
    }
  }
  CUmodule module = nullptr;
  require_success(
      lanestepLoadModuleAt(&module, code_.image.data(), variables.data(), variables.size()),
      "load the kernel's code");
  require_success(cuModuleGetFunction(&function_, module, code_.kernel.c_str()), "find the kernel");
  if (launch_.shape.dynamic_shared != 0) {
    // If this is too much, the launch says so.
    cuFuncSetAttribute(function_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                       static_cast<int>(launch_.shape.dynamic_shared));
  }
  cuFuncSetAttribute(function_, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
}

void Stage::place(const Region& region) const {
  const bool is_fresh = region.symbol.empty() || !is_in_use(region);
  if (is_fresh) allocate_at(region.address, region.size, capture::description_of(region.kind));
  if (region.kind == wire::RangeKind::Tensor) {
    // Tensors may touch. Once they are declared, a pointer keeps the bounds of its own.
    const wire::PoolEvent event{wire::PoolEvent::Kind::BufferDeclared, region.address, region.size};
    lanestepAnnotate(wire::kPoolTopic.data(), &event, sizeof event);
  }
  std::uint64_t offset = 0;
  for (const capture::Piece& piece : region.pieces) {
    Bytes bytes = file_.read(piece.before);
    if (!region.opaque.empty()) {
      copy_opaque(region, offset, read(region.address + offset, bytes.size()), bytes);
    }
    // Untouched memory is zero, and costs nothing.
    if (!is_fresh || std::ranges::any_of(bytes, std::identity())) {
      write_memory(region.address + offset, bytes.data(), bytes.size());
    }
    offset += bytes.size();
  }
}

void Stage::make_array(const capture::SavedArray& saved) {
  const wire::ArrayShape& shape = saved.shape;
  const CUDA_ARRAY3D_DESCRIPTOR description{
      shape.width,    shape.height, shape.depth, static_cast<CUarray_format>(shape.format),
      shape.channels, shape.flags};
  Array& array = arrays_.emplace_back();
  require_success(cuMipmappedArrayCreate(&array.mipmap, &description, saved.levels.size()),
                  "make a texture's array");
  for (unsigned level = 0; level < saved.levels.size(); ++level) {
    Bytes bytes;
    for (const capture::Piece& piece : saved.levels[level].pieces) {
      const Bytes part = file_.read(piece.before);
      bytes.insert(bytes.end(), part.begin(), part.end());
    }
    CUDA_MEMCPY3D copy = copy_of_level(shape.extent_of(level));
    copy.srcMemoryType = CU_MEMORYTYPE_HOST;
    copy.srcHost = bytes.data();
    copy.dstMemoryType = CU_MEMORYTYPE_ARRAY;
    require_success(cuMipmappedArrayGetLevel(&copy.dstArray, array.mipmap, level),
                    "make a texture's array");
    require_success(cuMemcpy3D(&copy), "fill a texture's array");
    array.levels.push_back(copy.dstArray);
  }
}

void Stage::make_texture(const wire::Texture& texture) const {
  CUDA_RESOURCE_DESC resource{};
  const auto format = static_cast<CUarray_format>(texture.format);
  if (texture.address != 0 && texture.pitch == 0) {
    resource.resType = CU_RESOURCE_TYPE_LINEAR;
    resource.res.linear = {texture.address, format, texture.channels, texture.width};
  } else if (texture.address != 0) {
    resource.resType = CU_RESOURCE_TYPE_PITCH2D;
    resource.res.pitch2D = {texture.address, format,         texture.channels,
                            texture.width,   texture.height, texture.pitch};
  } else if (launch_.arrays[texture.array].shape.mipmapped) {
    resource.resType = CU_RESOURCE_TYPE_MIPMAPPED_ARRAY;
    resource.res.mipmap = {arrays_[texture.array].mipmap};
  } else {
    resource.resType = CU_RESOURCE_TYPE_ARRAY;
    resource.res.array = {arrays_[texture.array].levels.front()};
  }
  const CUDA_TEXTURE_DESC sampling = description_of(texture.sampling);
  const wire::ResourceView& saved = texture.view;
  const CUDA_RESOURCE_VIEW_DESC view{static_cast<CUresourceViewFormat>(saved.format),
                                     saved.width,
                                     saved.height,
                                     saved.depth,
                                     saved.first_level,
                                     saved.last_level,
                                     saved.first_layer,
                                     saved.last_layer};
  CUtexObject made = 0;
  require_success(texture.is_surface ? cuSurfObjectCreate(&made, &resource)
                                     : cuTexObjectCreate(&made, &resource, &sampling,
                                                         saved.width != 0 ? &view : nullptr),
                  "make a texture");
  // The kernel has the old handle, so the new object's descriptor goes where that leads.
  const Bytes descriptor = read(made, sizeof(ImageDescriptor));
  const std::uint64_t address = ImageDescriptor::address_of(texture.handle);
  allocate_at(address, descriptor.size(), "texture object");
  write_memory(address, descriptor.data(), descriptor.size());
}

void Stage::place_tensor_map(const capture::SavedTensorMap& saved) {
  std::array<std::uint8_t, wire::kTensorMapSize> bytes{};
  std::memcpy(bytes.data(), &saved.map, sizeof saved.map);
  if (saved.in_arguments) {
    std::ranges::copy(bytes, &arguments_[saved.place]);
  } else {
    write_memory(saved.place, bytes.data(), bytes.size());
  }
}

CUresult Stage::launch() {
  const auto& [grid, block, cluster, shared, priority, cooperative] = launch_.shape;
  std::array<CUlaunchAttribute, 2> attributes{
      {{.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value = {.cooperative = cooperative}},
       {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
        .value = {.clusterDim = {cluster.x, cluster.y, cluster.z}}}}};
  const CUlaunchConfig config{grid.x,  grid.y, grid.z,  block.x,           block.y,
                              block.z, shared, nullptr, attributes.data(), attributes.size()};
  std::size_t size = arguments_.size();
  std::array<void*, 5> extra{CU_LAUNCH_PARAM_BUFFER_POINTER, arguments_.data(),
                             CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
  std::vector<const char*> frames;
  for (const std::string& frame : launch_.stack) frames.push_back(frame.c_str());
  lanestepStandInFor(frames.data(), frames.size());
  const CUresult result = cuLaunchKernelEx(&config, function_, nullptr, extra.data());
  return result == CUDA_SUCCESS ? cuCtxSynchronize() : result;
}

Bytes Stage::read(std::uint64_t address, std::uint64_t size) const {
  Bytes bytes(size);
  require_success(cuMemcpyDtoH(bytes.data(), address, size), fmt::format("read {:#x}", address));
  return bytes;
}

Bytes Stage::read_level(std::size_t array, unsigned level) const {
  const wire::Extent extent = launch_.arrays[array].shape.extent_of(level);
  Bytes bytes(extent.bytes());
  CUDA_MEMCPY3D copy = copy_of_level(extent);
  copy.srcMemoryType = CU_MEMORYTYPE_ARRAY;
  copy.srcArray = arrays_[array].levels[level];
  copy.dstMemoryType = CU_MEMORYTYPE_HOST;
  copy.dstHost = bytes.data();
  require_success(cuMemcpy3D(&copy), "read an array");
  return bytes;
}

}  // namespace lanestep::replay
