// What programs do with the simulated GPUs, told to checkers and debuggers as it happens.
//
// Every call is made on the device thread. To hold the device, and the program inside its CUDA
// call, a listener calls Server::pause() and returns: nothing more happens until resume().
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "device/model.hpp"

namespace lanestep::sim {
class Engine;
struct Fault;
struct Hang;
struct Outcome;
}  // namespace lanestep::sim

namespace lanestep::device {

enum class ContextEvent { Created, Pushed, Popped, Destroyed };

// By the program, or along with its context or module.
enum class FreeCause { Call, ContextDestroyed, ModuleUnloaded };

// A runtime or driver call that is about to return an error. "Not ready" is not one.
struct ApiFailure {
  std::string call;  // "cudaMalloc"
  int code = 0;
  std::string code_name;  // "cudaErrorMemoryAllocation"
  std::string detail;     // "gridDim.y is 65536, and the limit is 65535"; may be empty
  std::string kernel;     // of a refused launch, mangled
  Origin origin;
};

// Memory that a library call was to use, and that is not inside one allocation.
struct BadOperand {
  DeviceAddress address;
  std::string message;  // "cublasSgemm reads A as 4 runs of 16 bytes..."
};

// Something that one of our client libraries tells listeners; see lanestepAnnotate.
struct Annotation {
  std::string topic;
  Bytes data;
  Origin origin;
};

class Listener {
 public:
  virtual ~Listener() = default;

  // Whether calls should record their Origin, which costs them some microseconds.
  virtual bool wants_origins() const { return false; }

  virtual void on_process_started(Process&) {}
  // The program is calling exit(), and is held there: its mappings can still be read.
  virtual void on_process_exiting(Process&) {}
  // It is gone, however it ended. Its state is still whole; no more is told of it.
  virtual void on_process_ended(Process&) {}

  virtual void on_context(const Context&, ContextEvent, const Origin&) {}
  // Before any of its kernels can be queued, and after its variables were allocated.
  virtual void on_module_loaded(const Module&) {}
  virtual void on_module_unloading(const Module&) {}

  virtual void on_allocated(Process&, const Allocation&) {}
  virtual void on_freeing(Process&, const Allocation&, FreeCause, const Origin&) {}

  // Every Work is queued, then starts, then finishes. Work that a failed context drops goes from
  // queued to finished. A graph's nodes are queued when it is launched.
  virtual void on_work_queued(const Work&) {}
  // Nothing of it has happened yet. A launch is in the engine, but has run no instruction: this is
  // the time to attach observers to Server::engine().
  virtual void on_work_starting(const Work&) {}
  // Whoever waits for it does not know yet.
  virtual void on_work_finished(const Work&, Status) {}
  // The host now knows that this work, and so all that is ordered before it, has finished.
  // A host function that starts is told of here too, as it may pass that on to any thread.
  virtual void on_host_synchronised(Process&, std::span<const WorkId>) {}

  // Just before the context fails. True if the user has been told, so that the server need not.
  virtual bool on_fault(const Work&, const sim::Fault&) { return false; }
  // The same. Only a certain hang fails the context.
  virtual bool on_hang(const Work&, const sim::Hang&) { return false; }
  // The same, in place of on_work_starting.
  virtual bool on_bad_operand(const Work&, const BadOperand&) { return false; }

  virtual void on_api_failure(Process&, const ApiFailure&) {}
  virtual void on_annotation(Process&, const Annotation&) {}
};

// Takes over running the kernels, as a debugger must.
class Controller {
 public:
  virtual ~Controller() = default;

  // Called on the device thread in place of Engine::run, again and again while a launch is
  // unfinished. It should return within milliseconds, unless it is in Server::wait_while_paused():
  // only between two calls does the server answer programs, copy memory and start launches. The
  // server acts on Finished, and on Faulted and Hung, which become the context's sticky error.
  virtual sim::Outcome run(sim::Engine& engine) = 0;

  // The values of pointers to the module's functions, by index. Empty leaves it to the engine.
  virtual std::vector<CodeAddress> function_addresses(const Module& /*not_yet_loaded*/) {
    return {};
  }
};

}  // namespace lanestep::device
