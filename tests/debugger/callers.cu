// Things that happen away from the user's line: in a helper, or after a call has queued them.
#include <cstdio>
#include <cstring>

__device__ int count;

__global__ void tally() {
  __shared__ int in_block;
  int step = 1;
  if (threadIdx.x == 0) in_block = 0;  // tally start
  atomicAdd(&in_block, step);          // tally shared
  atomicAdd(&count, step);             // tally global
}

__global__ void give_up(int reason) {
  if (reason != 0) __trap();  // give_up trap
}

__global__ void dawdle(int* out) {
  for (int i = 0; i < 20000; ++i) *out += 1;
}

__global__ void await(volatile int* flag) {
  while (*flag == 0) continue;
}

int main(int argc, char** argv) {
  auto is = [&](const char* name) { return argc > 1 && !strcmp(argv[1], name); };
  int *watched, *other, *flag, host[2];
  cudaMalloc(&watched, 4);
  cudaMalloc(&other, 4);
  cudaMallocHost(&flag, 4);
  *flag = 0;
  cudaMemset(watched, 0, 4);
  cudaMemset(other, 0, 4);
  cudaDeviceSynchronize();  // main ready
  if (is("tally")) {
    tally<<<600, 32>>>();
  } else if (is("trap")) {
    give_up<<<1, 1>>>(5);
  } else if (is("copies")) {
    cudaMemset(watched, 0, 4);
    cudaMemset(watched, 1, 4);  // main memset
    dawdle<<<1, 1>>>(other);
    cudaMemcpyAsync(watched, other, 4, cudaMemcpyDeviceToDevice);  // main copy
    await<<<1, 1>>>(flag);
    cudaMemsetAsync(watched, 0, 4);  // main blocked memset
    *flag = 1;
  } else if (is("too_long")) {
    cudaMemcpy(host, other, 8, cudaMemcpyDeviceToHost);  // main too long
  } else if (is("streams")) {
    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudaMemsetAsync(other, 1, 4);
    cudaMemcpyAsync(flag, other, 4, cudaMemcpyDeviceToHost, stream);  // main racing copy
  }
  printf("%s\n", cudaGetErrorName(cudaDeviceSynchronize()));
}
