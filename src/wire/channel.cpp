#include "wire/channel.hpp"

#include <immintrin.h>
#include <linux/futex.h>
#include <poll.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <cstring>

#include "support/error.hpp"
#include "support/notice.hpp"

namespace lanestep::wire {
namespace {

constexpr std::size_t kCacheLine = 64;
constexpr std::size_t kRingSize = std::size_t{1} << 20;
constexpr std::size_t kSlotCount = 4096;
constexpr std::size_t kSlotCapacity = 16 * 1024 - kCacheLine;
// Asks for the next part of an answer that is longer than a slot.
constexpr std::uint32_t kNextPart = ~std::uint32_t{0};

// The values of a word that one side waits on. A stray write is unlikely to leave one of them.
enum Signal : std::uint32_t { kPending = 0x5167'4a10, kSleeping, kRaised };

constexpr std::uint64_t kOdd = 0x9e37'79b9'7f4a'7c15;

// A message that a stray write has changed may still be well formed, and would then be obeyed.
std::uint64_t checksum_of(ByteView bytes, std::uint64_t sum = 0) {
  const auto add = [&](const std::uint8_t* from, std::size_t size) {
    std::uint64_t word = 0;
    std::copy_n(from, size, reinterpret_cast<std::uint8_t*>(&word));
    sum = (std::rotl(sum, 23) ^ ~word) * kOdd;
  };
  for (; bytes.size() >= sizeof sum; bytes = bytes.subspan(sizeof sum))
    add(bytes.data(), sizeof sum);
  add(bytes.data(), bytes.size());
  return sum;
}

std::uint64_t checksum_of_answer(Status status, std::uint64_t size, ByteView part) {
  return checksum_of(part, size * kOdd + static_cast<std::uint64_t>(status));
}

// The seal covers its place in the stream: neither a stray write nor an old frame passes for one.
struct FrameHeader {
  std::uint64_t size;
  std::uint32_t type;
  Slot slot;
  std::uint64_t checksum;  // of the body
  std::uint64_t seal;

  std::uint64_t seal_at(std::uint64_t place) const {
    return ((~place * kOdd + size) * kOdd + type) * kOdd + slot.value;
  }
};

constexpr const char* kOverwritten =
    "the program overwrote the memory that it shares with the simulated GPU";
constexpr const char* kFindStrayWrite =
    "Look for a stray pointer in its host code, with AddressSanitizer or Valgrind.";

struct alignas(kCacheLine) AnswerSlot {
  std::atomic<std::uint32_t> signal;
  Status status;
  std::uint64_t size;  // of this part and all later ones
  std::uint64_t checksum;
  std::array<std::uint8_t, kSlotCapacity> data;
};

[[noreturn]] void throw_server_gone() {
  throw Error(ErrorKind::System, "the simulated GPU has gone",
              "The lanestep that started this program has ended, or has said why.");
}

void raise_signal(std::atomic<std::uint32_t>& signal) {
  if (signal.exchange(kRaised) == kSleeping) syscall(SYS_futex, &signal, FUTEX_WAKE, 1);
}

}  // namespace

struct ChannelMemory {
  alignas(kCacheLine) std::atomic<std::uint64_t> written;
  alignas(kCacheLine) std::atomic<std::uint64_t> consumed;
  std::atomic<std::uint32_t> room_signal;
  alignas(kCacheLine) std::atomic<std::uint32_t> server_asleep;
  std::atomic<int> server_cpu;
  std::atomic<int> client_cpu;
  Bulletin bulletin;
  alignas(kCacheLine) std::array<std::uint8_t, kRingSize> ring;
  std::array<AnswerSlot, kSlotCount> slots;
};

namespace {

// Writing only on a change leaves the line in both caches.
int note_cpu(std::atomic<int>& word) {
  const int cpu = sched_getcpu();
  if (word.load(std::memory_order_relaxed) != cpu) word.store(cpu, std::memory_order_relaxed);
  return cpu;
}

}  // namespace

ClientChannel::ClientChannel(Descriptor socket, int memory_file)
    : socket_(std::move(socket)),
      mapping_(memory_file, 0, sizeof(ChannelMemory)),
      memory_(reinterpret_cast<ChannelMemory*>(mapping_.data())) {}

const Bulletin& ClientChannel::bulletin() const { return memory_->bulletin; }

void ClientChannel::send(std::uint32_t type, ByteView body) { write_frame(type, {}, body); }

Slot ClientChannel::ask(std::uint32_t type, ByteView body) {
  if (free_slots_.empty()) {
    if (slots_made_ + 1 == kSlotCount) throw_unsupported("too many threads wait in CUDA calls");
    free_slots_.push_back({++slots_made_});
  }
  const Slot slot = free_slots_.back();
  free_slots_.pop_back();
  write_frame(type, slot, body);
  return slot;
}

void ClientChannel::await(Slot slot) const {
  std::atomic<std::uint32_t>& signal = memory_->slots[slot.value].signal;
  if (note_cpu(memory_->client_cpu) != memory_->server_cpu.load(std::memory_order_relaxed)) {
    const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
    while (signal != kRaised && std::chrono::steady_clock::now() < deadline) _mm_pause();
  }
  std::uint32_t expected = kPending;
  signal.compare_exchange_strong(expected, kSleeping);
  while (signal == kSleeping) sleep_on(signal, kSleeping);
  if (signal != kRaised) give_up();
}

// This thread may have no caller to tell, and others may be waiting for its next step.
void ClientChannel::give_up() const {
  notice_once(Error(ErrorKind::System, kOverwritten, kFindStrayWrite).what());
  shutdown(socket_.get(), SHUT_RDWR);
  throw_server_gone();
}

Answer ClientChannel::take_answer(Slot slot) {
  const AnswerSlot& from = memory_->slots[slot.value];
  Answer answer{from.status};
  while (true) {
    const std::uint64_t size = from.size;
    const std::size_t part = std::min<std::uint64_t>(size, kSlotCapacity);
    answer.body.insert(answer.body.end(), from.data.data(), from.data.data() + part);
    const ByteView copied = ByteView(answer.body).last(part);
    if (from.checksum != checksum_of_answer(answer.status, size, copied)) give_up();
    if (part == size) break;
    write_frame(kNextPart, slot, {});
    await(slot);
  }
  free_slots_.push_back(slot);
  return answer;
}

void ClientChannel::write_frame(std::uint32_t type, Slot slot, ByteView body) {
  if (slot.value != 0) memory_->slots[slot.value].signal = kPending;
  FrameHeader header{body.size(), type, slot, checksum_of(body)};
  header.seal = header.seal_at(written_);
  write({reinterpret_cast<const std::uint8_t*>(&header), sizeof(header)});
  write(body);
  publish();
}

void ClientChannel::write(ByteView bytes) {
  while (!bytes.empty()) {
    while (written_ - known_consumed_ == kRingSize) {
      publish();
      memory_->room_signal = kSleeping;
      known_consumed_ = std::clamp(memory_->consumed.load(), known_consumed_, written_);
      if (written_ - known_consumed_ == kRingSize) sleep_on(memory_->room_signal, kSleeping);
    }
    const std::size_t start = written_ % kRingSize;
    const std::size_t part =
        std::min({bytes.size(), kRingSize - start, kRingSize - (written_ - known_consumed_)});
    std::memcpy(&memory_->ring[start], bytes.data(), part);
    written_ += part;
    bytes = bytes.subspan(part);
  }
}

void ClientChannel::publish() {
  note_cpu(memory_->client_cpu);
  memory_->written = written_;
  published_.store(written_, std::memory_order_release);
  if (memory_->server_asleep != 0 && memory_->server_asleep.exchange(0) != 0) wake_server();
}

void ClientChannel::wake_server() const {
  ::send(socket_.get(), "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

void ClientChannel::sleep_on(std::atomic<std::uint32_t>& word, std::uint32_t value) const {
  const timespec patience{.tv_nsec = 200'000'000};
  if (syscall(SYS_futex, &word, FUTEX_WAIT, value, &patience) == 0 || errno != ETIMEDOUT) return;
  pollfd state{.fd = socket_.get(), .events = POLLRDHUP};
  if (poll(&state, 1, 0) > 0 && word == value) throw_server_gone();
  // A stray write may have hidden the last requests from the server, or that it sleeps.
  const std::uint64_t published = published_;
  if (std::uint64_t shown = memory_->written; shown < published) {
    memory_->written.compare_exchange_strong(shown, published);
  }
  wake_server();
}

ServerChannel::ServerChannel(Descriptor socket, int memory_file)
    : socket_(std::move(socket)),
      mapping_(memory_file, 0, sizeof(ChannelMemory)),
      memory_(reinterpret_cast<ChannelMemory*>(mapping_.data())) {}

Descriptor ServerChannel::make_memory() {
  return make_memory_file("lanestep-channel", sizeof(ChannelMemory));
}

Bulletin& ServerChannel::bulletin() { return memory_->bulletin; }

bool ServerChannel::has_input() const { return memory_->written != consumed_; }

void ServerChannel::receive() {
  const std::uint64_t written = memory_->written;
  if (written - consumed_ > kRingSize) throw_bad_input(kOverwritten, kFindStrayWrite);
  input_.erase(input_.begin(), input_.begin() + static_cast<std::ptrdiff_t>(parsed_));
  parsed_ = 0;
  if (input_.empty() && input_.capacity() > 2 * kRingSize) input_.shrink_to_fit();
  while (consumed_ != written) {
    const std::uint8_t* start = &memory_->ring[consumed_ % kRingSize];
    const std::size_t part = std::min(written - consumed_, kRingSize - consumed_ % kRingSize);
    input_.insert(input_.end(), start, start + part);
    consumed_ += part;
  }
  memory_->consumed = consumed_;
  if (memory_->room_signal == kSleeping) raise_signal(memory_->room_signal);
}

std::optional<Frame> ServerChannel::next_frame() {
  while (input_.size() - parsed_ >= sizeof(FrameHeader)) {
    ByteReader in(ByteView(input_).subspan(parsed_), "a request");
    const auto header = in.read<FrameHeader>();
    const std::uint64_t place = consumed_ - (input_.size() - parsed_);
    if (header.seal != header.seal_at(place) || header.slot.value >= kSlotCount) {
      throw_bad_input(kOverwritten, kFindStrayWrite);
    }
    if (header.size > in.remaining()) break;
    const Frame frame{header.type, header.slot, in.take(header.size)};
    if (header.checksum != checksum_of(frame.body)) throw_bad_input(kOverwritten, kFindStrayWrite);
    parsed_ += in.offset();
    if (frame.type != kNextPart) return frame;

    const auto found = long_answers_.find(frame.slot);
    if (found == long_answers_.end()) throw_bad_input(kOverwritten, kFindStrayWrite);
    LongAnswer& answer = found->second;
    answer.sent += kSlotCapacity;
    answer_part(frame.slot, answer.status, ByteView(answer.body).subspan(answer.sent));
    if (answer.body.size() - answer.sent <= kSlotCapacity) long_answers_.erase(found);
  }
  return std::nullopt;
}

void ServerChannel::answer(Slot slot, Status status, ByteView body) {
  if (slot.value == 0) return;
  if (body.size() > kSlotCapacity) long_answers_[slot] = {status, {body.begin(), body.end()}};
  answer_part(slot, status, body);
}

void ServerChannel::answer_part(Slot slot, Status status, ByteView rest) {
  AnswerSlot& to = memory_->slots[slot.value];
  to.status = status;
  to.size = rest.size();
  const ByteView part = rest.first(std::min(rest.size(), kSlotCapacity));
  to.checksum = checksum_of_answer(status, rest.size(), part);
  std::ranges::copy(part, to.data.begin());
  note_cpu(memory_->server_cpu);
  raise_signal(to.signal);
}

bool ServerChannel::client_is_on_another_cpu() {
  return note_cpu(memory_->server_cpu) != memory_->client_cpu.load(std::memory_order_relaxed);
}

void ServerChannel::set_asleep(bool asleep) { memory_->server_asleep = asleep ? 1 : 0; }

bool ServerChannel::drain_socket() {
  // The client may be waiting for room that a stray write has hidden.
  memory_->consumed = consumed_;
  std::array<char, 64> bytes{};
  const ssize_t size = recv(socket_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT);
  return size > 0 || (size < 0 && (errno == EAGAIN || errno == EINTR));
}

}  // namespace lanestep::wire
