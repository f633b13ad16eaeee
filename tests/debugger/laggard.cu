// The second warp has a long way to go to the barrier.
__global__ void lag(int* out) {
  int sum = 0;  // start
  for (int turn = 0; turn < threadIdx.x / 32 * 100; ++turn) {
    sum += turn;  // turn
  }
  __syncthreads();       // barrier
  out[threadIdx.x] = 1;  // past
  sum += out[threadIdx.x];
  out[threadIdx.x] = sum;  // store
}

int main() {
  int* out;
  cudaMalloc(&out, 64 * sizeof(int));
  lag<<<1, 64>>>(out);
  return cudaDeviceSynchronize();
}
