#include "client/driver/connection.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <limits>

#include "support/notice.hpp"
#include "support/split.hpp"

namespace lanestep::driver {
namespace {

// Never destroyed: other threads and the program's destructors call CUDA to the very end.
Connection* connection = nullptr;
bool is_forked_child = false;
std::atomic<bool> has_begun_exit = false;

// The simulated GPUs are all alike, so CUDA_VISIBLE_DEVICES only says how many there are. As with
// NVIDIA's driver, the list ends at the first entry that can name no device.
unsigned most_visible_devices() {
  const char* list = std::getenv("CUDA_VISIBLE_DEVICES");
  if (list == nullptr) return std::numeric_limits<unsigned>::max();
  const std::vector<std::string_view> entries = split(list, ',');
  const auto names_device = [](std::string_view entry) {
    return entry.find_first_of("0123456789") == 0 || entry.starts_with("GPU-") ||
           entry.starts_with("MIG-");
  };
  return std::ranges::find_if_not(entries, names_device) - entries.begin();
}

}  // namespace

Connection::Connection(Descriptor socket)
    : files_(wire::receive_files(socket.get())), channel_(std::move(socket), files_.channel.get()) {
  files_.channel.reset();
  machine_ = ask(wire::Hello{});
  machine_.gpus = std::min(machine_.gpus, most_visible_devices());
}

void Connection::open() {
  if (is_forked_child) fail(CUDA_ERROR_NOT_INITIALIZED, "CUDA was initialised before a fork");
  if (connection != nullptr) return;
  if (most_visible_devices() == 0) fail(CUDA_ERROR_NO_DEVICE, "CUDA_VISIBLE_DEVICES names none");
  const char* name = std::getenv(wire::kServerVariable);
  try {
    if (name == nullptr) {
      throw_bad_input("this libcuda is lanestep's, and there is no simulated GPU",
                      "Start the program with `lanestep run PROGRAM`.");
    }
    connection = new Connection(wire::connect_to_server(name));
  } catch (const Error& error) {
    notice_once(error.what());
    fail(CUDA_ERROR_NO_DEVICE);
  }
  std::atexit([] { has_begun_exit = true; });
  pthread_atfork([] { library_lock().lock(); }, [] { library_lock().unlock(); },
                 [] {
                   is_forked_child = true;
                   connection->channel_.abandon();
                   connection->files_.storage.reset();
                   library_lock().unlock();
                 });
}

bool Connection::is_open() { return connection != nullptr && !is_forked_child; }

bool Connection::is_exiting() { return has_begun_exit; }

Connection& server() {
  Call::require_initialised();
  return *connection;
}

void Connection::send_bytes(std::uint32_t type, ByteView body) {
  if (is_listened_to()) {
    checked(ask_bytes(type, body, false));
  } else {
    channel_.send(type, body);
  }
}

wire::Answer Connection::ask_bytes(std::uint32_t type, ByteView body, bool unlock) {
  constexpr std::size_t kLargestKeptBuffer = std::size_t{1} << 20;
  const wire::Slot slot = channel_.ask(type, body);
  if (body.size() > kLargestKeptBuffer) buffer_ = Bytes();
  if (unlock) {
    const Unlocked unlocked;
    channel_.await(slot);
  } else {
    channel_.await(slot);
  }
  return channel_.take_answer(slot);
}

Bytes Connection::checked(wire::Answer answer) {
  if (answer.status != wire::Status::Success) {
    fail(static_cast<CUresult>(answer.status), std::string(text_of(answer.body)));
  }
  return std::move(answer.body);
}

void Connection::flush_output() {
  if (!bulletin().has_output) return;
  const wire::FetchOutput::Reply printed = ask(wire::FetchOutput{});
  // A thread that holds stdout's lock may be about to call CUDA.
  const Unlocked unlocked;
  std::fwrite(printed.output.data(), 1, printed.output.size(), stdout);
  std::fflush(stdout);
  std::fwrite(printed.errors.data(), 1, printed.errors.size(), stderr);
}

}  // namespace lanestep::driver
