// Finds values that are read from global, shared or local memory before anything wrote them, and
// that go on to decide a branch, make an address or become a result. Copying one is no error.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "check/values/register_taints.hpp"
#include "check/values/unassigned_registers.hpp"
#include "check/values/untouched_pages.hpp"

namespace lanestep::check {

class UninitialisedChecker {
 public:
  UninitialisedChecker(Findings& findings, const Objects& objects) : reads_(findings, objects) {}

  // What the host does: uninitialised_host.cpp.
  void allocate(std::uint64_t address, std::uint64_t size, bool defined, bool host_visible);
  // For fresh memory that the host may write unseen, after allocate().
  void watch_untouched(std::uint64_t address);
  void free(std::uint64_t address);
  void define(std::uint64_t address, std::uint64_t size);
  void start(const device::Work& work, const WorkRecord& record);
  void host_waited();
  void end_process();

  // What kernels do: uninitialised_kernels.cpp.
  void start_block(const sim::Block& block);
  bool follows(const Scene& scene) { return warp_of(scene).registers.any(); }
  void before_instruction(const Scene& scene) {
    RegisterTaints& registers = warp_of(scene).registers;
    if (!registers.any() || !scene.has_instruction()) return;
    registers.run(scene, reads_);
    if (scene.instruction().opcode == ptx::Opcode::Call) check_printf(scene);
  }
  void access(const Scene& scene, const sim::AccessEvent& event);
  void shuffle(const Scene& scene, std::span<const sim::Party> parties);
  void call(const Scene& scene, const sim::Frame& caller, const sim::Frame& callee);
  void return_from(const Scene& scene, const sim::Frame& caller, const sim::Frame& callee);
  void forget_code() { unassigned_.forget_code(); }

 private:
  struct Allocation {
    std::uint64_t address = 0;
    std::uint64_t size = 0;
    bool host_visible = false;
    DefinedBytes bytes;
    UntouchedPages untouched;  // of managed memory
  };

  struct Warp {
    RegisterTaints registers;
    std::vector<LaneTaint> local;  // by byte; what lies beyond is defined
  };

  struct Block {
    DefinedBytes shared;
    std::vector<Warp> warps;
  };

  // Where one lane's address lies in global or shared memory.
  struct Place {
    DefinedBytes* bytes = nullptr;  // null if nothing is known of it
    std::uint64_t offset = 0;
  };

  Warp& warp_of(const Scene& scene) {
    return blocks_[scene.step.block->slot].warps[scene.step.warp->index];
  }
  Allocation* allocation_at(std::uint64_t address);
  Place place_of(const sim::AccessEvent& event, std::uint64_t address);
  bool is_all_defined(const Scene& scene, const sim::AccessEvent& event);

  // What the access reads from pages of managed memory that nothing has touched.
  LaneTaint read_untouched(const Scene& scene, const sim::AccessEvent& event);
  LaneTaint read_part(const Scene& scene, const sim::AccessEvent& event, std::uint32_t offset,
                      std::uint32_t size);
  void write_part(const Scene& scene, const sim::AccessEvent& event, std::uint32_t offset,
                  std::uint32_t size, LaneTaint value);
  void load(const Scene& scene, const sim::AccessEvent& event);
  void store(const Scene& scene, const sim::AccessEvent& event);
  void update(const Scene& scene, const sim::AccessEvent& event);
  void check_printf(const Scene& scene);
  void pass(const Scene& scene, const sim::Frame& caller, const sim::Frame& callee, bool results);
  static void mark_local(Warp& warp, std::uint64_t address, std::uint64_t size, LaneMask lanes,
                         LaneTaint value);

  void copy_row(std::uint64_t to, std::uint64_t from, std::uint64_t size, const wire::Copy& copy,
                const WorkRecord& record);
  void check_operands(const wire::HostCall& call, const WorkRecord& record);
  void report_results(const Allocation& allocation, std::string_view consequence);

  UndefinedReads reads_;
  UnassignedRegisters unassigned_;
  std::map<std::uint64_t, Allocation> allocations_;
  std::array<Allocation*, 4> recent_{};
  std::size_t next_recent_ = 0;
  bool stored_for_host_ = false;  // some host-visible allocation may hold an undefined value
  bool has_managed_memory_ = false;
  std::vector<Block> blocks_;  // by slot
};

}  // namespace lanestep::check
