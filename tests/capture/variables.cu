// A launch whose memory is reached in every way that gives it a name, and one that gives none.
struct Entry {
  float weight;
  int count;
};
struct View {
  int size;
  short* rows[2];
};

namespace stats {
__device__ int total = -5;
}
namespace {
__device__ long long hidden;
}
__device__ float table[2][3];
__device__ Entry entries[2];
__device__ double* target;
__device__ int out;
__managed__ float scale;

__global__ void touch(View view, int** out, float* end) {
  static __device__ unsigned calls;
  ++calls;
  --stats::total;
  ++hidden;
  table[1][2] = scale;
  entries[1] = {0.5f, 7};
  *target = 2.5;
  ::out = 9;
  scale = 4;
  *view.rows[1] = -3;
  **out = 1;
  end[-1] = 8;
  out[1] = nullptr;
}

__global__ void allocate(void** place) { *place = malloc(16); }

template <typename T>
T* on_device(T first) {
  const T values[2] = {first, first};
  T* memory = nullptr;
  cudaMalloc(&memory, sizeof values);
  cudaMemcpy(memory, values, sizeof values, cudaMemcpyDefault);
  return memory;
}

int main() {
  const double* numbers = on_device(0.0);
  const long long start = 40;
  cudaMemcpyToSymbol(target, &numbers, sizeof numbers);
  cudaMemcpyToSymbol(hidden, &start, sizeof start);
  scale = 3;
  touch<<<1, 1>>>({1, {nullptr, on_device<short>(0)}}, on_device(on_device(0)), on_device(0.f) + 2);
  allocate<<<1, 1>>>(on_device<void*>(nullptr));
  return cudaDeviceSynchronize();
}
