// Pointers to variables, classes with several bases, and a name that other_unit.cu has too.
#include <cstdio>

struct First {
  int first;
  __device__ virtual int number() const { return first; }
};
struct Second {
  int second;
  __device__ Second() {
    second = 5;  // construct
  }
  __device__ virtual int weight() const { return second; }
};
struct Both : First, Second {
  __device__ int weight() const override {
    return first * second;  // weight
  }
};
struct Root {
  int root = 11;
};
struct Left : virtual Root {
  int left = 12;
};
struct Right : virtual Root {
  int right = 13;
};
struct Diamond : Left, Right {
  int own;
  __device__ Diamond() : own(14) {}
};

static __device__ int bias = 10;
__device__ int shared_name = 3;
__managed__ int total;

void launch_other(int* out);

__global__ void point(int* out) {
  __shared__ int tile[32];
  extern __shared__ int sized[];
  int t = threadIdx.x;
  int own[4] = {1, 2, 3, 4};
  tile[t] = sized[t] = t;
  int* mine = &own[t % 4];
  int* ours = &tile[t];
  out[t] = *mine;  // follow
  atomicAdd(&total, *ours + sized[t] + bias + t + own[0]);
  int step = t;
  int* first = own;
  *first += step;  // change
  step *= 2;
  out[32 + t] = step < 0;
}

__global__ void derive(int* out) {
  int t = threadIdx.x;
  Both both;  // make
  both.first = t;
  Second* second = &both;
  Diamond diamond;
  Right* right = &diamond;
  int result = second->weight();  // call
  out[t] = result + right->root + second->second;
  if (t == 0) out[40] = 7;
}

int main() {
  int* out;
  cudaMallocManaged(&out, 64 * sizeof(int));
  point<<<1, 32, 32 * sizeof(int)>>>(out);
  cudaDeviceSynchronize();
  printf("followed %d, total %d\n", out[2], total);  // pointed
  derive<<<1, 32>>>(out);
  launch_other(out);
  cudaDeviceSynchronize();
  printf("other %d\n", out[0]);
}
