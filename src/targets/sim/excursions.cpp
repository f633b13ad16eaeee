#include "targets/sim/excursions.hpp"

#include <algorithm>

#include "sim/inspect.hpp"
#include "sim/program.hpp"
#include "targets/sim/motions.hpp"

namespace lanestep::targets {
namespace {

// If it ends at the moment when it began, no lane arrives at its breakpoint a second time.
class Excursion {
 public:
  explicit Excursion(Machine& machine, std::vector<debug::Watch> watches = {})
      : machine_(machine), users_watches_(machine.watcher.set(std::move(watches))) {
    machine.set_filter(nullptr);
    for (sim::Block* block : machine.engine.resident_blocks()) {
      for (const sim::Warp& warp : block->warps) {
        if (warp.past_breakpoint != 0)
          arrived_.emplace_back(history::key_of(warp), warp.past_breakpoint);
      }
    }
  }
  Excursion(const Excursion&) = delete;
  Excursion& operator=(const Excursion&) = delete;
  ~Excursion() {
    if (machine_.timeline.now() == origin_) restore_arrivals();
    machine_.forget_fault();
    machine_.watcher.set(std::move(users_watches_));
  }

 private:
  void restore_arrivals() {
    for (const auto& [key, lanes] : arrived_) {
      // A block that has yet to execute an instruction is not replayed.
      if (history::find_warp(machine_.engine, key) == nullptr) machine_.timeline.look_ahead();
      if (sim::Warp* warp = history::find_warp(machine_.engine, key)) warp->past_breakpoint = lanes;
    }
  }

  Machine& machine_;
  const history::Time origin_ = machine_.timeline.now();
  std::vector<debug::Watch> users_watches_;
  std::vector<std::pair<history::WarpKey, LaneMask>> arrived_;
};

// Notes when a block starts.
class BlockAmbush final : public sim::Observer {
 public:
  explicit BlockAmbush(sim::Engine& engine, history::WarpKey warp) : engine_(engine), warp_(warp) {}

  std::uint32_t interests() const override { return 0; }
  void on_block_start(sim::Block& block) override {
    if (history::key_of(block, warp_.warp) != warp_) return;
    started_at = engine_.instructions();
    engine_.interrupt();
  }

  std::optional<history::Time> started_at;

 private:
  sim::Engine& engine_;
  history::WarpKey warp_;
};

bool has_started(sim::Engine& engine, history::WarpKey warp) {
  for (const sim::LaunchProgress& progress : engine.launches()) {
    const sim::Launch& launch = *progress.launch;
    if (launch.id != warp.launch) continue;
    const Dim3 block = launch.grid.unflatten(warp.block);
    const Dim3 size = launch.cluster;
    const Dim3 clusters{launch.grid.x / size.x, launch.grid.y / size.y, launch.grid.z / size.z};
    return clusters.flatten({block.x / size.x, block.y / size.y, block.z / size.z}) *
               size.volume() <
           progress.blocks_started;
  }
  return true;
}

bool run_until_resident(Machine& machine, debug::ThreadId thread, history::WarpKey warp) {
  constexpr std::uint64_t kBringStride = 100'000;
  history::Timeline& timeline = machine.timeline;
  BlockAmbush ambush(machine.engine, warp);
  {
    const Attachment attachment(machine.engine, ambush);
    while (!ambush.started_at) {
      if (!timeline.in_past()) {
        timeline.release_all();
        // A block that starts here does not run yet.
        timeline.fill_device();
        if (ambush.started_at) break;
      }
      const sim::Outcome outcome = timeline.in_past() ? timeline.replay(timeline.present(), kSlice)
                                                      : timeline.run({kBringStride, {}, false});
      if (machine.interpret(outcome) || !machine.for_server.empty()) return false;
    }
  }
  timeline.go_to(*ambush.started_at);
  if (machine.find(thread) == nullptr) timeline.look_ahead();
  return machine.find(thread) != nullptr;
}

class AccessRecorder final : public sim::Observer {
 public:
  explicit AccessRecorder(const RunningKernel& kernel) : kernel_(kernel) {}

  std::uint32_t interests() const override { return sim::interest::kAccesses; }
  sim::Verdict on_access(const sim::Step& step, const sim::AccessEvent& event) override {
    if (event.space == ptx::Space::Local) return sim::Verdict::Continue;
    debug::WarpAccess& access = accesses.emplace_back(
        debug::WarpAccess{kernel_.address_of({step.frame().code->function_index, step.op->index}),
                          event.kind != sim::AccessKind::Write, event.kind != sim::AccessKind::Read,
                          event.size, event.lanes});
    for (const unsigned lane : LanesOf{event.lanes}) {
      access.addresses.at(lane) = {
          event.space == ptx::Space::Shared ? debug::Space::Shared : debug::Space::Global,
          event.addresses[lane]};
    }
    return sim::Verdict::Continue;
  }

  std::vector<debug::WarpAccess> accesses;

 private:
  const RunningKernel& kernel_;
};

// Such a call may give a warning, which cannot be taken back.
bool calls_outside(const sim::Warp& warp) {
  const sim::Group& group = warp.groups.front();
  const sim::Code& code = *warp.frames[group.frame].code;
  const ptx::Instruction* instruction = code.ops[group.pc].instruction;
  if (instruction == nullptr || instruction->opcode != ptx::Opcode::Call) return false;
  const ptx::Operand& callee = code.function.operands_of(*instruction)[1];
  return callee.kind == ptx::OperandKind::Function &&
         !warp.block->launch->program->module().functions[callee.index].is_defined;
}

}  // namespace

debug::LastWrite search_for_write(Machine& machine, const debug::MemoryRange& range, bool go) {
  const Excursion excursion(machine, {{.range = range}});
  const history::Time origin = machine.timeline.now();
  const Stopped stopped = finish(*run_backwards(machine));
  debug::LastWrite write{.complete = machine.timeline.why_it_begins().empty()};
  if (sim::Warp* warp =
          stopped.watches.empty() ? nullptr : machine.find(*stopped.watches.back().thread)) {
    const RunningKernel& kernel = *machine.debuggee.kernel_of(*warp->block->launch);
    write = {.found = true,
             .kernel = kernel.info,
             .thread = stopped.watches.back().thread,
             .reachable = true};
    for (const auto& [frame, place] : sim::call_stack(*warp, write.thread->lane())) {
      write.stack.push_back(kernel.address_of(place));
    }
  }
  if (!go || !write.found) machine.timeline.go_to(origin);
  return write;
}

void travel_to(Machine& machine, history::Time time) {
  const Excursion excursion(machine);
  machine.timeline.go_to(time);
}

void visit(Machine& machine, history::Time time, const std::function<void()>& look) {
  const Excursion excursion(machine);
  const history::Time origin = machine.timeline.now();
  machine.timeline.go_to(time);
  try {
    look();
  } catch (...) {
    machine.timeline.go_to(origin);
    throw;
  }
  machine.timeline.go_to(origin);
}

bool bring_thread(Machine& machine, debug::ThreadId thread, CodeAddress pc) {
  history::Timeline& timeline = machine.timeline;
  const auto warp = machine.key_of(thread);
  if (!warp || !timeline.is_recording()) return false;
  const Excursion excursion(machine);
  const history::Time origin = timeline.now();
  if (has_started(machine.engine, *warp)) timeline.rewind(timeline.beginning());
  const bool resident =
      machine.find(thread) != nullptr ||
      (!has_started(machine.engine, *warp) && run_until_resident(machine, thread, *warp));
  if (!resident) {
    timeline.go_to(origin);
    return false;
  }
  const history::Time start = timeline.now();
  if (finish(*step_forwards(machine, {thread, {pc}})).cause == Stopped::Cause::LaneExited) {
    timeline.go_to(start);
    timeline.look_ahead();
  }
  return machine.find(thread) != nullptr;
}

std::vector<debug::WarpAccess> preview_accesses(Machine& machine, debug::ThreadId thread,
                                                const std::function<bool(CodeAddress pc)>& within) {
  constexpr unsigned kMostInstructions = 10'000;
  constexpr std::size_t kMostAccesses = 8;
  sim::Warp* warp = machine.find(thread);
  if (warp == nullptr) return {};
  const RunningKernel& kernel = *machine.debuggee.kernel_of(*warp->block->launch);
  const std::uint32_t depth = warp->frames[warp->group_of(thread.lane())->frame].depth;
  const auto goes_on = [&] {
    const sim::Group* group = warp->group_of(thread.lane());
    if (group == nullptr || !warp->can_run() || calls_outside(*warp)) return false;
    return warp->frames[group->frame].depth > depth || within(kernel.address_of(*warp, *group));
  };

  const Excursion excursion(machine);
  AccessRecorder recorder(kernel);
  machine.timeline.try_out([&](sim::Engine& engine) {
    const Attachment attachment(engine, recorder);
    for (unsigned count = 0;
         count < kMostInstructions && recorder.accesses.size() < kMostAccesses && goes_on();
         ++count) {
      if (engine.step(*warp).kind != sim::Outcome::Kind::Limit) break;
    }
  });
  std::erase_if(recorder.accesses, [&](const debug::WarpAccess& access) {
    return !within(access.pc) && !has_lane(access.lanes, thread.lane());
  });
  return std::move(recorder.accesses);
}

}  // namespace lanestep::targets
