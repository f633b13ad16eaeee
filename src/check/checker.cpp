#include "check/checker.hpp"

#include "check/api_checker.hpp"
#include "check/fault_checker.hpp"
#include "check/kernel_observer.hpp"
#include "check/values/pool_copies.hpp"
#include "device/server.hpp"
#include "sim/engine.hpp"

namespace lanestep::check {

Checker::Checker(device::Server& server, Options options, Findings::Sink on_finding)
    : server_(server), options_(std::move(options)), on_finding_(std::move(on_finding)) {}

Checker::~Checker() = default;

void Checker::set_attached(bool attached) {
  if (std::exchange(attached_, attached) == attached) return;
  if (attached) {
    server_.engine().attach(*observer_);
  } else {
    server_.engine().detach(*observer_);
  }
}

void Checker::enable(bool enabled) {
  set_attached(false);
  observer_.reset();
  processes_.clear();
  if (!enabled) return;
  Options options = options_;
  // An id does not say what kind of finding it is, so the optional checkers run too.
  if (!options.stop_only_at.empty()) {
    for (const Kind kind : {Kind::Nan, Kind::Infinity, Kind::DivisionByZero})
      options.kinds.set(kind);
  }
  findings_ = std::make_unique<Findings>(std::move(options), on_finding_);
  observer_ = std::make_unique<KernelObserver>(*findings_, [this](const sim::Launch& launch) {
    return checks_of(*device::Server::work_of(launch).context->process);
  });
  launches_matched_ = 0;
  totals_ = {};
  set_attached(true);
}

void Checker::suspend(bool suspended) { set_attached(enabled() && !suspended); }

std::optional<Stop> Checker::take_stop() {
  return findings_ ? findings_->take_stop() : std::nullopt;
}

Totals Checker::totals() const {
  Totals totals = totals_;
  if (findings_) totals.suppressed = findings_->suppressed();
  return totals;
}

ProcessChecks* Checker::checks_of(device::Process& process) {
  if (!enabled()) return nullptr;
  std::unique_ptr<ProcessChecks>& checks = processes_[&process];
  if (!checks) checks = std::make_unique<ProcessChecks>(*findings_, process);
  return checks.get();
}

void Checker::on_process_exiting(device::Process& process) {
  if (ProcessChecks* checks = checks_of(process)) checks->host.remember_mappings();
}

void Checker::note_leak(ProcessChecks& checks, const device::Allocation& allocation) {
  if (!can_leak(allocation)) return;
  ++totals_.unfreed_allocations;
  totals_.unfreed_bytes += allocation.size;
  report_leak(*findings_, checks.objects, region_of(allocation));
}

void Checker::on_process_ended(device::Process& process) {
  ProcessChecks* checks = checks_of(process);
  if (checks == nullptr) return;
  checks->uninitialised.end_process();
  for (const device::Allocation* allocation : process.allocations())
    note_leak(*checks, *allocation);
  observer_->forget(*checks);
  processes_.erase(&process);
}

void Checker::on_module_loaded(const device::Module& module) {
  if (ProcessChecks* checks = checks_of(*module.context->process)) checks->host.remember_mappings();
}

void Checker::on_module_unloading(const device::Module& module) {
  if (ProcessChecks* checks = checks_of(*module.context->process)) checks->unload(module);
}

void Checker::on_allocated(device::Process& process, const device::Allocation& allocation) {
  if (ProcessChecks* checks = checks_of(process))
    checks->allocate(allocation, allocation.starts_defined);
}

void Checker::on_freeing(device::Process& process, const device::Allocation& allocation,
                         device::FreeCause cause, const device::Origin& origin) {
  ProcessChecks* checks = checks_of(process);
  if (checks == nullptr) return;
  if (cause == device::FreeCause::ContextDestroyed) note_leak(*checks, allocation);
  checks->free(allocation.address.value, origin);
}

void Checker::on_work_queued(const device::Work& work) {
  ProcessChecks* checks = checks_of(*work.context->process);
  if (checks == nullptr) return;
  check_pool_copy(*findings_, checks->host, checks->objects, work);
  checks->queue(work);
}

bool Checker::choose_launch(const device::Work& work) {
  const Options& options = findings_->options();
  if (options.kernels && !options.kernels(std::string(work.kernel->name))) return false;
  const bool chosen =
      ++launches_matched_ > options.launch_skip &&
      (options.launch_count == 0 || totals_.launches_checked < options.launch_count);
  totals_.launches_checked += chosen ? 1 : 0;
  return chosen;
}

void Checker::on_work_starting(const device::Work& work) {
  ProcessChecks* checks = checks_of(*work.context->process);
  if (checks == nullptr) return;
  checks->start(work, work.launch() == nullptr || choose_launch(work));
}

void Checker::on_work_finished(const device::Work& work, device::Status status) {
  ProcessChecks* checks = checks_of(*work.context->process);
  if (checks == nullptr) return;
  checks->finish(work);
  if (work.launch() == nullptr || status == device::Status::Success) return;
  ++totals_.launches_unfinished;
  const bool was_abandoned = status == device::Status::InvalidContext;
  if (!was_abandoned && !checks->has_fatal_bug) ++totals_.launches_unsimulated;
}

void Checker::on_host_synchronised(device::Process& process,
                                   std::span<const device::WorkId> finished) {
  ProcessChecks* checks = checks_of(process);
  if (checks == nullptr) return;
  checks->races.host_waited(finished);
  checks->uninitialised.host_waited();
}

bool Checker::on_fault(const device::Work& work, const sim::Fault& fault) {
  const WorkRecord* launch = enabled() ? observer_->launch_record(fault.launch) : nullptr;
  if (launch == nullptr || fault.kind == sim::FaultKind::Unsupported) return false;
  checks_of(*work.context->process)->has_fatal_bug = true;
  // The observer has reported any other.
  if (fault.lanes == 0) report_fault_of_no_lane(*findings_, *launch, fault);
  // An access that was reported and yet ends the launch needs the server's word that it did.
  return !can_skip(fault);
}

bool Checker::on_hang(const device::Work& work, const sim::Hang& hang) {
  if (!enabled() || !hang.certain || !findings_->wants(Kind::Hang)) return false;
  checks_of(*work.context->process)->has_fatal_bug = true;
  report_hang(*findings_, hang,
              [this](sim::LaunchId launch) { return observer_->launch_record(launch); });
  return true;
}

bool Checker::on_bad_operand(const device::Work& work, const device::BadOperand& operand) {
  ProcessChecks* checks = checks_of(*work.context->process);
  if (checks == nullptr) return false;
  checks->has_fatal_bug = true;
  report_bad_operand(*findings_, checks->host, checks->objects, work, operand);
  return true;
}

void Checker::on_api_failure(device::Process& process, const device::ApiFailure& failure) {
  if (ProcessChecks* checks = checks_of(process))
    report_api_failure(*findings_, checks->host, failure);
}

void Checker::on_annotation(device::Process& process, const device::Annotation& annotation) {
  if (ProcessChecks* checks = checks_of(process)) checks->annotate(annotation);
}

}  // namespace lanestep::check
