#include "targets/gpu/stepper.hpp"

#include <algorithm>

#include "support/error.hpp"

namespace lanestep::gpu {
namespace {

using Stopped = debug::event::Stopped;

// In moves, of which a turn of a loop counts for several.
constexpr int kPatience = 64;
constexpr int kLoopCost = 3;

bool is_same_state(const ResidentWarp& first, const ResidentWarp& second) {
  return first.state.pcs == second.state.pcs && first.state.active == second.state.active;
}

bool is_at_barrier(const ResidentWarp& warp) {
  const auto pc = warp.pc();
  return pc && warp.module().cubin().past_barrier_at(*pc);
}

// A warp that waits inside a barrier is shown at the next instruction, like one that has passed it.
bool may_be_in_barrier(const ResidentWarp& warp) {
  const auto pc = warp.pc();
  return pc && warp.module().cubin().past_barrier_at({pc->value - symbols::kInstructionSize}) == pc;
}

bool needs_single_step(const Instruction* instruction) {
  using Kind = Instruction::Kind;
  return instruction == nullptr || instruction->kind == Kind::Exit ||
         instruction->kind == Kind::IndirectBranch || instruction->kind == Kind::IndirectCall;
}

// The lanes that stand for the warp's divergent groups.
LaneMask one_lane_per_pc(const WarpReply& state) {
  std::set<std::uint64_t> seen;
  LaneMask lanes = 0;
  for (const unsigned lane : LanesOf{state.live}) {
    if (seen.insert(state.pcs[lane]).second) lanes |= lane_bit(lane);
  }
  return lanes;
}

}  // namespace

Stepper::Stepper(Machine& machine, debug::Step step, debug::HitFilter& filter)
    : machine_(machine),
      filter_(filter),
      thread_(step.thread),
      goals_(step.until.begin(), step.until.end()),
      is_one_instruction_(step.until.empty()),
      enters_calls_(step.enter_calls),
      pinned_(std::move(step.pinned)),
      patience_(kPatience) {
  const ResidentWarp* warp = own_warp();
  if (warp == nullptr) throw_bad_input("the thread to step is not on the GPU");
  module_ = &warp->module();
  first_pc_ = warp->state.pcs[thread_.lane()];
  if (is_one_instruction_) aim_at_next_instruction(*warp);
}

Stepper::~Stepper() { machine_.breakpoints.set_temporary(nullptr, {}); }

const ResidentWarp* Stepper::own_warp() {
  const ResidentWarp* warp = machine_.residents.find(thread_);
  return warp != nullptr && has_lane(warp->state.live, thread_.lane()) ? warp : nullptr;
}

void Stepper::aim_at_next_instruction(const ResidentWarp& warp) {
  const auto pc = warp.pc(thread_.lane());
  const Instruction* instruction = pc ? module_->cubin().instruction_at(*pc) : nullptr;
  if (instruction != nullptr) {
    for (const CodeAddress next : next_in_function(module_->cubin(), *pc)) goals_.insert(next);
    if (instruction->target) goals_.insert(*instruction->target);
    if (instruction->kind != Instruction::Kind::Return) return;
  }
  for (const GpuPc address : machine_.api.return_addresses({warp.id, thread_.lane()})) {
    if (const auto caller = module_->from_gpu(address)) goals_.insert(*caller);
  }
}

// The compiler's helpers, such as division, have no source to step into.
bool Stepper::is_goal(CodeAddress pc) const {
  if (goals_.contains(pc)) return true;
  if (!enters_calls_) return false;
  const symbols::Module& symbols = *module_->symbols();
  const symbols::Function* function = symbols.function_at(pc);
  return function != nullptr && function->code.start == pc &&
         (!symbols.info(*function).rows.empty() || symbols.forwarded_to(*function) != nullptr);
}

std::optional<Stopped> Stepper::outcome() {
  if (auto fault = failure_ ? failure_ : find_fault(machine_)) {
    return Stopped{Stopped::Cause::Fault, std::move(hits_), std::move(fault)};
  }
  const ResidentWarp* warp = own_warp();
  if (warp == nullptr) return Stopped{Stopped::Cause::LaneExited, std::move(hits_)};

  const auto pc = warp->pc(thread_.lane());
  has_moved_ |= warp->state.pcs[thread_.lane()] != first_pc_;
  if (has_moved_ && pc && is_one_instruction_) goals_.insert(*pc);
  // Lanes that have come to one instruction by different ways need not be active together.
  if (has_moved_ && !waits_for_barrier_ && pc && pc == warp->pc() && is_goal(*pc)) {
    // The step ends here for the whole warp, breakpoint or not.
    std::erase_if(hits_, [&](const debug::Hit& hit) { return hit.warp == warp->first_thread; });
    return Stopped{Stopped::Cause::StepDone, std::move(hits_)};
  }
  if (!hits_.empty() || met_pinned_warp_) return Stopped{Stopped::Cause::Hits, std::move(hits_)};
  return std::nullopt;
}

std::optional<Stopped> Stepper::advance() {
  while (true) {
    const ResidentWarp warp = *own_warp();
    if (--patience_ < 0 || !move(warp)) {
      met_pinned_warp_ = !pinned_.empty();
      if (auto stopped = outcome()) return stopped;
      prepare_device_run(*own_warp());
      return std::nullopt;
    }
    if (auto stopped = outcome()) return stopped;
  }
}

std::optional<Stopped> Stepper::after_device_ran(const std::vector<const ResidentWarp*>& stopped) {
  bool has_arrived = false;
  for (const ResidentWarp* warp : stopped) {
    offer(machine_, *warp, filter_, hits_);
    has_arrived |= is_own(*warp);
  }
  has_moved_ |=
      has_arrived && own_warp() != nullptr && has_lane(own_warp()->state.active, thread_.lane());
  waits_for_barrier_ = !has_arrived && own_warp() != nullptr && may_be_in_barrier(*own_warp());
  if (auto result = outcome()) return result;
  if (!has_arrived) return std::nullopt;
  // One move takes the warp over the exit or the jump that it stopped at.
  patience_ = 1;
  return advance();
}

bool Stepper::move(const ResidentWarp& warp) {
  if (waits_for_barrier_) return fill_barrier(warp);
  const auto pc = warp.pc();
  Cubin& cubin = module_->cubin();
  if (pc && cubin.waits_for_other_blocks(*pc)) return false;
  if (meets_failure(warp)) return true;
  if (needs_single_step(pc ? cubin.instruction_at(*pc) : nullptr)) return single_step(warp, {warp});
  if (const auto past = cubin.past_barrier_at(*pc)) return cross_barrier(warp, *pc, *past);
  if (run({warp}, std::nullopt)) return true;
  // A single step out of a barrier that others are still far from can run the block to its end.
  const Warps block = whole_block(warp);
  if (!may_be_in_barrier(warp) || !run_others({block.begin() + 1, block.end()}, pc)) {
    return single_step(warp, block);
  }
  waits_for_barrier_ = !arrivals_.contains(*pc);
  return true;
}

bool Stepper::meets_failure(const ResidentWarp& warp) {
  failure_ = find_coming_failure(machine_, warp);
  return failure_.has_value();
}

Stepper::Warps Stepper::whole_block(const ResidentWarp& own) {
  Warps warps{own};
  for (const ResidentWarp* other : machine_.residents.on_sm(own.id.device, own.id.sm)) {
    const debug::ThreadId thread = other->first_thread;
    if (other->id != own.id && thread.kernel == thread_.kernel && thread.block == thread_.block) {
      warps.push_back(*other);
      met_pinned_warp_ |= std::ranges::count(pinned_, thread) != 0;
    }
  }
  return warps;
}

// The others come up to the barrier first, so that no warp is stopped inside it.
bool Stepper::cross_barrier(const ResidentWarp& own, CodeAddress barrier, CodeAddress past) {
  const Warps block = whole_block(own);
  Warps ready;
  Warps late;
  for (const ResidentWarp& warp : block) (is_at_barrier(warp) ? ready : late).push_back(warp);
  if (run_others(late, barrier)) return true;
  if (!run(ready, past, barrier)) return single_step(own, block);

  const ResidentWarp* now = own_warp();
  waits_for_barrier_ = now != nullptr && now->pc() == past && !arrivals_.contains(past);
  return true;
}

// The warp is shown past the barrier, but is not there until the others have come.
bool Stepper::fill_barrier(const ResidentWarp& own) {
  const Warps block = whole_block(own);
  const Warps others(block.begin() + 1, block.end());
  const auto stuck = std::ranges::find_if(others, may_be_in_barrier);
  const bool moved =
      run_others(others, own.pc()) || (stuck != others.end() && single_step(*stuck, block));
  waits_for_barrier_ = moved && !arrivals_.contains(own.pc().value_or(CodeAddress{}));
  return true;
}

bool Stepper::run_others(Warps others, std::optional<CodeAddress> destination) {
  std::erase_if(others, [&](const ResidentWarp& other) { return other.pc() == destination; });
  const auto fails = [this](const ResidentWarp& other) { return meets_failure(other); };
  if (std::ranges::any_of(others, fails) || run(others, destination)) return true;
  return std::erase_if(others, may_be_in_barrier) > 0 && run(others, destination);
}

RouteRequest Stepper::route_request(const Warps& warps) {
  RouteRequest request;
  for (const ResidentWarp& warp : warps) {
    for (const unsigned lane : LanesOf{one_lane_per_pc(warp.state)}) {
      if (const auto pc = warp.pc(lane)) request.starts.insert(*pc);
    }
  }
  const bool has_own_warp = is_own(warps.front());
  request.is_goal = [this, has_own_warp](CodeAddress pc) {
    return machine_.breakpoints.is_lasting(pc) || (has_own_warp && is_goal(pc));
  };
  request.return_addresses = [this, &warps] {
    std::vector<CodeAddress> addresses;
    for (const ResidentWarp& warp : warps) {
      for (const unsigned lane : LanesOf{one_lane_per_pc(warp.state)}) {
        for (const GpuPc address : machine_.api.return_addresses({warp.id, lane})) {
          if (const auto pc = module_->from_gpu(address)) addresses.push_back(*pc);
        }
      }
    }
    return addresses;
  };
  return request;
}

Route Stepper::plan(const Warps& warps, std::optional<CodeAddress> destination,
                    std::optional<CodeAddress> open_barrier) {
  RouteRequest request = route_request(warps);
  request.open_barrier = open_barrier;
  request.is_goal = [&, is_goal = request.is_goal](CodeAddress pc) {
    return pc == destination || is_goal(pc);
  };
  Route route = plan_route(module_->cubin(), request);
  // A lane that is at its goal already, but is not the active one, stops there when its turn comes.
  const ResidentWarp& first = warps.front();
  const auto pc = first.pc(thread_.lane());
  if (has_moved_ && is_own(first) && pc && pc != first.pc() && is_goal(*pc))
    route.stops.insert(*pc);
  return route;
}

bool Stepper::run(const Warps& warps, std::optional<CodeAddress> destination,
                  std::optional<CodeAddress> open_barrier) {
  if (warps.empty() || met_pinned_warp_) return false;
  const ResidentWarp& first = warps.front();
  const Route route = plan(warps, destination, open_barrier);

  // The driver plants the destination itself, and does nothing if the warp is there now. A kernel's
  // entry is never reached again.
  const auto elsewhere = std::ranges::find_if(
      route.stops, [&](CodeAddress stop) { return stop != first.pc() && module_->to_gpu(stop); });
  const CodeAddress target =
      destination.value_or(elsewhere != route.stops.end() ? *elsewhere : first.kernel->info.entry);
  const auto target_pc = module_->to_gpu(target);
  if (!target_pc) return false;
  std::set<CodeAddress> temporary = route.stops;
  temporary.erase(target);
  machine_.breakpoints.set_temporary(module_, std::move(temporary));
  machine_.breakpoints.plant();

  WarpMask mask = 0;
  for (const ResidentWarp& warp : warps) mask |= warp.bit();
  return machine_.api.run_until(first.id.device, first.id.sm, mask, *target_pc) &&
         settle(warps, route, 0);
}

// For a warp that was stopped inside a barrier this is the only way on, even once the barrier has
// opened, and the driver then runs the whole block: `may_move` must have those warps.
bool Stepper::single_step(const ResidentWarp& warp, const Warps& may_move) {
  if (met_pinned_warp_) return false;
  // Once the active lanes have exited, the driver lets the warp's other lanes run freely.
  const bool others_may_run = may_move.size() > 1 || warp.state.active != warp.state.live;
  Route route = others_may_run ? plan(may_move, std::nullopt, std::nullopt) : Route{};
  // Without this, a step over printf can run the warp to its end.
  if (const auto pc = warp.pc()) {
    for (const CodeAddress next : next_in_function(module_->cubin(), *pc)) route.stops.insert(next);
  }
  machine_.breakpoints.set_temporary(module_, route.stops);
  machine_.breakpoints.plant();
  machine_.api.single_step(warp.id);
  return settle(may_move, route, warp.bit());
}

bool Stepper::settle(const Warps& warps, const Route& route, WarpMask stepped) {
  machine_.residents.forget_warps();
  const WarpMask broken = machine_.api.broken_warps(warps[0].id.device, warps[0].id.sm);
  arrivals_.clear();
  bool any_moved = false;
  for (const ResidentWarp& before : warps) {
    const ResidentWarp* after = machine_.residents.at(before.id);
    if (after == nullptr || after->first_thread != before.first_thread) {
      any_moved = true;
      continue;
    }
    const auto pc = after->pc();
    const bool has_changed = !is_same_state(before, *after);
    // A warp that is where it was may have gone round a loop.
    const bool has_arrived = pc && (has_changed ? ((broken | stepped) & before.bit()) != 0
                                                : (broken & before.bit()) != 0 && stepped == 0 &&
                                                      route.stops.contains(*pc));
    if (!has_changed && !has_arrived) continue;
    any_moved = true;
    has_moved_ |= is_own(before) && has_lane(before.state.active, thread_.lane());
    if (!has_arrived) continue;
    arrivals_.insert(*pc);
    offer(machine_, *after, filter_, hits_);
  }
  if (std::ranges::find_first_of(arrivals_, route.loops) != arrivals_.end()) patience_ -= kLoopCost;
  return any_moved;
}

void Stepper::prepare_device_run(const ResidentWarp& warp) {
  const Warps alone{warp};
  RouteRequest request = route_request(alone);
  request.guarded = false;
  request.stops_at_indirect_jumps = enters_calls_ || is_one_instruction_;
  std::set<CodeAddress> stops = plan_route(module_->cubin(), request).stops;
  stops.insert(goals_.begin(), goals_.end());
  machine_.breakpoints.set_temporary(module_, std::move(stops));
}

}  // namespace lanestep::gpu
