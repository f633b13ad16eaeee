// A live host: gdbserver, as a child of ours. The calling thread must block SIGPIPE and SIGTTOU.
#pragma once

#include <array>
#include <optional>
#include <set>
#include <string>

#include "remote/host/core_mappings.hpp"
#include "remote/host/host.hpp"
#include "remote/host/terminal.hpp"
#include "remote/packet_link.hpp"
#include "remote/protocol/file_reads.hpp"
#include "remote/protocol/lasting_settings.hpp"
#include "remote/subprocess.hpp"

namespace lanestep::remote {

class GdbServer final : public Host {
 public:
  // `streams` are those of each program that it starts. `terminal` is null if it is not shared.
  GdbServer(std::string path, std::array<int, 3> streams, Terminal* terminal);
  // Kills the programs that it started, and detaches from the others.
  ~GdbServer() override;

  // Waits until it has started, which goes on while GDB starts. Throws if it does not work.
  void ensure_ready();

  std::string exchange(std::string_view packet) override;
  std::string start(const Launch& launch) override;
  bool is_live() const override { return true; }
  void resume(const ResumeRequest& request) override;
  int descriptor() const override { return link_.descriptor(); }
  std::optional<StopReply> take_stop() override;
  Halt halt() override;
  void set_background(bool background) override;

 private:
  void spawn();
  std::string ask(std::string_view packet);
  bool has_lost_program() const { return has_program_ && !link_.is_open(); }
  std::string answer_for_lost_program(std::string_view packet);
  std::string add_process(std::string_view packet);
  std::string pass_wrapper();
  std::string last_complaint() const;
  StopReply note_stop(const std::optional<Packet>& packet);
  bool is_own_halt(const StopReply& reply);

  std::string path_;
  Terminal* terminal_;
  Descriptor launch_file_;
  Descriptor log_;  // its standard error: a line for each process that starts or ends
  std::array<Descriptor, 3> streams_;
  std::optional<Subprocess> process_;
  PacketLink link_;
  bool ready_ = false;
  // It exits when a program fails to start, and its successor must be told these again.
  LastingSettings settings_;
  CoreMappings core_mappings_;
  FileReads file_reads_;

  std::optional<ResumeRequest> running_;
  pid_t current_pid_ = 0;
  bool has_program_ = false;
  std::set<pid_t> halts_on_their_way_;  // processes with a SIGSTOP of ours still pending
  bool background_ = false;
};

}  // namespace lanestep::remote
