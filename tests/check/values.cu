#include "twins.cuh"

__global__ void branch(const int* flags, int* out) {
  const int flag = flags[threadIdx.x];  // @branch
  if (flag > 0) atomicAdd(out, 1);
}

__device__ __noinline__ int twice(int value) { return 2 * value; }

__global__ void address(int* out, int written) {
  __shared__ int indices[32];
  if (threadIdx.x < written) indices[threadIdx.x] = threadIdx.x;
  __syncthreads();
  const int index = indices[threadIdx.x];  // @address
  out[threadIdx.x] = out[64 + twice(__shfl_xor_sync(~0u, index, 1))];
}

__global__ void local_sum(int* out, int written, int count) {
  int parts[8];
  for (int i = 0; i < written; ++i) parts[i] = i;
  int sum = 0;
#pragma unroll 1
  for (int i = 0; i < count; ++i) sum += parts[i];  // @local
  *out = sum;
}

__global__ void accumulate(int* out, int count, bool fixed) {
  int sum;
  if (fixed) sum = 0;
  for (int i = 0; i < count; ++i) sum += out[i + 1];  // @scalar
  *out = sum;
}

__global__ void count(int* total) {
  atomicAdd(total, 1);  // @counter
}

__global__ void relay(const int* from, int* to) {
  to[threadIdx.x] = from[threadIdx.x];  // @relay
}

__global__ void print(const int* values) {
  const int value = *values;  // @printed
  printf("%c %f %d\n", 'a', 1.5, value);
}

__global__ void scale(int* values) {
  values[threadIdx.x] *= 2;  // @managed
}

// Every lane's sum but the first takes in lanes outside the mask. So does the first, for 20 lanes.
__global__ void partial_sum(int* out, int lanes, int first_step) {
  const unsigned mask = __ballot_sync(~0u, threadIdx.x < lanes);
  if (threadIdx.x >= lanes) return;
  int sum = threadIdx.x;
#pragma unroll 1
  for (int step = first_step; step != 0; step /= 2) {
    sum += __shfl_down_sync(mask, sum, step);  // @absent_lane
  }
  if (threadIdx.x == 0) *out = sum;
}

__global__ void guarded_sum(int* out, int lanes) {
  int sum = threadIdx.x;
  for (int step = 16; step != 0; step /= 2) {
    const int other = __shfl_down_sync(~0u, sum, step);
    if (threadIdx.x + step < lanes) sum += other;
  }
  out[threadIdx.x] = sum;
}

struct Padded {
  char tag;
  double value;
  int count;
};

__global__ void make_padded(Padded* items) {
  items[threadIdx.x].tag = 'a';
  items[threadIdx.x].value = 1;
  items[threadIdx.x].count = 2;
}

__global__ void copy_padded(const Padded* from, Padded* to) {
  __shared__ Padded staged[32];
  staged[threadIdx.x] = from[threadIdx.x];
  __syncthreads();
  to[threadIdx.x] = staged[31 - threadIdx.x];
}

// Loads a whole tile of which only a part is valid, as library code does.
__global__ void partial_tile(const int* in, int* out, int valid) {
  __shared__ int tile[32];
  tile[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  const int value = tile[threadIdx.x];
  out[threadIdx.x] = threadIdx.x < valid && value >= 0 ? value + 1 : 0;
}

__global__ void even_and_odd(int* out, bool fixed) {
  if (fixed || threadIdx.x % 2 == 0) {
    out[threadIdx.x] = 1;
    __syncthreads();  // @two_barriers
    out[threadIdx.x] += 2;
  } else {
    out[threadIdx.x + 64] = 3;
    __syncthreads();  // @two_barriers
  }
}

__global__ void leave_early(int* out) {
  if (threadIdx.x >= 40) return;
  __syncthreads();
  out[threadIdx.x] = 1;
}

__global__ void shuffle(int* out, unsigned mask) {
  if (threadIdx.x < 17) out[threadIdx.x] = __shfl_sync(mask, threadIdx.x, 0);  // @mask
}

__global__ void wait_for_all(int* arrived) {
  if (threadIdx.x == 0) {
    atomicAdd(arrived, 1);
    while (*static_cast<volatile int*>(arrived) < gridDim.x) continue;  // @too_many_blocks
  }
  __syncthreads();
}

__global__ void deadlock(bool fixed) {
  if (threadIdx.x < 32 || fixed) {
    asm volatile("bar.sync 1, 64;");  // @deadlock
  } else {
    asm volatile("bar.sync 2, 64;");  // @deadlock
  }
}

__global__ void divide(float* out, float a, float b) {
  const float ratio = a / b;  // @nan @infinity
  out[threadIdx.x] = ratio * 2 + 1;
}

__global__ void add_up(float* total, float part) {
  atomicAdd(total, part);  // @atomic_overflow
}

__global__ void fused(float* out, float a, float b, float c) {
  *out = a - b * c;  // @fused
}

__global__ void remainder(int* out, int divisor) {
  *out = 7 % divisor;  // @division
}

template <typename T>
T* unwritten(int count, bool written = fixed) {
  T* data = nullptr;
  cudaMalloc(&data, count * sizeof(T));
  if (written) cudaMemset(data, 0, count * sizeof(T));
  return data;
}

int main(int argc, char** argv) {
  choose_case(argc, argv);
  int* out = zeroed(256);
  int host[256];
  if (is_case("branch")) branch<<<1, 32>>>(unwritten<int>(32), out);
  if (is_case("address")) address<<<1, 32>>>(out, 31 + fixed);
  if (is_case("local")) local_sum<<<1, 1>>>(out, 7 + fixed, 8);
  if (is_case("scalar")) accumulate<<<1, 1>>>(out, 8, fixed);
  if (is_case("counter")) {
    int* total = unwritten<int>(1);
    count<<<2, 32>>>(total);
    cudaMemcpy(out, total, sizeof(int), cudaMemcpyDeviceToDevice);
  }
  if (is_case("relay")) {
    int* scratch = unwritten<int>(32, false);
    relay<<<1, 32>>>(unwritten<int>(32), scratch);
    relay<<<1, 32>>>(scratch, out);
  }
  if (is_case("printed")) print<<<1, 1>>>(unwritten<int>(1));
  if (is_case("managed")) {
    int* values = nullptr;
    cudaMallocManaged(&values, 32 * sizeof(int));
    if (fixed) std::memset(values, 0, 32 * sizeof(int));
    scale<<<1, 32>>>(values);
  }
  if (is_case("absent_lane")) partial_sum<<<1, 32>>>(out, fixed ? 16 : 20, fixed ? 8 : 16);
  if (is_case("quiet")) {
    guarded_sum<<<1, 20>>>(out, 20);
    Padded* items = unwritten<Padded>(64, false);
    make_padded<<<1, 32>>>(items);
    copy_padded<<<1, 32>>>(items, items + 32);
    cudaMemcpy(host, items + 32, 32 * sizeof(Padded), cudaMemcpyDeviceToHost);
    int* partly = unwritten<int>(32, false);
    cudaMemset(partly, 0, 20 * sizeof(int));
    partial_tile<<<1, 32>>>(partly, out, 20);
    cudaMemcpy(host, partly, 32 * sizeof(int), cudaMemcpyDeviceToHost);
    leave_early<<<1, 96>>>(out);
  }
  if (is_case("two_barriers")) even_and_odd<<<1, 64>>>(out, fixed);
  if (is_case("mask")) shuffle<<<1, 32>>>(out, fixed ? 0x1ffff : 0xffff);
  if (is_case("too_many_blocks")) wait_for_all<<<fixed ? 8 : 100, 1024>>>(out);
  if (is_case("deadlock")) deadlock<<<1, 64>>>(fixed);
  if (is_case("nan")) divide<<<1, 32>>>(reinterpret_cast<float*>(out), 0, fixed);
  if (is_case("infinity")) divide<<<1, 32>>>(reinterpret_cast<float*>(out), 3, fixed);
  if (is_case("atomic_overflow"))
    add_up<<<1, fixed ? 3 : 4>>>(reinterpret_cast<float*>(out), 1e38f);
  if (is_case("fused"))
    fused<<<1, 1>>>(reinterpret_cast<float*>(out), INFINITY, fixed ? 1 : INFINITY, 2);
  if (is_case("division")) remainder<<<1, 1>>>(out, fixed);
  cudaMemcpy(host, out, sizeof host, cudaMemcpyDeviceToHost);
  return finish();
}
