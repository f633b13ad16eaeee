#include "targets/sim/machine.hpp"

#include <fmt/format.h>

#include "sim/memory.hpp"
#include "support/notice.hpp"
#include "targets/sim/sim_warp.hpp"

namespace lanestep::targets {
namespace {

debug::Exception exception_of(const sim::Fault& fault) {
  using debug::Exception;
  using enum sim::FaultKind;
  switch (fault.kind) {
    case IllegalAddress:
      return fault.space == ptx::Space::Shared || fault.space == ptx::Space::Local
                 ? Exception::WarpOutOfRangeAddress
                 : Exception::WarpIllegalAddress;
    case MisalignedAddress:
      return Exception::WarpMisalignedAddress;
    case InvalidAddressSpace:
      return Exception::WarpInvalidAddressSpace;
    case InvalidPc:
      return Exception::WarpInvalidPc;
    case StackOverflow:
      return Exception::WarpUserStackOverflow;
    case InvalidFree:
      return Exception::WarpIllegalAddress;
    case Assert:
      return Exception::WarpAssert;
    default:
      return Exception::WarpIllegalInstruction;
  }
}

bool is_at_brkpt(const sim::Warp& warp) {
  const sim::Group& group = warp.groups.front();
  const ptx::Instruction* instruction = warp.frames[group.frame].code->ops[group.pc].instruction;
  return instruction != nullptr && instruction->opcode == ptx::Opcode::Brkpt;
}

bool shows_only_once_it_has_run(check::Kind kind) {
  using enum check::Kind;
  return kind == Nan || kind == Infinity || kind == DivergentBarrier;
}

}  // namespace

Machine::Machine(device::Server& server)
    : engine(server.engine()),
      checker(server, {.stop = true},
              [this](const check::Finding& finding) { on_finding(finding); }) {
  timeline.set_filter([this](sim::Warp& warp, LaneMask lanes) { return on_arrival(warp, lanes); });
  timeline.on_repeating([this](bool /*repeating*/) { update_observers(); });
  timeline.on_future_lost([this] { on_future_lost(); });
}

void Machine::on_finding(const check::Finding& finding) {
  // Those stop the kernel, and are told then.
  if (finding.at_instruction) return;
  const std::string& only = checker.options().stop_only_at;
  if (only.empty() || only == finding.id) {
    untold_findings += check::to_text(finding);
  } else {
    notice(check::to_summary_line(finding));
  }
}

void Machine::tell_findings() {
  if (untold_findings.empty()) return;
  // A notice adds the first word and the last line break itself.
  std::string text = std::exchange(untold_findings, {});
  text.erase(text.find_last_not_of('\n') + 1);
  notice(text.substr(text.find(' ') + 1));
}

void Machine::set_history_limit(std::uint64_t bytes) {
  // On several cores, no run can be repeated.
  if (engine.options().jobs != 1) bytes = 0;
  timeline.set_limit(bytes - bytes / 4);
  writes.set_limit(bytes / 4);
  update_observers();
}

void Machine::update_observers() {
  checker.suspend(timeline.is_repeating());
  const bool wanted = timeline.is_recording() && !timeline.is_repeating();
  if (std::exchange(logging_writes_, wanted) == wanted) return;
  wanted ? engine.attach(writes) : engine.detach(writes);
}

void Machine::on_future_lost() {
  writes.truncate(timeline.now());
  if (!checker.enabled()) return;
  notice("the checkers cannot forget what was discarded, so they start afresh at the next launch.");
  checker.enable(true);
}

std::optional<history::WarpKey> Machine::key_of(debug::ThreadId thread) const {
  for (const sim::LaunchProgress& progress : engine.launches()) {
    const RunningKernel* kernel = debuggee.kernel_of(*progress.launch);
    if (kernel != nullptr && kernel->info.id == thread.kernel) {
      return history::WarpKey{progress.launch->id, thread.block, thread.thread / kWarpSize};
    }
  }
  return std::nullopt;
}

sim::Warp* Machine::find(debug::ThreadId thread) {
  const auto key = key_of(thread);
  sim::Warp* warp = key ? history::find_warp(engine, *key) : nullptr;
  return warp != nullptr && has_lane(warp->live, thread.lane()) ? warp : nullptr;
}

bool Machine::on_arrival(sim::Warp& warp, LaneMask lanes) {
  const RunningKernel* kernel = debuggee.kernel_of(*warp.block->launch);
  if (filter_ == nullptr || kernel == nullptr) return false;
  SimWarp arrived(*this, *kernel, warp);
  const CodeAddress pc = kernel->address_of(warp, warp.groups.front());
  const LaneMask accepted = filter_->accept(arrived, pc, lanes);
  if (accepted == 0) return false;
  hits.push_back({kernel->thread_of(warp, 0), accepted, pc});
  return true;
}

Stopped Machine::stop(Stopped::Cause cause) { return {cause, std::exchange(hits, {})}; }

Stopped Machine::stop_for_finding(const sim::Warp& warp, unsigned lane, std::string text) {
  Stopped stopped = stop(Stopped::Cause::Finding);
  if (const RunningKernel* kernel = debuggee.kernel_of(*warp.block->launch)) {
    stopped.thread = kernel->thread_of(warp, lane);
  }
  stopped.text = std::move(text);
  if (!stopped.text.ends_with('\n')) stopped.text += '\n';
  return stopped;
}

Stopped Machine::stop_for_hang(const sim::Hang& hang) {
  for (const sim::Hang::Waiters& waiters : hang.waiters) {
    for (const sim::Block* block : engine.resident_blocks()) {
      if (block->launch->id != waiters.launch || block->index != waiters.block) continue;
      const std::uint32_t thread = waiters.threads.front();
      return stop_for_finding(block->warps[thread / kWarpSize], thread % kWarpSize,
                              sim::describe(hang));
    }
  }
  return {.cause = Stopped::Cause::Finding, .text = sim::describe(hang) + "\n"};
}

std::string Machine::explain(const sim::Fault& fault, unsigned lane) {
  const bool is_wild = fault.kind == sim::FaultKind::IllegalAddress &&
                       fault.space == ptx::Space::Global &&
                       !address_map::kAllocations.contains(fault.addresses.at(lane));
  const std::string kind = is_wild && host ? host->kind_of_memory(fault.addresses.at(lane)) : "";
  if (kind.empty()) return fault.message;
  return fmt::format(
      "{}\nThat address is in {}, which a kernel cannot reach. Use cudaMalloc, "
      "cudaMallocManaged or cudaMallocHost.",
      fault.message, kind);
}

Stopped Machine::stop_for_fault(const RunningKernel& kernel, const sim::Outcome& outcome) {
  const sim::Fault& fault = *outcome.fault;
  const LaneMask lanes = fault.lanes != 0 ? fault.lanes : outcome.warp->active_lanes();
  Stopped stopped = stop(Stopped::Cause::Fault);
  stopped.fault = {exception_of(fault), kernel.thread_of(*outcome.warp, first_lane(lanes)), lanes,
                   kernel.address_of(fault.place), explain(fault, first_lane(lanes))};
  return stopped;
}

std::optional<Stopped> Machine::interpret(const sim::Outcome& outcome) {
  using Kind = sim::Outcome::Kind;
  tell_findings();
  const RunningKernel* kernel = outcome.launch ? debuggee.kernel_of(*outcome.launch) : nullptr;
  if (outcome.kind == Kind::Faulted && kernel != nullptr &&
      std::exchange(reported_fault_, timeline.now()) != timeline.now()) {
    return stop_for_fault(*kernel, outcome);
  }
  if (outcome.kind == Kind::Faulted || outcome.kind == Kind::Finished ||
      outcome.kind == Kind::Hung) {
    for_server.push_back(outcome);
  }
  if (outcome.kind == Kind::Breakpoint && hits.empty() && kernel != nullptr &&
      !timeline.in_past() && outcome.warp->can_run() && is_at_brkpt(*outcome.warp)) {
    return stop_for_finding(*outcome.warp, first_lane(outcome.warp->active_lanes()),
                            "The kernel ran a breakpoint instruction.");
  }
  if (const auto found = checker.take_stop()) {
    std::string text = "\n" + check::to_text(*found->finding);
    if (outcome.warp == nullptr)
      return Stopped{.cause = Stopped::Cause::Finding, .text = std::move(text)};
    Stopped stopped = stop_for_finding(*outcome.warp, found->lane, std::move(text));
    if (shows_only_once_it_has_run(found->finding->kind) && timeline.now() > timeline.beginning())
      timeline.go_to(timeline.now() - 1);
    return stopped;
  }
  if (watcher.empty()) return std::nullopt;
  std::vector<debug::event::WatchHit> watches = watcher.take_hits();
  if (watches.empty()) return std::nullopt;
  Stopped stopped = stop(Stopped::Cause::Watch);
  stopped.watches = std::move(watches);
  return stopped;
}

void Machine::warn_if_in_past() const {
  if (timeline.now() < timeline.present()) {
    notice("this changes the past, so what happened after it is discarded, and will run anew.");
  }
}

void Machine::edit(sim::Warp& warp, std::function<void(sim::Warp& warp)> change) {
  warn_if_in_past();
  forget_fault();
  timeline.edit([key = history::key_of(warp), change = std::move(change)](sim::Engine& edited) {
    if (sim::Warp* found = history::find_warp(edited, key)) change(*found);
  });
}

bool Machine::edit(const sim::AddressSpace& memory, DeviceAddress address, ByteView bytes) {
  auto overwritten = sim::SavedPage::save(memory, address, bytes.size());
  if (!overwritten) return false;
  warn_if_in_past();
  forget_fault();
  timeline.edit([&memory, address, copy = Bytes(bytes.begin(), bytes.end())](
                    sim::Engine&) { memory.write(address, copy); },
                std::move(*overwritten));
  writes.add({.time = timeline.now(), .address = address.value, .size = bytes.size(), .count = 1});
  return true;
}

}  // namespace lanestep::targets
