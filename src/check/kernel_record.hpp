// What the checkers keep about a kernel and about each operation, for as long as a report may name
// them.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "check/host_symbols.hpp"
#include "check/report/finding.hpp"
#include "device/model.hpp"
#include "sim/program.hpp"
#include "sim/state.hpp"
#include "sim/step.hpp"

namespace lanestep::check {

// An instruction with the calls that led to it, numbered within its kernel. Zero is none.
using Site = std::uint32_t;

class KernelRecord {
 public:
  // `symbols` is shared by the kernels of one module, and filled on first use.
  using SharedSymbols = std::shared_ptr<std::shared_ptr<const symbols::Module>>;
  KernelRecord(const sim::Launch& launch, SharedSymbols symbols);

  Site site_of(const sim::Warp& warp, const sim::Frame& frame, std::uint32_t instruction) {
    if (frame.depth == 0 && own_sites_[instruction] != 0) return own_sites_[instruction];
    return intern(warp, frame, instruction);
  }
  // Innermost first.
  Site site_of(std::span<const sim::CodePlace> stack);
  // Unlike that of any site of any other kernel.
  std::uint64_t key_of(Site site) const { return serial_ << 32 | site; }
  Stack stack_of(Site site) const;
  const ptx::Instruction& instruction_of(Site site) const;
  // The source variable that the register holds there; empty if that is not known.
  std::string variable_in(std::string_view register_name, Site site) const;

  const sim::Kernel& kernel() const { return kernel_; }
  const ptx::Module& module() const { return program_->module(); }
  const symbols::Module& symbols() const;
  bool has_async_copies() const { return has_async_copies_; }
  bool is_thrust_or_cub() const;
  // Also for their code in a kernel of the user's, if that has line information.
  bool is_in_thrust_or_cub(Site site) const;

 private:
  struct SiteEntry {
    Site caller = 0;
    sim::CodePlace place;
  };

  Site intern(const sim::Warp& warp, const sim::Frame& frame, std::uint32_t instruction);
  Site intern(Site caller, sim::CodePlace place);

  std::uint64_t serial_;
  std::shared_ptr<const sim::Program> program_;
  const sim::Kernel& kernel_;
  SharedSymbols symbols_;
  bool has_async_copies_ = false;
  std::vector<SiteEntry> sites_{1};
  std::vector<Site> own_sites_;  // by instruction of the kernel's own body
  std::vector<std::unordered_map<std::uint64_t, Site>> sites_by_function_;
};

// The same for calls from the same host stack, and never zero.
std::uint64_t key_of_origin(const wire::Origin& origin);

// A launch, a copy or another operation.
struct WorkRecord {
  device::WorkId id;
  device::TimelineId timeline;
  wire::Origin origin;
  HostSymbols* host = nullptr;
  std::string name;  // of what is not a launch: "copy"
  std::uint64_t origin_key = key_of_origin(origin);

  std::shared_ptr<KernelRecord> kernel;
  LaunchSummary launch;
  bool checked = true;  // the user's filters let it through

  // By the operation as a whole, or by one thread of a launch.
  Event event(std::string action) const;
  Event event(std::string action, Site site, ThreadName thread) const;
};

// An instruction that is about to run, in the launch that it belongs to.
struct Scene {
  const sim::Step& step;
  const std::shared_ptr<WorkRecord>& work;

  const sim::Frame& frame() const { return step.warp->frames[step.frame_index]; }
  const ptx::Function& function() const { return frame().code->function; }
  const ptx::Instruction& instruction() const { return *step.op->instruction; }
  std::span<const ptx::Operand> operands() const { return function().operands_of(instruction()); }
  // The instruction that ends every function has no PTX.
  bool has_instruction() const { return step.op->instruction != nullptr; }

  Site site() const { return work->kernel->site_of(*step.warp, frame(), step.op->index); }
  std::uint64_t site_key() const { return work->kernel->key_of(site()); }
  ThreadName thread(unsigned lane) const {
    return {step.block->index, step.warp->thread_index(lane)};
  }
  Event event(std::string action, unsigned lane) const {
    return work->event(std::move(action), site(), thread(lane));
  }
};

// "read of 4 bytes"
std::string access_text(sim::AccessKind kind, std::uint64_t size);

}  // namespace lanestep::check
