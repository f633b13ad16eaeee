// All-stop execution of two sides: GDB resumes both with one request and hears of one stop, by
// which time neither runs.
#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "remote/host_return.hpp"
#include "remote/inferior.hpp"
#include "remote/io.hpp"

namespace lanestep::remote {

class RunControl {
 public:
  using Send = std::function<void(std::string_view packet)>;

  RunControl(Inferior& inferior, EventLoop& loop, Send send);

  // A process came from `run` or `attach`, with this stop.
  void add_process(const StopReply& stop);
  // It ended, was killed or was detached from.
  void remove_process(std::int64_t pid);

  // Each of these is answered later, by a stop reply.
  void resume(const ResumeRequest& request);
  void reverse(bool step);
  bool is_running() const { return running_; }

  // What GDB cannot tell an editor about the last stop.
  struct LastStop {
    bool ends_step = false;  // into or out of a kernel; GDB saw a stop with no signal
    std::string problem;     // the report of a fault or a finding
  };
  const LastStop& last_stop() const { return last_stop_; }

  // Ctrl-C. While GDB is between two of its own steps, it takes effect at the next.
  void interrupt();
  // The user's `step` has entered a kernel's host stub.
  void step_into_launch();
  // The user's command is over, and with it the two above.
  void user_has_control();

 private:
  void guard(const std::function<void()>& action);
  void abandon(std::string_view reason, std::int64_t host_tid = 0);
  void follow(std::int64_t pid);
  void separate(const ResumeRequest& request);
  bool device_steps() const {
    return device_request_ && device_request_->kind == debug::Resume::Kind::Step;
  }
  bool follow_detour();
  bool report_by_detour(debug::Stop& stop);
  void report_ghost(debug::Registers registers, int signal);
  void proceed();
  bool repeat_cut_step();
  void wake_host();
  std::optional<StopReply> halt_host();

  void read_device_events();
  void keep_host_in_call();
  void device_stopped(debug::Stop stop);
  void outlive(debug::Stop exit);
  void step_out_of_kernel(const debug::Stop& exit);
  void host_returned();
  void check_launch();
  bool delay_end(const StopReply& end);
  void host_stopped(const StopReply& stop);
  bool needs_announcement() const;
  void announce();

  Thread host_thread(std::int64_t wanted = 0);
  void report_device_stop(const debug::Stop& stop);
  void report_invented(const StopReply& stop);
  void report(const StopReply& stop);
  void print(std::string_view text);

  Inferior& inferior_;
  Send send_;
  Timer host_delay_;
  Timer launch_check_;
  HostReturn host_return_;

  // What GDB last asked of each side.
  ResumeRequest host_request_;
  std::optional<debug::Resume> device_request_;

  LastStop last_stop_;
  bool running_ = false;  // GDB is waiting for a stop
  bool host_running_ = false;
  bool device_running_ = false;
  bool interrupted_ = false;
  bool in_vfork_ = false;
  bool awaiting_launch_ = false;
  // GDB heard of another thread's stop while the device thread was stepping.
  bool step_was_cut_ = false;
  std::optional<debug::Registers> lone_step_start_;
  // GDB ends a step if it passes a hit somewhere else, except in a signal's handler. So before such
  // a hit the stepping thread gets a silent signal, and GDB plants a breakpoint for its return.
  struct Detour {
    debug::Resume step;
    debug::Registers anchor;  // where the signal came: within the step's first instruction
    bool begun = false;
    std::optional<debug::Stop> first_hit;
  };
  std::optional<Detour> detour_;
  bool passing_aside_ = false;  // GDB will step over the breakpoint of a hit that was `aside`
  // A device stop that GDB has yet to hear of, usually because the host stopped first.
  std::optional<debug::Stop> held_stop_;
};

}  // namespace lanestep::remote
