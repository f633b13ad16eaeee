// Hands what the engine does to the checkers of the process that launched it.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "check/process_checks.hpp"
#include "check/values/arithmetic_checker.hpp"
#include "sim/observer.hpp"

namespace lanestep::check {

class KernelObserver final : public sim::Observer {
 public:
  // Null for a process that is not being checked.
  using ProcessLookup = std::function<ProcessChecks*(const sim::Launch&)>;
  KernelObserver(Findings& findings, ProcessLookup process_of);

  // Null if the launch is not running, or started before checking did.
  const WorkRecord* launch_record(sim::LaunchId launch) const;
  void forget(const ProcessChecks& process);

  std::uint32_t interests() const override;
  void on_launch_end(const sim::Launch& launch) override;
  void on_block_start(sim::Block& block) override;
  void on_block_end(sim::Block& block) override;
  sim::Verdict on_fault(const sim::Step& step, const sim::Fault& fault) override;
  bool follows(const sim::Step& step) override;
  sim::Verdict before_instruction(const sim::Step& step) override;
  sim::Verdict after_instruction(const sim::Step& step) override;
  sim::Verdict on_access(const sim::Step& step, const sim::AccessEvent& event) override;
  sim::Verdict on_sync(const sim::Step& step, const sim::SyncEvent& event) override;
  sim::Verdict on_barrier(const sim::Step& step, const sim::Block& block,
                          std::uint32_t id) override;
  void on_cluster_barrier(const sim::Cluster& cluster) override;
  sim::Verdict on_collective(const sim::Step& step, std::span<const sim::Party> parties,
                             LaneMask members) override;
  void on_call(const sim::Step& step, const sim::Frame& caller, const sim::Frame& callee) override;
  void on_return(const sim::Step& step, const sim::Frame& caller,
                 const sim::Frame& callee) override;
  void on_heap(const sim::Step& step, unsigned lane, DeviceAddress address, std::uint64_t size,
               bool allocated) override;

 private:
  struct Running {
    ProcessChecks* process = nullptr;
    std::shared_ptr<WorkRecord> work;
    bool follows_all = false;  // every instruction, whatever the registers hold
    std::uint64_t skipped_faults = 0;
  };

  Running* find_launch(const sim::Launch& launch);
  Running* running(const sim::Block& block) const {
    return block.slot < by_slot_.size() ? by_slot_[block.slot] : nullptr;
  }
  // Calls check(process, scene) if the step's launch is known, and stops at a new finding.
  template <typename Check>
  sim::Verdict observe(const sim::Step& step, sim::Verdict stop, const Check& check);

  Findings& findings_;
  ProcessLookup process_of_;
  bool bounds_;
  bool races_;
  bool uninitialised_;
  bool arithmetic_;
  ArithmeticChecker arithmetic_checker_;
  std::map<sim::LaunchId, Running> launches_;
  std::vector<Running*> by_slot_;
};

}  // namespace lanestep::check
