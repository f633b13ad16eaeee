// What the GPU target learns from a module's file, wherever the driver has put the code. Each part
// is read on first use.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "image/elf.hpp"
#include "symbols/module.hpp"
#include "targets/gpu/code/call_frames.hpp"
#include "targets/gpu/code/disassembly.hpp"
#include "targets/gpu/code/instruction.hpp"
#include "targets/gpu/code/register_map.hpp"

namespace lanestep::gpu {

// Where a -G build goes when an assertion has failed, with its callers' registers still in place.
std::optional<CodeAddress> failed_assert_entry(const symbols::Module& module);

class Cubin {
 public:
  explicit Cubin(std::shared_ptr<const symbols::Module> module);
  Cubin(const Cubin&) = delete;
  Cubin& operator=(const Cubin&) = delete;

  const symbols::Module& module() const { return *module_; }

  // Null outside the code.
  const Instruction* instruction_at(CodeAddress pc);
  // If a block's barrier starts at `pc`, the instruction after it. A WARPSYNC before a BAR counts
  // as its start, since a breakpoint between the two is never hit.
  std::optional<CodeAddress> past_barrier_at(CodeAddress pc);
  // __trap() and __brkpt() are one instruction, and differ only in a -G build, which calls them.
  bool is_fatal_trap(CodeAddress pc);
  // Whether a lane that comes to `pc` ends the kernel, by a trap or an assertion.
  bool must_fail_at(CodeAddress pc);
  // Those calls have no source, and the place that matters is their caller. `pc` is in a function.
  bool has_failed_in_helper(CodeAddress pc) const;
  // Whether a cluster's barrier, or a wait for an earlier kernel, starts at `pc`.
  bool waits_for_other_blocks(CodeAddress pc);
  const Homes& homes(std::string_view ptx_register, CodeAddress pc);
  const FrameRules* frame_rules(CodeAddress pc);
  // Where the kernel's dynamic shared memory starts.
  std::uint64_t static_shared_end(const symbols::Function& kernel) const;
  // What the hardware keeps for itself, below the kernel's own variables.
  std::uint64_t reserved_shared_bytes() const;
  // Where gridDim is in the parameters' bank.
  std::uint64_t grid_size_field() const;
  // Where a kernel's are in parameter memory.
  address_map::Range parameters(const symbols::Function& kernel) const;
  std::string disassemble(CodeAddress pc);

 private:
  struct Section {
    std::size_t index = 0;  // in the file
    CodeAddress start;
    std::vector<Instruction> code;
    std::optional<Listing> listing;
  };

  Section& section_of(const symbols::Function& function);
  void resolve_calls(Section& section) const;
  RegisterMap& register_map(const symbols::Function& function);

  std::shared_ptr<const symbols::Module> module_;
  image::ElfFile elf_;
  std::vector<image::ElfSymbol> symbols_;
  std::map<std::uint32_t, Section> sections_;
  std::optional<std::map<std::string, RegisterMap::Ranges>> register_ranges_;
  std::map<std::uint32_t, RegisterMap> register_maps_;
  std::optional<CallFrames> call_frames_;
};

}  // namespace lanestep::gpu
