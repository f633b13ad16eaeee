// One thread's state, for a debugger or an observer. Nothing here is seen by observers.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "sim/state.hpp"

namespace lanestep::sim {

// Valid until the warp runs again.
struct ThreadFrame {
  const Frame* frame = nullptr;
  // The next instruction in the innermost frame, and the call in progress in the others.
  CodePlace place;
};

// Innermost first; empty if the lane has exited.
std::vector<ThreadFrame> call_stack(const Warp& warp, unsigned lane);

// Calls visit(the caller's operand, the callee's variable) for each argument, or each result, of
// the call that made `callee`.
template <typename Visit>
void for_each_passed(const Frame& caller, const Frame& callee, bool results, const Visit& visit) {
  const ptx::Function& from = caller.code->function;
  const ptx::Function& to = callee.code->function;
  const auto passed =
      from.elements_of(from.operands_of(from.instructions[callee.call])[results ? 0 : 2]);
  const std::uint32_t first = results ? 0 : to.result_count;
  const std::uint32_t count = results ? to.result_count : to.parameter_count;
  for (std::uint32_t i = 0; i < count && i < passed.size(); ++i) visit(passed[i], first + i);
}

// `reg` indexes ptx::Function::registers. A predicate is one byte.
Bytes read_register(const Warp& warp, unsigned lane, const Frame& frame, std::uint32_t reg);
void write_register(Warp& warp, unsigned lane, const Frame& frame, std::uint32_t reg, ByteView in);

// When this lane last ran an instruction, or wrote a register, in this call: later is greater,
// and nothing means never. These need EngineOptions::debugging.
std::optional<std::uint64_t> last_run(const Warp& warp, unsigned lane, const ThreadFrame& frame,
                                      std::uint32_t instruction);
std::optional<std::uint64_t> last_written(const Warp& warp, unsigned lane, const ThreadFrame& frame,
                                          std::uint32_t reg);

// The generic address of ptx::Function::variables[variable]: a depot, parameter or result.
std::uint64_t frame_variable_address(const Frame& frame, std::uint32_t variable);
// The generic address of ptx::Module::variables[variable]; nothing if the kernel does not have it.
std::optional<std::uint64_t> variable_address(const Block& block, std::uint32_t variable);
std::uint64_t to_generic(ptx::Space space, std::uint64_t address);

// Memory at a generic address, as this thread sees it. False if any of it does not exist.
bool read_memory(const Warp& warp, unsigned lane, std::uint64_t address, MutableByteView out);
bool write_memory(Warp& warp, unsigned lane, std::uint64_t address, ByteView in);

}  // namespace lanestep::sim
