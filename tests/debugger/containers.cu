// Values that have pretty printers, on the host and in a kernel.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <thrust/device_vector.h>

#include <cuda/std/array>
#include <cuda/std/complex>
#include <cuda/std/optional>
#include <cuda/std/span>
#include <cuda/std/tuple>

#define VALUES                                                                    \
  __half half = 1.25f;                                                            \
  __nv_bfloat16 brain = -2.5f;                                                    \
  __nv_fp8_e4m3 e4m3(448.0f);                                                     \
  __nv_fp8_e5m2 e5m2(-0.75f);                                                     \
  uchar4 bytes{1, 2, 3, 200};                                                     \
  dim3 size(2, 3);                                                                \
  cuda::std::array<int, 3> array{4, 5, 6};                                        \
  cuda::std::span<int> span(array.data(), 2);                                     \
  cuda::std::pair<int, float> pair{1, 2.5f};                                      \
  cuda::std::tuple<int, double> tuple{7, 0.5};                                    \
  cuda::std::optional<int> some = 8, none;                                        \
  cuda::std::complex<float> complex{1.0f, -2.0f};                                 \
  cuda::std::array<int*, 1> pointers{(int*)0x10};                                 \
  thrust::device_ptr<int> pointer((int*)0x20);                                    \
  const void* kept[] = {&pointers, &pointer, &half, &brain, &e4m3, &e5m2, &bytes, \
                        &size,     &span,    &pair, &tuple, &some, &none, &complex}

__global__ void show(const void** out) {
  VALUES;
  *out = kept[threadIdx.x];  // device values
}

int main() {
  VALUES;
  const int numbers[] = {3, 1, 4, 1, 5};
  thrust::device_vector<int> vector(numbers, numbers + 5);
  const void** out;
  cudaMalloc(&out, sizeof kept);
  show<<<1, 1>>>(out);  // host values
  return cudaDeviceSynchronize();
}
