#include "remote/proxy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "remote/protocol/encoding.hpp"
#include "support/error.hpp"
#include "support/notice.hpp"

namespace lanestep::remote {
namespace {

// These would need the device thread to take part in them.
constexpr std::string_view kWithheldFeatures[] = {"QNonStop", "QThreadOptions", "Qbtrace",
                                                  "qXfer:btrace"};

// "qSupported" of "qSupported:...", "vCont" of "vCont;...".
std::string_view name_of_packet(std::string_view packet) {
  return packet.substr(0, packet.find_first_of(":;,"));
}

}  // namespace

Proxy::Proxy(Host& host, Device& device, symbols::ModuleSet& modules, EventLoop& loop)
    : device_(device),
      session_(device.target(), modules, source_folder_.path()),
      inferior_{host, session_, device.target(), HostCode(device.redirecting_library())},
      run_control_(inferior_, loop, [this](std::string_view packet) { gdb_.send(packet); }),
      inspection_(inferior_),
      breakpoints_(inferior_, run_control_, modules),
      extension_(inferior_, device, run_control_, breakpoints_, relay_, source_folder_.path()),
      launcher_(device, [this](Launch& launch) { extension_.complete(launch); }) {
  // In this order, so that a request is handled after the packets that GDB sent before it.
  loop.add([this] { return gdb_.descriptor(); }, [this] { read_packets(); });
  loop.add([this] { return extension_.descriptor(); }, [this] { extension_.read_requests(); });
  loop.add([this] { return relay_.descriptor(); }, [this] { relay_.pass_replies(gdb_); });
}

void Proxy::serve_relay(PacketLink relay) {
  is_relayed_to_ = true;
  connect(std::move(relay));
}

void Proxy::read_packets() {
  gdb_.read_some();
  while (const std::optional<Packet> packet = gdb_.take()) {
    try {
      const bool is_setting = settings_.remember(packet->payload);
      if (relay_.is_open() || hand_over(packet->payload)) {
        if (is_setting) inferior_.host.exchange(packet->payload);
        relay_.forward(*packet);
      } else if (packet->kind == Packet::Kind::Interrupt) {
        run_control_.interrupt();
      } else if (const std::optional<std::string> reply = handle(packet->payload)) {
        gdb_.send(*reply);
        if (packet->payload == "QStartNoAckMode") gdb_.stop_acknowledging();
      }
    } catch (const std::exception& error) {
      if (packet->payload.starts_with("vAttach;")) relay_.close();
      const bool awaits_reply = packet->kind == Packet::Kind::Data;
      if (awaits_reply && is_relayed_to_) {
        gdb_.send(Relay::refusal(error.what()));
        continue;
      }
      // GDB shows the text of an error reply only for some requests.
      notice(error.what());
      if (awaits_reply) gdb_.send("E01");
    }
  }
}

std::optional<std::string> Proxy::handle(std::string_view packet) {
  // All-stop: a GDB that has reconnected to a running program has to stop it first.
  if (run_control_.is_running()) run_control_.interrupt();
  if (inferior_.untold_end && packet.find_first_of("HTZz") == 0) return "OK";
  switch (packet.empty() ? '\0' : packet.front()) {
    case 'm':
    case 'x':
      return inspection_.read_memory(packet);
    case 'M':
    case 'X':
      return inspection_.write_memory(packet);
    case 'g':
      return inspection_.read_registers(packet);
    case 'G':
      return inspection_.write_registers(packet);
    case 'Z':
    case 'z':
      return breakpoints_.handle(packet);
    case 'H':
      return inspection_.select_thread(packet);
    case 'T':
      return inspection_.check_thread(packet);
    case 'D':
      return release(packet);
    case 'b':
      return reverse(packet);
    case '?':
    case '!':
      return inferior_.host.exchange(packet);
    case 'q':
    case 'Q':
    case 'v':
      return handle_query(packet);
    default:
      return "";  // GDB has a newer way for each of these, or falls back to `g` and `G`
  }
}

std::optional<std::string> Proxy::handle_query(std::string_view packet) {
  const std::string_view name = name_of_packet(packet);
  if (name == "vCont") {
    run_control_.resume(ResumeRequest::parse(packet));
    return std::nullopt;
  }
  if (packet.starts_with("qXfer:threads:read:")) return inspection_.list_threads_as_xml(packet);
  if (packet.starts_with("qXfer:libraries-svr4:read:")) return inspection_.list_libraries(packet);
  if (packet.starts_with("qXfer:osdata:read:")) return inspection_.read_system_table(packet);
  if (packet.starts_with("qXfer:siginfo:")) return inspection_.ask_host_thread(packet);
  if (name == "qfThreadInfo") return inspection_.list_threads(packet);
  if (name == "qThreadExtraInfo") return inspection_.describe_thread(packet);
  if (name == "qGetTLSAddr") return inspection_.ask_host_thread(packet);
  if (name == "qSupported") return negotiate(packet);
  if (name == "vRun") return run(packet);
  if (name == "vAttach") return attach(packet);
  if (name == "vKill") return release(packet);
  if (name.starts_with("QEnvironment") || name == "QSetWorkingDir") return launcher_.set(packet);
  if (name == "qLanestep") return to_hex(extension_.answer(from_hex(cut(packet, ':').second)));
  // gdbserver always starts our start-program as its shell, and is already without
  // acknowledgements.
  if (name == "QStartupWithShell" || name == "QStartNoAckMode") return "OK";
  // GDB does these by reading memory, which also works for the device's.
  if (name == "qSearch" || name == "qCRC") return "";
  return inferior_.host.exchange(packet);
}

std::string Proxy::negotiate(std::string_view packet) {
  const std::string offered = inferior_.host.exchange(packet);
  std::vector<std::string_view> features = split(offered, ';');
  for (const std::string_view withheld : kWithheldFeatures) {
    std::erase_if(features, [&](std::string_view name) { return name.starts_with(withheld); });
  }
  // A GDB built without an XML parser would fetch the description only to warn about it.
  if (packet.find("xmlRegisters=") == std::string_view::npos) {
    std::erase(features, "qXfer:features:read+");
  }
  // Offered on every device, so that one that cannot go back can say why.
  return fmt::format("{};ReverseStep+;ReverseContinue+", fmt::join(features, ";"));
}

std::string Proxy::add_process(std::string reply) {
  if (!reply.starts_with('T')) return reply;
  if (inferior_.pid == 0) breakpoints_.forget_process();
  run_control_.add_process(StopReply::parse(reply));
  return reply;
}

std::string Proxy::run(std::string_view packet) {
  // It would wait for ever for the device, which stands still with the first.
  if (inferior_.pid != 0) {
    throw_unsupported("another inferior is being debugged", "Kill it, or start a second lanestep.");
  }
  const std::string reply = inferior_.host.start(launcher_.prepare(packet));
  // GDB's own message would be about `set remote exec-file`, which is not the cause.
  if (reply.starts_with("E.")) notice(reply.substr(2));
  return add_process(reply);
}

bool Proxy::hand_over(std::string_view packet) {
  if (!packet.starts_with("vAttach;") || is_relayed_to_ || inferior_.pid != 0) return false;
  if (!relay_.open(static_cast<std::int64_t>(parse_hex(cut(packet, ';').second)))) return false;
  for (const std::string& setting : settings_.packets()) relay_.exchange(setting);
  extension_.repeat_to_relay();
  return true;
}

std::string Proxy::attach(std::string_view packet) {
  const auto pid = static_cast<pid_t>(parse_hex(cut(packet, ';').second));
  const bool first = inferior_.pid == 0;
  if (inferior_.host.is_live() && kill(pid, 0) != 0 && errno == ESRCH) {
    throw_bad_input(fmt::format("there is no process {}", pid),
                    "`pgrep NAME` gives a program's id.");
  }
  if (first) device_.before_attach(pid);
  const std::string reply = inferior_.host.exchange(packet);
  if (first && is_error_reply(reply)) device_.after_detach();
  if (reply.starts_with("E.")) throw Error(ErrorKind::System, reply.substr(2));
  return add_process(reply);
}

// "D;PID" or "vKill;PID"
std::string Proxy::release(std::string_view packet) {
  const std::string_view named = cut(packet, ';').second;
  const auto pid = named.empty() ? inferior_.pid : static_cast<std::int64_t>(parse_hex(named));
  const bool has_ended = std::exchange(inferior_.untold_end, std::nullopt).has_value();
  const std::string reply = has_ended ? "OK" : inferior_.host.exchange(packet);
  if (reply != "OK") return reply;
  inspection_.forget_host();
  if (packet.front() == 'D' && pid == inferior_.pid) device_.after_detach();
  run_control_.remove_process(pid);
  return reply;
}

debug::Fields Proxy::selected_focus() {
  if (relay_.is_open()) return extension_.relayed_focus();
  const bool on_device = inferior_.selected == inferior_.device_thread() && inferior_.has_focus();
  return on_device && !run_control_.is_running() ? session_.focus_fields() : debug::Fields();
}

void Proxy::release_all() {
  gdb_ = {};
  relay_.close();
  if (run_control_.is_running()) run_control_.interrupt();
  for (const std::int64_t pid : std::set(inferior_.processes)) {
    const bool attached = inferior_.host.exchange(fmt::format("qAttached:{:x}", pid)) == "1";
    release(fmt::format("{};{:x}", attached ? "D" : "vKill", pid));
  }
}

// "bs" or "bc"
std::optional<std::string> Proxy::reverse(std::string_view packet) {
  if (packet != "bs" && packet != "bc") return "";
  run_control_.reverse(packet == "bs");
  return std::nullopt;
}

}  // namespace lanestep::remote
