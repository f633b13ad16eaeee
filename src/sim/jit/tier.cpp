#include "sim/jit/tier.hpp"

#include <signal.h>

#include <cstdlib>

#include "sim/program.hpp"
#include "sim/vector/forms.hpp"
#include "support/start_thread.hpp"

namespace lanestep::sim::jit {
namespace {

using Stage = Candidate::Stage;

// In interpreted instructions, of about 5 ns each. Looking in the cache, and then compiling, each
// wait until the function has taken about as long as they do, so that a short run pays little.
std::uint64_t heat_for_cache(const Code& code) { return 50'000 + 2'000 * code.ops.size(); }
std::uint64_t heat_for_compiler(const Code& code) { return 10'000'000 + 200'000 * code.ops.size(); }

}  // namespace

Tier::Tier(bool is_exact) : is_exact_(is_exact) {
  const char* setting = std::getenv("LANESTEP_JIT");
  const std::string_view mode = setting != nullptr ? setting : "";
  is_on_ = mode != "off" && vector_target() != VectorTarget::Baseline && has_compiler();
  is_forced_ = mode == "force";
}

Tier::~Tier() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  queued_.notify_all();
  if (thread_.joinable()) thread_.join();
}

void Tier::prepare(const Launch& launch) const {
  if (!is_on_) return;
  if (!launch.kernel->compiled) launch.kernel->compiled = std::make_shared<CompiledKernel>();
  auto& candidates = candidate_list(launch);
  if (candidates.empty())
    candidates = std::vector<Candidate>(launch.program->module().functions.size());
}

std::vector<Candidate>& Tier::candidate_list(const Launch& launch) const {
  return launch.kernel->compiled->candidates[is_exact_ ? 1 : 0][lane_width_of(launch.block) / 8];
}

void Tier::warm(const Launch& launch, const Code& code, std::uint64_t instructions) {
  Candidate& candidate = candidates_of(launch)[code.function_index];
  Stage stage = candidate.stage;
  if (stage == Stage::Done) return;
  const std::uint64_t heat = candidate.heat += instructions;
  const bool may_compile = is_forced_ || heat >= heat_for_compiler(code);
  const bool is_due = stage != Stage::Busy &&
                      (may_compile || (stage == Stage::Cold && heat >= heat_for_cache(code)));
  if (!is_due || !candidate.stage.compare_exchange_strong(stage, Stage::Busy)) return;
  Job job{launch.program, &code, &candidate, lane_width_of(launch.block), may_compile};
  // A look in the cache is brief, and every core may be too busy to give another thread a turn.
  if (is_forced_ || !may_compile) return work_on(job);
  const std::lock_guard lock(mutex_);
  jobs_.push_back(std::move(job));
  if (!thread_.joinable()) thread_ = start_thread([this] { serve(); });
  queued_.notify_one();
}

// The hottest goes first: a function that it inlines then stays cool.
void Tier::serve() {
  sigset_t signals;
  sigfillset(&signals);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  for (;;) {
    std::unique_lock lock(mutex_);
    queued_.wait(lock, [&] { return closing_ || !jobs_.empty(); });
    if (closing_) return;
    const auto hottest = std::max_element(
        jobs_.begin(), jobs_.end(),
        [](const Job& a, const Job& b) { return a.candidate->heat < b.candidate->heat; });
    const Job job = std::move(*hottest);
    jobs_.erase(hottest);
    lock.unlock();
    work_on(job);
  }
}

void Tier::work_on(const Job& job) const {
  static std::atomic<std::uint64_t> serial = 0;
  Candidate& candidate = *job.candidate;
  if (!candidate.compiled) {
    candidate.compiled = std::make_unique<CompiledFunction>(
        CompiledFunction{translate(*job.code, {job.lane_width, is_exact_}), nullptr, ++serial});
  }
  CompiledFunction& compiled = *candidate.compiled;
  std::string& ir = compiled.translation.ir;
  if (const auto object = ir.empty() ? std::nullopt : find_cached_object(ir))
    compiled.code = MachineCode::load(*object);
  if (!compiled.code && !ir.empty()) {
    if (!job.may_compile) return candidate.stage.store(Stage::NotCached);
    const std::string object = compile_object(ir, !is_forced_, closing_);
    compiled.code = MachineCode::load(object);
    if (compiled.code) cache_object(ir, object);
  }
  ir = std::string();
  if (compiled.code) candidate.ready.store(&compiled, std::memory_order_release);
  candidate.stage = Stage::Done;
}

}  // namespace lanestep::sim::jit
