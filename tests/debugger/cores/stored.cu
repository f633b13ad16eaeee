// The program of the stored core files. Its lines must stay where they are.
__constant__ float weights[4] = {0.5f, 1.5f, 2.5f, 3.5f};
__managed__ int arrivals;

struct Sample {
  int index;
  float weighted;
};

__device__ Sample weigh(int index, float value) {
  Sample sample{index, value * weights[index % 4]};
  if (index == 37) __trap();
  return sample;
}

__global__ void gather(float* out, int scale) {
  __shared__ float tile[64];
  int index = threadIdx.x;
  tile[index] = index * scale;
  out[index] = -index;
  atomicAdd(&arrivals, 1);
  __syncthreads();
  Sample sample = weigh(index, tile[63 - index]);
  __syncthreads();
  out[index] = sample.weighted * scale;
}

int main() {
  float* out = nullptr;
  cudaMalloc(&out, 64 * sizeof(float));
  gather<<<1, 64>>>(out, 3);
  return cudaDeviceSynchronize();
}
