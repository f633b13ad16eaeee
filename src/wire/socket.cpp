#include "wire/socket.hpp"

#include <fmt/format.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstring>

#include "support/error.hpp"
#include "wire/messages.hpp"

namespace lanestep::wire {
namespace {

constexpr const char* kRunUnderLanestep = "Start the program with `lanestep run PROGRAM`.";

struct AbstractAddress {
  explicit AbstractAddress(const std::string& name) {
    const std::size_t length = name.copy(&address.sun_path[1], sizeof(address.sun_path) - 1);
    size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length);
  }
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address); }

  sockaddr_un address{.sun_family = AF_UNIX};
  socklen_t size = 0;
};

// The greeting: the protocol's version, with two descriptors attached.
struct Greeting {
  using Files = std::array<int, 2>;

  Greeting() = default;
  Greeting(const Greeting&) = delete;

  std::uint32_t version = kProtocolVersion;
  iovec data{&version, sizeof(version)};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(Files))> control{};
  msghdr message{.msg_iov = &data,
                 .msg_iovlen = 1,
                 .msg_control = control.data(),
                 .msg_controllen = control.size()};
};

Descriptor make_socket(int flags) {
  Descriptor result(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0));
  if (!result) throw_errno("make a socket");
  return result;
}

std::optional<pid_t> peer_of_same_user(int socket) {
  ucred peer{};
  socklen_t size = sizeof(peer);
  if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.uid != geteuid()) {
    return std::nullopt;
  }
  return peer.pid;
}

}  // namespace

ListeningSocket listen_for_clients() {
  std::uint64_t random = 0;
  if (getrandom(&random, sizeof(random), 0) < 0) throw_errno("get a random number");
  ListeningSocket result{make_socket(SOCK_NONBLOCK),
                         fmt::format("lanestep-{}-{:016x}", getpid(), random)};
  const AbstractAddress address(result.name);
  if (bind(result.socket.get(), address.get(), address.size) != 0 ||
      listen(result.socket.get(), SOMAXCONN) != 0) {
    throw_errno("listen for programs");
  }
  return result;
}

std::optional<AcceptedClient> accept_client(int listening) {
  Descriptor socket(accept4(listening, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  if (!socket) return std::nullopt;
  const std::optional<pid_t> pid = peer_of_same_user(socket.get());
  if (!pid) return std::nullopt;
  return AcceptedClient{std::move(socket), *pid};
}

Descriptor connect_to_server(const std::string& name) {
  Descriptor socket = make_socket(0);
  const AbstractAddress address(name);
  if (TEMP_FAILURE_RETRY(connect(socket.get(), address.get(), address.size)) != 0) {
    throw_errno("reach the simulated GPU", kRunUnderLanestep);
  }
  if (!peer_of_same_user(socket.get())) {
    throw Error(ErrorKind::System, "the simulated GPU belongs to another user", kRunUnderLanestep);
  }
  return socket;
}

bool send_files(int socket, int channel, int storage) {
  Greeting greeting;
  const Greeting::Files files{channel, storage};
  cmsghdr* header = CMSG_FIRSTHDR(&greeting.message);
  header->cmsg_len = CMSG_LEN(sizeof(files));
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(header), files.data(), sizeof(files));
  return sendmsg(socket, &greeting.message, MSG_NOSIGNAL) > 0;
}

SharedFiles receive_files(int socket) {
  Greeting greeting;
  const ssize_t size = TEMP_FAILURE_RETRY(recvmsg(socket, &greeting.message, MSG_CMSG_CLOEXEC));
  const cmsghdr* header = CMSG_FIRSTHDR(&greeting.message);
  Greeting::Files files{};
  if (size <= 0 || header == nullptr || header->cmsg_len != CMSG_LEN(sizeof(files))) {
    throw Error(ErrorKind::System, "the simulated GPU did not answer",
                "It has ended, or lacks memory or descriptors: see `ulimit -v` and `ulimit -n`.");
  }
  std::memcpy(files.data(), CMSG_DATA(header), sizeof(files));
  SharedFiles result{Descriptor(files[0]), Descriptor(files[1])};
  if (greeting.version != kProtocolVersion) {
    throw Error(ErrorKind::System, "this libcuda belongs to another version of lanestep",
                "Remove its folder from LD_LIBRARY_PATH and LD_PRELOAD.");
  }
  return result;
}

}  // namespace lanestep::wire
