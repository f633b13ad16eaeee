// What can go wrong in the user's kernel. A fault leaves the state as it was before the
// instruction.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ptx/module.hpp"
#include "sim/registers.hpp"
#include "support/types.hpp"

namespace lanestep::sim {

using LaunchId = Id<struct LaunchTag, std::uint64_t>;

enum class AccessKind : std::uint8_t { Read, Write, Atomic };

enum class FaultKind : std::uint8_t {
  IllegalAddress,       // outside every allocation or variable, or a write to read-only memory
  MisalignedAddress,    //
  InvalidAddressSpace,  // an atomic on local memory, say
  InvalidPc,            // an indirect call or branch to nowhere
  StackOverflow,        //
  IllegalInstruction,   // operands that the hardware refuses, such as a barrier number
  WrongMask,            // a lane runs a collective whose member mask does not name it
  InvalidFree,          // of a pointer that the device heap did not give
  Assert,               // the host has been given the text
  Trap,                 //
  Unsupported,          // an instruction or function that lanestep lacks
};

// An instruction of a launch's module.
struct CodePlace {
  std::uint32_t function = 0;
  std::uint32_t instruction = 0;

  auto operator<=>(const CodePlace&) const = default;
};

struct Fault {
  FaultKind kind = FaultKind::Trap;
  LaneMask lanes = 0;  // the guilty ones
  std::string message;

  // Of a memory fault. The space is resolved, and each address is in that space.
  ptx::Space space = ptx::Space::Generic;
  AccessKind access = AccessKind::Read;
  std::uint32_t size = 0;
  std::uint32_t alignment = 0;
  PerLane<std::uint64_t> addresses{};
  LaneMask member_mask = 0;  // of WrongMask

  // Filled in by the engine. `thread` is the first guilty lane's.
  LaunchId launch;
  CodePlace place;
  Dim3 block;
  Dim3 thread;
  std::string where;  // "fill(int*) at app.cu:12", or the PTX line when there is no source line
};

// One sentence for the user, with the place and the thread.
std::string describe(const Fault& fault);

enum class Wait : std::uint8_t {
  None,
  Barrier,         // bar.sync or bar.red
  Collective,      // for the other lanes of a member mask
  WholeWarp,       // for every live lane to reach an .aligned instruction
  ClusterBarrier,  //
  Spin,            // only in a Hang: a loop that reads memory which nobody will change
};

// Threads that can never go on by themselves.
struct Hang {
  struct Waiters {
    LaunchId launch;
    Dim3 block;
    std::vector<std::uint32_t> threads;  // flat indices in the block
    std::vector<CodePlace> stack;        // of one of them, innermost first
    std::string where;
    Wait wait = Wait::None;
    std::uint32_t detail = 0;  // the barrier's number, or the member mask
  };

  std::vector<Waiters> waiters;
  std::uint64_t blocks_not_started = 0;
  // False if a write by the host, a copy or a later launch could still release them.
  bool certain = true;
};

// Several lines, with like blocks folded.
std::string describe(const Hang& hang);

}  // namespace lanestep::sim
