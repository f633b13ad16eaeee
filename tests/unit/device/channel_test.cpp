// What a stray write can do to a message, at moments that a real program meets only by chance.
#include "wire/channel.hpp"

#include <gtest/gtest.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <thread>

#include "support/error.hpp"

namespace lanestep::wire {
namespace {

constexpr std::string_view kMessage = "a message of odd length";

std::array<int, 2> connected_sockets() {
  std::array<int, 2> ends{};
  EXPECT_EQ(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), 0);
  return ends;
}

struct StrayWrite : testing::Test {
  void clear_in_message(std::size_t offset) {
    const auto found = std::ranges::search(shared, bytes_of(kMessage));
    ASSERT_FALSE(found.empty());
    *(found.begin() + static_cast<std::ptrdiff_t>(offset)) = 0;
  }

  Descriptor memory = ServerChannel::make_memory();
  std::array<int, 2> sockets = connected_sockets();
  ClientChannel client{Descriptor(sockets[0]), memory.get()};
  ServerChannel server{Descriptor(sockets[1]), memory.get()};
  Mapping mapping{memory.get(), 0, 2 << 20};
  MutableByteView shared{mapping.data(), 2 << 20};
};

TEST_F(StrayWrite, InARequestIsNoticed) {
  client.send(1, bytes_of(kMessage));
  clear_in_message(kMessage.size() - 1);
  server.receive();
  EXPECT_THROW(server.next_frame(), Error);
}

TEST_F(StrayWrite, InAnAnswerIsNoticed) {
  const Slot slot = client.ask(1, {});
  server.answer(slot, Status::Success, bytes_of(kMessage));
  clear_in_message(3);
  client.await(slot);
  EXPECT_THROW(client.take_answer(slot), Error);
}

TEST_F(StrayWrite, CannotHideARequest) {
  const Slot slot = client.ask(1, {});
  std::ranges::fill(shared.first(8), 0);
  ASSERT_FALSE(server.has_input());
  const std::jthread serving([&] {
    while (!server.has_input()) std::this_thread::yield();
    server.answer(slot, Status::Success, bytes_of(kMessage));
  });
  client.await(slot);
  EXPECT_EQ(text_of(client.take_answer(slot).body), kMessage);
}

}  // namespace
}  // namespace lanestep::wire
