#include <cooperative_groups.h>

namespace cg = cooperative_groups;

__device__ int doubled(int rank) {
  const int twice = 2 * rank;
  return twice;
}

__global__ void rank(int* out) {
  if (threadIdx.x % 2 == 0) {
    out[threadIdx.x] = 7;  // branch
  }
  auto tile = cg::tiled_partition<32>(cg::this_thread_block());  // tile
  out[threadIdx.x] += doubled(tile.thread_rank());               // store
}

int main() {
  int* out = nullptr;
  cudaMalloc(&out, 32 * sizeof(int));
  rank<<<1, 32>>>(out);
  return cudaDeviceSynchronize();
}
