// `info cuda access`, and what is behind `cuda who-wrote`.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "debug/commands/commands.hpp"
#include "support/error.hpp"

namespace lanestep::debug {
namespace {

constexpr std::uint64_t kSectorSize = 32;
constexpr std::uint64_t kBankCount = 32;
constexpr std::uint64_t kBankWidth = 4;

std::string_view space_name(Space space) {
  constexpr std::array kNames{"generic", "global", "constant", "local", "parameter", "shared"};
  return kNames.at(static_cast<std::size_t>(space));
}

// The units of `unit` bytes that those of `lanes` which reach `space` touch.
std::set<std::uint64_t> units_touched(const WarpAccess& access, LaneMask lanes, Space space,
                                      std::uint64_t unit) {
  std::set<std::uint64_t> units;
  for (const unsigned lane : LanesOf{lanes & access.lanes}) {
    const auto [its_space, address] = access.addresses.at(lane);
    if (its_space != space) continue;
    for (std::uint64_t at = address / unit; at <= (address + access.size - 1) / unit; ++at) {
      units.insert(at);
    }
  }
  return units;
}

std::string sectors_text(const WarpAccess& access) {
  const std::size_t bytes = units_touched(access, kAllLanes, Space::Global, 1).size();
  if (bytes == 0) return {};
  const std::size_t sectors = units_touched(access, kAllLanes, Space::Global, kSectorSize).size();
  return fmt::format("Global memory: {} bytes in {} sector{} of 32 bytes, {}% used.\n", bytes,
                     sectors, sectors == 1 ? "" : "s", bytes * 100 / (sectors * kSectorSize));
}

// Shared memory serves 128 bytes a pass, so wider accesses go by half or quarter warps. Lanes that
// want the same word share it; different words of one bank take turns.
std::string banks_text(const WarpAccess& access) {
  const unsigned together = std::max<unsigned>(1, kWarpSize / std::max(1U, access.size / 4));
  std::size_t worst = 0;
  for (unsigned first = 0; first < kWarpSize; first += together) {
    const LaneMask lanes = (kAllLanes >> (kWarpSize - together)) << first;
    std::array<std::size_t, kBankCount> words{};
    for (const std::uint64_t word : units_touched(access, lanes, Space::Shared, kBankWidth)) {
      worst = std::max(worst, ++words.at(word % kBankCount));
    }
  }
  if (worst == 0) return {};
  if (worst == 1) return "Shared memory: no bank conflict.\n";
  return fmt::format("Shared memory: {}-way bank conflict.\n", worst);
}

std::string access_text(Debugger& debugger, const WarpAccess& access, unsigned focus_lane,
                        Table& table) {
  table.rows.clear();
  for (const unsigned lane : LanesOf{access.lanes}) {
    const auto [space, address] = access.addresses.at(lane);
    table.rows.push_back(
        {{current_mark(lane == focus_lane), std::to_string(lane), std::string(space_name(space)),
          fmt::format("{:#x}", address),
          space == Space::Global ? fmt::format("{:#x}", address / kSectorSize * kSectorSize) : "-",
          space == Space::Shared ? std::to_string(address / kBankWidth % kBankCount) : "-"}});
  }
  const std::string_view kind = !access.writes ? "Load" : access.reads ? "Atomic" : "Store";
  return fmt::format("{} of {} bytes by {} lanes at {:#x} in {}\n{}{}{}", kind, access.size,
                     table.rows.size(), access.pc.value, debugger.code.describe(access.pc),
                     table.render(), sectors_text(access), banks_text(access));
}

Reply info_access(Debugger& debugger, Words& words) {
  words.expect_end();
  Simulation& simulation = debugger.simulation("Showing an access");
  const ThreadId thread = debugger.view.require_focus().thread;
  const symbols::SourceFrame line =
      debugger.code.source_at(debugger.view.frames(thread).front().pc);
  debugger.view.forget();
  const auto accesses = simulation.coming_accesses(thread, [&](CodeAddress pc) {
    const symbols::SourceFrame there = debugger.code.source_at(pc);
    return there.line == 0 || (there.line == line.line && there.file == line.file);
  });
  if (accesses.empty()) return {"The warp makes no global or shared access on this line.\n"};
  Reply reply{.table = {"InfoCudaAccessTable",
                        {kCurrentColumn,
                         {"Ln", "lane"},
                         {"Space", "space"},
                         {"Address", "address"},
                         {"Sector", "sector"},
                         {"Bank", "bank"}}}};
  for (const WarpAccess& access : accesses) {
    reply.text += access_text(debugger, access, thread.lane(), reply.table);
  }
  return reply;
}

// The user's own line, with the helper or the toolkit's function that it called.
std::string place_text(Debugger& debugger, const std::vector<CodeAddress>& stack) {
  std::string callee;
  for (const CodeAddress pc : stack) {
    const symbols::Module* module = debugger.code.module_at(pc);
    if (module == nullptr) break;
    for (const symbols::SourceFrame& frame : module->source_frames(pc)) {
      if (debugger.toolkit.is_users_file(frame.file)) {
        return to_text(frame) + (callee.empty() ? "" : ", through " + callee);
      }
      callee = frame.function;
    }
  }
  return debugger.code.describe(stack.front());
}

std::string writer_text(Debugger& debugger, const LastWrite& write) {
  if (!write.thread || !write.kernel) return write.operation;
  const Position position{&*write.kernel, {}, *write.thread};
  return fmt::format("{} of kernel {}, {}, in {}",
                     position.describe(std::array{Axis::Block, Axis::Thread}),
                     write.kernel->id.value, debugger.code.launch_text(*write.kernel),
                     place_text(debugger, write.stack));
}

// "ADDRESS SIZE [go]"
Reply who_wrote(Debugger& debugger, Words& words) {
  Simulation& simulation = debugger.simulation("Finding a write");
  const std::uint64_t address = words.expect_unsigned("an address");
  const std::uint64_t size = words.expect_unsigned("a size");
  const bool go = words.take("go");
  const auto range = debugger.memory.range_of(address, size);
  if (!range) {
    throw_bad_input("That value is in registers, not in memory",
                    "Use `watch` and then `reverse-continue` to find its last change.");
  }
  debugger.view.forget();
  const LastWrite write = simulation.last_write(*range, go);
  if (!write.found) {
    return {write.complete ? "Nothing has written it.\n"
                           : "No write to it is recorded, but older records have been dropped. "
                             "Raise `set cuda history_limit`.\n"};
  }
  Reply reply{fmt::format("Last written by {}.\n", writer_text(debugger, write))};
  if (go && write.reachable) {
    debugger.control.moved_in_time();
    reply.text += debugger.control.move_focus(*write.thread);
    reply.focus_changed = reply.moved_in_time = true;
  } else if (go) {
    throw_bad_input(reply.text + "That is before the recorded history, so it cannot be gone to.");
  } else if (write.reachable) {
    reply.text += "Use `cuda goto-write` to go back to it.\n";
  } else if (!write.host_stack.empty()) {
    add_host_stack(reply, write.host_stack);
  }
  return reply;
}

}  // namespace

std::span<const Command> access_commands() {
  static constexpr auto kCommands = std::to_array<Command>({
      {"info cuda access", info_access, "",
       "Show the addresses, sectors and bank conflicts of the warp's accesses on this line."},
      {"internal who_wrote", who_wrote},
  });
  return kCommands;
}

}  // namespace lanestep::debug
