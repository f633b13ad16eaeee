// Launches to capture. `scenes NAME` runs one scene, and prints a sum of its results.
#include <cooperative_groups.h>
#include <cuda.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

template <typename T>
T* on_device(const std::vector<T>& values) {
  T* memory = nullptr;
  cudaMalloc(&memory, values.size() * sizeof(T));
  cudaMemcpy(memory, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice);
  return memory;
}

std::vector<float> ramp(int count) {
  std::vector<float> values(count);
  for (int i = 0; i < count; ++i) values[i] = static_cast<float>(i);
  return values;
}

int finish(const float* results, int count) {
  std::vector<float> values(count);
  const cudaError_t error =
      cudaMemcpy(values.data(), results, count * sizeof(float), cudaMemcpyDefault);
  double sum = 0;
  for (const float value : values) sum += value;
  std::printf("%s, sum %.2f\n", cudaGetErrorName(error), sum);
  return error == cudaSuccess ? 0 : 3;
}

__global__ void saxpy(int n, float a, const float* x, float* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];  // @saxpy
  __syncthreads();              // @after
}

// Several pieces of a launch file, with memory beside them that the kernel cannot reach.
int steps() {
  constexpr int kCount = 300'000;
  float* x = on_device(ramp(kCount));
  float* y = on_device(std::vector<float>(kCount));
  on_device(ramp(10 * kCount));
  for (int step = 1; step <= 3; ++step) saxpy<<<4, 256>>>(1000, step, x, y);  // @launch
  return finish(y, kCount);
}

struct Node {
  float value;
  const Node* next;
};

struct Shape {
  __device__ virtual float area() const { return 0; }
};
struct Square : Shape {
  __device__ float area() const override { return 49; }
};

struct Inputs {
  char tag;
  const Node* list;
  const float* pinned;
  const float* managed_end;
};

__constant__ float weights[4] = {1, 1, 1, 1};
__device__ int visits;
__device__ const int* visits_pointer = &visits;
__managed__ float bonus;

__global__ void construct(Shape* place) { new (place) Square; }

__global__ void walk(Inputs inputs, const Shape* shape, const float* symbol, float* out) {
  float sum = 0;
  for (const Node* node = inputs.list; node != nullptr; node = node->next) sum += node->value;
  atomicAdd(&visits, 1);
  __syncthreads();
  out[threadIdx.x] = sum * weights[threadIdx.x] + inputs.pinned[1] + inputs.managed_end[-1] +
                     shape->area() + *visits_pointer + bonus + symbol[2];
}

int pointers() {
  const Node* list = nullptr;
  for (int i = 1; i <= 20; ++i) list = on_device(std::vector<Node>{{static_cast<float>(i), list}});
  float* pinned = nullptr;
  float* managed = nullptr;
  void* symbol = nullptr;
  cudaMallocHost(&pinned, 2 * sizeof(float));
  cudaMallocManaged(&managed, 3 * sizeof(float));
  pinned[1] = 0.5f;
  managed[2] = 0.25f;
  bonus = 1000;
  cudaMemcpyToSymbol(weights, ramp(4).data(), sizeof weights);
  cudaGetSymbolAddress(&symbol, weights);
  auto* shape = reinterpret_cast<Shape*>(on_device(ramp(4)));
  float* out = on_device(ramp(4));
  construct<<<1, 1>>>(shape);
  for (int i = 0; i < 2; ++i) {
    walk<<<1, 4>>>({'a', list, pinned, managed + 3}, shape, static_cast<float*>(symbol), out);
  }
  return finish(out, 4);
}

struct Images {
  cudaTextureObject_t plane, line, pitched, mipmap;
  cudaSurfaceObject_t surface;
};

__global__ void sample(const Images* images, float* out) {
  const int x = threadIdx.x;
  const float value = tex2D<float>(images->plane, x + 0.75f, 3.5f) +
                      tex1Dfetch<float>(images->line, x) + tex2D<float>(images->pitched, x, 1) +
                      tex2DLod<float>(images->mipmap, x / 16.0f, 0.3f, 1);
  surf2Dwrite(value + surf2Dread<float>(images->surface, 4 * x, 0), images->surface, 4 * x, 2);
  out[x] = value;
}

cudaArray_t filled(cudaArray_t array, int side) {
  const size_t row = side * sizeof(float);
  cudaMemcpy2DToArray(array, 0, 0, ramp(side * side).data(), row, row, side, cudaMemcpyDefault);
  return array;
}

__global__ void copy_row(cudaTextureObject_t line, cudaSurfaceObject_t surface, float* out) {
  out[threadIdx.x] = tex1Dfetch<float>(line, threadIdx.x);
  surf2Dwrite(out[threadIdx.x], surface, 4 * threadIdx.x, 0);
}

int textures() {
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  const auto new_array = [&] {
    cudaArray_t array = nullptr;
    cudaMallocArray(&array, &format, 16, 16, cudaArraySurfaceLoadStore);
    return filled(array, 16);
  };
  Images images{};
  cudaResourceDesc resource{cudaResourceTypeArray};
  resource.res.array.array = new_array();
  cudaCreateSurfaceObject(&images.surface, &resource);
  cudaTextureDesc sampling{};
  sampling.addressMode[0] = cudaAddressModeBorder;
  sampling.filterMode = cudaFilterModeLinear;
  resource.res.array.array = new_array();
  cudaCreateTextureObject(&images.plane, &resource, &sampling, nullptr);

  sampling = {};
  resource.resType = cudaResourceTypeLinear;
  resource.res.linear = {on_device(ramp(16)), format, 16 * sizeof(float)};
  cudaCreateTextureObject(&images.line, &resource, &sampling, nullptr);
  resource.resType = cudaResourceTypePitch2D;
  resource.res.pitch2D = {on_device(ramp(256)), format, 16, 2, 512};
  cudaCreateTextureObject(&images.pitched, &resource, &sampling, nullptr);

  resource = {cudaResourceTypeMipmappedArray};
  cudaMallocMipmappedArray(&resource.res.mipmap.mipmap, &format, {16, 16, 0}, 2);
  for (int level = 0; level < 2; ++level) {
    cudaArray_t array = nullptr;
    cudaGetMipmappedArrayLevel(&array, resource.res.mipmap.mipmap, level);
    filled(array, 16 >> level);
  }
  sampling.normalizedCoords = 1;
  sampling.maxMipmapLevelClamp = 1;
  cudaCreateTextureObject(&images.mipmap, &resource, &sampling, nullptr);

  float* out = on_device(ramp(16));
  sample<<<1, 16>>>(on_device(std::vector<Images>{images}), out);
  copy_row<<<1, 16>>>(images.line, images.surface, on_device(std::vector<float>(16)));
  return finish(out, 16);
}

__device__ void store_tile(const CUtensorMap* map, const float* tile, int x, int y) {
  asm volatile(
      "fence.proxy.async;\n"
      "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];\n"
      "cp.async.bulk.commit_group;\n"
      "cp.async.bulk.wait_group 0;" ::"l"(map),
      "r"(x), "r"(y), "r"(static_cast<unsigned>(__cvta_generic_to_shared(tile)))
      : "memory");
}

// Only the maps lead to the tensors.
__global__ void tiles(int first, const __grid_constant__ CUtensorMap given,
                      const CUtensorMap* stored) {
  __shared__ alignas(128) float tile[32];
  for (int i = 0; i < 32; ++i) tile[i] = first + i;
  store_tile(&given, tile, 4, 1);
  store_tile(stored, tile, 8, 6);
}

int tensor_maps() {
  float* tensors[] = {on_device(ramp(128)), on_device(ramp(128))};
  const cuuint64_t sizes[] = {16, 8}, strides[] = {64};
  const cuuint32_t box[] = {8, 4}, steps[] = {1, 1};
  void* entry = nullptr;
  cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &entry, 12000, cudaEnableDefault);
  CUtensorMap map;
  reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(entry)(
      &map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 2, tensors[0], sizes, strides, box, steps,
      CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE,
      CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  std::vector<CUtensorMap> moved{map};
  cudaGetDriverEntryPointByVersion("cuTensorMapReplaceAddress", &entry, 12000, cudaEnableDefault);
  reinterpret_cast<decltype(&cuTensorMapReplaceAddress)>(entry)(moved.data(), tensors[1]);
  tiles<<<1, 1>>>(1000, map, on_device(moved));
  return finish(tensors[0], 128) + finish(tensors[1], 128);
}

__global__ void rotate(float* data) {
  extern __shared__ float room[];
  const int last = 50 * 1024 / sizeof(float);
  room[last] = data[(blockIdx.x + 1) % gridDim.x];
  cooperative_groups::this_grid().sync();
  data[blockIdx.x] = room[last];
}

// On a GPU, more blocks than the simulator holds by default.
int cooperative() {
  int sms = 0;
  cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0);
  cudaStream_t stream = nullptr;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  float* data = nullptr;
  cudaMallocAsync(&data, sms * sizeof(float), stream);
  cudaMemcpyAsync(data, ramp(sms).data(), sms * sizeof(float), cudaMemcpyDefault, stream);
  cudaFuncSetAttribute(rotate, cudaFuncAttributeMaxDynamicSharedMemorySize, 60 * 1024);
  void* arguments[] = {&data};
  cudaLaunchCooperativeKernel(reinterpret_cast<void*>(rotate), sms, 1, arguments, 60 * 1024,
                              stream);
  cudaStreamSynchronize(stream);
  return finish(data, sms);
}

__global__ void scatter(float* out, long long stride) {
  out[threadIdx.x * stride] = 1;  // @scatter
}

// The third scatter faults, and the program learns so only at its end.
int fault() {
  float* out = on_device(ramp(64));
  for (const long long stride : {1LL, 2LL, 1LL << 40, 1LL}) {
    saxpy<<<1, 32>>>(32, 1, out + 32, out);
    scatter<<<1, 2>>>(out, stride);
  }
  return finish(out, 64);
}

int graph() {
  float* data = on_device(ramp(64));
  cudaGraph_t recorded = nullptr;
  cudaGraphExec_t instance = nullptr;
  cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal);
  saxpy<<<1, 32, 0, cudaStreamPerThread>>>(32, 1, data + 32, data);
  cudaStreamEndCapture(cudaStreamPerThread, &recorded);
  cudaGraphInstantiate(&instance, recorded);
  cudaGraphLaunch(instance, cudaStreamPerThread);
  return finish(data, 64);
}

__global__ void announce_and_run_on(volatile unsigned* turns) {
  while (true) *turns = *turns | 1;
}

// A watchdog gives up on a kernel that never ends.
int watchdog() {
  unsigned* turns = nullptr;
  cudaMallocHost(&turns, sizeof *turns);
  *turns = 0;
  std::thread([turns] {
    while (*static_cast<volatile unsigned*>(turns) == 0) std::this_thread::yield();
    std::exit(3);
  }).detach();
  announce_and_run_on<<<1, 1>>>(turns);
  return cudaDeviceSynchronize();
}

int main(int argc, char** argv) {
  const std::pair<std::string, int (*)()> scenes[] = {{"steps", steps},
                                                      {"pointers", pointers},
                                                      {"textures", textures},
                                                      {"tensor_maps", tensor_maps},
                                                      {"cooperative", cooperative},
                                                      {"fault", fault},
                                                      {"graph", graph},
                                                      {"watchdog", watchdog}};
  for (const auto& [name, scene] : scenes) {
    if (argc == 2 && name == argv[1]) return scene();
  }
  return 2;
}
