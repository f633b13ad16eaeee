// This process's link to the server. A failed request throws its Failure.
#pragma once

#include "client/driver/api.hpp"
#include "wire/channel.hpp"
#include "wire/codec.hpp"
#include "wire/messages.hpp"
#include "wire/socket.hpp"

namespace lanestep::driver {

class Connection {
 public:
  // Does nothing if it is open. As with NVIDIA's driver, a forked child cannot use what its parent
  // opened, nor open its own.
  static void open();
  static bool is_open();
  // Whether the program has called exit since it was opened.
  static bool is_exiting();

  const wire::Machine& machine() const { return machine_; }
  const wire::Bulletin& bulletin() const { return channel_.bulletin(); }
  bool is_listened_to() const { return bulletin().listened_to; }
  int storage_file() const { return files_.storage.get(); }

  // Does not wait, unless the server has listeners.
  template <typename Message>
  void send(const Message& message) {
    send_bytes(wire::kTypeOf<Message>, serialise(message));
  }

  // For what the server answers at once. It keeps the lock.
  template <typename Message>
  auto ask(const Message& message) {
    const Bytes body = checked(ask_bytes(wire::kTypeOf<Message>, serialise(message), false));
    if constexpr (requires { typename Message::Reply; }) {
      return wire::decoded<typename Message::Reply>(body);
    }
  }

  // For what waits on the device. Other threads may change anything meanwhile.
  template <typename Message>
  wire::Answer await(const Message& message) {
    return ask_bytes(wire::kTypeOf<Message>, serialise(message), true);
  }

  // Passes on what kernels have printed.
  void flush_output();

  static Bytes checked(wire::Answer answer);

 private:
  explicit Connection(Descriptor socket);

  template <typename Message>
  ByteView serialise(const Message& message) {
    buffer_.clear();
    wire::encode(buffer_, message);
    return buffer_;
  }
  void send_bytes(std::uint32_t type, ByteView body);
  wire::Answer ask_bytes(std::uint32_t type, ByteView body, bool unlock);

  wire::SharedFiles files_;
  wire::ClientChannel channel_;
  wire::Machine machine_;
  Bytes buffer_;
};

// Only once it is open.
Connection& server();

// For destructors, which must not throw: if the server has gone, so has what it was to release.
template <typename Message>
void send_if_possible(const Message& message) noexcept {
  try {
    server().send(message);
  } catch (...) {  // NOLINT(bugprone-empty-catch)
  }
}

}  // namespace lanestep::driver
