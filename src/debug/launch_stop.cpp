#include "debug/launch_stop.hpp"

#include <limits>
#include <utility>

#include "debug/debugger.hpp"

namespace lanestep::debug {

void LaunchStop::want(bool wanted) {
  is_wanted_ = wanted;
  debugger_.breakpoints.pass_launches_before({});
  if (!wanted) return await_event(false);
  if (debugger_.settings.is_on(Setting::BreakOnLaunch)) return;
  for (const KernelInfo& earlier : debugger_.target.kernels()) {
    debugger_.breakpoints.launch_seen(earlier.id);
  }
  if (debugger_.target.capabilities().lists_queued_kernels) return;
  debugger_.breakpoints.pass_launches_before({std::numeric_limits<std::uint64_t>::max()});
  await_event(true);
}

void LaunchStop::await_event(bool awaits) {
  if (std::exchange(awaits_event_, awaits) == awaits) return;
  TargetOptions options = debugger_.announcer.target_options();
  options.launch_events |= awaits;
  debugger_.target.configure(options);
}

void LaunchStop::see(const TargetEvent& happened) {
  const auto* launched = std::get_if<event::KernelLaunched>(&happened);
  if (launched != nullptr && awaits_event_) {
    debugger_.breakpoints.pass_launches_before(launched->kernel.id);
    await_event(false);
  }
}

}  // namespace lanestep::debug
