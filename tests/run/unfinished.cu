// Returns from main without waiting for its kernel, which with an argument never ends.
#include <cstdio>

__global__ void beat(volatile unsigned* count, bool for_ever) {
  while (for_ever) *count += 1;
  printf("kernel ended\n");
}

int main(int argc, char**) {
  unsigned* count;
  cudaMalloc(&count, sizeof *count);
  beat<<<1, 1>>>(count, argc > 1);
  return 7;
}
