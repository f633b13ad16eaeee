#include <cooperative_groups.h>

#include <cstdio>

__device__ int neighbour_of(const int* slots, int rank, int size) {
  const int neighbour = slots[(rank + 64) % size];  // read
  return neighbour;
}

__global__ void rotate(int* slots) {
  const auto grid = cooperative_groups::this_grid();
  const int rank = grid.thread_rank();
  slots[rank] = rank;  // write
  grid.sync();
  const int value = neighbour_of(slots, rank, grid.size());
  grid.sync();
  slots[rank] = value;
}

int main() {
  int* slots = nullptr;
  cudaMallocManaged(&slots, 6 * 64 * sizeof(int));
  void* arguments[] = {&slots};
  cudaLaunchCooperativeKernel(reinterpret_cast<void*>(rotate), dim3(3, 2), 64, arguments);
  cudaDeviceSynchronize();
  printf("first %d\n", slots[0]);
}
