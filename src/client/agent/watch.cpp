#include "client/agent/watch.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <unordered_map>

#include "client/agent/launch_server.hpp"
#include "support/error.hpp"
#include "support/notice.hpp"
#include "wire/socket.hpp"

namespace lanestep::agent {
namespace {

namespace protocol = wire::capture;

struct KernelTally {
  std::string name;
  bool matches = false;
  std::uint64_t launches = 0;
};

// The launch that this thread is in the middle of, if it is of interest.
struct OpenLaunch {
  std::string kernel;
  std::uint64_t earlier_launches = 0;
  std::unique_ptr<LaunchServer> server;  // null while looking for a fault
  std::unique_lock<std::mutex> lock;     // keeps other threads' launches out meanwhile
};

thread_local OpenLaunch* open_launch = nullptr;

class Watch {
 public:
  explicit Watch(const std::string& socket)
      : link_(wire::connect_to_server(socket)), plan_(link_.receive<protocol::Plan>()) {}

  bool is_active() const { return is_active_; }

  void before_launch(const LaunchCall& call) {
    std::unique_lock lock(mutex_);
    if (!is_active_) return;
    KernelTally& kernel = tally_of(call.function);
    if (!kernel.matches) return;
    if (is_capturing_graph(call.stream)) return send(protocol::WentIntoGraph{});
    auto launch = std::make_unique<OpenLaunch>(OpenLaunch{kernel.name, kernel.launches++});
    if (matching_launches_++ < plan_.skip) return;
    // Another thread may hold Python's lock while it waits for this one, or run what the GPU
    // awaits.
    lock.unlock();
    if (plan_.finds_fault) {
      if (synchronise() == CUDA_SUCCESS) open_launch = launch.release();
      return;
    }
    launch->server = std::make_unique<LaunchServer>(call, launch->kernel);
    lock.lock();
    if (!is_active_) return;
    if (const CUresult earlier = synchronise(); earlier != CUDA_SUCCESS) {
      throw Error(ErrorKind::System, "earlier work had already failed with " + error_name(earlier),
                  "--on-fault finds and saves the launch that faults.");
    }
    send(launch->server->announcement());
    obey(launch->server->serve(link_));
    if (!is_active_) return;
    launch->lock = std::move(lock);
    open_launch = launch.release();
  }

  void after_launch(const OpenLaunch& launch, CUresult result) {
    const CUresult outcome = result == CUDA_SUCCESS ? synchronise() : result;
    if (launch.server) {
      send(protocol::Finished{error_name(outcome), result == CUDA_SUCCESS});
      return obey(launch.server->serve(link_));
    }
    // On a device that blocks launches, the launch itself brings the fault.
    if (outcome == CUDA_SUCCESS || synchronise() == CUDA_SUCCESS) return;
    const std::lock_guard lock(mutex_);
    send(protocol::Faulted{launch.kernel, launch.earlier_launches, error_name(outcome)});
    is_active_ = false;
  }

  // It takes no lock, since an exit unloads the modules.
  void forget_functions() { are_functions_stale_ = true; }

  void stop(const protocol::Note& last_word) {
    const std::lock_guard lock(mutex_);
    send_last(last_word);
  }

  // A launch that is being saved holds the lock, and may never end: this very thread may be in it.
  // lanestep then learns of the exit when the link closes.
  void on_exit() {
    if (::getpid() != process_) return;
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (lock) send_last(protocol::Exiting{matching_launches_});
  }

 private:
  void send(const protocol::Note& note) { link_.send(note); }

  void send_last(const protocol::Note& note) {
    try {
      if (is_active_.exchange(false)) send(note);
    } catch (const protocol::LinkClosed&) {
      // lanestep has gone, and needs to know nothing.
    }
  }

  static bool is_capturing_graph(CUstream stream) {
    if (stream == nullptr || stream == CU_STREAM_LEGACY) return false;
    auto status = CU_STREAM_CAPTURE_STATUS_NONE;
    DRIVER(cuStreamIsCapturing, stream, &status);
    return status != CU_STREAM_CAPTURE_STATUS_NONE;
  }

  KernelTally& tally_of(CUfunction function) {
    if (are_functions_stale_.exchange(false)) by_function_.clear();
    if (const auto known = by_function_.find(function); known != by_function_.end()) {
      return *known->second;
    }
    const std::string name = kernel_name(function);
    const auto [entry, is_new] = by_name_.try_emplace(name, KernelTally{name});
    if (is_new && !name.empty()) {
      send(protocol::KernelSeen{name});
      entry->second.matches = link_.receive<bool>();
    }
    return *(by_function_[function] = &entry->second);
  }

  void obey(protocol::Proceed order) {
    if (order == protocol::Proceed::LeaveAlone) is_active_ = false;
    if (order != protocol::Proceed::EndProgram) return;
    std::fflush(nullptr);
    ::_exit(EXIT_SUCCESS);
  }

  std::mutex mutex_;
  protocol::Link link_;
  const protocol::Plan plan_;
  const pid_t process_ = ::getpid();
  std::atomic<bool> is_active_ = true;
  std::atomic<bool> are_functions_stale_ = false;
  std::atomic<std::uint64_t> matching_launches_ = 0;
  std::unordered_map<std::string, KernelTally> by_name_;
  std::unordered_map<CUfunction, KernelTally*> by_function_;
};

// Null if lanestep cannot be reached, as when this process has outlived it.
Watch* the_watch() {
  static Watch* const watch = []() -> Watch* {
    const char* socket = std::getenv(protocol::kSocketVariable);
    try {
      Watch* connected = socket != nullptr ? new Watch(socket) : nullptr;
      if (connected != nullptr) std::atexit([] { the_watch()->on_exit(); });
      return connected;
    } catch (...) {
      return nullptr;
    }
  }();
  return watch;
}

}  // namespace

bool is_watching() { return the_watch() != nullptr && the_watch()->is_active(); }

void give_up() {
  std::string reason = "lanestep has gone";
  try {
    throw;
  } catch (const std::exception& error) {
    reason = error.what();
  } catch (...) {
    // The link has closed.
  }
  the_watch()->stop(protocol::GaveUp{reason});
}

void before_launch(const LaunchCall& call) { the_watch()->before_launch(call); }

void after_launch(CUresult result) {
  const std::unique_ptr<OpenLaunch> launch(std::exchange(open_launch, nullptr));
  if (launch) the_watch()->after_launch(*launch, result);
}

void forget_functions() { the_watch()->forget_functions(); }

}  // namespace lanestep::agent
