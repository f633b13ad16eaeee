// Places where other threads, or calls, meet a breakpoint in the middle of a step.
__device__ int total;

__device__ int inner(int value) {
  return value + 1;  // inner
}

__device__ int outer(int value) { return inner(value) * 2; }

__global__ void kernel(int* out) {
  __shared__ int tile[64];
  int t = threadIdx.x;
  tile[t] = t;       // store
  __syncthreads();   // barrier
  int v = outer(t);  // call
  if (t % 2 == 0) {  // branch
    v += 7;          // even
  } else {
    v *= 3;  // odd
  }
  atomicAdd(&total, v);  // atomic
  out[t] = tile[t];      // end
}

int main() {
  int* out = nullptr;
  cudaMalloc(&out, 64 * sizeof(int));
  kernel<<<2, 64>>>(out);
  return cudaDeviceSynchronize();
}
