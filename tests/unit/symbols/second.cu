// Linked after sample.cu, which gives it a line table that is not the cubin's first.
__device__ __forceinline__ int tripled(const int* in) { return in[threadIdx.x] * 3; }

__global__ void early(int* out) { out[0] = tripled(out + 1); }

__global__ void late(int* out) {
  out[1] = 2;
  out[0] = tripled(out + 2);
}
