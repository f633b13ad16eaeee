#include "history/timeline.hpp"

#include <algorithm>
#include <utility>

#include "support/notice.hpp"

namespace lanestep::history {
namespace {

using Kind = sim::Outcome::Kind;

std::uint64_t mix(std::uint64_t digest, std::uint64_t value) {
  return (std::rotl(digest, 23) ^ value) * 0x9e3779b97f4a7c15;
}

// The kernel's own. Other bits of a warp's rows mean nothing, and differ from tier to tier.
std::uint64_t digest_of_registers(const sim::Warp& warp) {
  const sim::Code& code = *warp.frames.front().code;
  sim::Row weights{};
  for (const unsigned lane : LanesOf{warp.live}) weights[lane] = 2 * lane + 1;
  std::uint64_t digest = 0;
  for (std::size_t reg = 0; reg < code.register_slots.size(); ++reg) {
    const sim::Slot slot = code.register_slots[reg];
    if (slot.bank() != sim::Bank::Values) continue;
    const unsigned bits = ptx::bits_of(code.function.registers[reg].type);
    std::uint32_t sum = 0;
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      sum += warp.rows[slot.index()][lane] * weights[lane];
    digest = mix(digest, bits < 32 ? sum << (32 - bits) : sum);
  }
  return digest;
}

// Of where every warp is, and of the values in the block that has run the furthest. All values
// would cost as much as the run itself; a wrong one soon shows in that block or in a branch.
std::uint64_t digest_of(sim::Engine& engine) {
  std::uint64_t digest = engine.instructions();
  const sim::Block* furthest = nullptr;
  for (const sim::Block* block : engine.resident_blocks()) {
    digest = mix(mix(digest, key_of(*block).block), block->clock);
    for (const sim::Warp& warp : block->warps) {
      for (const sim::Group& group : warp.groups) digest = mix(mix(digest, group.lanes), group.pc);
    }
    if (furthest == nullptr || block->clock > furthest->clock) furthest = block;
  }
  if (furthest == nullptr) return digest;
  for (const sim::Warp& warp : furthest->warps) digest = mix(digest, digest_of_registers(warp));
  return digest;
}

}  // namespace

Timeline::Timeline(sim::Engine& engine) : engine_(engine), checkpoints_(engine) {
  engine.set_breakpoint_filter(
      [this](sim::Warp& warp, LaneMask lanes) { return filter_ && filter_(warp, lanes); });
}

void Timeline::set_limit(std::size_t bytes) {
  if (bytes == 0) {
    go_to(present());
    restart("`set cuda history_limit` was 0");
  }
  if (limit_ == 0 && bytes != 0) engine_.attach(checkpoints_.journal());
  if (limit_ != 0 && bytes == 0) engine_.detach(checkpoints_.journal());
  checkpoints_.set_limit(limit_ = bytes);
}

void Timeline::set_in_past(bool in_past) {
  if (std::exchange(muted_, in_past) == in_past) return;
  engine_.set_muted(in_past);
  in_past ? engine_.attach(fault_skipper_) : engine_.detach(fault_skipper_);
  if (repeating_changed_) repeating_changed_(in_past);
}

void Timeline::restart(std::string why) {
  if (in_past()) discard_future();
  checkpoints_.clear();
  log_.clear();
  cursor_ = 0;
  faulted_at_.reset();
  why_it_begins_ = std::move(why);
}

void Timeline::record(Action action) {
  if (checkpoints_.empty()) return;
  log_.push_back(std::move(action));
  cursor_ = log_.size();
}

void Timeline::settle() {
  if (!is_recording() || !unsettled_) return;
  const bool start_blocks = *std::exchange(unsettled_, std::nullopt);
  record(Settle{start_blocks});
  sim::Outcome outcome = run_engine({.instructions = 0, .start_blocks = start_blocks});
  if (outcome.kind == Kind::Finished) unclaimed_.push_back(std::move(outcome));
}

void Timeline::add_checkpoint() {
  if (checkpoints_.add(cursor_)) why_it_begins_ = "more would not fit in `set cuda history_limit`";
}

// Not among held warps: their hits belong to the moment of their release.
void Timeline::checkpoint_if_due() {
  if (!is_recording() || is_holding() || checkpoints_.time_to_next() != 0) return;
  settle();
  if (!unclaimed_.empty()) return;
  if (!checkpoints_.empty()) record(Check{digest_of(engine_)});
  add_checkpoint();
}

sim::Outcome Timeline::run_engine(const sim::RunLimits& limits) {
  sim::Outcome outcome = engine_.run(limits);
  // Helper threads would go on asking the filter.
  engine_.pause();
  if (outcome.kind == Kind::Breakpoint) outcome.warp->held = false;
  if (outcome.kind == Kind::Finished) restart("another kernel finished then");
  return outcome;
}

sim::Outcome Timeline::run(sim::RunLimits limits) {
  checkpoint_if_due();
  if (!unclaimed_.empty()) {
    sim::Outcome outcome = std::move(unclaimed_.back());
    unclaimed_.pop_back();
    return outcome;
  }
  if (is_recording() && !is_holding()) {
    limits.instructions = std::min(limits.instructions, checkpoints_.time_to_next());
  }
  // A failed assert has said its piece the first time.
  const bool again = faulted_at_ == now();
  if (again) limits.instructions = std::min<std::uint64_t>(limits.instructions, 1);
  engine_.set_muted(again);
  sim::Outcome outcome = run_engine(limits);
  engine_.set_muted(false);
  if (outcome.kind == Kind::Faulted) faulted_at_ = now();

  Run* last = log_.empty() ? nullptr : std::get_if<Run>(&log_.back());
  if (last != nullptr && last->start_blocks == limits.start_blocks) {
    last->until = now();
  } else {
    record(Run{now(), limits.start_blocks});
  }
  unsettled_ = limits.start_blocks;
  if (outcome.kind == Kind::Blocked) {
    record(Settle{limits.start_blocks});
    unsettled_.reset();
  }
  return outcome;
}

bool Timeline::offer(sim::Warp& warp) {
  if (!warp.can_run()) return false;
  const sim::Group& group = warp.groups.front();
  const auto& breakpoints = warp.frames[group.frame].code->breakpoints;
  const LaneMask arriving = group.lanes & ~warp.past_breakpoint;
  if (breakpoints.empty() || breakpoints[group.pc] == 0 || arriving == 0) return false;
  warp.past_breakpoint |= arriving;
  return filter_ && filter_(warp, arriving);
}

sim::Outcome Timeline::step_heeding(sim::Warp& warp) {
  if (offer(warp)) return {.kind = Kind::Breakpoint, .warp = &warp};
  sim::Outcome outcome = engine_.step(warp);
  if (outcome.kind == Kind::Breakpoint) warp.held = false;
  return outcome;
}

sim::Outcome Timeline::step(sim::Warp& warp) {
  settle();
  checkpoint_if_due();
  const Time before = now();
  const bool again = faulted_at_ == before;
  if (again) engine_.set_muted(true);
  sim::Outcome outcome = step_heeding(warp);
  if (again) engine_.set_muted(false);
  if (outcome.kind == Kind::Faulted) faulted_at_ = now();
  if (now() == before) return outcome;

  Steps* last = log_.empty() ? nullptr : std::get_if<Steps>(&log_.back());
  if (last != nullptr && last->warp == key_of(warp)) {
    last->until = now();
  } else {
    record(Steps{now(), key_of(warp)});
  }
  return outcome;
}

void Timeline::hold(sim::Warp& warp) {
  settle();
  record(Hold{held_.emplace_back(key_of(warp))});
  warp.held = true;
}

void Timeline::release_held() {
  held_.clear();
  for (sim::Block* block : engine_.resident_blocks()) {
    for (sim::Warp& warp : block->warps) warp.held = false;
  }
}

void Timeline::release_all() {
  if (!is_holding()) return;
  settle();
  record(Release{});
  release_held();
}

void Timeline::note_arrival(sim::Warp& warp) {
  hold(warp);
  release_all();
}

void Timeline::fill_device() {
  settle();
  record(Fill{});
  engine_.fill_device();
}

void Timeline::discard_future() {
  // The action under way ends here.
  if (auto* run = std::get_if<Run>(&log_[cursor_])) {
    run->until = now();
    unsettled_ = run->start_blocks;
    ++cursor_;
  } else if (auto* steps = std::get_if<Steps>(&log_[cursor_])) {
    steps->until = now();
    ++cursor_;
  }
  log_.resize(cursor_);
  faulted_at_.reset();
  set_in_past(false);
  release_all();
  if (future_lost_) future_lost_();
}

void Timeline::diverge() {
  notice(
      "the replay differs from the first run, as it does if the host writes to memory that the "
      "kernel is reading. The history is dropped, and the kernel goes on from here.");
  restart("a replay differed from the first run");
}

void Timeline::edit(Change change, sim::SavedPage overwritten) {
  if (in_past()) discard_future();
  settle();
  faulted_at_.reset();
  if (!checkpoints_.empty() && overwritten.memory != nullptr) checkpoints_.save(overwritten);
  change(engine_);
  record(std::make_shared<Edit>(Edit{std::move(change), std::move(overwritten)}));
}

void Timeline::try_out(const Change& experiment) {
  const bool was_muted = muted_;
  set_in_past(true);
  const auto snapshot = engine_.snapshot();
  sim::PageJournal journal;
  engine_.attach(journal);
  experiment(engine_);
  engine_.detach(journal);
  engine_.restore(*snapshot);
  sim::PageJournal::undo(journal.take());
  set_in_past(was_muted);
}

struct Timeline::Player {
  Timeline& self;
  Time until;
  Duration slice;
  bool diverged = false;

  // Nothing means that the replay goes on.
  using Result = std::optional<sim::Outcome>;

  Result done() const {
    ++self.cursor_;
    return std::nullopt;
  }
  Result fail() {
    diverged = true;
    return sim::Outcome{};
  }

  Result operator()(const Run& run) {
    self.unsettled_ = run.start_blocks;
    if (self.now() == run.until) return done();
    sim::Outcome outcome =
        self.run_engine({std::min(run.until, until) - self.now(), slice, run.start_blocks});
    if (outcome.kind == Kind::Breakpoint || outcome.kind == Kind::Stopped) return outcome;
    if (outcome.kind == Kind::Limit) {
      return self.now() < std::min(run.until, until) ? Result(outcome) : std::nullopt;
    }
    const bool harmless = outcome.kind == Kind::Hung ? !outcome.hang->certain : false;
    if (outcome.kind == Kind::Finished) self.unclaimed_.push_back(std::move(outcome));
    return harmless || self.now() == run.until ? std::nullopt : fail();
  }
  Result operator()(const Settle& settle) const {
    self.unsettled_.reset();
    self.run_engine({.instructions = 0, .start_blocks = settle.start_blocks});
    return done();
  }
  Result operator()(const Steps& steps) {
    if (self.now() == steps.until) return done();
    sim::Warp* warp = find_warp(self.engine_, steps.warp);
    while (self.now() < std::min(steps.until, until)) {
      if (warp == nullptr) return fail();
      sim::Outcome outcome = self.step_heeding(*warp);
      if (outcome.kind == Kind::Breakpoint || outcome.kind == Kind::Stopped) return outcome;
      if (outcome.kind != Kind::Limit) return fail();
    }
    return std::nullopt;
  }
  Result operator()(const Hold& hold) {
    sim::Warp* warp = find_warp(self.engine_, hold.warp);
    if (warp == nullptr) return fail();
    warp->held = true;
    self.held_.push_back(hold.warp);
    return done();
  }
  // Warps that were gathered at a breakpoint make one stop, as they did the first time.
  Result operator()(const Release& /*release*/) const {
    for (const WarpKey key : self.held_) {
      if (sim::Warp* warp = find_warp(self.engine_, key)) self.offer(*warp);
    }
    self.release_held();
    done();
    return sim::Outcome{};
  }
  Result operator()(const Fill& /*fill*/) const {
    self.engine_.fill_device();
    return done();
  }
  Result operator()(const std::shared_ptr<Edit>& edit) const {
    if (edit->overwritten.memory != nullptr) self.checkpoints_.save(edit->overwritten);
    edit->change(self.engine_);
    return done();
  }
  Result operator()(const Check& check) {
    if (digest_of(self.engine_) != check.digest) return fail();
    done();
    self.add_checkpoint();
    return slice != Duration::zero() ? Result(sim::Outcome{}) : std::nullopt;
  }
};

// All that happened at that time without executing an instruction is part of it.
bool Timeline::has_reached(Time time) const {
  if (!in_past()) return true;
  const auto* run = std::get_if<Run>(&log_[cursor_]);
  const auto* steps = std::get_if<Steps>(&log_[cursor_]);
  const Time end = run != nullptr ? run->until : steps != nullptr ? steps->until : now();
  return now() >= time && end > now();
}

sim::Outcome Timeline::replay(Time until, Duration slice) {
  Player player{*this, until, slice};
  Player::Result result;
  while (!result && !has_reached(until)) {
    // A copy, since a divergence may clear the log.
    const Action action = log_[cursor_];
    result = std::visit(player, action);
  }
  if (player.diverged) diverge();
  if (!in_past()) set_in_past(false);
  return result.value_or(sim::Outcome{});
}

void Timeline::look_ahead() {
  if (!in_past()) return settle();
  if (const auto* run = std::get_if<Run>(&log_[cursor_])) {
    run_engine({.instructions = 0, .start_blocks = run->start_blocks});
  }
}

void Timeline::rewind(Time time) {
  if (checkpoints_.empty()) return;
  present_ = present();
  cursor_ = checkpoints_.restore(time).cursor;
  held_.clear();
  unsettled_.reset();
  set_in_past(in_past());
}

void Timeline::go_to(Time time) {
  if (time < now()) rewind(time);
  const sim::BreakpointFilter filter = std::exchange(filter_, nullptr);
  while (!has_reached(time)) replay(time, Duration::zero());
  filter_ = filter;
}

}  // namespace lanestep::history
