// The first warp waits for the second.
__device__ int flag;

__global__ void wait_for_flag(int* out) {
  if (threadIdx.x == 32) atomicExch(&flag, 1);
  while (atomicCAS(&flag, 1, 1) == 0) continue;  // wait
  out[threadIdx.x] = 1;                          // after
}

int main() {
  int* out = nullptr;
  cudaMalloc(&out, 64 * sizeof(int));
  wait_for_flag<<<1, 64>>>(out);
  return cudaDeviceSynchronize();
}
