// Kernels whose effects lie outside their own threads and stores.
#include <cstdio>
#include <cstring>

__device__ int total;
__device__ int words[2];
__device__ int* allocated;
__device__ cudaStream_t made;

__global__ void add(int amount) { atomicAdd(&total, amount); }

__global__ void parent() {
  const int stale_error = cudaGetLastError();  // parent start
  cudaStream_t stream;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  int amount = 1 + 1000 * stale_error;
  add<<<1, 1, 0, stream>>>(amount);  // parent launch
  cudaMemcpyAsync(&words[1], &words[0], sizeof(int), cudaMemcpyDeviceToDevice, stream);
  cudaMemsetAsync(&words[0], 1, 1, stream);
  add<<<1, 2000>>>(1);
  words[0] = 7;  // parent end
}

__global__ void ask_runtime() {
  cudaMalloc(&allocated, sizeof(int));  // ask start
  cudaStreamCreateWithFlags(&made, cudaStreamNonBlocking);
  const char* text = cudaGetErrorName(cudaSuccess);
  total = text[4];
  words[0] = 7;  // ask end
}

// The heap goes round, so the later allocations lie where `early` was.
__global__ void churn() {
  int* early = static_cast<int*>(malloc(6 << 20));
  for (int i = 0; i < 6; ++i) early[i << 18] = 5;
  for (int i = 0; i < 100000; ++i) words[1] = i;
  total = early[1 << 18];  // churn read
  free(early);
  for (int i = 0; i < 8; ++i) {
    int* late = static_cast<int*>(malloc((5 << 20) + 64));
    for (int j = 0; j < 5 << 18; j += 1 << 18) late[j] = 9;
    late[5 << 18] = 9;
    free(late);
  }
  words[0] = 7;  // churn end
}

__global__ void decide(cudaGraphConditionalHandle handle) {
  int wanted = 1;
  if (wanted) cudaGraphSetConditional(handle, 1);  // decide set
  words[0] = 7;                                    // decide end
}

void run_graph() {
  cudaGraph_t graph;
  cudaGraphCreate(&graph, 0);
  cudaGraphNodeParams branch{cudaGraphNodeTypeConditional};
  cudaGraphConditionalHandleCreate(&branch.conditional.handle, graph, 0,
                                   cudaGraphCondAssignDefault);
  branch.conditional.type = cudaGraphCondTypeIf;
  branch.conditional.size = 1;
  void* handle = &branch.conditional.handle;
  cudaKernelNodeParams kernel{reinterpret_cast<void*>(decide), 1, 1, 0, &handle};
  cudaGraphNode_t first, second;
  cudaGraphAddKernelNode(&first, graph, nullptr, 0, &kernel);
#if CUDART_VERSION >= 13000
  cudaGraphAddNode(&second, graph, &first, nullptr, 1, &branch);
#else
  cudaGraphAddNode(&second, graph, &first, 1, &branch);
#endif
  int one = 1;
  void* amount = &one;
  kernel = {reinterpret_cast<void*>(add), 1, 1, 0, &amount};
  cudaGraphAddKernelNode(&first, branch.conditional.phGraph_out[0], nullptr, 0, &kernel);
  cudaGraphExec_t ready;
  cudaGraphInstantiate(&ready, graph);
  cudaGraphLaunch(ready, 0);
}

int main(int argc, char** argv) {
  auto is = [&](const char* name) { return argc > 1 && !strcmp(argv[1], name); };
  if (is("parent")) parent<<<1, 1>>>();
  if (is("parents")) parent<<<8, 1>>>();
  if (is("ask_runtime")) ask_runtime<<<1, 1>>>();
  if (is("churn")) churn<<<1, 1>>>();
  if (is("graph")) run_graph();
  int sum = -1, pair[2] = {};
  cudaMemcpyFromSymbol(&sum, total, sizeof sum);
  cudaMemcpyFromSymbol(pair, words, sizeof pair);
  printf("total %d, words %d %d\n", sum, pair[0], pair[1]);
}
