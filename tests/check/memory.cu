#include <nvtx3/nvToolsExtMem.h>

#include <cstdlib>

#include "twins.cuh"

__global__ void read_element(const int* data, int index, int* out) {
  if (threadIdx.x == 3) *out = data[index];  // @one_past @before_start @after_free
}

__global__ void write_byte(char* bytes, int index) {
  bytes[index] = 1;  // @one_byte
}

__global__ void fill(int* data, int count) {
  for (int i = threadIdx.x; i < count; i += blockDim.x) {
    data[i] = i;  // @host_heap @host_stack @pool @pool_hole
  }
}

__global__ void two_tiles(int* out, int reach) {
  __shared__ int first[64];
  __shared__ int second[1024];
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) second[i] = 1;
  first[threadIdx.x] = 2;
  __syncthreads();
  out[threadIdx.x] = first[threadIdx.x + reach] + second[threadIdx.x];  // @shared_neighbour
}

__device__ __noinline__ void put(int* array, int index) {
  array[index] = 5;  // @local_neighbour
}

__global__ void two_arrays(int* out, int index) {
  int first[4] = {1, 2, 3, 4};
  int second[4] = {5, 6, 7, 8};
  put(first, index);
  put(second, 0);
  out[0] = first[out[1]] + second[out[2]];
}

__device__ __noinline__ long long load_wide(const char* bytes, int offset) {
  return *reinterpret_cast<const long long*>(bytes + offset);  // @wide
}

__global__ void wide_load(int* data, int space, int offset) {
  __shared__ __align__(8) char in_shared[16];
  __align__(8) char in_local[16];
  for (int i = 0; i < 16; ++i) in_shared[i] = in_local[i] = i;
  const char* spaces[] = {in_local, in_shared, reinterpret_cast<char*>(data)};
  data[8] = load_wide(spaces[space], offset);
}

__global__ void device_heap(int index, int frees) {
  int* block = static_cast<int*>(malloc(4 * sizeof(int)));
  static_cast<volatile int*>(block)[index] = 1;  // @heap_overrun
  for (int i = 0; i < frees; ++i) free(block);   // @heap_twice
}

void declare_buffers(int* pool, size_t pool_size, size_t first_size, size_t second_size) {
  nvtxDomainHandle_t domain = nvtxDomainCreateA("allocator");
  nvtxMemVirtualRangeDesc_t whole{pool_size * sizeof(int), pool};
  nvtxMemHeapDesc_t heap{NVTX_EXT_COMPATID_MEM, sizeof heap};
  heap.usage = NVTX_MEM_HEAP_USAGE_TYPE_SUB_ALLOCATOR;
  heap.type = NVTX_MEM_TYPE_VIRTUAL_ADDRESS;
  heap.typeSpecificDescSize = sizeof whole;
  heap.typeSpecificDesc = &whole;
  nvtxMemVirtualRangeDesc_t buffers[] = {{first_size * sizeof(int), pool},
                                         {second_size * sizeof(int), pool + first_size}};
  nvtxMemRegionsRegisterBatch_t batch{NVTX_EXT_COMPATID_MEM, sizeof batch};
  batch.regionType = NVTX_MEM_TYPE_VIRTUAL_ADDRESS;
  batch.heap = nvtxMemHeapRegister(domain, &heap);
  batch.regionCount = 2;
  batch.regionDescElementSize = sizeof buffers[0];
  batch.regionDescElements = buffers;
  nvtxMemRegionsRegister(domain, &batch);
}

int main(int argc, char** argv) {
  choose_case(argc, argv);
  int* out = zeroed(64);
  int* data = nullptr;
  cudaMalloc(&data, 100 * sizeof(int));  // @allocation
  cudaMemset(data, 0, 100 * sizeof(int));
  int on_stack[128] = {};

  if (is_case("one_past")) read_element<<<1, 32>>>(data, 100 - fixed, out);  // @launch
  if (is_case("before_start")) read_element<<<1, 32>>>(data, fixed - 1, out);
  if (is_case("two_launches")) {
    read_element<<<1, 32>>>(data, 100, out);  // @two_launches
    read_element<<<1, 32>>>(data, 101, out);  // @two_launches
  }
  if (is_case("one_byte")) write_byte<<<1, 1>>>(reinterpret_cast<char*>(data), 400 - fixed);
  if (is_case("after_free")) {
    int* other = zeroed(4);
    if (!fixed) cudaFree(other);  // @free
    read_element<<<1, 32>>>(other, 0, out);
  }
  if (is_case("host_heap")) {
    int* memory = static_cast<int*>(malloc(64));
    if (fixed) cudaMallocManaged(&memory, 64);
    fill<<<1, 16>>>(memory, 16);
  }
  if (is_case("host_stack")) {
    int* memory = on_stack;
    if (fixed) cudaMallocHost(&memory, 64);
    fill<<<1, 16>>>(memory, 16);
  }
  if (is_case("shared_neighbour")) two_tiles<<<1, 64>>>(out, fixed ? 0 : 512);
  if (is_case("local_neighbour")) two_arrays<<<1, 1>>>(out, 4 - fixed);
  if (is_case("wide_local")) wide_load<<<1, 1>>>(data, 0, fixed ? 8 : 4);
  if (is_case("wide_shared")) wide_load<<<1, 1>>>(data, 1, fixed ? 8 : 4);
  if (is_case("wide_global")) wide_load<<<1, 1>>>(data, 2, fixed ? 8 : 4);
  if (is_case("heap_overrun")) device_heap<<<1, 1>>>(4 - fixed, 1);
  if (is_case("heap_twice")) device_heap<<<1, 1>>>(0, 2 - fixed);
  if (is_case("pool")) {
    if (!fixed) declare_buffers(data, 100, 32, 32);
    fill<<<1, 64>>>(data, 33);
  }
  if (is_case("pool_hole")) {
    declare_buffers(data, 100, 32, 32);
    fill<<<1, 64>>>(data + (fixed ? 32 : 70), 8);
  }
  if (is_case("pool_memset")) {
    declare_buffers(data, 100, 32, 32);
    cudaMemset(data, 0, fixed ? 400 : 129);  // @pool_memset
  }
  if (is_case("pool_copy")) {
    declare_buffers(data, 100, 32, 32);
    cudaMemcpy(on_stack, data + (fixed ? 32 : 70), 8, cudaMemcpyDeviceToHost);  // @pool_copy
  }
  if (is_case("long_copy")) {
    cudaMemcpy(on_stack, data, 404 - 4 * fixed, cudaMemcpyDeviceToHost);  // @long_copy
  }
  if (is_case("inner_free")) {
    cudaFree(zeroed(8) + 1 - fixed);  // @inner_free
  }
  if (is_case("tall_grid")) fill<<<dim3(1, 65536 - fixed), 1>>>(data, 0);  // @tall_grid
  if (is_case("no_blocks")) fill<<<fixed, 1>>>(data, 0);                   // @no_blocks
  if (is_case("wide_block")) fill<<<1, 1025 - fixed>>>(data, 0);           // @wide_block
  const int status = finish();
  cudaFree(out);
  if (!is_case("leak") || fixed) cudaFree(data);
  return case_found ? 0 : status;
}
