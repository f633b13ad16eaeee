// Shapes of code for going back through.
#include <cstdio>
#include <cstring>

__device__ void bump(int* place) { *place += 1; }

__device__ int twice(int value) {
  int doubled = value * 2;
  return doubled;  // twice return
}

__device__ void bump_twice(int* place) {
  bump(place);
  bump(place);
}

__device__ void count_down(int* place, int left) {
  if (left == 0) return;
  count_down(place, left - 1);
  bump(place);
}

__device__ __forceinline__ void inlined_bump(int* place) {
  *place += 2;
  bump(place);
}

__global__ void calls(int* out) {
  int a = threadIdx.x;
  bump(out + a);
  a += 5;
  bump(out + a);
  bump_twice(out + a);
  a = twice(a) + twice(1);
  out[threadIdx.x] = a;  // calls end
}

__global__ void loops(int* out) {
  int sum = 0;
  for (int i = 0; i < 2; ++i) {
    bump(&sum);
    if (threadIdx.x % 2 == i) bump(out);
    sum += twice(i);
    __syncthreads();
  }
  out[threadIdx.x] = sum;  // loops end
}

__global__ void recursion(int* out) {
  int sum = 0;
  count_down(&sum, 2);
  sum += 1;
  out[threadIdx.x] = sum;  // recursion end
}

__global__ void inlining(int* out) {
  int sum = 0;
  inlined_bump(&sum);
  sum += 1;
  atomicAdd(out, sum);
  out[threadIdx.x] = sum;  // inlining end
}

__global__ void warps(int* out, bool barrier) {
  int a = threadIdx.x;
  if (barrier) __syncthreads();
  a = twice(a);          // warps call
  out[threadIdx.x] = a;  // warps end
}

__global__ void long_turns(volatile int* out) {
  int a = threadIdx.x;  // turns start
  a += 1;               // turns second
  for (int i = 0; i < 50000; ++i) out[a] = i;
  out[0] = a;  // turns end
}

int main(int argc, char** argv) {
  auto is = [&](const char* name) { return argc > 1 && !strcmp(argv[1], name); };
  int* out = nullptr;
  cudaMalloc(&out, 128 * sizeof(int));
  if (is("calls")) calls<<<1, 64>>>(out);
  if (is("loops")) loops<<<1, 64>>>(out);
  if (is("recursion")) recursion<<<1, 64>>>(out);
  if (is("inlining")) inlining<<<1, 64>>>(out);
  if (is("warps") || is("barrier")) warps<<<2, 64>>>(out, is("barrier"));
  if (is("long_turns")) long_turns<<<2, 1>>>(out);
  return cudaDeviceSynchronize();
}
