// What NVIDIA's guides and headers do, beside near misses that are races.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include "twins.cuh"

namespace cg = cooperative_groups;

// The Programming Guide's reduction, whose last block resets the counter with a plain store.
__global__ void last_block(volatile int* sums, unsigned* count, unsigned resetting_ticket) {
  __shared__ unsigned ticket;
  if (threadIdx.x == 0) {
    sums[blockIdx.x] = 1;
    __threadfence();
    ticket = atomicInc(count, gridDim.x);  // @last_block
  }
  __syncthreads();
  if (ticket != resetting_ticket || threadIdx.x != 32) return;
  int total = 0;
  for (int block = 0; block < gridDim.x; ++block) total += sums[block];
  sums[gridDim.x] = total;
  *count = 0;  // @last_block
}

// The last block's atomic may well come last, but it cannot know that without looking.
__global__ void unseen_ticket(int* total, bool fixed) {
  if (fixed) {
    if (atomicAdd(total, 1) != gridDim.x - 1) return;
  } else {
    if (blockIdx.x == gridDim.x - 1) __nanosleep(100000);
    atomicAdd(total, 1);  // @unseen_ticket
    if (blockIdx.x != gridDim.x - 1) return;
  }
  total[1] = total[0];  // @unseen_ticket
}

// Seeing a flag orders the store to the flag, and no other.
__global__ void seen_flag(int* words, int cleared) {
  volatile int* shared_words = words;
  if (blockIdx.x == 0) {
    shared_words[1] = 2;  // @seen_flag
    shared_words[0] = 1;
  } else {
    while (shared_words[0] == 0) continue;
    words[cleared] = words[cleared] + 5;  // @seen_flag
  }
}

template <unsigned kSize>
__device__ int use_collectives(const cg::thread_block& block) {
  const auto tile = cg::tiled_partition<kSize>(block);
  int value = cg::reduce(tile, 1, cg::plus<int>());
  value += cg::reduce(tile, value, cg::greater<int>());
  value += cg::inclusive_scan(tile, value);
  value += cg::exclusive_scan(tile, value);
  value += tile.any(value > 9);
  value += tile.all(value > 9);
  value += tile.shfl(value, 35);
  value += cg::reduce(tile, 1.0, cg::plus<double>());
  return value + cg::invoke_one_broadcast(tile, [] { return 1; });
}

// The program's own shared memory gets none of the trust that the tiles' has.
__global__ void wide_tiles(int* out, bool fixed) {
  __shared__ cg::block_tile_memory<256> scratch;
  __shared__ int own[256];
  const cg::thread_block block = cg::this_thread_block(scratch);
  own[threadIdx.x] = use_collectives<64>(block);
  block.sync();
  int value = use_collectives<128>(block);
  value += own[threadIdx.x ^ 1];  // @wide_tiles
  value = __shfl_xor_sync(~0u, value, 1);
  if (fixed) __syncwarp();
  own[threadIdx.x] = value;  // @wide_tiles
  block.sync();
  out[blockIdx.x * 256 + threadIdx.x] = own[255 - threadIdx.x];
}

int main(int argc, char** argv) {
  choose_case(argc, argv);
  int* data = zeroed(512);
  auto* count = reinterpret_cast<unsigned*>(zeroed(1));
  if (is_case("last_block")) last_block<<<40, 64>>>(data, count, fixed ? 39 : 38);
  if (is_case("unseen_ticket")) unseen_ticket<<<3, 1>>>(data, fixed);
  if (is_case("seen_flag")) seen_flag<<<2, 1>>>(data, fixed ? 0 : 1);
  if (is_case("wide_tiles")) wide_tiles<<<2, 256>>>(data, fixed);
  return finish();
}
