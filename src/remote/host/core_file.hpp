// A host that is an ELF core file, as the kernel or GDB's `gcore` writes it. GDB's own `core-file`
// would replace the proxy as its target, and so lose the device.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "image/elf.hpp"
#include "image/mapped_file.hpp"
#include "remote/host/host.hpp"
#include "remote/protocol/encoding.hpp"

namespace lanestep::remote {

// GDB gets at the process by attaching to it.
class CoreFile final : public Host {
 public:
  // Throws BadInput if it is not a whole core file of x86-64 Linux.
  explicit CoreFile(const std::string& path);

  std::int64_t pid() const { return pid_; }
  // As Linux numbers it; 0 for none.
  int signal() const { return signal_; }
  // False only if it is certainly of another program or build.
  bool may_be_of(const std::string& program);

  std::string exchange(std::string_view packet) override;
  std::string start(const Launch& launch) override;
  void resume(const ResumeRequest& request) override;
  int descriptor() const override { return -1; }
  std::optional<StopReply> take_stop() override { return std::nullopt; }
  Halt halt() override { return {stop()}; }

 private:
  struct CoreThread {
    std::int64_t tid = 0;
    std::string registers;  // the reply to `g`
  };
  // A core leaves out what a file holds unchanged.
  struct FileMapping {
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    std::uint64_t offset = 0;
    std::string path;
  };

  void read_notes(ByteView notes);
  void read_note(std::uint32_t type, ByteView contents);
  void read_file_mappings(ByteView contents);
  ByteView memory_at(std::uint64_t address);
  std::string read_memory(Extent extent);
  std::string read_maps(std::string_view packet) const;
  std::string list_threads() const;
  const CoreThread* find_thread(Thread thread) const;
  StopReply stop() const;

  image::MappedFile file_;
  std::vector<image::ElfSegment> segments_;
  std::vector<FileMapping> mappings_;
  std::map<std::string, std::optional<image::MappedFile>> mapped_files_;
  std::vector<CoreThread> threads_;
  std::string auxiliary_vector_;
  std::int64_t pid_ = 0;
  int signal_ = 0;
  const CoreThread* selected_ = nullptr;
  bool attached_ = false;
};

}  // namespace lanestep::remote
