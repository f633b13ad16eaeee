// Runs every checker over all that a server's programs do. All calls are for the device thread, or
// for any one thread while the server is paused or not yet started.
#pragma once

#include <map>
#include <memory>

#include "check/findings.hpp"
#include "check/report/formats.hpp"
#include "device/listener.hpp"

namespace lanestep::device {
class Server;
}

namespace lanestep::check {

class KernelObserver;
class ProcessChecks;

class Checker final : public device::Listener {
 public:
  // `on_finding` hears of each finding when it first occurs. Add the checker to `server` as a
  // listener; it does nothing until it is enabled.
  Checker(device::Server& server, Options options, Findings::Sink on_finding);
  ~Checker() override;

  // Launches that have already started are not checked. Enabling it anew forgets all findings.
  void enable(bool enabled);
  bool enabled() const { return observer_ != nullptr; }
  // While the debugger replays instructions that the checker has seen.
  void suspend(bool suspended);
  // Takes effect when it is next enabled.
  Options& options() { return options_; }

  // The finding that made the engine stop, under Options::stop.
  std::optional<Stop> take_stop();
  // Null if it was never enabled.
  const Findings* findings() const { return findings_.get(); }

  // Since it was last enabled.
  Totals totals() const;

  bool wants_origins() const override { return enabled(); }
  void on_process_exiting(device::Process& process) override;
  void on_process_ended(device::Process& process) override;
  void on_module_loaded(const device::Module& module) override;
  void on_module_unloading(const device::Module& module) override;
  void on_allocated(device::Process& process, const device::Allocation& allocation) override;
  void on_freeing(device::Process& process, const device::Allocation& allocation,
                  device::FreeCause cause, const device::Origin& origin) override;
  void on_work_queued(const device::Work& work) override;
  void on_work_starting(const device::Work& work) override;
  void on_work_finished(const device::Work& work, device::Status status) override;
  void on_host_synchronised(device::Process& process,
                            std::span<const device::WorkId> finished) override;
  bool on_fault(const device::Work& work, const sim::Fault& fault) override;
  bool on_hang(const device::Work& work, const sim::Hang& hang) override;
  bool on_bad_operand(const device::Work& work, const device::BadOperand& operand) override;
  void on_api_failure(device::Process& process, const device::ApiFailure& failure) override;
  void on_annotation(device::Process& process, const device::Annotation& annotation) override;

 private:
  // Null while it is not enabled.
  ProcessChecks* checks_of(device::Process& process);
  bool choose_launch(const device::Work& work);
  void note_leak(ProcessChecks& checks, const device::Allocation& allocation);
  void set_attached(bool attached);

  device::Server& server_;
  Options options_;
  Findings::Sink on_finding_;
  std::unique_ptr<Findings> findings_;
  std::map<const device::Process*, std::unique_ptr<ProcessChecks>> processes_;
  std::unique_ptr<KernelObserver> observer_;
  bool attached_ = false;
  std::uint64_t launches_matched_ = 0;
  Totals totals_;
};

}  // namespace lanestep::check
