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

template <typename... T>
__global__ void sizes(T*... out) {
  ((*out = sizeof(T)), ...);
}
template __global__ void sizes(int*, double*);

__global__ void relu(float* x) { x[threadIdx.x] = fmaxf(x[threadIdx.x], 0); }

struct alignas(16) Padded {
  float x, y, z;
};
struct Gapped {
  float x;
  alignas(8) float y;
  float z;
};
struct Bits {
  int x : 4, y : 9, z : 3;
};
struct Base {
  char x;
};
struct Mixed : Base {
  double y;
  short z;
};
union Either {
  float x, y, z;
  double wide;
};

template <typename T>
__global__ void members(T value, float* out) {
  out[0] = value.x, out[1] = value.y, out[2] = value.z;
}
template __global__ void members(Padded, float*);
template __global__ void members(Gapped, float*);
template __global__ void members(Bits, float*);
template __global__ void members(Mixed, float*);
template __global__ void members(Either, float*);

struct Record {
  float weight;
  short count;
};

__global__ void tally(Record* records) { records[threadIdx.x].count += 1 + threadIdx.x; }
