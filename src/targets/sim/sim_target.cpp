// The debugger's half of the simulator's target.
//
// Only a run forwards from the present lets the server go on. Steps and travel in time are done on
// the debugger's thread, a slice for each call of next_event(), with the server paused.
#include "targets/sim/sim_target.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sim/memory.hpp"
#include "sim/program.hpp"
#include "support/error.hpp"
#include "targets/sim/excursions.hpp"
#include "targets/sim/launch_saver.hpp"
#include "targets/sim/server_watch.hpp"
#include "targets/sim/sim_warp.hpp"
#include "wire/limits.hpp"

namespace lanestep::targets {
namespace {

class SimTarget final : public debug::Target, debug::Simulation {
 public:
  SimTarget(device::Server& server, symbols::ModuleSet& modules)
      : server_(server), modules_(modules), watch_(server), machine_(watch_.machine) {
    server.add_listener(saver_);
  }

  debug::Capabilities capabilities() const override { return {}; }
  debug::Simulation* simulation() override { return this; }

  void configure(const debug::TargetOptions& options) override {
    const bool was_paused = paused_;
    pause();
    machine_.set_history_limit(options.history_bytes);
    server_.set_launch_blocking(options.launch_blocking);
    watch_.options = options;
    if (!was_paused) let_server_run();
  }

  void set_checking(const std::string& mode) override {
    const bool was_paused = paused_;
    pause();
    machine_.checker.options().stop_only_at = mode == "on" || mode == "off" ? "" : mode;
    machine_.checker.enable(mode != "off");
    machine_.checker.suspend(machine_.timeline.is_repeating());
    if (!was_paused) let_server_run();
  }

  void process_started(std::uint32_t pid) override {
    follow(static_cast<pid_t>(pid));
    watch_.launched_kernels.clear();
    if (device::Process* process = watch_.process()) adopt(*process);
    if (watch_.events.empty()) let_server_run();
  }

  void process_ended() override {
    follow(0);
    let_server_run();
  }

  int event_descriptor() const override { return watch_.events.descriptor(); }

  std::optional<debug::TargetEvent> next_event() override {
    if (auto queued = watch_.events.pop()) return deliver(std::move(*queued));
    if (!paused_ || !moving_) return std::nullopt;
    if (auto stopped = watch_.motion->advance()) {
      end_motion();
      return std::move(*stopped);
    }
    if (watch_.motion->needs_server()) {
      let_server_run();
    } else {
      watch_.events.wake();
    }
    return std::nullopt;
  }

  void suspend() override {
    pause();
    end_motion();
    if (!machine_.hits.empty()) watch_.events.push(machine_.stop(Stopped::Cause::Hits));
  }

  void resume(debug::HitFilter& filter) override {
    start(&filter, [&] { return run_forwards(machine_); });
  }
  void step(const debug::Step& step, debug::HitFilter& filter) override {
    start(&filter, [&] { return step_forwards(machine_, step); });
  }
  void resume_backwards(debug::HitFilter& filter) override {
    start(&filter, [&] { return run_backwards(machine_); });
  }
  void step_backwards(debug::ThreadId thread, debug::Undo undo) override {
    start(nullptr, [&] { return targets::step_backwards(machine_, thread, std::move(undo)); });
  }

  void set_breakpoints(std::span<const CodeAddress> sorted) override {
    machine_.debuggee.set_breakpoints(sorted);
  }
  void set_watches(std::vector<debug::Watch> watches) override {
    machine_.watcher.set(std::move(watches));
  }

  std::vector<debug::DeviceInfo> devices() override {
    constexpr std::uint32_t kRegistersPerLane = 255;
    const device::Options& options = server_.options();
    std::vector<debug::DeviceInfo> devices;
    for (unsigned index = 0; index < options.gpus; ++index) {
      devices.push_back({std::string(wire::kDeviceName), "simulated",
                         fmt::format("sm_{}", options.arch), fmt::format("{:02x}:00.0", index + 1),
                         options.sms, machine_.engine.options().device.warps_per_sm,
                         kRegistersPerLane});
    }
    return devices;
  }

  std::vector<debug::ContextInfo> contexts() override {
    std::vector<debug::ContextInfo> contexts;
    if (const device::Process* process = watch_.process()) {
      for (const device::Context* context : process->contexts()) {
        contexts.push_back({context->handle, context->device});
      }
    }
    return contexts;
  }

  std::vector<debug::KernelInfo> kernels() override {
    std::vector<debug::KernelInfo> kernels = machine_.debuggee.kernels();
    for (const sim::LaunchProgress& progress : machine_.engine.launches()) {
      const RunningKernel* kernel = machine_.debuggee.kernel_of(*progress.launch);
      if (kernel == nullptr || progress.blocks_started != 0) continue;
      std::ranges::find(kernels, kernel->info.id, &debug::KernelInfo::id)->status =
          debug::KernelStatus::Pending;
    }
    return kernels;
  }

  std::optional<bool> was_launched(CodeAddress entry) override {
    return watch_.launched_kernels.contains(entry);
  }

  std::vector<debug::WarpState> warps() override {
    std::vector<debug::WarpState> warps;
    for (sim::Block* block : machine_.engine.resident_blocks()) {
      const RunningKernel* kernel = machine_.debuggee.kernel_of(*block->launch);
      for (sim::Warp& warp : block->warps) {
        if (kernel != nullptr && warp.live != 0)
          warps.push_back(SimWarp(machine_, *kernel, warp).state());
      }
    }
    return warps;
  }

  std::unique_ptr<debug::Warp> find_warp(debug::ThreadId thread) override {
    const auto key = machine_.key_of(thread);
    sim::Warp* warp = key ? history::find_warp(machine_.engine, *key) : nullptr;
    if (warp == nullptr || warp->live == 0) return nullptr;
    return std::make_unique<SimWarp>(machine_, *machine_.debuggee.kernel_of(*warp->block->launch),
                                     *warp);
  }

  // Managed and pinned memory too, although the host has it: kernels' writes to it can be watched,
  // and an edit must enter the history.
  bool owns(DeviceAddress address) override {
    // A replayed launch's memory is where a real GPU had it.
    const device::Process* process = paused_ ? watch_.process() : nullptr;
    const device::Allocation* found =
        process != nullptr ? process->allocation_at(address) : nullptr;
    if (found != nullptr && found->kind != device::MemoryKind::Registered) return true;
    return address_map::kAllocations.contains(address.value) ||
           address_map::kGenericWindows.contains(address.value);
  }

  bool read(DeviceAddress from, MutableByteView into) override {
    device::Process* process = paused_ ? watch_.process() : nullptr;
    return process != nullptr && process->memory().read(from, into);
  }

  bool write(DeviceAddress to, ByteView bytes) override {
    device::Process* process = paused_ ? watch_.process() : nullptr;
    return process != nullptr && machine_.edit(process->memory(), to, bytes);
  }

  std::optional<DeviceAddress> locate(const symbols::Module& module,
                                      const symbols::Symbol& symbol) override {
    const LoadedCode* code = machine_.debuggee.find_module(module);
    if (code == nullptr || symbol.in_frame || symbol.index == symbols::kNone) return std::nullopt;
    const DeviceAddress address = code->program->variable_address(symbol.index);
    return address.value != 0 ? std::optional(address) : std::nullopt;
  }

  std::vector<debug::Extent> allocations() override {
    std::vector<debug::Extent> extents;
    if (device::Process* process = watch_.process()) {
      for (const auto& region : process->memory().regions()) {
        extents.push_back({{debug::Space::Global, region->address.value}, region->size});
      }
    }
    return extents;
  }

  bool is_managed(DeviceAddress address) override {
    const device::Process* process = watch_.process();
    const device::Allocation* allocation =
        process != nullptr ? process->allocation_at(address) : nullptr;
    return allocation != nullptr && allocation->kind == device::MemoryKind::Managed;
  }

  std::optional<debug::Instruction> disassemble(CodeAddress /*pc*/) override {
    return std::nullopt;
  }

  debug::LastWrite last_write(const debug::MemoryRange& range, bool go) override {
    return watch_.writers.last_write(range, go);
  }
  bool bring(debug::ThreadId thread, CodeAddress pc) override {
    return bring_thread(machine_, thread, pc);
  }
  std::vector<debug::WarpAccess> coming_accesses(
      debug::ThreadId thread, const std::function<bool(CodeAddress pc)>& within) override {
    return preview_accesses(machine_, thread, within);
  }
  std::string capture(debug::KernelId kernel, const std::string& path) override {
    for (const device::Work* work : watch_.process()->unfinished_work()) {
      if (work->launch() != nullptr && work->launch_number == kernel.value) {
        return saver_.save(*work, server_.options(), path);
      }
    }
    throw_bad_input("That kernel has finished");
  }

 private:
  void pause() {
    if (!std::exchange(paused_, true)) server_.pause();
  }

  void let_server_run() {
    moving_ = paused_ = false;
    server_.resume();
  }

  void end_motion() {
    moving_ = false;
    watch_.motion.reset();
  }

  void start(debug::HitFilter* filter, const std::function<std::unique_ptr<Motion>()>& make) {
    suspend();
    machine_.set_filter(filter);
    watch_.motion = make();
    moving_ = true;
    // An event that holds the server may have come since the last stop, and is to be heard first.
    if (watch_.motion->needs_server() && watch_.events.empty()) let_server_run();
  }

  debug::TargetEvent deliver(std::variant<debug::TargetEvent, ModuleComing> queued) {
    if (auto* coming = std::get_if<ModuleComing>(&queued)) {
      pause();
      end_motion();
      watch_.coming_module = modules_.add_ptx(std::move(coming->ptx));
      return debug::event::ModuleLoaded{watch_.coming_module};
    }
    auto& event = std::get<debug::TargetEvent>(queued);
    const bool holds =
        holds_alternative<Stopped>(event) || holds_alternative<debug::event::ModuleLoaded>(event) ||
        holds_alternative<debug::event::WatchHitComing>(event) ||
        (holds_alternative<debug::event::ApiFailed>(event) && watch_.options.hold_at_api_failures);
    if (holds) {
      pause();
      end_motion();
    }
    return std::move(event);
  }

  void follow(pid_t pid) {
    pause();
    // A process that is left, or killed, has the kernel as it really is.
    end_motion();
    travel_to(machine_, machine_.timeline.present());
    watch_.follow(pid);
    while (watch_.events.pop()) {
    }
  }

  // After an attach.
  void adopt(device::Process& process) {
    machine_.writes.follow(&process.memory());
    for (const device::Module* module : process.modules()) {
      auto symbols = modules_.add_ptx(module->ptx);
      machine_.debuggee.add_module(*module, symbols);
      watch_.events.push(debug::event::ModuleLoaded{std::move(symbols)});
    }
    for (const device::Work* work : process.unfinished_work()) watch_.adopt(*work);
  }

  device::Server& server_;
  symbols::ModuleSet& modules_;
  ServerWatch watch_;
  Machine& machine_;
  LaunchSaver saver_{machine_};
  bool paused_ = false;
  bool moving_ = false;  // on the debugger's thread
};

}  // namespace

std::unique_ptr<debug::Target> make_sim_target(device::Server& server,
                                               symbols::ModuleSet& modules) {
  server.pause();
  auto target = std::make_unique<SimTarget>(server, modules);
  server.resume();
  return target;
}

}  // namespace lanestep::targets
