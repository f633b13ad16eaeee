// One process's conversation with the server, in shared memory: a ring of requests, which flow one
// way in order, and a slot for each answer that a thread awaits.
//
// A side that has to wait spins for 50 microseconds, but only if the other last ran on another CPU,
// and then sleeps. That gives round trips of under 1 microsecond on two cores and of 7 on one.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "support/bytes.hpp"
#include "support/descriptor.hpp"
#include "wire/ids.hpp"
#include "wire/mapping.hpp"

namespace lanestep::wire {

inline constexpr std::chrono::microseconds kSpinTime{50};

// Zero when no answer is wanted.
using Slot = Id<struct SlotTag>;

// What the server tells the client without being asked.
struct Bulletin {
  std::atomic<bool> listened_to;  // every request is to wait for its answer
  std::atomic<bool> wants_origins;
  std::atomic<bool> launch_blocking;
  std::atomic<bool> has_output;
};

struct ChannelMemory;

struct Answer {
  Status status = Status::Success;
  Bytes body;  // on failure, the explanation
};

// Calls need a lock, except await(). All throw a System error once the server has gone.
class ClientChannel {
 public:
  ClientChannel(Descriptor socket, int memory_file);

  const Bulletin& bulletin() const;

  void send(std::uint32_t type, ByteView body);
  Slot ask(std::uint32_t type, ByteView body);
  void await(Slot slot) const;
  // After await(). Frees the slot.
  Answer take_answer(Slot slot);

  // In a forked child, whose copy of the socket would hide the parent's end from the server.
  void abandon() { socket_.reset(); }

 private:
  void write_frame(std::uint32_t type, Slot slot, ByteView body);
  void write(ByteView bytes);
  void publish();
  void wake_server() const;
  [[noreturn]] void give_up() const;
  void sleep_on(std::atomic<std::uint32_t>& word, std::uint32_t value) const;

  Descriptor socket_;
  Mapping mapping_;
  ChannelMemory* memory_;
  std::uint64_t written_ = 0;
  std::atomic<std::uint64_t> published_ = 0;  // for threads that wait without the lock
  std::uint64_t known_consumed_ = 0;
  std::vector<Slot> free_slots_;
  std::uint32_t slots_made_ = 0;
};

struct Frame {
  std::uint32_t type = 0;
  Slot slot;
  ByteView body;
};

// Trusts nothing in the shared memory, which a program's stray pointer can reach: what is malformed
// throws BadInput.
class ServerChannel {
 public:
  ServerChannel(Descriptor socket, int memory_file);

  static Descriptor make_memory();

  int socket() const { return socket_.get(); }
  Bulletin& bulletin();

  bool has_input() const;
  // Takes in what has been sent so far. Earlier frames' bodies become invalid.
  void receive();
  std::optional<Frame> next_frame();
  void answer(Slot slot, Status status, ByteView body = {});

  bool client_is_on_another_cpu();
  // While this is set, the client makes the socket readable after each request.
  void set_asleep(bool asleep);
  // Empties the socket. False if the client has gone.
  bool drain_socket();

 private:
  void answer_part(Slot slot, Status status, ByteView rest);

  Descriptor socket_;
  Mapping mapping_;
  ChannelMemory* memory_;
  std::uint64_t consumed_ = 0;
  Bytes input_;
  std::size_t parsed_ = 0;
  struct LongAnswer {
    Status status;
    Bytes body;
    std::size_t sent = 0;
  };
  std::unordered_map<Slot, LongAnswer> long_answers_;
};

}  // namespace lanestep::wire
