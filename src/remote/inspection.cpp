#include "remote/inspection.hpp"

#include <fmt/format.h>
#include <sys/uio.h>

#include <algorithm>

#include "remote/amd64.hpp"
#include "remote/protocol/encoding.hpp"
#include "remote/protocol/xml_text.hpp"
#include "support/notice.hpp"

namespace lanestep::remote {
namespace {

constexpr std::uint64_t kLargestRead = 1 << 20;

// Below the stack pointer, where GDB builds the frame of a function that it calls.
constexpr std::uint64_t kCallFrameRoom = 1 << 16;

// GDB's own message would be only about the write that failed.
std::string refuse_call() {
  notice(
      "a CUDA thread cannot call functions, jump or return early. To call a host function, "
      "first select a host thread: `thread 1`.");
  return "E01";
}

}  // namespace

std::string Inspection::select_thread(std::string_view packet) {
  const Thread thread = Thread::parse(packet.substr(2));
  const bool is_general = packet[1] == 'g';
  const bool same_process = thread.pid == inferior_.selected.pid;
  if (is_general) inferior_.selected = thread;
  if (!Inferior::is_invented(thread)) return inferior_.host.exchange(packet);
  // Host memory is still read, and must be this process's.
  if (is_general && !same_process) inferior_.host.exchange("Hg" + Thread{thread.pid, 0}.text());
  return "OK";
}

std::string Inspection::check_thread(std::string_view packet) {
  const Thread thread = Thread::parse(packet.substr(1));
  if (!Inferior::is_invented(thread)) return inferior_.host.exchange(packet);
  const bool alive = thread == inferior_.announcing ||
                     (thread == inferior_.device_thread() && inferior_.has_device_thread());
  return alive ? "OK" : "E01";
}

std::string Inspection::describe_thread(std::string_view packet) {
  const Thread thread = Thread::parse(cut(packet, ',').second);
  if (!Inferior::is_invented(thread)) return inferior_.host.exchange(packet);
  return to_hex(inferior_.focus_text());
}

// A list may come in several replies, and ends with "l". The device thread ends the first.
std::string Inspection::list_threads(std::string_view packet) {
  std::string reply = inferior_.host.exchange(packet);
  if (reply.starts_with('m') && inferior_.has_device_thread()) {
    reply += ',' + inferior_.device_thread().text();
  }
  return reply;
}

// `request` is a qXfer read without its extent. Nothing if the host has no such document.
std::string Inspection::read_document(std::string_view request) {
  std::string document;
  for (std::string part = "m"; part.starts_with('m');) {
    part = inferior_.host.exchange(fmt::format("{}{:x},4000", request, document.size()));
    if (part.empty() || is_error_reply(part)) return {};
    document += unescape_binary(part.substr(1));
  }
  return document;
}

const std::string& Inspection::host_threads_as_xml() {
  if (std::exchange(host_threads_at_, inferior_.host_stops) != inferior_.host_stops) {
    host_threads_ = well_formed(read_document("qXfer:threads:read::"));
  }
  return host_threads_;
}

std::string Inspection::list_libraries(std::string_view packet) {
  const std::size_t extent = packet.rfind(':') + 1;
  const Extent part = Extent::parse(packet.substr(extent));
  if (part.start == 0) {
    libraries_ = library_aliases_.apply(
        library_list_.without_our_own(read_document(packet.substr(0, extent))));
  }
  return libraries_.empty() ? "E01" : transfer_reply(libraries_, part);
}

std::string Inspection::read_system_table(std::string_view packet) {
  const std::size_t extent = packet.rfind(':') + 1;
  const Extent part = Extent::parse(packet.substr(extent));
  if (part.start == 0) system_table_ = well_formed(read_document(packet.substr(0, extent)));
  return system_table_.empty() ? "E01" : transfer_reply(system_table_, part);
}

std::string Inspection::list_threads_as_xml(std::string_view packet) {
  std::string document = host_threads_as_xml();
  const std::size_t end = document.rfind("</threads>");
  if (end == std::string::npos) return "E01";
  if (inferior_.has_device_thread()) {
    document.insert(end, fmt::format("<thread id=\"{}\" name=\"CUDA\">{}</thread>\n",
                                     inferior_.device_thread().text(), inferior_.focus_text()));
  }
  return transfer_reply(document, Extent::parse(packet.substr(packet.rfind(':') + 1)));
}

std::string Inspection::ask_host_thread(std::string_view packet) {
  return Inferior::is_invented(inferior_.selected) ? "E01" : inferior_.host.exchange(packet);
}

std::string Inspection::invented_registers() {
  if (registers_digits_ == 0) registers_digits_ = inferior_.host.exchange("g").size();
  std::string block(registers_digits_, '0');
  if (inferior_.selected.tid == Inferior::kSpareTid) {
    amd64::set(block, amd64::kRip, JitAnnouncer::kRegisterCode + 1);
  } else if (inferior_.has_device_thread()) {
    const debug::Registers registers = inferior_.device_registers();
    amd64::set(block, amd64::kRip, registers.rip);
    amd64::set(block, amd64::kRbp, registers.rbp);
    amd64::set(block, amd64::kRsp, registers.rsp);
    amd64::set(block, amd64::kRax, registers.rax);
    amd64::set(block, amd64::kRdx, registers.rdx);
    amd64::set(block, amd64::kXmm0, registers.xmm0);
    amd64::set(block, amd64::kXmm1, registers.xmm1);
  }
  return block;
}

std::string Inspection::read_registers(std::string_view packet) {
  const bool invented = Inferior::is_invented(inferior_.selected);
  std::string block = invented ? invented_registers() : inferior_.host.exchange(packet);
  if (is_error_reply(block)) return block;
  if (!invented) registers_digits_ = block.size();
  if (inferior_.selected == inferior_.announcing) {
    amd64::set(block, amd64::kRip, JitAnnouncer::kRegisterCode);
  }
  return block;
}

std::string Inspection::write_registers(std::string_view packet) {
  if (!Inferior::is_invented(inferior_.selected)) return inferior_.host.exchange(packet);
  return refuse_call();
}

// GDB makes dozens of small reads for each library that loads, and gdbserver doubles their cost.
bool Inspection::read_host_directly(std::uint64_t address, MutableByteView bytes) const {
  constexpr std::uint8_t kBreakpointInstruction = 0xcc;  // gdbserver knows what one hides
  if (!inferior_.host.is_live() || inferior_.processes.size() != 1) return false;
  const iovec ours{bytes.data(), bytes.size()};
  const iovec theirs{reinterpret_cast<void*>(address), bytes.size()};
  const auto pid = static_cast<pid_t>(*inferior_.processes.begin());
  return process_vm_readv(pid, &ours, 1, &theirs, 1, 0) == std::ssize(bytes) &&
         std::ranges::find(bytes, kBreakpointInstruction) == bytes.end();
}

// "mADDRESS,LENGTH" is answered in hexadecimal and "x..." in binary.
std::string Inspection::read_memory(std::string_view packet) {
  const Extent extent = Extent::parse(packet.substr(1));
  Bytes bytes(std::min(extent.size, kLargestRead));
  if (JitAnnouncer::kMemory.contains(extent.start)) {
    inferior_.announcer.read(extent.start, bytes);
  } else if (inferior_.session.owns(extent.start)) {
    bytes.resize(inferior_.session.read_memory(extent.start, bytes));
  } else if (!read_host_directly(extent.start, bytes)) {
    return inferior_.host.exchange(packet);
  }
  if (bytes.empty() && extent.size != 0) return "E01";
  return packet.front() == 'm' ? to_hex(bytes) : 'b' + escape_binary(text_of(bytes));
}

// "MADDRESS,LENGTH:DATA" is in hexadecimal and "X..." in binary.
std::string Inspection::write_memory(std::string_view packet) {
  const auto [where, data] = cut(packet.substr(1), ':');
  const Extent extent = Extent::parse(where);
  if (!inferior_.session.owns(extent.start)) return inferior_.host.exchange(packet);
  if (extent.size != 0 && Inferior::is_invented(inferior_.selected) && inferior_.has_focus() &&
      inferior_.device_registers().rsp - extent.start - 1 < kCallFrameRoom) {
    return refuse_call();
  }
  const std::string bytes = packet.front() == 'M' ? from_hex(data) : unescape_binary(data);
  const bool written =
      bytes.empty() || inferior_.session.write_memory(extent.start, bytes_of(bytes));
  return written ? "OK" : "E01";
}

}  // namespace lanestep::remote
