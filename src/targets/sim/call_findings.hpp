// Stops the host for the findings that no instruction of a kernel is guilty of. It listens after
// the checker, and so knows which call each came from.
#pragma once

#include "device/listener.hpp"

namespace lanestep::targets {

class ServerWatch;

class CallFindings final : public device::Listener {
 public:
  explicit CallFindings(ServerWatch& watch) : watch_(watch) {}

 private:
  void stop(const device::Process& process, std::uint32_t host_thread, bool host_waits = true);
  void stop(const device::Work& work);
  // Where there is a stop already, or no process to stop.
  void tell();

  void on_process_ended(device::Process& process) override;
  void on_freeing(device::Process& process, const device::Allocation& allocation,
                  device::FreeCause cause, const device::Origin& origin) override;
  void on_work_queued(const device::Work& work) override;
  void on_work_starting(const device::Work& work) override;
  void on_work_finished(const device::Work& work, device::Status status) override;
  void on_host_synchronised(device::Process& process,
                            std::span<const device::WorkId> finished) override;
  bool on_hang(const device::Work& work, const sim::Hang& hang) override;
  bool on_bad_operand(const device::Work& work, const device::BadOperand& operand) override;
  void on_api_failure(device::Process& process, const device::ApiFailure& failure) override;
  void on_annotation(device::Process& process, const device::Annotation& annotation) override;

  ServerWatch& watch_;
};

}  // namespace lanestep::targets
