// Every address that GDB reads from the device rather than from the host, and watchpoints on them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "debug/device_view.hpp"
#include "debug/program_code.hpp"
#include "debug/simulation.hpp"

namespace lanestep::debug {

class DeviceMemory {
 public:
  struct Watched {
    std::uint64_t address = 0;
    std::uint64_t size = 0;
    WatchKind kind = WatchKind::Write;

    bool operator==(const Watched&) const = default;
  };

  DeviceMemory(Target& target, DeviceView& view, const ProgramCode& code,
               symbols::DebugWindows& windows)
      : target_(target), view_(view), code_(code), windows_(windows) {}

  bool owns(std::uint64_t address);
  std::size_t read(std::uint64_t address, MutableByteView into);
  bool write(std::uint64_t address, ByteView bytes);
  // Nothing for what is not memory: a variable in registers, or code.
  std::optional<MemoryRange> range_of(std::uint64_t address, std::uint64_t size);
  // An address of the same byte that still means it when the focus has moved.
  std::uint64_t pinned(std::uint64_t address);

  // The host has a stand-in for each device variable, which GDB finds from a host frame. It never
  // holds the value, so its address is made to mean the variable itself. That of a managed
  // variable is a pointer, null until the host first uses it, and is made to read as it will then.
  void add_shadow(HostAddress shadow, DeviceAddress variable, std::uint64_t size);
  void start_run();

  bool insert_watch(const Watched& watched);
  void remove_watch(const Watched& watched);
  bool has_watches() const { return !watches_.empty(); }
  const Watched* find_watch(std::uint64_t id) const;
  // Tells the target of the watches, before it runs.
  void arm_watches();

 private:
  struct Shadow {
    DeviceAddress variable;
    std::uint64_t size;
  };
  struct ArmedWatch {
    Watched asked;
    Watch watch;
  };

  std::uint64_t without_shadow(std::uint64_t address) const;
  bool read_whole(std::uint64_t address, MutableByteView into);
  std::optional<Watch> make_watch(const Watched& watched);

  Target& target_;
  DeviceView& view_;
  const ProgramCode& code_;
  symbols::DebugWindows& windows_;
  std::map<std::uint64_t, Shadow> shadows_;
  std::map<std::uint64_t, DeviceAddress> managed_pointers_;
  std::vector<ArmedWatch> watches_;
  // GDB takes its watchpoints out at every stop, and puts them back whatever the focus is by then.
  std::vector<ArmedWatch> lately_removed_;
  std::uint64_t next_watch_id_ = 0;
};

}  // namespace lanestep::debug
