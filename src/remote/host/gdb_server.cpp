#include "remote/host/gdb_server.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "remote/io.hpp"
#include "remote/protocol/encoding.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/notice.hpp"

namespace lanestep::remote {
namespace {

// We halt the program with SIGSTOP, so gdbserver must always report that signal, and never hand it
// to the program on detaching.
std::string without_stop_signal(std::string_view packet) {
  std::vector<std::string_view> signals = split(cut(packet, ':').second, ';');
  std::erase(signals, fmt::format("{:x}", kSignalStop));
  return fmt::format("{}:{}", cut(packet, ':').first, fmt::join(signals, ";"));
}

}  // namespace

GdbServer::GdbServer(std::string path, std::array<int, 3> streams, Terminal* terminal)
    : path_(std::move(path)),
      terminal_(terminal),
      launch_file_(make_memory_file("launch")),
      log_(make_memory_file("gdbserver-log")) {
  for (int i = 0; i < 3; ++i) streams_[i].reset(fcntl(streams[i], F_DUPFD_CLOEXEC, 3));
  spawn();
}

GdbServer::~GdbServer() {
  if (running_) halt();
  for (const pid_t pid : halts_on_their_way_) kill(pid, SIGCONT);
  link_ = {};
  process_->status(std::chrono::seconds(5));
}

// gdbserver would hand the terminal on its standard error to each program for good; it has none.
void GdbServer::spawn() {
  auto [ours, theirs] = make_socket_pair();
  // It counts one exec for its shell, one for a wrapper and one for the program. start-program and
  // the user's shell are the first two, so the wrapper only has to be named.
  Command command{
      .words = {path_, "--once", "--multi", "--wrapper", "shell", "--", "-"},
      .streams = {theirs.get(), theirs.get(), log_.get()},
      .inherited = {launch_file_.get(), streams_[0].get(), streams_[1].get(), streams_[2].get()},
      .own_group = true};
  command.environment["SHELL"] = installed_path("lib/lanestep/start-program");
  command.environment["LANESTEP_START"] = fmt::format("{}", fmt::join(command.inherited, " "));
  process_.emplace(command);
  link_ = PacketLink(std::move(ours));
  ready_ = false;
}

void GdbServer::ensure_ready() {
  if (ready_ && !link_.is_open()) spawn();
  if (std::exchange(ready_, true)) return;
  if (ask("QStartNoAckMode") != "OK") {
    throw Error(ErrorKind::System, fmt::format("{} does not work: {}", path_, last_complaint()),
                "Install GDB's gdbserver, or name one with --gdbserver PATH.");
  }
  link_.stop_acknowledging();
  for (const std::string& setting : settings_.packets()) ask(setting);
}

std::string GdbServer::ask(std::string_view packet) {
  link_.send(packet);
  // `monitor` output comes in packets of its own; GDB also takes it as the reply itself.
  std::string output;
  while (const std::optional<Packet> reply = link_.receive()) {
    if (!packet.starts_with("qRcmd,")) return reply->payload;
    if (reply->payload == "OK" || !reply->payload.starts_with('O')) {
      return output.empty() ? reply->payload : output;
    }
    output += reply->payload.substr(1);
  }
  return "E01";
}

// GDB cannot be told of a stopped program's end before it resumes or releases it.
std::string GdbServer::answer_for_lost_program(std::string_view packet) {
  if (packet.starts_with('D') || packet.starts_with("vKill;")) has_program_ = false;
  return packet.find_first_of("DHQTZz") == 0 || !has_program_ ? "OK" : "E01";
}

std::string GdbServer::exchange(std::string_view packet) {
  if (has_lost_program()) return answer_for_lost_program(packet);
  ensure_ready();
  if (packet.starts_with("vAttach;")) return add_process(packet);
  if (packet.starts_with("D;") || packet.starts_with("vKill;")) {
    // SIGCONT discards the pending SIGSTOP, which would stop the program once it is on its own.
    const auto pid = static_cast<pid_t>(parse_hex(cut(packet, ';').second));
    if (halts_on_their_way_.erase(pid) != 0) kill(pid, SIGCONT);
    if (pid == current_pid_) has_program_ = false;
  }
  if (packet.starts_with("vFile:"))
    return ask(file_reads_.shorten(core_mappings_.redirect(packet)));
  const bool lists_signals =
      packet.starts_with("QPassSignals:") || packet.starts_with("QProgramSignals:");
  const std::string sent = lists_signals ? without_stop_signal(packet) : std::string(packet);
  settings_.remember(sent);
  return ask(sent);
}

std::string GdbServer::start(const Launch& launch) {
  ensure_ready();
  const std::string encoded = encode_launch(launch);
  if (ftruncate(launch_file_.get(), 0) != 0 || lseek(launch_file_.get(), 0, SEEK_SET) != 0 ||
      !write_all(launch_file_.get(), encoded)) {
    throw_errno("pass on the program's arguments");
  }
  if (terminal_ != nullptr) terminal_->forget_program();
  const std::string reply = add_process("vRun;" + to_hex(launch.program));
  return launch.wrapper.empty() || is_error_reply(reply) ? reply : pass_wrapper();
}

// gdbserver has taken the user's wrapper for the program, which is one exec further on.
std::string GdbServer::pass_wrapper() {
  ResumeRequest request{{{.threads = {current_pid_}}}};
  while (true) {
    const StopReply stop = StopReply::parse(ask(request.text()));
    if (stop.kind != 'T') {
      has_program_ = false;
      return error_reply("the exec-wrapper ended before it ran the program");
    }
    if (stop.field("exec")) return StopReply::of_thread(stop.thread(), kSignalTrap).text();
    for (const char* birth : {"fork", "vfork"}) {
      if (const auto child = stop.field(birth))
        ask(fmt::format("D;{:x}", Thread::parse(*child).pid));
    }
    request.actions.front().signal = stop.code == kSignalTrap ? kNoSignal : stop.code;
  }
}

std::string GdbServer::add_process(std::string_view packet) {
  std::string reply = ask(packet);
  if (!is_error_reply(reply)) {
    current_pid_ = static_cast<pid_t>(StopReply::parse(reply).thread().pid);
    has_program_ = true;
    return reply;
  }
  ask("vMustReplyEmpty");  // finds out whether it has exited
  return reply.starts_with("E.") ? reply : error_reply(last_complaint());
}

std::string GdbServer::last_complaint() const {
  constexpr std::string_view kPrefix = "gdbserver: ";
  const std::string log = read_file(path_of(log_));
  const std::size_t at = log.rfind(kPrefix);
  const std::string_view text =
      std::string_view(log).substr(at == std::string::npos ? 0 : at + kPrefix.size());
  return text.empty() ? "it ended without a message" : std::string(cut(text, '\n').first);
}

void GdbServer::resume(const ResumeRequest& request) {
  const std::int64_t named = request.actions.front().threads.pid;
  if (named > 0) current_pid_ = static_cast<pid_t>(named);
  // A socket with no other end shows the loss to take_stop().
  if (!link_.is_open()) link_ = PacketLink(make_socket_pair().first);
  if (terminal_ != nullptr && !background_) terminal_->lend_to(current_pid_);
  running_ = request;
  link_.send(request.text());
}

void GdbServer::set_background(bool background) {
  background_ = background;
  if (background && terminal_ != nullptr) terminal_->take_back();
}

StopReply GdbServer::note_stop(const std::optional<Packet>& packet) {
  running_.reset();
  if (terminal_ != nullptr) terminal_->take_back();
  if (!packet) notice("gdbserver ended unexpectedly, and the program with it");
  const StopReply reply =
      packet ? StopReply::parse(packet->payload)
             : StopReply{'X', kSignalKill}.add("process", fmt::format("{:x}", current_pid_));
  const auto pid = static_cast<pid_t>(reply.thread().pid);
  has_program_ = !reply.ends_process();
  if (!has_program_) halts_on_their_way_.erase(pid);
  if (reply.kind == 'T') current_pid_ = pid;
  return reply;
}

bool GdbServer::is_own_halt(const StopReply& reply) {
  return reply.is_signal(kSignalStop) && halts_on_their_way_.erase(current_pid_) != 0;
}

std::optional<StopReply> GdbServer::take_stop() {
  link_.read_some();
  const std::optional<Packet> packet = link_.take();
  if (!packet && link_.is_open()) return std::nullopt;
  ResumeRequest request = *running_;
  const StopReply reply = note_stop(packet);
  if (!is_own_halt(reply)) return reply;
  // An earlier halt lost a race with another stop, and its signal has come only now.
  for (ResumeAction& action : request.actions) action.signal = kNoSignal;
  resume(request);
  return std::nullopt;
}

// The protocol's own interrupt is a SIGINT to the whole group, which kills the program's children.
Host::Halt GdbServer::halt() {
  if (!is_readable(link_.descriptor()) && halts_on_their_way_.insert(current_pid_).second) {
    kill(current_pid_, SIGSTOP);
  }
  const StopReply reply = note_stop(link_.receive());
  return {reply, !is_own_halt(reply)};
}

}  // namespace lanestep::remote
