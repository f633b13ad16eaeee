// The device thread's half of the simulator's target: it follows what the debugged process does,
// and turns that into events.
#pragma once

#include <atomic>
#include <set>
#include <variant>

#include "device/server.hpp"
#include "targets/sim/call_findings.hpp"
#include "targets/sim/event_queue.hpp"
#include "targets/sim/motions.hpp"
#include "targets/sim/writers.hpp"

namespace lanestep::targets {

// The device thread waits for the module's addresses, which only the debugger's thread may choose.
struct ModuleComing {
  std::shared_ptr<const ptx::Module> ptx;
};

// The members are for the device thread, or for the debugger's while the server is paused.
class ServerWatch final : public device::Listener, public device::Controller {
 public:
  explicit ServerWatch(device::Server& watched);

  // Null before the process has used CUDA.
  device::Process* process() const { return server.find_process(pid); }
  void follow(pid_t process);
  // Work that was queued before the debugger came.
  void adopt(const device::Work& work);
  void hold_with(debug::TargetEvent event);

  device::Server& server;
  Machine machine{server};
  Writers writers{machine};
  EventQueue<std::variant<debug::TargetEvent, ModuleComing>> events;
  debug::TargetOptions options;
  pid_t pid = 0;
  std::unique_ptr<Motion> motion;
  std::shared_ptr<const symbols::Module> coming_module;
  std::set<CodeAddress> launched_kernels;

 private:
  bool is_ours(const device::Work& work) const { return work.context->process->pid() == pid; }
  // "app.cu:12", if known.
  std::string site_of(const device::Origin& origin);
  void note_host_accesses(const device::Work& work);

  sim::Outcome run(sim::Engine& engine) override;
  std::vector<CodeAddress> function_addresses(const device::Module& module) override;

  bool wants_origins() const override { return true; }
  void on_process_started(device::Process& process) override;
  void on_process_ended(device::Process& process) override;
  void on_context(const device::Context& context, device::ContextEvent what,
                  const device::Origin& origin) override;
  void on_module_loaded(const device::Module& module) override;
  void on_module_unloading(const device::Module& module) override;
  void on_allocated(device::Process& process, const device::Allocation& allocation) override;
  void on_freeing(device::Process& process, const device::Allocation& allocation,
                  device::FreeCause cause, const device::Origin& origin) override;
  void on_work_queued(const device::Work& work) override;
  void on_work_starting(const device::Work& work) override;
  void on_work_finished(const device::Work& work, device::Status status) override;
  bool on_fault(const device::Work& work, const sim::Fault& fault) override;
  bool on_hang(const device::Work& work, const sim::Hang& hang) override;
  bool on_bad_operand(const device::Work& work, const device::BadOperand& operand) override;
  void on_api_failure(device::Process& process, const device::ApiFailure& failure) override;

  CallFindings call_findings_{*this};
};

}  // namespace lanestep::targets
