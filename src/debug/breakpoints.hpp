// Every reason to stop at a device address, and which lanes each applies to.
//
// It is changed only while the target is stopped, and judging changes nothing, so a target may ask
// from its own thread, and again when it replays.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "debug/expression/expression.hpp"
#include "debug/program_code.hpp"
#include "debug/session.hpp"

namespace lanestep::debug {

// The lanes that each kind of reason picks at one address.
struct Verdict {
  LaneMask plain = 0;     // a breakpoint with no condition
  LaneMask met = 0;       // a condition that is true, or that cannot be evaluated there
  LaneMask ask_gdb = 0;   // a condition that only GDB understands
  LaneMask launch = 0;    // the start of a kernel
  LaneMask internal = 0;  // GDB's own breakpoint

  LaneMask all() const { return plain | met | ask_gdb | launch | internal; }
};

class Breakpoints final : public HitFilter {
 public:
  // What the coming motion is.
  struct Motion {
    std::optional<ThreadId> focus;
    // GDB sends one request for all its breakpoints at an address, so one of its own may hide
    // behind the user's conditional one. These are the places where it is likely to have one.
    std::vector<CodeAddress> likely_internal;
    bool stepping = false;
  };

  explicit Breakpoints(const ProgramCode& code) : code_(code) {}

  void insert(CodeAddress address) { inserted_.insert(address); }
  void remove(CodeAddress address) { inserted_.erase(address); }
  bool is_inserted(CodeAddress address) const { return inserted_.contains(address); }
  // Returns warnings about new conditions that are left to GDB.
  std::string set_user(std::vector<UserBreakpoint> breakpoints);
  bool is_user(CodeAddress address) const { return user_.contains(address); }
  // Where breakpoint `number` is, or with none, where any of the user's is.
  std::set<CodeAddress> user_addresses(std::optional<int> number) const;
  // The user's breakpoints that GDB may pass although their condition holds, such as a dprintf.
  void set_passing(std::set<int> numbers) { passing_ = std::move(numbers); }
  bool may_be_passed(CodeAddress address) const;
  // Sorted.
  std::vector<CodeAddress> internal_addresses() const;

  // Stops each launch of the loaded kernels once, except those that were passed to launch_seen().
  void stop_launches(bool stop);
  void launch_seen(KernelId kernel) { seen_launches_.insert(kernel); }
  // Nor those that are older than `kernel`.
  void pass_launches_before(KernelId kernel) { first_stopped_launch_ = kernel; }
  void start_run();

  // The focus has stopped at `address`. Until it continues, that stop also stands for other warps
  // that its steps drag through the same breakpoint.
  void focus_stopped_at(CodeAddress address) { stood_for_.insert(address); }
  // Returns every address at which the target must stop, sorted.
  std::vector<CodeAddress> prepare(Motion motion);

  Verdict judge(Warp& warp, CodeAddress pc, LaneMask lanes) const;
  LaneMask accept(Warp& warp, CodeAddress pc, LaneMask lanes) override;
  bool gathers(CodeAddress pc) const override;

 private:
  struct Location {
    int number = 0;
    std::string condition;
    std::shared_ptr<const Expression> compiled;  // null if there is no condition, or GDB tests it
  };

  Location compile(UserBreakpoint breakpoint, std::string& warnings) const;
  void judge_user(Warp& warp, CodeAddress pc, LaneMask lanes, Verdict& verdict) const;

  const ProgramCode& code_;
  std::set<CodeAddress> inserted_;
  std::multimap<CodeAddress, Location> user_;
  std::set<int> passing_;
  std::set<CodeAddress> kernel_starts_;
  std::set<KernelId> seen_launches_;
  KernelId first_stopped_launch_;
  std::set<CodeAddress> stood_for_;
  Motion motion_;
};

}  // namespace lanestep::debug
