// A stopped device as a core file keeps it, whichever device it was.
//
// Our part follows the host's ELF core, which does not mind what comes after it: the contents of
// global memory, then a CoreState, then a trailer with the state's offset, a version and a mark.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "debug/warp.hpp"

namespace lanestep::debug {

struct CoreModule {
  CodeAddress base;
  std::vector<std::string> ptx_units;
  std::string cubin;
  std::map<std::string, std::uint64_t> variables;  // generic addresses, by symbol
};

struct CoreValues {
  LaneMask known = 0;
  LaneValues values{};
};

struct CoreExtent {
  Extent extent;
  std::uint64_t contents = 0;  // in CoreState::contents
};

struct CoreLane {
  std::vector<Frame> frames;
  std::vector<CoreExtent> memory;
};

struct CoreWarp {
  using ByDepthAndName = std::map<std::pair<std::uint32_t, std::string>, CoreValues>;

  WarpState state;
  std::vector<CoreLane> lanes;
  ByDepthAndName registers;
  ByDepthAndName symbols;
};

// A piece of global memory.
struct CoreChunk {
  std::uint64_t size = 0;
  std::optional<std::uint64_t> offset;  // in the file; none if it is all zeros
  bool is_managed = false;
};

struct CoreState {
  std::vector<CoreModule> modules;
  std::vector<DeviceInfo> devices;
  std::vector<ContextInfo> contexts;
  std::vector<KernelInfo> kernels;
  std::vector<CoreWarp> warps;
  std::vector<std::string> contents;          // of local, shared and parameter memory
  std::map<std::uint64_t, CoreChunk> chunks;  // by address
  std::optional<ThreadId> focus;
  std::optional<Fault> fault;
};

// The state and the trailer, for a file that has `offset` bytes so far.
Bytes encode_core(CoreState state, std::uint64_t offset);
// Nothing if the file has no part of ours. Throws BadInput if that is damaged or too new.
std::optional<CoreState> decode_core(ByteView file);

}  // namespace lanestep::debug
