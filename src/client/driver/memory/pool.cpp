// Stream-ordered allocation. A pool keeps nothing back: memory is allocated at once, and goes when
// its stream reaches the free, so that a later use of it is caught.
#include <algorithm>
#include <map>

#include "client/driver/graph/graph.hpp"
#include "client/driver/memory/sharing.hpp"

namespace lanestep::driver {

struct Pool : Object<CUmemoryPool> {
  static constexpr CUresult kBadHandle = CUDA_ERROR_INVALID_VALUE;

  void count_allocation(std::uint64_t size) {
    used += size;
    most_used = std::max(most_used, used);
    most_reserved = std::max(most_reserved, used);
  }

  CUmemPoolProps properties{};
  wire::MemoryKind kind = wire::MemoryKind::Device;
  unsigned device = 0;
  wire::DeviceMask reach = wire::kAllDevices;
  bool is_default = false;
  bool is_imported = false;
  std::array<int, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD> reuse_policies{1, 1, 1, 1};
  std::uint64_t release_threshold = 0;
  std::uint64_t used = 0;
  std::uint64_t most_used = 0;
  std::uint64_t most_reserved = 0;
};

namespace {

std::shared_ptr<Pool> make_pool(const CUmemPoolProps& properties) {
  auto pool = std::make_shared<Pool>();
  pool->properties = properties;
  const CUmemLocationType place = properties.location.type;
  const bool is_managed = properties.allocType == CU_MEM_ALLOCATION_TYPE_MANAGED;
  require(is_managed || (properties.allocType == CU_MEM_ALLOCATION_TYPE_PINNED && place != 0));
  require(static_cast<unsigned>(place) <= CU_MEM_LOCATION_TYPE_HOST_NUMA);
  require((properties.handleTypes & ~CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR) == 0,
          CUDA_ERROR_NOT_SUPPORTED);
  if (place == CU_MEM_LOCATION_TYPE_DEVICE) {
    require(static_cast<unsigned>(properties.location.id) < server().machine().gpus);
    pool->device = properties.location.id;
  }
  if (is_managed || place != CU_MEM_LOCATION_TYPE_DEVICE) {
    pool->kind = is_managed ? wire::MemoryKind::Managed : wire::MemoryKind::Pinned;
  } else {
    pool->reach = wire::device_bit(pool->device);
  }
  return pool;
}

struct PlacePools {
  std::shared_ptr<Pool> standard;
  std::shared_ptr<Pool> chosen;
  std::shared_ptr<Pool> of_graphs;  // only for the accounts
};

PlacePools& pools_at(const CUmemLocation& location, CUmemAllocationType type) {
  static auto& all = *new std::map<std::array<int, 3>, PlacePools>;
  const int id = location.type == CU_MEM_LOCATION_TYPE_HOST ? 0 : location.id;
  PlacePools& pools = all[{location.type, id, type}];
  if (!pools.standard) {
    const CUmemPoolProps properties{.allocType = type, .location = location};
    pools = {make_pool(properties), nullptr, make_pool(properties)};
    pools.standard->is_default = true;
    Registry<Pool>::add(pools.standard);
  }
  if (!pools.chosen || !Registry<Pool>::find(pools.chosen->handle())) pools.chosen = pools.standard;
  return pools;
}

PlacePools& pools_of_device(CUdevice device) {
  checked_device(device);
  return pools_at({CU_MEM_LOCATION_TYPE_DEVICE, device}, CU_MEM_ALLOCATION_TYPE_PINNED);
}

void choose_pool(PlacePools& pools, CUmemoryPool handle) {
  const std::shared_ptr<Pool> pool = Registry<Pool>::get(handle);
  require(pool->kind == pools.standard->kind && pool->device == pools.standard->device &&
          !pool->is_imported);
  pools.chosen = pool;
}

CUdeviceptr capture_allocation(Stream& stream, const Pool& pool, std::size_t size) {
  std::vector<CUmemAccessDesc> access;
  for (int device = 0; device < static_cast<int>(server().machine().gpus); ++device) {
    if ((pool.reach & wire::device_bit(device)) == 0) continue;
    access.push_back({{CU_MEM_LOCATION_TYPE_DEVICE, device}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE});
  }
  const CUmemPoolProps properties{.allocType = pool.properties.allocType,
                                  .location = pool.properties.location};
  return capture_node(stream, {.type = CU_GRAPH_NODE_TYPE_MEM_ALLOC,
                               .alloc = {properties, access.data(), access.size(), size}})
      .alloc.dptr;
}

std::uint64_t& counter_of(Pool& pool, CUmemPool_attribute attribute) {
  switch (attribute) {
    case CU_MEMPOOL_ATTR_RELEASE_THRESHOLD:
      return pool.release_threshold;
    case CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH:
      return pool.most_reserved;
    case CU_MEMPOOL_ATTR_USED_MEM_HIGH:
      return pool.most_used;
    default:
      require(attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT ||
              attribute == CU_MEMPOOL_ATTR_USED_MEM_CURRENT);
      return pool.used;
  }
}

bool is_reuse_policy(CUmemPool_attribute attribute) {
  return attribute > 0 && attribute < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
}

void set_counter(Pool& pool, CUmemPool_attribute attribute, const void* value) {
  std::uint64_t& counter = counter_of(pool, attribute);
  const std::uint64_t wanted = given(static_cast<const std::uint64_t*>(value));
  const bool is_threshold = attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
  require(&counter != &pool.used && (is_threshold || wanted == 0));
  counter = is_threshold ? wanted : pool.used;
}

CUmemPool_attribute as_pool_attribute(CUgraphMem_attribute attribute) {
  constexpr std::array kSame{CU_MEMPOOL_ATTR_USED_MEM_CURRENT, CU_MEMPOOL_ATTR_USED_MEM_HIGH,
                             CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT,
                             CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH};
  require(static_cast<std::size_t>(attribute) < kSame.size());
  return kSame[attribute];
}

}  // namespace

CUmemoryPool handle_of(const Pool& pool) {
  return Registry<Pool>::find(pool.handle()) ? pool.handle() : nullptr;
}

std::shared_ptr<Allocation> allocate_for_graph(const CUDA_MEM_ALLOC_NODE_PARAMS_v2& wanted) {
  require(wanted.bytesize != 0 && wanted.poolProps.handleTypes == CU_MEM_HANDLE_TYPE_NONE);
  const std::shared_ptr<Pool> pool =
      pools_at(wanted.poolProps.location, wanted.poolProps.allocType).of_graphs;
  wire::DeviceMask reach = pool->reach;
  bool read_only = false;
  grant_access(reach, read_only, wanted.accessDescs, wanted.accessDescCount);
  std::shared_ptr<Allocation> allocation =
      allocate({pool->kind, wanted.bytesize, {}, pool->device, reach, true}, nullptr);
  allocation->pool = pool;
  allocation->of_graph = true;
  allocation->is_live = false;
  return allocation;
}

void note_graph_allocation(Allocation& allocation) {
  allocation.is_live = true;
  allocation.pool->count_allocation(allocation.grant.size);
}

void note_stream_free(Allocation& allocation) {
  if (!std::exchange(allocation.is_live, false)) {
    fail(CUDA_ERROR_INVALID_VALUE, "that allocation of a graph is not live");
  }
  if (allocation.pool) allocation.pool->used -= allocation.grant.size;
  if (!allocation.of_graph || allocation.is_orphan) forget(allocation);
}

void free_in_stream(const std::shared_ptr<Allocation>& allocation, Stream& stream) {
  note_stream_free(*allocation);
  enqueue(stream, wire::Release{allocation->grant.address});
}

namespace api {

void cuMemAllocFromPoolAsync(CUdeviceptr* address, std::size_t size, CUmemoryPool handle,
                             CUstream stream_handle) {
  const std::shared_ptr<Stream> stream = stream_for_work(stream_handle);
  const std::shared_ptr<Pool> pool = Registry<Pool>::get(handle);
  require(!pool->is_imported);
  given(address) = 0;
  if (size == 0) return;
  if (stream->captured.capture) {
    *address = capture_allocation(*stream, *pool, size);
    return;
  }
  const std::size_t most = pool->properties.maxSize;
  if (most != 0 && size > most - pool->used) fail(CUDA_ERROR_OUT_OF_MEMORY, "the pool is full");
  const std::shared_ptr<Allocation> allocation =
      allocate({pool->kind, size, {}, pool->device, pool->reach}, nullptr);
  allocation->pool = pool;
  pool->count_allocation(size);
  enqueue(*stream, wire::Revive{allocation->grant.address});
  *address = allocation->address();
}

void cuMemAllocAsync(CUdeviceptr* address, std::size_t size, CUstream stream) {
  const auto device = static_cast<CUdevice>(find_stream(stream)->context->device);
  api::cuMemAllocFromPoolAsync(address, size, pools_of_device(device).chosen->handle(), stream);
}

void cuMemFreeAsync(CUdeviceptr address, CUstream handle) {
  const std::shared_ptr<Stream> stream = stream_for_work(handle);
  if (address == 0) return;
  const std::shared_ptr<Allocation> allocation = allocation_starting_at(address);
  if (stream->captured.capture) {
    // Checked here too, since on a GPU this mistake leaves the capture whole.
    if (!allocation->of_graph) fail(CUDA_ERROR_INVALID_VALUE, "no graph allocated it");
    capture_node(*stream, {.type = CU_GRAPH_NODE_TYPE_MEM_FREE, .free = {address}});
    return;
  }
  require(allocation->pool || allocation->kind == wire::MemoryKind::Device);
  free_in_stream(allocation, *stream);
}

void cuMemPoolCreate(CUmemoryPool* handle, const CUmemPoolProps* properties) {
  const std::shared_ptr<Pool> pool = make_pool(given(properties));
  given(handle) = pool->handle();
  Registry<Pool>::add(pool);
}

void cuMemPoolDestroy(CUmemoryPool handle) {
  const std::shared_ptr<Pool> pool = Registry<Pool>::get(handle);
  require(!pool->is_default);
  Registry<Pool>::remove(*pool);
}

void cuMemPoolTrimTo(CUmemoryPool handle, std::size_t) { Registry<Pool>::get(handle); }

void cuMemPoolSetAttribute(CUmemoryPool handle, CUmemPool_attribute attribute, void* value) {
  Pool& pool = *Registry<Pool>::get(handle);
  if (!is_reuse_policy(attribute)) return set_counter(pool, attribute, value);
  pool.reuse_policies[attribute] = given(static_cast<int*>(value));
}

void cuMemPoolGetAttribute(CUmemoryPool handle, CUmemPool_attribute attribute, void* value) {
  Pool& pool = *Registry<Pool>::get(handle);
  if (is_reuse_policy(attribute)) {
    given(static_cast<int*>(value)) = pool.reuse_policies[attribute];
  } else {
    given(static_cast<std::uint64_t*>(value)) = counter_of(pool, attribute);
  }
}

void cuMemPoolSetAccess(CUmemoryPool handle, const CUmemAccessDesc* list, std::size_t count) {
  const std::shared_ptr<Pool> pool = Registry<Pool>::get(handle);
  wire::DeviceMask reach = pool->reach;
  bool read_only = false;
  grant_access(reach, read_only, list, count);
  require(pool->kind != wire::MemoryKind::Device || (reach & wire::device_bit(pool->device)) != 0,
          CUDA_ERROR_INVALID_DEVICE);
  pool->reach = reach;
  for_each_allocation([&](const Allocation& one) {
    if (one.pool == pool) server().send(wire::SetAccess{one.grant.address, reach});
  });
}

void cuMemPoolGetAccess(CUmemAccess_flags* flags, CUmemoryPool handle, CUmemLocation* location) {
  given(flags) = access_of(Registry<Pool>::get(handle)->reach, false, given(location));
}

void cuDeviceGetDefaultMemPool(CUmemoryPool* pool, CUdevice device) {
  given(pool) = pools_of_device(device).standard->handle();
}
void cuDeviceGetMemPool(CUmemoryPool* pool, CUdevice device) {
  given(pool) = pools_of_device(device).chosen->handle();
}
void cuDeviceSetMemPool(CUdevice device, CUmemoryPool pool) {
  choose_pool(pools_of_device(device), pool);
}

void cuMemGetDefaultMemPool(CUmemoryPool* pool, CUmemLocation* location, CUmemAllocationType type) {
  given(pool) = pools_at(given(location), type).standard->handle();
}
void cuMemGetMemPool(CUmemoryPool* pool, CUmemLocation* location, CUmemAllocationType type) {
  given(pool) = pools_at(given(location), type).chosen->handle();
}
void cuMemSetMemPool(CUmemLocation* location, CUmemAllocationType type, CUmemoryPool pool) {
  choose_pool(pools_at(given(location), type), pool);
}

void cuMemPoolExportToShareableHandle(void* descriptor, CUmemoryPool handle,
                                      CUmemAllocationHandleType type, unsigned long long flags) {
  const std::shared_ptr<Pool> pool = Registry<Pool>::get(handle);
  require(flags == 0 && (pool->properties.handleTypes & type) != 0);
  if (pool->kind != wire::MemoryKind::Device) fail_unsupported("sharing a pool of host memory");
  SharedHandle::make(SharedHandle::Kind::Pool, {}, pool->device).write_file(descriptor, type);
}

void cuMemPoolImportFromShareableHandle(CUmemoryPool* handle, void* descriptor,
                                        CUmemAllocationHandleType type, unsigned long long flags) {
  require(flags == 0);
  const SharedHandle shared = SharedHandle::read_file(SharedHandle::Kind::Pool, descriptor, type);
  const CUmemPoolProps properties{CU_MEM_ALLOCATION_TYPE_PINNED,
                                  type,
                                  {CU_MEM_LOCATION_TYPE_DEVICE, static_cast<int>(shared.device)}};
  api::cuMemPoolCreate(handle, &properties);
  Registry<Pool>::get(*handle)->is_imported = true;
}

void cuMemPoolExportPointer(CUmemPoolPtrExportData* data, CUdeviceptr address) {
  const std::shared_ptr<Allocation> allocation = allocation_starting_at(address);
  require(allocation->pool && allocation->pool->properties.handleTypes != CU_MEM_HANDLE_TYPE_NONE);
  SharedHandle::make(SharedHandle::Kind::Memory, allocation->grant, allocation->device).write(data);
}

void cuMemPoolImportPointer(CUdeviceptr* address, CUmemoryPool handle,
                            CUmemPoolPtrExportData* data) {
  const std::shared_ptr<Pool> pool = Registry<Pool>::get(handle);
  require(address != nullptr && pool->is_imported);
  const auto allocation =
      open_shared_memory(SharedHandle::read(SharedHandle::Kind::Memory, data), nullptr);
  allocation->pool = pool;
  pool->count_allocation(allocation->grant.size);
  *address = allocation->address();
}

void cuDeviceGraphMemTrim(CUdevice device) { checked_device(device); }

void cuDeviceGetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attribute, void* value) {
  given(static_cast<std::uint64_t*>(value)) =
      counter_of(*pools_of_device(device).of_graphs, as_pool_attribute(attribute));
}

void cuDeviceSetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attribute, void* value) {
  set_counter(*pools_of_device(device).of_graphs, as_pool_attribute(attribute), value);
}

}  // namespace api
}  // namespace lanestep::driver
