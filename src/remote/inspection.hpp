// What GDB reads and writes while the program is stopped: threads, registers and memory. Each
// function takes a whole packet and returns its reply.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "remote/inferior.hpp"
#include "remote/library_aliases.hpp"
#include "remote/library_list.hpp"

namespace lanestep::remote {

class Inspection {
 public:
  explicit Inspection(Inferior& inferior) : inferior_(inferior) {}

  std::string select_thread(std::string_view packet);
  std::string check_thread(std::string_view packet);
  std::string describe_thread(std::string_view packet);
  std::string list_threads(std::string_view packet);
  std::string list_threads_as_xml(std::string_view packet);
  std::string list_libraries(std::string_view packet);
  // For `info os`.
  std::string read_system_table(std::string_view packet);
  // For what only a host thread has: its signal information, its thread-local storage.
  std::string ask_host_thread(std::string_view packet);

  std::string read_registers(std::string_view packet);
  std::string write_registers(std::string_view packet);
  std::string read_memory(std::string_view packet);
  std::string write_memory(std::string_view packet);

  // The host's threads or registers have changed without its running.
  void forget_host() { host_threads_at_.reset(); }

 private:
  std::string read_document(std::string_view request);
  const std::string& host_threads_as_xml();
  std::string invented_registers();
  bool read_host_directly(std::uint64_t address, MutableByteView bytes) const;

  Inferior& inferior_;
  // GDB asks at every stop, but the host often has not run since the last.
  std::optional<std::uint64_t> host_threads_at_;
  std::string host_threads_;
  LibraryList library_list_;
  LibraryAliases library_aliases_;
  // GDB reads these in parts.
  std::string libraries_;
  std::string system_table_;
  std::size_t registers_digits_ = 0;
};

}  // namespace lanestep::remote
