#include "targets/gpu/gpu_target.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "support/error.hpp"
#include "support/files.hpp"
#include "support/notice.hpp"
#include "targets/gpu/api/recording.hpp"
#include "targets/gpu/execution.hpp"
#include "targets/gpu/gpu_warp.hpp"
#include "targets/gpu/host/debugged_program.hpp"
#include "targets/gpu/host/other_debuggers.hpp"
#include "targets/gpu/shim/handshake.hpp"

namespace lanestep::gpu {
namespace {

class DriverTarget final : public GpuTarget {
 public:
  DriverTarget(std::unique_ptr<Driver> driver, symbols::ModuleSet& modules)
      : api_(std::move(driver)), modules_(modules) {
    api_.report_launches(false);
  }

  debug::Capabilities capabilities() const override {
    return {.resumes_after_fault = false, .exact_faults = false, .lists_queued_kernels = false};
  }
  void configure(const debug::TargetOptions& options) override;
  std::map<std::string, std::string> program_environment(std::string preload) override;

  void process_started(std::uint32_t pid) override;
  void attach(std::uint32_t pid) override;
  void detach() override;
  void process_ended() override;

  int event_descriptor() const override { return api_.event_descriptor(); }
  std::optional<debug::TargetEvent> next_event() override { return execution_->next_event(); }
  void suspend() override;
  void resume(debug::HitFilter& filter) override {
    managed_.reset();
    execution_->resume(filter);
  }
  void step(const debug::Step& step, debug::HitFilter& filter) override {
    execution_->step(step, filter);
  }
  void set_breakpoints(std::span<const CodeAddress> sorted) override {
    execution_->machine().breakpoints.set_lasting(sorted);
  }

  std::vector<debug::DeviceInfo> devices() override { return api_.devices(); }
  std::vector<debug::ContextInfo> contexts() override { return execution_->contexts(); }
  std::vector<debug::KernelInfo> kernels() override { return execution_->kernels(); }
  std::optional<bool> was_launched(CodeAddress entry) override {
    return never_launched_.contains(entry) ? std::optional(false) : std::nullopt;
  }
  std::vector<debug::WarpState> warps() override;
  std::unique_ptr<debug::Warp> find_warp(debug::ThreadId thread) override;

  bool owns(DeviceAddress address) override;
  bool is_managed(DeviceAddress address) override;
  std::vector<debug::Extent> allocations() override;
  bool read(DeviceAddress from, MutableByteView into) override {
    return api_.read({}, Segment::Global, from.value, into);
  }
  bool write(DeviceAddress to, ByteView bytes) override {
    return api_.write({}, Segment::Global, to.value, bytes);
  }
  std::optional<DeviceAddress> locate(const symbols::Module& module,
                                      const symbols::Symbol& symbol) override;
  std::optional<debug::Instruction> disassemble(CodeAddress pc) override;

 private:
  void open_session();
  void note_unlaunched_kernels();
  Identity identity() const {
    return {static_cast<std::uint32_t>(getpid()), api_.revision(), session_};
  }

  Api api_;
  symbols::ModuleSet& modules_;
  debug::TargetOptions options_;
  std::unique_ptr<Execution> execution_ = std::make_unique<Execution>(api_, modules_, options_);
  std::unique_ptr<DebuggedProgram> program_;
  std::uint32_t session_ = 0;  // a new number for each program keeps their connections apart
  std::optional<std::vector<address_map::Range>> managed_;
  std::set<CodeAddress> never_launched_;  // in the run that ended last
};

void DriverTarget::open_session() {
  api_.open_session(session_);
  api_.report_launches(options_.launch_events);
}

void DriverTarget::configure(const debug::TargetOptions& options) {
  const debug::TargetOptions before = std::exchange(options_, options);
  if (api_.has_session() && options.launch_events != before.launch_events) {
    api_.report_launches(options.launch_events);
  }
}

std::map<std::string, std::string> DriverTarget::program_environment(std::string preload) {
  // The user's own come first, as a sanitizer's runtime insists on.
  if (!preload.empty()) preload += ':';
  preload += installed_path("lib/lanestep/liblanestep_gpu_shim.so");
  if (!api_.has_session()) ++session_;
  const Identity self = identity();
  std::map<std::string, std::string> changes{
      {"LD_PRELOAD", preload},
      {kDebuggerVariable, fmt::format("{},{},{}", self.pid, self.revision, self.session)}};
  if (options_.launch_blocking) changes["CUDA_LAUNCH_BLOCKING"] = "1";
  return changes;
}

void DriverTarget::process_started(std::uint32_t pid) {
  never_launched_.clear();
  if (!api_.has_session()) open_session();
  if (!program_) program_ = std::make_unique<DebuggedProgram>(pid);
}

void DriverTarget::attach(std::uint32_t pid) {
  ++session_;
  open_session();
  auto program = std::make_unique<DebuggedProgram>(pid);
  try {
    program->attach(identity(), *execution_);
  } catch (const Error&) {
    program->spare();
    process_ended();
    throw;
  }
  program_ = std::move(program);
}

void DriverTarget::detach() {
  const std::unique_ptr<DebuggedProgram> program = std::move(program_);
  if (!program) return;
  if (execution_->has_faulted()) {
    return notice("the program was killed: the GPU cannot go on after a fault");
  }
  program->detach(*execution_);
  program->spare();
}

void DriverTarget::process_ended() {
  note_unlaunched_kernels();
  program_.reset();
  execution_ = std::make_unique<Execution>(api_, modules_, options_);
  managed_.reset();
  api_.close_session();
}

// Launches are not watched, but a kernel that the driver never had to load was never launched.
void DriverTarget::note_unlaunched_kernels() {
  const auto& modules = execution_->machine().code.modules();
  std::map<const symbols::Module*, int> loadings;
  for (const auto& module : modules) ++loadings[module->symbols().get()];
  std::map<CodeAddress, int> unplaced;
  for (const auto& module : modules) {
    for (const CodeAddress entry : module->unplaced_kernels()) {
      if (++unplaced[entry] == loadings[module->symbols().get()]) never_launched_.insert(entry);
    }
  }
}

void DriverTarget::suspend() {
  if (program_ && program_->has_ended()) execution_->forget_program();
  execution_->suspend();
}

std::vector<debug::WarpState> DriverTarget::warps() {
  std::vector<debug::WarpState> states;
  for (const ResidentWarp* warp : execution_->stopped_machine().residents.all()) {
    states.push_back(GpuWarp(api_, *warp).state());
  }
  return states;
}

std::unique_ptr<debug::Warp> DriverTarget::find_warp(debug::ThreadId thread) {
  const ResidentWarp* warp = execution_->stopped_machine().residents.find(thread);
  return warp != nullptr ? std::make_unique<GpuWarp>(api_, *warp) : nullptr;
}

bool DriverTarget::is_managed(DeviceAddress address) {
  if (execution_->contexts().empty()) return false;
  if (!managed_) managed_ = api_.managed_regions();
  return std::ranges::any_of(*managed_,
                             [&](auto region) { return region.contains(address.value); });
}

std::vector<debug::Extent> DriverTarget::allocations() {
  std::vector<debug::Extent> extents;
  if (execution_->stopped_machine().residents.devices().empty()) return extents;
  for (const auto& ranges : {api_.allocations(), api_.managed_regions()}) {
    for (const auto [start, size] : ranges)
      extents.push_back({{debug::Space::Global, start}, size});
  }
  return extents;
}

// Managed memory is mapped in the host, but its pages may be on a GPU that cannot give them up now.
bool DriverTarget::owns(DeviceAddress address) {
  if (execution_->contexts().empty()) return false;
  if (is_managed(address)) return true;
  if (program_ && program_->can_read({address.value})) return false;
  std::array<std::uint8_t, 1> byte{};
  if (read(address, byte)) return true;
  // A pointer to local or shared memory means something only to a thread.
  const ResidentWarp* focus = execution_->stopped_machine().residents.last_found();
  return focus != nullptr &&
         api_.read({focus->id, focus->leading_lane()}, Segment::Generic, address.value, byte);
}

// Each context has its own copy; the one that the focus runs in is meant.
std::optional<DeviceAddress> DriverTarget::locate(const symbols::Module& module,
                                                  const symbols::Symbol& symbol) {
  const auto address_in = [&](LoadedModule& loaded) -> std::optional<DeviceAddress> {
    if (loaded.symbols().get() != &module) return std::nullopt;
    const std::uint64_t address = loaded.variable_address(symbol.name).value_or(0);
    return address != 0 ? std::optional(DeviceAddress{address}) : std::nullopt;
  };
  Machine& machine = execution_->stopped_machine();
  if (const ResidentWarp* focus = machine.residents.last_found()) {
    if (const auto address = address_in(focus->module())) return address;
  }
  for (const auto& loaded : machine.code.modules()) {
    if (const auto address = address_in(*loaded)) return address;
  }
  return std::nullopt;
}

std::optional<debug::Instruction> DriverTarget::disassemble(CodeAddress pc) {
  for (const auto& module : execution_->machine().code.modules()) {
    if (module->symbols()->function_at(pc) == nullptr) continue;
    return debug::Instruction{module->cubin().disassemble(pc), symbols::kInstructionSize};
  }
  return std::nullopt;
}

}  // namespace

std::unique_ptr<GpuTarget> make_gpu_target(std::unique_ptr<Driver> driver,
                                           symbols::ModuleSet& modules) {
  return std::make_unique<DriverTarget>(std::move(driver), modules);
}

std::optional<std::string> find_absence() {
  // The second is WSL2's.
  if (access("/dev/nvidiactl", F_OK) != 0 && access("/dev/dxg", F_OK) != 0) {
    return "there is no NVIDIA GPU";
  }
  try {
    load_nvidia_driver();
  } catch (const Error&) {
    return "--device=gpu says why the GPU cannot be debugged";
  }
  return std::nullopt;
}

std::unique_ptr<Driver> claim_driver() {
  std::unique_ptr<Driver> driver = load_nvidia_driver();
  claim_gpus();
  if (const char* path = std::getenv("LANESTEP_GPU_RECORDING")) {
    driver = record(std::move(driver), path);
  }
  return driver;
}

}  // namespace lanestep::gpu
