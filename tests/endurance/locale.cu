// A kernel to stop in; then it prints its argument and the locale's variables.
#include <unistd.h>

#include <cstdio>

__global__ void fill(int* out) {
  int index = threadIdx.x;
  out[index] = index;
}

int main(int, char** argv) {
  int* out;
  cudaMalloc(&out, 128);
  fill<<<1, 32>>>(out);
  cudaDeviceSynchronize();
  printf("given %s\n", argv[1]);
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (**entry == 'L') puts(*entry);
  }
}
