#include "cli/debug/attachable_server.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <utility>

#include "cli/debug/devices.hpp"
#include "cli/debug/gdb_tools.hpp"
#include "remote/host/gdb_server.hpp"
#include "remote/proxy.hpp"
#include "support/notice.hpp"
#include "support/start_thread.hpp"

namespace lanestep::cli {

AttachableServer::AttachableServer(const device::Options& options) : server_(options) {
  setenv(remote::kAttachVariable, listening_.name.c_str(), 1);
  // Signals are the main thread's, which passes them to the program.
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  thread_ = start_thread([this] { serve_debuggers(); });
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

AttachableServer::~AttachableServer() {
  write_all(ending_.write_end.get(), "!");
  thread_.join();
}

void AttachableServer::serve_debuggers() {
  remote::EventLoop loop;
  bool ended = false;
  loop.add([&] { return ending_.read_end.get(); }, [&] { ended = true; });
  loop.add([&] { return ended ? -1 : listening_.socket.get(); },
           [&] {
             if (auto client = wire::accept_client(listening_.socket.get())) {
               serve(std::move(client->socket));
             }
           });
  while (!ended) loop.run_once();
}

void AttachableServer::serve(Descriptor connection) {
  fcntl(connection.get(), F_SETFL, 0);  // it was accepted as non-blocking
  remote::PacketLink debugger(std::move(connection));
  try {
    if (!device_) device_ = join_simulator(server_, modules_);
    remote::GdbServer host(find_gdbserver("", ""), {0, 1, 2}, nullptr);
    remote::EventLoop loop;
    remote::Proxy proxy(host, *device_, modules_, loop);
    proxy.serve_relay(std::exchange(debugger, {}));
    // A second debugger is turned away, and not left waiting.
    loop.add([&] { return listening_.socket.get(); },
             [&] { wire::accept_client(listening_.socket.get()); });
    while (proxy.is_connected()) loop.run_once();
    proxy.release_all();
  } catch (const std::exception& error) {
    if (debugger.receive()) {
      debugger.send(remote::Relay::refusal(error.what()));
    } else {
      notice(error.what());
    }
  }
}

}  // namespace lanestep::cli
