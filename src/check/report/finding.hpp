// One bug, as plain text and numbers that outlive the program.
#pragma once

#include <bitset>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "check/process_command.hpp"
#include "support/types.hpp"
#include "symbols/module.hpp"

namespace lanestep::check {

enum class Kind : std::uint8_t {
#define KIND(enumerator, name, meaning) enumerator,
#include "check/report/kinds.def"
#undef KIND
  Count,
};

std::string_view name_of(Kind kind);
std::string_view meaning_of(Kind kind);
// Throws a BadInput error that lists the kinds.
Kind kind_named(std::string_view name);

class KindSet {
 public:
  KindSet() = default;
  KindSet(std::initializer_list<Kind> kinds) {
    for (const Kind kind : kinds) set(kind);
  }

  bool has(Kind kind) const { return bits_[static_cast<std::size_t>(kind)]; }
  void set(Kind kind, bool present = true) { bits_[static_cast<std::size_t>(kind)] = present; }
  KindSet operator|(KindSet other) const {
    other.bits_ |= bits_;
    return other;
  }

 private:
  std::bitset<static_cast<std::size_t>(Kind::Count)> bits_;
};

// Innermost first.
using Stack = std::vector<symbols::SourceFrame>;

// The innermost frame that is in no toolkit header or Python package, if any is; null only for an
// empty stack.
const symbols::SourceFrame* user_frame(const Stack& stack);

struct LaunchSummary {
  std::string kernel;  // "fill"
  Dim3 grid;
  Dim3 block;
  std::uint64_t number = 0;  // in its process, from 0
};

struct ThreadName {
  Dim3 block;
  Dim3 thread;
};

// Something that one thread, or one call of the host, did.
struct Event {
  std::string action;  // "write of 4 bytes"
  std::optional<ThreadName> thread;
  std::optional<LaunchSummary> launch;
  Stack device_stack;
  Stack host_stack;  // of the launch, or of the call

  // The user's innermost frame. For a library's kernel, that is the call that launched it.
  const symbols::SourceFrame* place() const;
};

// The allocation or variable that a finding is about.
struct Object {
  std::string description;  // "shared variable tile"
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  Stack allocated;
  Stack freed;
};

struct Finding {
  Kind kind = Kind::Fault;
  std::string message;
  std::vector<Event> events;  // the guilty one first
  std::optional<Object> object;
  std::vector<std::string> notes;

  std::string id;  // its fingerprint
  std::uint64_t count = 0;
  // It came to light as a kernel ran an instruction, so the debugger can stop there.
  bool at_instruction = false;
  std::optional<ProcessCommand> process;  // that ran that kernel
};

// "1 byte", "4 bytes".
std::string counted(std::uint64_t count, std::string_view noun);
// "(1,0,0)".
std::string to_string(Dim3 index);

}  // namespace lanestep::check
