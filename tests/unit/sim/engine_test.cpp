#include "sim/engine.hpp"

#include <gtest/gtest.h>

#include "machine.hpp"
#include "sim/inspect.hpp"
#include "sim/memory.hpp"
#include "sim/page_journal.hpp"
#include "sim/program.hpp"

namespace lanestep::sim {
namespace {

using Kind = Outcome::Kind;

// Its result depends on the order of every warp's steps, and on the clock.
constexpr const char* kRacy = R"(
  mov.u32 %r0, 0; and.b32 %r1, %t, 3; mad.lo.u32 %r1, %r1, 5, 20;
loop:
  ld.global.u32 %r2, [%base]; mov.u32 %r3, %clock; mad.lo.u32 %r2, %r2, 31, %t; add.u32 %r2, %r2, %r3;
  st.global.u32 [%base], %r2;
  add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, %r1; @%p0 bra loop;
  bar.sync 0; red.global.xor.b32 [%base + 4], %r2;)";

std::pair<std::uint32_t, std::uint64_t> racy_result(std::uint64_t seed, std::uint64_t slice) {
  Machine machine(kRacy, {.seed = seed});
  machine.start(3, 70);
  while (machine.engine.run({.instructions = slice}).kind == Kind::Limit) continue;
  return {machine.words[0] ^ machine.words[1], machine.engine.instructions()};
}

TEST(Schedule, DependsOnTheSeedAndNotOnSlicing) {
  for (const std::uint64_t seed : {0, 1, 2}) {
    for (const std::uint64_t slice : {1, 7, 1000})
      EXPECT_EQ(racy_result(seed, slice), racy_result(seed, 1 << 30));
  }
  EXPECT_NE(racy_result(1, 1000).first, racy_result(2, 1000).first);
}

TEST(Schedule, RepeatsAfterARestore) {
  Machine machine(kRacy, {.seed = 5});
  PageJournal journal;
  machine.engine.attach(journal);
  machine.start(3, 70);
  machine.engine.run({.instructions = 501});
  EXPECT_EQ(machine.engine.instructions(), 501);
  const auto snapshot = machine.engine.snapshot();
  journal.take();
  ASSERT_EQ(machine.engine.run().kind, Kind::Finished);
  const auto first = machine.words;

  machine.engine.restore(*snapshot);
  PageJournal::undo(journal.take());
  EXPECT_NE(machine.words, first);
  ASSERT_EQ(machine.engine.run().kind, Kind::Finished);
  EXPECT_EQ(machine.words, first);
}

TEST(Schedule, RunsEveryBlockOnceOnManyThreads) {
  Machine machine("red.global.add.u32 [%base], 1;", {.jobs = 4});
  ASSERT_EQ(machine.run(5000, 33).kind, Kind::Finished);
  EXPECT_EQ(machine.words[0], 5000 * 33);
}

TEST(Divergence, LanesRejoinAfterLoopsOfDifferentLengths) {
  Machine machine(R"(
    mov.u32 %r0, 0; bra loop;
  done: activemask.b32 %r1; red.global.and.b32 [%base], %r1; ret;
  loop: add.u32 %r0, %r0, 1; setp.gt.u32 %p0, %r0, %t; @%p0 bra done; bra loop;)");
  machine.words[0] = kAllLanes;
  ASSERT_EQ(machine.run(1, 32).kind, Kind::Finished);
  EXPECT_EQ(machine.words[0], kAllLanes);
}

constexpr const char* kStoreAfterOwnWord =
    "mad.wide.u32 %d0, %t, 4, %base; st.global.u32 [%d0 + 4], 9;";

TEST(Faults, NameTheLaneAndCommitNothing) {
  Machine machine(kStoreAfterOwnWord);
  const Outcome outcome = machine.run(1, 32);
  ASSERT_EQ(outcome.kind, Kind::Faulted);
  EXPECT_EQ(outcome.fault->lanes, lane_bit(31));
  EXPECT_EQ(outcome.fault->place.instruction, Machine::kPrologue + 1);
  EXPECT_EQ(outcome.fault->addresses[31], Machine::kBuffer.value + 128);
  EXPECT_EQ(machine.words[1], 0);
  EXPECT_EQ(machine.engine.run().kind, Kind::Faulted);
}

TEST(Faults, SlackForgivesASmallOverrun) {
  EXPECT_EQ(Machine(kStoreAfterOwnWord, {}, 3).run(1, 32).kind, Kind::Faulted);
  EXPECT_EQ(Machine(kStoreAfterOwnWord, {}, 4).run(1, 32).kind, Kind::Finished);
}

TEST(Faults, HaveTheirKind) {
  const std::pair<const char*, FaultKind> cases[] = {
      {"st.shared.u8 [second], 1; st.shared.u8 [first + 128], 1;", FaultKind::IllegalAddress},
      {"ld.global.u64 %d0, [%base + 4];", FaultKind::MisalignedAddress},
      {"ld.global.u32 %r0, [%base + 4294967296];", FaultKind::IllegalAddress},
      {".local .b32 x; ld.local.u32 %r0, [x + 4];", FaultKind::IllegalAddress},
      {"alloca.u64 %d0, 1000000;", FaultKind::StackOverflow},
      {"proto: .callprototype _ (); call %base, (), proto;", FaultKind::InvalidPc},
      {"bar.sync 1, 33;", FaultKind::IllegalInstruction},
      {"trap;", FaultKind::Trap},
      {"frobnicate.u32 %r0;", FaultKind::Unsupported}};
  for (const auto& [body, kind] : cases) {
    Machine machine(body);
    const Outcome outcome = machine.run(1, 32);
    ASSERT_EQ(outcome.kind, Kind::Faulted) << body;
    EXPECT_EQ(outcome.fault->kind, kind) << body;
  }
}

TEST(Hangs, ADeadlockSaysWhoWaitsWhere) {
  Machine machine("setp.lt.u32 %p0, %t, 32; @%p0 bar.sync 1; @!%p0 bar.sync 2;");
  const Outcome outcome = machine.run(1, 64);
  ASSERT_EQ(outcome.kind, Kind::Hung);
  EXPECT_TRUE(outcome.hang->certain);
  EXPECT_NE(describe(*outcome.hang).find("threads 32-63: waiting at barrier 2"), std::string::npos);
}

// Each block waits until `count` have started.
std::string meeting_of(unsigned count) {
  return "red.global.add.u32 [%base], 1; again: ld.volatile.global.u32 %r0, [%base];"
         "setp.lt.u32 %p0, %r0, " +
         std::to_string(count) + "; @%p0 bra again;";
}

TEST(Hangs, AllBlocksThatFitMakeProgressAndOneMoreIsReported) {
  for (const EngineOptions& options : {EngineOptions{}, {.jobs = 3}, {.seed = 9}}) {
    const unsigned fit = options.device.sms * options.device.blocks_per_sm;
    EXPECT_EQ(Machine(meeting_of(fit), options).run(fit, 1).kind, Kind::Finished);
    Machine machine(meeting_of(fit + 1), options);
    Outcome outcome = machine.run(fit + 1, 1);
    ASSERT_EQ(outcome.kind, Kind::Hung);
    EXPECT_FALSE(outcome.hang->certain);
    EXPECT_EQ(outcome.hang->blocks_not_started, 1);
  }
}

TEST(Hangs, ACountedSpinIsOneUntilItsMemoryChanges) {
  Machine machine(
      "mov.u32 %r1, 0; again: ld.volatile.global.u32 %r0, [%base]; add.u32 %r1, %r1, 1;"
      "setp.eq.u32 %p0, %r0, 0; @%p0 bra again;");
  ASSERT_EQ(machine.run(1, 1).kind, Kind::Hung);
  EXPECT_TRUE(machine.engine.is_still_hung());
  machine.words[0] = 1;
  EXPECT_FALSE(machine.engine.is_still_hung());
}

TEST(Hangs, ALoopThatGivesUpIsNone) {
  Machine machine(
      "mov.u32 %r1, 0; again: ld.volatile.global.u32 %r0, [%base]; add.u32 %r1, %r1, 1;"
      "setp.lt.u32 %p0, %r1, 20000; @%p0 bra again;");
  EXPECT_EQ(machine.run(1, 1).kind, Kind::Finished);
}

TEST(Debugging, ABreakpointShowsWhichRegistersEachLaneWrote) {
  Machine machine(
      "setp.lt.u32 %p0, %t, 4; @%p0 bra join; mov.u32 %r0, 7; join: @%p0 mov.u32 %r1, 8; mov.u32 "
      "%r2, 9;",
      {.debugging = true});
  std::vector<LaneMask> arrivals;
  machine.program->set_breakpoint({0, Machine::kPrologue + 4}, true);
  machine.engine.set_breakpoint_filter(
      [&](Warp&, LaneMask lanes) { return arrivals.push_back(lanes), true; });
  const Outcome outcome = machine.run(1, 8);
  ASSERT_EQ(outcome.kind, Kind::Breakpoint);
  const auto wrote = [&](unsigned lane, const char* name) {
    const std::uint32_t reg = machine.program->module().functions[0].find_register(name);
    return last_written(*outcome.warp, lane, call_stack(*outcome.warp, lane).front(), reg)
        .has_value();
  };
  EXPECT_TRUE(wrote(5, "%r0") && wrote(1, "%r1"));
  EXPECT_FALSE(wrote(1, "%r0") || wrote(5, "%r1") || wrote(1, "%r2"));

  EXPECT_EQ(machine.engine.run().kind, Kind::Blocked);
  outcome.warp->held = false;
  EXPECT_EQ(machine.engine.run().kind, Kind::Finished);
  EXPECT_EQ(arrivals, std::vector<LaneMask>{0xff});
}

}  // namespace
}  // namespace lanestep::sim
