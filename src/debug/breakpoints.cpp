#include "debug/breakpoints.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "debug/device_view.hpp"
#include "debug/warp_frame.hpp"
#include "support/error.hpp"

namespace lanestep::debug {

Breakpoints::Location Breakpoints::compile(UserBreakpoint breakpoint, std::string& warnings) const {
  bool was_slow = false;
  for (auto [old, end] = user_.equal_range(breakpoint.address); old != end; ++old) {
    const Location& location = old->second;
    if (location.number != breakpoint.number) continue;
    if (location.condition == breakpoint.condition) return location;
    was_slow = !location.condition.empty() && !location.compiled;
  }
  Location location{breakpoint.number, std::move(breakpoint.condition)};
  const symbols::Module* module = code_.module_at(breakpoint.address);
  if (location.condition.empty() || module == nullptr) return location;
  try {
    location.compiled =
        std::make_shared<const Expression>(location.condition, *module, breakpoint.address);
  } catch (const Error& error) {
    const std::string warning = fmt::format(
        "warning: GDB will test the condition of breakpoint {} one thread at a time, which is "
        "slow: {}\n",
        location.number, error.what());
    if (!was_slow && warnings.find(warning) == std::string::npos) warnings += warning;
  }
  return location;
}

std::string Breakpoints::set_user(std::vector<UserBreakpoint> breakpoints) {
  std::string warnings;
  std::multimap<CodeAddress, Location> fresh;
  for (UserBreakpoint& breakpoint : breakpoints) {
    const CodeAddress address = breakpoint.address;
    if (!address_map::kCode.contains(address.value)) continue;
    fresh.emplace(address, compile(std::move(breakpoint), warnings));
  }
  user_ = std::move(fresh);
  return warnings;
}

std::set<CodeAddress> Breakpoints::user_addresses(std::optional<int> number) const {
  std::set<CodeAddress> addresses;
  for (const auto& [address, location] : user_) {
    if (!number || location.number == *number) addresses.insert(address);
  }
  return addresses;
}

bool Breakpoints::may_be_passed(CodeAddress address) const {
  const auto [first, end] = user_.equal_range(address);
  return std::any_of(first, end,
                     [&](const auto& entry) { return passing_.contains(entry.second.number); });
}

std::vector<CodeAddress> Breakpoints::internal_addresses() const {
  std::vector<CodeAddress> addresses;
  std::ranges::copy_if(inserted_, std::back_inserter(addresses),
                       [&](CodeAddress address) { return !is_user(address); });
  return addresses;
}

void Breakpoints::stop_launches(bool stop) {
  kernel_starts_.clear();
  if (!stop) return;
  for (const auto& module : code_.loaded()) {
    for (const symbols::Function& function : module->functions()) {
      if (function.is_kernel) kernel_starts_.insert(module->info(function).body);
    }
  }
}

void Breakpoints::start_run() {
  seen_launches_.clear();
  stood_for_.clear();
  motion_ = {};
}

std::vector<CodeAddress> Breakpoints::prepare(Motion motion) {
  motion_ = std::move(motion);
  if (!motion_.stepping) stood_for_.clear();
  // The user's stay even while GDB has one out to step over it: other lanes may arrive meanwhile.
  std::set<CodeAddress> addresses = user_addresses(std::nullopt);
  addresses.insert(kernel_starts_.begin(), kernel_starts_.end());
  // In a step, GDB's own are the step's destinations.
  if (!motion_.stepping) addresses.insert(inserted_.begin(), inserted_.end());
  return {addresses.begin(), addresses.end()};
}

void Breakpoints::judge_user(Warp& warp, CodeAddress pc, LaneMask lanes, Verdict& verdict) const {
  for (auto [entry, end] = user_.equal_range(pc); entry != end; ++entry) {
    const Location& location = entry->second;
    if (location.compiled) {
      // A lane whose condition has no value stops too, and GDB then says what is wrong.
      WarpFrame frame(warp);
      const Expression::Verdict result = location.compiled->test(frame, lanes);
      verdict.met |= (result.met | result.unknown) & lanes;
    } else {
      (location.condition.empty() ? verdict.plain : verdict.ask_gdb) = lanes;
    }
  }
}

Verdict Breakpoints::judge(Warp& warp, CodeAddress pc, LaneMask lanes) const {
  Verdict verdict;
  judge_user(warp, pc, lanes, verdict);
  const ThreadId first = warp.state().first_thread;
  const bool is_new =
      first.kernel >= first_stopped_launch_ && !seen_launches_.contains(first.kernel);
  if (is_new && kernel_starts_.contains(pc)) verdict.launch = lanes;

  if (motion_.focus && Lanes{first, lanes}.contains(*motion_.focus)) {
    const bool likely =
        std::ranges::find(motion_.likely_internal, pc) != motion_.likely_internal.end();
    if (is_inserted(pc) && (likely || !is_user(pc))) {
      verdict.internal = lane_bit(motion_.focus->lane());
    }
  } else if (stood_for_.contains(pc)) {
    verdict.plain = 0;
  }
  return verdict;
}

LaneMask Breakpoints::accept(Warp& warp, CodeAddress pc, LaneMask lanes) {
  Verdict verdict = judge(warp, pc, lanes);
  // GDB would take the first lane that it rejects for the end of the step.
  if (motion_.stepping) {
    const bool in_focus =
        motion_.focus && Lanes{warp.state().first_thread, lanes}.contains(*motion_.focus);
    verdict.ask_gdb &= in_focus ? lane_bit(motion_.focus->lane()) : 0;
  }
  return verdict.all();
}

bool Breakpoints::gathers(CodeAddress pc) const {
  const auto [first, end] = user_.equal_range(pc);
  return kernel_starts_.contains(pc) ||
         std::any_of(first, end, [](const auto& entry) { return entry.second.condition.empty(); });
}

}  // namespace lanestep::debug
