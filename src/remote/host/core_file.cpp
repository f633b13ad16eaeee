#include "remote/host/core_file.hpp"

#include <elf.h>
#include <fmt/format.h>
#include <sys/procfs.h>
#include <sys/user.h>

#include <algorithm>
#include <cstring>

#include "remote/amd64.hpp"
#include "support/error.hpp"

namespace lanestep::remote {
namespace {

constexpr char kCoreSubject[] = "the core file";
constexpr std::size_t kRegisterBytes = 536;  // through the SSE registers; GDB does without the rest

std::string registers_of(const elf_prstatus& status) {
  user_regs_struct r{};
  std::memcpy(&r, status.pr_reg, sizeof r);
  ByteWriter block;
  for (const std::uint64_t value : {r.rax, r.rbx, r.rcx, r.rdx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8,
                                    r.r9, r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.rip}) {
    block.write(value);
  }
  for (const std::uint64_t value : {r.eflags, r.cs, r.ss, r.ds, r.es, r.fs, r.gs}) {
    block.write(static_cast<std::uint32_t>(value));
  }
  std::string digits = to_hex(block.view());
  digits.resize(2 * kRegisterBytes, 'x');  // unavailable
  return digits;
}

image::ElfFile open_elf(const std::string& path, ByteView bytes) try {
  image::ElfFile file(bytes);
  file.segments();
  return file;
} catch (const Error&) {
  throw_bad_input(path + " is cut short or damaged", "Write the core file again.");
}

[[noreturn]] void refuse_to_run() {
  throw_bad_input("a core file cannot be run", "Start the program with `lanestep PROGRAM`.");
}

}  // namespace

CoreFile::CoreFile(const std::string& path) : file_(path) {
  const char* cure = "To pass arguments to the program, use `lanestep --args PROGRAM ARGS...`.";
  if (!image::ElfFile::matches(file_.bytes())) throw_bad_input(path + " is not a core file", cure);
  const image::ElfFile elf = open_elf(path, file_.bytes());
  if (elf.type() != ET_CORE || elf.machine() != EM_X86_64) {
    throw_bad_input(path + " is not a core file of x86-64", cure);
  }
  for (const image::ElfSegment& segment : elf.segments()) {
    if (segment.type == PT_NOTE) read_notes(segment.data);
    if (segment.type == PT_LOAD) segments_.push_back(segment);
  }
  // gcore also stores the thread that stood for the device.
  std::erase_if(threads_, [](const CoreThread& thread) { return thread.tid >= kFirstInventedTid; });
  if (threads_.empty()) throw_bad_input(path + " holds no threads", "Write the core file again.");
  if (pid_ == 0) pid_ = threads_.front().tid;
  selected_ = &threads_.front();
}

// The kernel and gcore keep the first page of each ELF file, which has its build ID. Stripping
// changes only the header.
bool CoreFile::may_be_of(const std::string& program) {
  constexpr std::uint64_t kPage = 4096;
  const auto file = image::MappedFile::try_open(program);
  ByteReader entries(bytes_of(auxiliary_vector_), kCoreSubject);
  while (file && entries.remaining() >= sizeof(Elf64_auxv_t)) {
    const auto entry = entries.read<Elf64_auxv_t>();
    if (entry.a_type != AT_PHDR || entry.a_un.a_val % kPage != sizeof(Elf64_Ehdr)) continue;
    const ByteView kept = memory_at(entry.a_un.a_val);
    const std::size_t size = kPage - sizeof(Elf64_Ehdr);
    return kept.size() < size || file->bytes().size() < kPage ||
           std::ranges::equal(kept.first(size), file->bytes().subspan(sizeof(Elf64_Ehdr), size));
  }
  return true;
}

void CoreFile::read_notes(ByteView notes) {
  ByteReader reader(notes, kCoreSubject);
  while (reader.remaining() >= sizeof(Elf64_Nhdr)) {
    const auto header = reader.read<Elf64_Nhdr>();
    const std::string_view owner = text_of(reader.take(align_up(header.n_namesz, 4)));
    const ByteView contents = reader.take(align_up(header.n_descsz, 4)).first(header.n_descsz);
    if (owner.starts_with("CORE")) read_note(header.n_type, contents);
  }
}

void CoreFile::read_note(std::uint32_t type, ByteView contents) {
  ByteReader reader(contents, kCoreSubject);
  if (type == NT_PRSTATUS) {
    const auto status = reader.read<elf_prstatus>();
    if (threads_.empty()) signal_ = status.pr_cursig;
    threads_.push_back({status.pr_pid, registers_of(status)});
  } else if (type == NT_FPREGSET && !threads_.empty()) {
    const auto floats = reader.read<user_fpregs_struct>();
    const ByteView xmm{reinterpret_cast<const std::uint8_t*>(floats.xmm_space),
                       sizeof floats.xmm_space};
    threads_.back().registers.replace(2 * amd64::kXmm0, 2 * xmm.size(), to_hex(xmm));
  } else if (type == NT_PRPSINFO) {
    pid_ = reader.read<elf_prpsinfo>().pr_pid;
  } else if (type == NT_AUXV) {
    auxiliary_vector_ = text_of(contents);
  } else if (type == NT_FILE) {
    read_file_mappings(contents);
  }
}

void CoreFile::read_file_mappings(ByteView contents) {
  ByteReader reader(contents, kCoreSubject);
  const auto count = reader.read<std::uint64_t>();
  const auto page_size = reader.read<std::uint64_t>();
  mappings_.clear();
  for (std::uint64_t i = 0; i < count; ++i) {
    const auto [start, end, page] = reader.read<std::array<std::uint64_t, 3>>();
    mappings_.push_back({start, end, page * page_size});
  }
  for (FileMapping& mapping : mappings_) mapping.path = reader.read_c_string();
}

// From `address` to the end of the part that holds it.
ByteView CoreFile::memory_at(std::uint64_t address) {
  for (const image::ElfSegment& segment : segments_) {
    if (address - segment.address < segment.data.size()) {
      return segment.data.subspan(address - segment.address);
    }
  }
  for (const FileMapping& mapping : mappings_) {
    if (address < mapping.start || address >= mapping.end) continue;
    auto& file = mapped_files_[mapping.path];
    if (!file) file = image::MappedFile::try_open(mapping.path);
    const std::uint64_t offset = mapping.offset + (address - mapping.start);
    if (!file || offset >= file->bytes().size()) break;
    return file->bytes().subspan(offset,
                                 std::min(file->bytes().size() - offset, mapping.end - address));
  }
  return {};
}

std::string CoreFile::read_memory(Extent extent) {
  const ByteView bytes = memory_at(extent.start);
  if (bytes.empty()) return "E01";
  return to_hex(bytes.first(std::min(bytes.size(), extent.size)));
}

// GDB reads /proc/PID/maps to tell the vDSO from a library that it cannot find. No other file is
// served, so there is one descriptor.
std::string CoreFile::read_maps(std::string_view packet) const {
  const auto [operation, arguments] = cut(cut(packet, ':').second, ':');
  if (operation == "open") {
    return from_hex(cut(arguments, ',').first).ends_with("/maps") ? "F1" : "F-1,2";
  }
  if (operation == "setfs" || operation == "close") return "F0";
  if (operation != "pread") return "";
  std::string maps;
  for (const image::ElfSegment& segment : segments_) {
    maps += fmt::format("{:x}-{:x} r--p 00000000 00:00 0\n", segment.address,
                        segment.address + segment.memory_size);
  }
  const auto [size, offset] = Extent::parse(cut(arguments, ',').second);
  const std::string part = maps.substr(std::min(offset, maps.size()), size);
  return fmt::format("F{:x};{}", part.size(), escape_binary(part));
}

std::string CoreFile::list_threads() const {
  std::string reply;
  for (const CoreThread& thread : threads_) {
    reply += (reply.empty() ? 'm' : ',') + Thread{pid_, thread.tid}.text();
  }
  return reply;
}

const CoreFile::CoreThread* CoreFile::find_thread(Thread thread) const {
  const auto found = std::ranges::find(threads_, thread.tid, &CoreThread::tid);
  return found == threads_.end() ? nullptr : &*found;
}

StopReply CoreFile::stop() const {
  return StopReply::of_thread({pid_, threads_.front().tid}, kNoSignal);
}

std::string CoreFile::exchange(std::string_view packet) {
  if (packet.starts_with("qSupported"))
    return "PacketSize=8000;multiprocess+;qXfer:auxv:read+;QStartNoAckMode+";
  if (packet == "!") return "OK";
  if (packet == "vCont?") return "vCont;c;C;s;S";
  if (packet == "?") return attached_ ? stop().text() : "W00";
  if (packet == "qfThreadInfo") return attached_ ? list_threads() : "l";
  if (packet == "qC") return "QC" + Thread{pid_, selected_->tid}.text();
  if (packet == "qsThreadInfo") return "l";
  if (packet == "g") return selected_->registers;
  if (packet.starts_with("qAttached")) return "1";
  if (packet.starts_with("vFile:")) return read_maps(packet);
  if (packet.starts_with("qXfer:auxv:read:")) {
    return transfer_reply(auxiliary_vector_, Extent::parse(packet.substr(packet.rfind(':') + 1)));
  }
  if (packet.starts_with('m')) return read_memory(Extent::parse(packet.substr(1)));
  if (packet.starts_with('T')) return find_thread(Thread::parse(packet.substr(1))) ? "OK" : "E01";
  if (packet.starts_with("Hg")) {
    if (const CoreThread* thread = find_thread(Thread::parse(packet.substr(2)))) selected_ = thread;
  }
  if (packet.starts_with("vAttach;")) {
    attached_ = packet == fmt::format("vAttach;{:x}", pid_);
    return attached_ ? stop().text() : error_reply("a core file is open");
  }
  if (packet.starts_with('D') || packet.starts_with("vKill")) attached_ = false;
  if (packet.starts_with("vKill") || packet.find_first_of("HDZz") == 0) return "OK";
  return packet.find_first_of("GMX") == 0 ? error_reply("a core file cannot be changed") : "";
}

std::string CoreFile::start(const Launch& /*launch*/) { refuse_to_run(); }

void CoreFile::resume(const ResumeRequest& /*request*/) { refuse_to_run(); }

}  // namespace lanestep::remote
