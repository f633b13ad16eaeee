// Host code in stream order: callbacks and host functions.
#include <pthread.h>
#include <signal.h>

#include <chrono>
#include <thread>
#include <unordered_map>

#include "client/driver/graph/capture.hpp"
#include "client/driver/stream.hpp"
#include "support/error.hpp"

namespace lanestep::driver {
namespace {

std::unordered_map<std::uint64_t, std::weak_ptr<HostRoutine>>& routines() {
  static auto& all = *new std::unordered_map<std::uint64_t, std::weak_ptr<HostRoutine>>;
  return all;
}

// The program's signals are for its own threads.
void start_quiet_thread(void (*body)()) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP})
    sigdelset(&all, fault);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  std::thread(body).detach();
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

wire::Ticket running_call;  // there is one callback thread

// The program's function may wake its other threads unseen, so the race checker takes all later
// calls to follow it. The pause lets a thread that does not wait for it get ahead, as with a GPU.
void enter_host_function() {
  constexpr std::chrono::milliseconds kPause{2};
  if (!server().bulletin().wants_origins) return;
  std::this_thread::sleep_for(kPause);
  const std::lock_guard lock(library_lock());
  server().send(wire::EnterHostFunction{running_call});
}

}  // namespace

void launch_host_work(CUstream handle, wire::HostCall call, HostRoutine::Body body) {
  const std::shared_ptr<Stream> stream = stream_for_work(handle);
  if (!stream->captured.capture) {
    call.token = HostRoutine::once(std::move(body));
    return enqueue(*stream, std::move(call));
  }
  auto command = std::make_shared<Command>();
  command->parameters.type = CU_GRAPH_NODE_TYPE_HOST;
  command->routine = HostRoutine::make(std::move(body));
  call.token = command->routine->token();
  command->operations.emplace_back(std::move(call));
  capture_command(*stream, std::move(command));
}

std::shared_ptr<HostRoutine> HostRoutine::make(Body body) {
  static bool has_thread = false;
  if (!has_thread) start_quiet_thread(serve_calls);
  has_thread = true;
  auto routine = std::make_shared<HostRoutine>(std::move(body));
  routines()[routine->token_] = routine;
  return routine;
}

std::uint64_t HostRoutine::once(Body body) {
  const std::shared_ptr<HostRoutine> routine = make(std::move(body));
  routine->self_ = routine;
  return routine->token_;
}

HostRoutine::~HostRoutine() { routines().erase(token_); }

void HostRoutine::serve_calls() {
  pthread_setname_np(pthread_self(), "cuda-callbacks");
  const std::lock_guard lock(library_lock());
  this_thread().is_in_callback = true;
  try {
    while (true) {
      const auto due = wire::decoded<wire::NextHostCall::Reply>(
          Connection::checked(server().await(wire::NextHostCall{})));
      server().flush_output();
      CUresult result = CUDA_SUCCESS;
      if (const auto found = routines().find(due.token); found != routines().end()) {
        const std::shared_ptr<HostRoutine> routine = found->second.lock();
        routine->self_.reset();
        running_call = due.ticket;
        const Unlocked unlocked;
        result = routine->body_(static_cast<CUresult>(due.status));
      }
      server().send(wire::FinishWork{due.ticket, static_cast<wire::Status>(result)});
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the program's own threads will say
  }
}

HostRoutine::Body host_function_body(CUhostFn function, void* data) {
  require(function != nullptr);
  return [=](CUresult status) {
    if (status != CUDA_SUCCESS) return CUDA_SUCCESS;
    enter_host_function();
    function(data);
    return CUDA_SUCCESS;
  };
}

namespace api {

void cuStreamAddCallback(CUstream handle, CUstreamCallback callback, void* data, unsigned flags) {
  require(callback != nullptr && flags == 0);
  uncaptured_stream(handle);
  launch_host_work(handle, {}, [=](CUresult status) {
    enter_host_function();
    callback(handle, status, data);
    return CUDA_SUCCESS;
  });
}

void cuLaunchHostFunc(CUstream handle, CUhostFn function, void* data) {
  const std::shared_ptr<Stream> stream = stream_for_work(handle);
  if (!stream->captured.capture) {
    return launch_host_work(handle, {}, host_function_body(function, data));
  }
  CUgraphNodeParams parameters{.type = CU_GRAPH_NODE_TYPE_HOST};
  parameters.host = {function, data};
  capture_node(*stream, parameters);
}

}  // namespace api
}  // namespace lanestep::driver
