// What Thrust is trusted with must not hide the mistakes that its callers make.
#include <thrust/execution_policy.h>
#include <thrust/reduce.h>
#include <thrust/scatter.h>

#include "twins.cuh"

int main(int argc, char** argv) {
  choose_case(argc, argv);
  constexpr int kCount = 4096;
  int* values = nullptr;
  int* places = nullptr;
  cudaMalloc(&values, kCount * sizeof(int));
  cudaMallocManaged(&places, kCount * sizeof(int));
  for (int i = 0; i < kCount; ++i) places[i] = fixed ? i : i / 2;
  if (is_case("same_place")) {
    int* source = nullptr;
    cudaMallocManaged(&source, kCount * sizeof(int));
    for (int i = 0; i < kCount; ++i) source[i] = i;
    thrust::scatter(thrust::device, source, source + kCount, places, values);
  }
  if (is_case("unwritten")) {
    cudaMemset(values, 0, (fixed ? kCount : kCount / 2) * sizeof(int));
    std::printf("%d\n", thrust::reduce(thrust::device, values, values + kCount));
  }
  if (is_case("two_calls")) {
    cudaMemset(values, 0, kCount * sizeof(int));
    int* const end = values + kCount + !fixed;
    thrust::reduce(thrust::device, end - 100, end);  // @two_calls
    thrust::reduce(thrust::device, end - 200, end);  // @two_calls
  }
  return finish();
}
