// The simulated GPUs, served to every process that has client_environment().
//
// One thread, the device thread, owns all state: it answers the programs, runs their streams and
// drives the engine, which spreads a large grid over more cores.
#pragma once

#include <sys/types.h>

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "device/listener.hpp"
#include "device/model.hpp"
#include "device/options.hpp"

namespace lanestep::sim {
struct Launch;
}

namespace lanestep::device {

class Service;

class Server {
 public:
  // Listens at once, but serves nobody before start(). Throws BadInput for impossible options.
  explicit Server(const Options& options);
  // Ends the device thread, even in a kernel or a pause. Programs' later calls fail.
  ~Server();

  // These four are for any thread but the device's, before start() or later. With a listener or a
  // controller, a call returns to the program only after the listeners have been told of it.
  void add_listener(Listener& listener);
  // An engine that has no launch is replaced by one that is made for debugging.
  void set_controller(Controller& controller);
  // The device thread blocks all signals. Our descriptors close on exec.
  void start();

  // The names and values by which our libcuda finds this server.
  std::vector<std::pair<std::string, std::string>> client_environment() const;
  const Options& options() const;

  // From another thread, this returns once the device thread has taken in what the programs have
  // sent so far and stands still. On the device thread it returns at once, and the thread stands
  // still when the listener or controller returns. Pauses do not nest.
  void pause();
  void resume();
  // For a controller or an observer that has to stand still in the middle of its call. False if
  // the server is being destroyed.
  bool wait_while_paused();
  // Runs `task` on the device thread, soon, but not during a pause.
  void post(std::function<void()> task);
  // Makes every launch return only when its kernel has finished. From any thread.
  void set_launch_blocking(bool blocking);

  // The rest is for the device thread, or for any one thread during a pause or before start().
  // The engine is made on first use, for debugging if there is a controller by then.
  sim::Engine& engine();
  bool has_launches();
  std::vector<Process*> processes();
  Process* find_process(pid_t pid);
  // From any thread, for a launch that a server started.
  static const Work& work_of(const sim::Launch& launch);

 private:
  std::unique_ptr<Service> service_;
};

}  // namespace lanestep::device
