// The second source of objects.cu's program.
static __device__ int bias = 20;
extern __device__ int shared_name;

static __global__ void other(int* out) {
  *out = bias + shared_name;  // other
}

void launch_other(int* out) { other<<<1, 1>>>(out); }
