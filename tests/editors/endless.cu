// Runs for a minute or more, in a kernel or on the host.
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <string>

__global__ void count(volatile long long* counter) {
  while (*counter < 1'000'000'000) {
    *counter += 1;  // increment
  }
}

int main(int, char** words) {
  const std::string side = words[1];
  if (side == "kernel") {
    long long* counter = nullptr;
    cudaMalloc(&counter, sizeof *counter);
    cudaMemset(counter, 0, sizeof *counter);
    count<<<1, 1>>>(counter);
  }
  if (side == "host_blocking_signals") {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, nullptr);
  }
  printf("%d runs\n", getpid());
  fflush(stdout);
  if (side == "kernel") cudaDeviceSynchronize();
  sleep(60);
}
