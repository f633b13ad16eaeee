#include "check/kernel_observer.hpp"

#include "check/barrier_checker.hpp"
#include "check/fault_checker.hpp"

namespace lanestep::check {
namespace {

// A loop that runs off an array while it looks for a value would never end on skipped loads.
constexpr std::uint64_t kMostSkippedFaults = 1'000'000;

}  // namespace

using sim::Verdict;

KernelObserver::KernelObserver(Findings& findings, ProcessLookup process_of)
    : findings_(findings),
      process_of_(std::move(process_of)),
      bounds_(findings.wants(Kind::OutOfBounds)),
      races_(findings.wants(Kind::Race)),
      uninitialised_(findings.wants(Kind::Uninitialised)),
      arithmetic_(ArithmeticChecker::is_wanted(findings)),
      arithmetic_checker_(findings) {}

const WorkRecord* KernelObserver::launch_record(sim::LaunchId launch) const {
  const auto found = launches_.find(launch);
  return found != launches_.end() ? found->second.work.get() : nullptr;
}

void KernelObserver::forget(const ProcessChecks& process) {
  for (Running*& launch : by_slot_) {
    if (launch != nullptr && launch->process == &process) launch = nullptr;
  }
  std::erase_if(launches_, [&](const auto& launch) { return launch.second.process == &process; });
}

std::uint32_t KernelObserver::interests() const {
  using namespace sim::interest;
  const bool follows_values = bounds_ || races_ || uninitialised_ || arithmetic_;
  return kSynchronisation | (follows_values ? kAccesses | kCalls | kInstructions : 0) |
         (arithmetic_ ? kResults : 0);
}

template <typename Check>
Verdict KernelObserver::observe(const sim::Step& step, Verdict stop, const Check& check) {
  const Running* launch = running(*step.block);
  if (launch == nullptr) return Verdict::Continue;
  const bool had_stop = findings_.has_stop();
  findings_.enter_instruction(launch->work->origin_key, launch->process->command);
  check(*launch->process, Scene{step, launch->work});
  findings_.leave_instruction();
  return findings_.has_stop() && !had_stop ? stop : Verdict::Continue;
}

KernelObserver::Running* KernelObserver::find_launch(const sim::Launch& launch) {
  if (const auto known = launches_.find(launch.id); known != launches_.end()) return &known->second;
  ProcessChecks* process = process_of_(launch);
  auto work = process != nullptr ? process->record_of(launch) : nullptr;
  if (!work) return nullptr;
  const bool follows_all = arithmetic_ || (races_ && work->kernel->has_async_copies());
  return &(launches_[launch.id] = {process, std::move(work), follows_all});
}

void KernelObserver::on_launch_end(const sim::Launch& launch) {
  const auto found = launches_.find(launch.id);
  if (found == launches_.end()) return;
  std::replace(by_slot_.begin(), by_slot_.end(), &found->second, static_cast<Running*>(nullptr));
  launches_.erase(found);
}

void KernelObserver::on_block_start(sim::Block& block) {
  if (by_slot_.size() <= block.slot) by_slot_.resize(block.slot + 1);
  Running* launch = by_slot_[block.slot] = find_launch(*block.launch);
  if (launch == nullptr) return;
  if (bounds_) launch->process->bounds.start_block(block, *launch->work);
  if (races_) launch->process->races.start_block(block, launch->work);
  if (uninitialised_) launch->process->uninitialised.start_block(block);
  if (arithmetic_) arithmetic_checker_.start_block(block);
}

void KernelObserver::on_block_end(sim::Block& block) {
  if (Running* launch = running(block)) {
    launch->process->races.end_block(block);
    by_slot_[block.slot] = nullptr;
  }
}

Verdict KernelObserver::on_fault(const sim::Step& step, const sim::Fault& fault) {
  Running* launch = running(*step.block);
  if (launch == nullptr || fault.lanes == 0 || fault.kind == sim::FaultKind::Unsupported) {
    return Verdict::Continue;
  }
  Kind kind = Kind::Fault;
  const Verdict verdict =
      observe(step, Verdict::Stop, [&](ProcessChecks& process, const Scene& scene) {
        kind = report_fault(findings_, process.objects, scene, fault);
      });
  if (!can_skip(fault) || !launch->work->checked || !findings_.wants(kind))
    return Verdict::Continue;
  if (verdict == Verdict::Stop) return verdict;
  return ++launch->skipped_faults <= kMostSkippedFaults ? Verdict::Skip : Verdict::Continue;
}

bool KernelObserver::follows(const sim::Step& step) {
  const Running* launch = running(*step.block);
  if (launch == nullptr) return false;
  const Scene scene{step, launch->work};
  return launch->follows_all || (uninitialised_ && launch->process->uninitialised.follows(scene)) ||
         (bounds_ && launch->process->bounds.follows(scene));
}

Verdict KernelObserver::before_instruction(const sim::Step& step) {
  return observe(step, Verdict::Stop, [&](ProcessChecks& process, const Scene& scene) {
    if (uninitialised_) process.uninitialised.before_instruction(scene);
    if (bounds_) process.bounds.before_instruction(scene);
    if (arithmetic_ && scene.work->checked) arithmetic_checker_.before_instruction(scene);
    if (races_ && scene.has_instruction() && scene.instruction().opcode == ptx::Opcode::CpAsync &&
        step.lanes != 0) {
      process.races.issue_copy(scene);
    }
  });
}

Verdict KernelObserver::after_instruction(const sim::Step& step) {
  if (!arithmetic_) return Verdict::Continue;
  return observe(step, Verdict::StopAfter, [&](ProcessChecks&, const Scene& scene) {
    if (scene.work->checked) arithmetic_checker_.after_instruction(scene);
  });
}

Verdict KernelObserver::on_access(const sim::Step& step, const sim::AccessEvent& event) {
  bool newly_tainted = false;
  const Verdict verdict =
      observe(step, Verdict::Stop, [&](ProcessChecks& process, const Scene& scene) {
        if (bounds_) process.bounds.access(scene, event);
        if (races_) process.races.access(scene, event);
        if (arithmetic_ && scene.work->checked) arithmetic_checker_.access(scene, event);
        if (!uninitialised_) return;
        const bool was_tainted = process.uninitialised.follows(scene);
        process.uninitialised.access(scene, event);
        newly_tainted = !was_tainted && process.uninitialised.follows(scene);
      });
  return std::max(verdict, newly_tainted ? Verdict::Follow : Verdict::Continue);
}

Verdict KernelObserver::on_sync(const sim::Step& step, const sim::SyncEvent& event) {
  return observe(step, Verdict::Continue, [&](ProcessChecks& process, const Scene& scene) {
    process.races.synchronise(scene, event);
  });
}

Verdict KernelObserver::on_barrier(const sim::Step& step, const sim::Block& block,
                                   std::uint32_t id) {
  return observe(step, Verdict::StopAfter, [&](ProcessChecks& process, const Scene& scene) {
    if (scene.work->checked) check_barrier(findings_, scene, id);
    process.races.complete_barrier(block, id);
  });
}

void KernelObserver::on_cluster_barrier(const sim::Cluster& cluster) {
  if (const Running* launch = running(cluster.blocks.front()))
    launch->process->races.complete_cluster_barrier(cluster);
}

Verdict KernelObserver::on_collective(const sim::Step& step, std::span<const sim::Party> parties,
                                      LaneMask /*members*/) {
  return observe(step, Verdict::Continue, [&](ProcessChecks& process, const Scene& scene) {
    const ptx::Opcode opcode = parties.front().op->instruction->opcode;
    if (exchanges_values(opcode) && uninitialised_) process.uninitialised.shuffle(scene, parties);
    LaneMask lanes = 0;
    for (const sim::Party& party : parties) lanes |= party.lanes;
    process.races.meet_in_warp(scene, opcode, lanes);
  });
}

void KernelObserver::on_call(const sim::Step& step, const sim::Frame& caller,
                             const sim::Frame& callee) {
  observe(step, Verdict::Continue, [&](ProcessChecks& process, const Scene& scene) {
    if (bounds_) process.bounds.call(scene, caller, callee);
    if (uninitialised_) process.uninitialised.call(scene, caller, callee);
    if (arithmetic_) arithmetic_checker_.call(scene, callee);
  });
}

void KernelObserver::on_return(const sim::Step& step, const sim::Frame& caller,
                               const sim::Frame& callee) {
  observe(step, Verdict::Continue, [&](ProcessChecks& process, const Scene& scene) {
    if (bounds_) process.bounds.return_from(scene, caller, callee);
    if (uninitialised_) process.uninitialised.return_from(scene, caller, callee);
    if (arithmetic_) arithmetic_checker_.return_from(scene, caller, callee);
  });
}

void KernelObserver::on_heap(const sim::Step& step, unsigned /*lane*/, DeviceAddress address,
                             std::uint64_t size, bool allocated) {
  observe(step, Verdict::Continue, [&](ProcessChecks& process, const Scene& scene) {
    process.use_device_heap(scene, address.value, size, allocated);
  });
}

}  // namespace lanestep::check
