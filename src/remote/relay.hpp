// A program that `lanestep run` started has its simulated device in that other process. To attach
// to it, the proxy there takes over, and this one passes on all that GDB says until it is detached.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "remote/packet_link.hpp"

namespace lanestep::remote {

// Given to a program, it names the socket at which a debugger can attach to the program's server.
inline constexpr char kAttachVariable[] = "LANESTEP_ATTACH";

class Relay {
 public:
  // The error reply of the proxy that has taken over, whose own messages would go to the program's
  // output. The reason is shown on the debugger's side.
  static std::string refusal(std::string_view reason);

  // False if no other lanestep serves that process.
  bool open(std::int64_t pid);
  void close() { link_ = {}; }
  bool is_open() const { return link_.is_open(); }
  int descriptor() const { return link_.descriptor(); }
  // Whether a reply is awaited, which for a resume is the stop.
  bool is_busy() const { return pending_.has_value(); }

  // For our own packets, whose replies GDB does not see.
  std::string exchange(std::string_view packet);
  void forward(const Packet& packet);
  // Gives GDB what has come back. It closes once the process has ended or been let go.
  void pass_replies(PacketLink& gdb);

 private:
  bool is_last(std::string_view reply) const;

  PacketLink link_;
  std::int64_t pid_ = 0;
  std::optional<std::string> pending_;
};

}  // namespace lanestep::remote
