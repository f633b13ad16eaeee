// Compiled to PTX and to cubins for the tests beside it, which find lines by their comments.
namespace tools {
__constant__ int limits[2] = {4, 8};

__device__ __forceinline__ int scaled(const int* in) {
  return in[threadIdx.x] * limits[1];  // inlined
}
}  // namespace tools

__global__ void sample(int* out, int count) {
  __shared__ int tile[8];
  int before[2] = {1, 2};
  short after[3] = {3, 4, 5};
  int x = out[0];  // declares x
  if (x > 3) {     // tests x
    x = out[1] * 7;
    out[2] = x;  // changed x
    return;
  }
  tile[count] = x;  // kept x
  __syncthreads();
  out[3] = tools::scaled(out) + tile[1] + before[count] + after[count];  // calls
}

// clang-format off
__global__ void choose(int* out) {
  int sum = out[0];
  switch (out[1]) {
    case 0: sum += 100; break;
    case 1: sum += 200;
    default: sum += 300;  // label
  }
  out[2] = sum;
}
// clang-format on
