// Orders that come from neither a stream nor an event. It needs -rdc and -lcuda.
#include <cuda.h>

#include <atomic>

#include "twins.cuh"

cudaStream_t first, second;
int* gate;

__global__ void produce(int* data) {
  data[threadIdx.x] = threadIdx.x + 1;  // @host_function @stream_value @early_use @parent_reads
}

__global__ void consume(const int* data, int* out) {
  out[threadIdx.x] = data[threadIdx.x];  // @host_function @stream_value @early_free @child_reads
}

__global__ void count(int* data) {
  atomicAdd(data, 1);  // @graph_free
}

void order(cudaStream_t earlier, cudaStream_t later) {
  cudaEvent_t event;
  cudaEventCreate(&event);
  cudaEventRecord(event, earlier);
  cudaStreamWaitEvent(later, event);
}

void host_function(int* data, int* out) {
  static std::atomic<bool> called;
  if (fixed) produce<<<1, 64, 0, first>>>(data);
  cudaLaunchHostFunc(first, [](void*) { called = true; }, nullptr);
  if (!fixed) produce<<<1, 64, 0, first>>>(data);
  while (!called) continue;
  consume<<<1, 64, 0, second>>>(data, out);
}

void stream_value(int* data, int* out, bool by_memset) {
  const auto flag = reinterpret_cast<CUdeviceptr>(gate);
  cuStreamWaitValue32(second, flag, 1, CU_STREAM_WAIT_VALUE_EQ);
  consume<<<1, 64, 0, second>>>(data, out);
  if (fixed) produce<<<1, 64, 0, first>>>(data);
  if (by_memset) {
    cuMemsetD32Async(flag, 1, 1, first);
  } else {
    cuStreamWriteValue32(first, flag, 1, 0);
  }
  if (!fixed) produce<<<1, 64, 0, first>>>(data);
}

__global__ void await_flag(int* flag) {
  while (atomicOr(flag, 0) == 0) continue;
}

__global__ void set_flag(int* flag) { atomicOr(flag, 1); }

// Delays a stream until another has run. With no fence, that orders nothing.
void hold(cudaStream_t stream) { await_flag<<<1, 1, 0, stream>>>(gate); }
void let_go_after(cudaStream_t stream) { set_flag<<<1, 1, 0, stream>>>(gate); }

void early_free(int* out, bool by_copy) {
  int* data = nullptr;
  cudaMallocAsync(&data, 256, first);
  produce<<<1, 64, 0, first>>>(data);
  order(first, second);
  hold(first);
  if (by_copy) {
    cudaMemcpyAsync(out, data, 256, cudaMemcpyDeviceToDevice, second);  // @free_and_copy
  } else {
    consume<<<1, 64, 0, second>>>(data, out);
  }
  let_go_after(second);
  if (fixed) order(second, first);
  cudaFreeAsync(data, first);  // @early_free @free_and_copy
}

void early_use(bool allocation_is_late) {
  int* data = nullptr;
  hold(allocation_is_late ? first : second);
  cudaMallocAsync(&data, 256, first);  // @early_use
  if (fixed || !allocation_is_late) let_go_after(allocation_is_late ? second : first);
  if (fixed) order(first, second);
  produce<<<1, 64, 0, second>>>(data);
  let_go_after(second);
  order(second, first);
  cudaFreeAsync(data, first);
}

// A launch that frees what the last one left waits for that one, on whichever stream.
void relaunch_elsewhere() {
  int* data = nullptr;
  cudaGraph_t graph;
  cudaGraphExec_t runnable;
  cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal);
  cudaMallocAsync(&data, 256, first);
  cudaMemsetAsync(data, 0, 256, first);
  cudaStreamEndCapture(first, &graph);
  cudaGraphInstantiate(&runnable, graph, cudaGraphInstantiateFlagAutoFreeOnLaunch);
  cudaGraphLaunch(runnable, first);
  cudaGraphLaunch(runnable, second);
  order(second, first);
  hold(first);
  count<<<1, 64, 0, second>>>(data);
  let_go_after(second);
  if (fixed) order(second, first);
  cudaFreeAsync(data, first);  // @graph_free
}

enum Trigger { kBeforeRead, kBeforeWrite, kAfterWrite, kAfterFence };

__global__ void primary(const int* in, int* data, Trigger trigger) {
  if (trigger == kBeforeRead) cudaTriggerProgrammaticLaunchCompletion();
  const int value = in[threadIdx.x];  // @overwritten_input
  if (trigger == kBeforeWrite) cudaTriggerProgrammaticLaunchCompletion();
  data[threadIdx.x] = value + 1;  // @no_dependency_wait @unfenced_trigger
  if (trigger == kAfterFence) __threadfence();
  if (trigger >= kAfterWrite) cudaTriggerProgrammaticLaunchCompletion();
}

__global__ void dependent(int* data, bool waits) {
  if (waits) cudaGridDependencySynchronize();
  data[threadIdx.x] += 1;  // @no_dependency_wait @unfenced_trigger @overwritten_input
}

void launch_pair(int* in, int* data, Trigger trigger, int* dependents_data, bool waits) {
  primary<<<1, 64, 0, first>>>(in, data, trigger);
  cudaLaunchAttribute attribute{cudaLaunchAttributeProgrammaticStreamSerialization};
  attribute.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{1, 64, 0, first, &attribute, 1};
  cudaLaunchKernelEx(&config, dependent, dependents_data, waits);
}

__global__ void child_reads(int* data, int* out, bool fixed) {
  data[threadIdx.x] = 1;  // @child_reads
  if (fixed) __syncthreads();
  if (threadIdx.x == 0) consume<<<1, 64>>>(data, out);
}

__global__ void parent_reads(int* data, int* out, bool fixed) {
  *out = data[3];
  produce<<<1, 64>>>(data);
  consume<<<1, 64>>>(data, out + 64);
  if (fixed) {
    consume<<<1, 64, 0, cudaStreamTailLaunch>>>(data, out);
  } else {
    *out = data[3];  // @parent_reads
  }
}

int main(int argc, char** argv) {
  choose_case(argc, argv);
  int* data = zeroed(128);
  int* out = zeroed(128);
  gate = zeroed(1);
  for (cudaStream_t* stream : {&first, &second}) cudaStreamCreate(stream);
  if (is_case("host_function")) host_function(data, out);
  if (is_case("stream_value")) stream_value(data, out, false);
  if (is_case("memset_value")) stream_value(data, out, true);
  if (is_case("early_free")) early_free(out, false);
  if (is_case("free_and_copy")) early_free(out, true);
  if (is_case("early_use")) early_use(false);
  if (is_case("late_allocation")) early_use(true);
  if (is_case("graph_free")) relaunch_elsewhere();
  if (is_case("no_dependency_wait")) launch_pair(out, data, kBeforeWrite, data, fixed);
  if (is_case("unfenced_trigger"))
    launch_pair(out, data, fixed ? kAfterFence : kAfterWrite, data, false);
  if (is_case("overwritten_input"))
    launch_pair(out, data, fixed ? kBeforeWrite : kBeforeRead, out, false);
  if (is_case("child_reads")) child_reads<<<1, 64>>>(data, out, fixed);
  if (is_case("parent_reads")) parent_reads<<<1, 1>>>(data, out, fixed);
  return finish();
}
