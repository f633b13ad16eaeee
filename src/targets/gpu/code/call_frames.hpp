// A cubin's .debug_frame. libdw cannot read it: it keeps a table as long as the largest register
// number, and these numbers exceed 2^26.
#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "support/bytes.hpp"
#include "support/types.hpp"

namespace lanestep::gpu {

// Where the caller's value of a general register is.
struct SavedRegister {
  enum class Kind : std::uint8_t { Unchanged, InFrame, InRegister };

  Kind kind = Kind::Unchanged;
  std::int64_t where = 0;  // the offset from the frame's base, or the other register
};

struct FrameRules {
  // The frame's base, which is also the caller's stack pointer, is a register plus an offset.
  std::optional<std::uint32_t> base_register;
  std::int64_t base_offset = 0;
  std::map<std::uint32_t, SavedRegister> saved;  // any other is lost
};

class CallFrames {
 public:
  // The section's addresses are CodeAddresses.
  explicit CallFrames(Bytes section);

  // For a thread that is about to run `pc`. Null if the section does not say, or is damaged.
  const FrameRules* rules_at(CodeAddress pc);

 private:
  struct Description {
    CodeAddress end;
    ByteView common;
    ByteView program;
  };

  void index();
  std::optional<FrameRules> evaluate(CodeAddress pc) const;

  Bytes section_;
  std::map<CodeAddress, Description> descriptions_;
  std::map<CodeAddress, std::optional<FrameRules>> answers_;
};

}  // namespace lanestep::gpu
