// Built in several folders, with -DKERNEL=NAME.
template <typename Element>
static __device__ void store(Element* data) {
  data[100] = 1;  // @shared_helper
}

template <typename Element>
__global__ void through_helper(Element* data) {
  store(data);
}

__global__ void KERNEL(int* data) { data[100] = 1; }

int main(int argc, char** argv) {
  const char scene = argc > 1 ? argv[1][0] : 'k';
  int* data = nullptr;
  cudaMalloc(&data, 16);
  if (scene == 'k') KERNEL<<<1, 1>>>(data);
  if (scene == 't') {
    through_helper<<<1, 1>>>(data);
    through_helper<<<1, 1>>>(reinterpret_cast<double*>(data));
  }
  if (scene == 'c') cudaSetDevice(99), cudaMalloc(&data, 1ULL << 60);
  cudaFree(data);
}
