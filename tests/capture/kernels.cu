// Kernels for `lanestep launch`.
extern "C" __global__ void axpy(int n, float a, const float* x, float* y, double* squares) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  y[i] += a * x[i];  // @axpy
  if (squares != nullptr) squares[i] = static_cast<double>(x[i]) * x[i];
}

__global__ void shift(float2 by, float2* points) {
  extern __shared__ float2 staged[];
  staged[threadIdx.y] = by;
  points[threadIdx.y] = {staged[threadIdx.y].x + threadIdx.y, staged[threadIdx.y].y};
}

template <typename T>
__global__ void fill(T value, T* out) {
  out[threadIdx.x] = value;
}

__global__ void mark(int* out) { *out = 1; }
__global__ void mark(float* out) { *out = 2; }
__global__ void mark(const float* in, float* out) { *out = in == nullptr ? 3 : *in; }
