// Algorithms of Thrust and CUB that race harmlessly within, beside a call that races for real.
#include <thrust/device_vector.h>
#include <thrust/remove.h>
#include <thrust/unique.h>

#include <cub/device/device_run_length_encode.cuh>
#include <vector>

#include "twins.cuh"

constexpr int kCount = 6007;

// The items differ up to `distinct`, so that far each is stored where it already is.
thrust::device_vector<int> items(int distinct) {
  std::vector<int> values(kCount);
  for (int i = 0; i < kCount; ++i) values[i] = i < distinct ? i : i / 3 * 3;
  return values;
}

void find_runs(thrust::device_vector<int> keys) {
  thrust::device_vector<int> offsets(kCount), lengths(kCount), count(1);
  size_t size = 0;
  const auto run = [&](char* storage) {
    cub::DeviceRunLengthEncode::NonTrivialRuns(storage, size, keys.data().get(),
                                               offsets.data().get(), lengths.data().get(),
                                               count.data().get(), kCount);
  };
  run(nullptr);
  run(thrust::device_vector<char>(size).data().get());
}

int main(int argc, char** argv) {
  choose_case(argc, argv);
  if (is_case("algorithms")) {
    for (const int distinct : {0, kCount / 2, kCount}) {
      auto keys = items(distinct);
      find_runs(keys);
      thrust::unique(keys.begin(), keys.end());
      keys = items(distinct);
      auto values = items(kCount);
      thrust::unique_by_key(keys.begin(), keys.end(), values.begin());
      thrust::remove(values.begin(), values.end(), distinct);
    }
  }
  if (is_case("shifted")) {
    auto from = items(kCount);
    auto other = items(kCount);
    thrust::transform(from.begin() + 1, from.end(), (fixed ? other : from).begin(),
                      thrust::negate<int>());
  }
  return finish();
}
