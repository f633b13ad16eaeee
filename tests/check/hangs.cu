// Spins that count their turns or read a clock. Those without a fixed twin end by themselves.
#include <unistd.h>

#include <cassert>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/latch>
#include <cuda/semaphore>
#include <new>

#include "twins.cuh"

#pragma nv_diag_suppress static_var_with_dynamic_init

__global__ void barrier(int missing) {
  __shared__ cuda::barrier<cuda::thread_scope_block> meeting;
  if (threadIdx.x == 0) init(&meeting, blockDim.x + missing);
  __syncthreads();
  meeting.arrive_and_wait();  // @barrier
}

__global__ void atomic_wait(int* word, int old) {
  cuda::atomic_ref<int, cuda::thread_scope_device>(*word).wait(old);  // @atomic_wait
}

__device__ cuda::binary_semaphore<cuda::thread_scope_device> lock(1);

__global__ void semaphore(bool releases) {
  lock.acquire();  // @semaphore
  if (releases) lock.release();
}

using Latch = cuda::latch<cuda::thread_scope_device>;

__global__ void make_latch(void* memory, int count) { new (memory) Latch(count); }

__global__ void latch(void* memory) {
  static_cast<Latch*>(memory)->arrive_and_wait();  // @latch
}

__global__ void counted(volatile int* flag, int old, int* out) {
  int turns = 0;
  while (*flag == old) ++turns;  // @counted
  out[threadIdx.x] = turns;
}

__global__ void voted(volatile int* flag, int old, int* out) {
  int turns = 0;
  while (__all_sync(~0u, *flag == old)) ++turns;  // @voted
  out[threadIdx.x] = turns;
}

__global__ void half_warp(bool fixed) {
  if (threadIdx.x < 16 || fixed) __syncwarp();  // @half_warp
  __syncthreads();                              // @half_warp
}

constexpr int kTurns = 20'000;
constexpr long long kCycles = 20'000'000;

__device__ __noinline__ bool is_last(const int* turn) { return *turn == kTurns; }

__global__ void gives_up(volatile int* flag) {
  for (int turn = 0; *flag == 0 && !is_last(&turn);) ++turn;
}

__global__ void times_out(volatile int* flag) {
  for (const long long start = clock64(); *flag == 0 && clock64() - start < kCycles;) continue;
}

__global__ void timed_acquire() {
  lock.acquire();
  if (lock.try_acquire_for(cuda::std::chrono::seconds(5))) __trap();
}

__global__ void releases_late(int* word) {
  cuda::atomic_ref<int, cuda::thread_scope_device> flag(*word);
  if (blockIdx.x == 0) return flag.wait(0);
  for (int turn = 0; flag.load() == 0; ++turn) {
    if (turn == kTurns) flag.store(1);
  }
}

__global__ void asserts_in_time(volatile int* flag) {
  for (int turn = 0; *flag == 0; ++turn) assert(turn < kTurns);
}

int main(int argc, char** argv) {
  choose_case(argc, argv);
  int* word = zeroed(64);
  int* out = zeroed(64);
  if (is_case("barrier")) barrier<<<2, 96>>>(!fixed);
  if (is_case("atomic_wait")) atomic_wait<<<1, 32>>>(word, fixed);
  if (is_case("semaphore")) semaphore<<<2, 2>>>(fixed);
  if (is_case("latch")) {
    make_latch<<<1, 1>>>(word, 4);
    latch<<<3 + fixed, 1>>>(word);
  }
  if (is_case("counted")) counted<<<1, 64>>>(word, fixed, out);
  if (is_case("voted")) voted<<<1, 64>>>(word, fixed, out);
  if (is_case("half_warp")) half_warp<<<1, 64>>>(fixed);
  if (is_case("gives_up")) gives_up<<<1, 1>>>(word);
  if (is_case("times_out")) times_out<<<1, 1>>>(word);
  if (is_case("timed_acquire")) timed_acquire<<<1, 1>>>();
  if (is_case("releases_late")) releases_late<<<2, 1>>>(word);
  if (is_case("asserts_in_time")) asserts_in_time<<<1, 1>>>(word);
  if (is_case("released_by_host")) {
    int* flag = nullptr;
    cudaMallocHost(&flag, sizeof(int));
    *flag = 0;
    counted<<<1, 1>>>(flag, 0, out);
    cudaStreamQuery(nullptr);
    usleep(500'000);
    *static_cast<volatile int*>(flag) = 1;
  }
  return finish();
}
