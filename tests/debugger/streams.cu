// Two kernels that become ready together, launched by a thread other than the main one.
#include <thread>

__global__ void wait_for(volatile int* flag) {
  while (*flag == 0) {
  }
}

__global__ void mark(int* out, int id) {
  out[id] = 1;  // mark body
}

void launch(int* memory) {
  cudaStream_t streams[2];
  cudaEvent_t ready;
  cudaEventCreate(&ready);
  for (cudaStream_t& stream : streams) cudaStreamCreate(&stream);
  wait_for<<<1, 1, 0, streams[0]>>>(memory + 2);
  cudaEventRecord(ready, streams[0]);
  for (int id = 0; id < 2; ++id) {
    cudaStreamWaitEvent(streams[id], ready);
    mark<<<1, 1, 0, streams[id]>>>(memory, id);
  }
  cudaStream_t other;
  cudaStreamCreate(&other);
  cudaMemsetAsync(memory + 2, 1, sizeof(int), other);
  cudaDeviceSynchronize();
}  // launch end

int main() {
  int* memory = nullptr;
  cudaMalloc(&memory, 3 * sizeof(int));
  cudaMemset(memory, 0, 3 * sizeof(int));
  std::thread(launch, memory).join();
}
