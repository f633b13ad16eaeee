// Never looks at what a call returns, so only the checker can fail it.
#include <sys/wait.h>
#include <unistd.h>

#include <cassert>
#include <cstdlib>
#include <string>

__global__ void store(int* data, int index) {
  data[index] = 1;  // @store
}

__global__ void insist(bool truth) { assert(truth); }

__global__ void beyond_the_simulator(int* data) {
  asm volatile("multimem.st.relaxed.sys.global.b32 [%0], 1;" ::"l"(data));
}

int main(int, char** argv) {
  const std::string scene = argv[1];
  if (scene == "fork" && fork() != 0) return wait(nullptr) < 0;
  int* data = nullptr;
  cudaMalloc(&data, 16);
  if (scene == "assert") {
    insist<<<1, 1>>>(false);
  } else if (scene == "unsupported") {
    beyond_the_simulator<<<1, 1>>>(data);
  } else {
    store<<<1, 1>>>(data, scene == "overrun" || scene == "fork" ? 4 : 0);
  }
  cudaDeviceSynchronize();
  if (scene == "abort") abort();
  cudaFree(data);
}
