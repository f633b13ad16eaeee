#include "remote/relay.hpp"

#include <fmt/format.h>

#include "remote/protocol/encoding.hpp"
#include "remote/protocol/execution.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/notice.hpp"
#include "wire/socket.hpp"

namespace lanestep::remote {
namespace {

constexpr std::string_view kRefusalMark = "E.lanestep:";

std::string attach_socket_of(std::int64_t pid) {
  try {
    const std::string environment = read_file(fmt::format("/proc/{}/environ", pid));
    for (const std::string_view entry : split(environment, '\0')) {
      if (const auto [name, value] = cut(entry, '='); name == kAttachVariable) {
        return std::string(value);
      }
    }
  } catch (const Error&) {
    // gdbserver will say why this process cannot be attached to.
  }
  return {};
}

std::optional<std::string> reason_of_refusal(std::string_view reply) {
  if (!reply.starts_with(kRefusalMark)) return std::nullopt;
  return from_hex(reply.substr(kRefusalMark.size()));
}

bool is_resume(std::string_view packet) {
  return packet.starts_with("vCont;") || packet == "bs" || packet == "bc";
}

}  // namespace

std::string Relay::refusal(std::string_view reason) {
  return std::string(kRefusalMark) + to_hex(reason);
}

bool Relay::open(std::int64_t pid) {
  const std::string socket = attach_socket_of(pid);
  if (socket.empty()) return false;
  pid_ = pid;
  pending_.reset();
  link_ = PacketLink(wire::connect_to_server(socket));
  exchange("QStartNoAckMode");
  link_.stop_acknowledging();
  return true;
}

std::string Relay::exchange(std::string_view packet) {
  link_.send(packet);
  std::optional<Packet> reply = link_.receive();
  if (!reply) {
    throw Error(ErrorKind::System, "the `lanestep run` of this program does not take a debugger",
                "It may have one already.");
  }
  if (const auto reason = reason_of_refusal(reply->payload))
    throw Error(ErrorKind::System, *reason);
  return std::move(reply->payload);
}

void Relay::forward(const Packet& packet) {
  if (packet.kind == Packet::Kind::Interrupt) return link_.send_interrupt();
  pending_ = packet.payload;
  link_.send(packet.payload);
}

bool Relay::is_last(std::string_view reply) const {
  const std::string process = fmt::format("{:x}", pid_);
  if (is_resume(*pending_)) {
    return reply.find_first_of("WX") == 0 && StopReply::parse(reply).thread().pid == pid_;
  }
  if (*pending_ == "vAttach;" + process) return is_error_reply(reply);
  return reply == "OK" && (*pending_ == "D;" + process || *pending_ == "vKill;" + process);
}

void Relay::pass_replies(PacketLink& gdb) {
  link_.read_some();
  while (const std::optional<Packet> reply = link_.take()) {
    const std::optional<std::string> reason = reason_of_refusal(reply->payload);
    if (reason) notice(*reason);
    gdb.send(reason ? "E01" : reply->payload);
    if (!pending_ || (is_resume(*pending_) && reply->payload.starts_with('O'))) continue;
    if (is_last(reply->payload)) close();
    pending_.reset();
  }
  if (!is_open() && pending_) {
    // The program dies with its `lanestep run`.
    const StopReply killed = StopReply{'X', kSignalKill}.add("process", fmt::format("{:x}", pid_));
    gdb.send(is_resume(*std::exchange(pending_, std::nullopt)) ? killed.text() : "E01");
  }
}

}  // namespace lanestep::remote
