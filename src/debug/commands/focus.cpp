// `cuda block 1 thread 3`, and `cuda block thread`.
#include <fmt/format.h>

#include <algorithm>

#include "debug/commands/commands.hpp"
#include "support/error.hpp"

namespace lanestep::debug {
namespace {

constexpr std::array kSoftwareAxes{Axis::Kernel, Axis::Block, Axis::Thread};
constexpr std::array kHardwareAxes{Axis::Device, Axis::Sm, Axis::Warp, Axis::Lane};

// What the user left out stays as it is: all of it if `strictly`, and else only what is coarser
// than something given, so that `cuda block 3` finds a thread even if that one has exited there.
Coordinates completed(Coordinates asked, const std::optional<Position>& focus, bool strictly) {
  const std::vector<Axis> given = asked.axes();
  const bool software = given.front() < Axis::Device;
  const bool hardware = given.back() >= Axis::Device;
  const bool only_device = hardware && given.back() == Axis::Device;
  if (software != hardware || (software && only_device)) {
    const auto axes = software ? std::span<const Axis>(kSoftwareAxes) : kHardwareAxes;
    const Axis finest = software && hardware ? given[given.size() - 2] : given.back();
    for (const Axis axis : axes) {
      const bool implied = (axis == Axis::Kernel && (asked.names(Axis::Grid) || hardware)) ||
                           (axis == Axis::Block && asked.names(Axis::Cluster));
      if (!implied && (strictly || axis < finest)) asked.keep_current(axis);
    }
  }
  asked.resolve(focus);
  return asked;
}

std::optional<std::uint64_t> flat_index(const std::optional<Point>& point, Dim3 size) {
  if (!point) return std::nullopt;
  const auto [x, y, z] = *point;
  if (std::min({x, y, z}) < 0 || x >= size.x || y >= size.y || z >= size.z) return std::nullopt;
  return (z * size.y + y) * size.x + x;
}

const KernelInfo* named_kernel(DeviceView& view, const Coordinates& where) {
  const auto id = where.exact(Axis::Kernel);
  return id ? view.kernel({static_cast<std::uint64_t>(id->front())}) : nullptr;
}

// The thread of a grid that the coordinates spell out, resident or not.
std::optional<ThreadId> spelled_thread(DeviceView& view, const Coordinates& where) {
  if (where.axes() != std::vector(kSoftwareAxes.begin(), kSoftwareAxes.end())) return std::nullopt;
  const KernelInfo* kernel = named_kernel(view, where);
  if (kernel == nullptr) return std::nullopt;
  const auto block = flat_index(where.exact(Axis::Block), kernel->grid);
  const auto thread = flat_index(where.exact(Axis::Thread), kernel->block);
  if (!block || !thread) return std::nullopt;
  return ThreadId{kernel->id, *block, static_cast<std::uint32_t>(*thread)};
}

std::optional<ThreadId> nearest_match(Debugger& debugger, const Coordinates& where) {
  std::vector<Lanes> candidates;
  for (const WarpState& warp : matching_warps(debugger, where)) {
    Lanes& lanes = candidates.emplace_back(Lanes{warp.first_thread});
    for (const unsigned lane : LanesOf{warp.live}) {
      if (where.matches_lane(debugger.view.position(warp, lane))) lanes.mask |= lane_bit(lane);
    }
  }
  if (candidates.empty()) return std::nullopt;
  return debugger.view.nearest(candidates, debugger.view.focus_thread(),
                               debugger.settings[Setting::ThreadSelection] == "physical");
}

// Returns what to tell the user, or nothing if it could not be done.
std::string bring_here(Debugger& debugger, ThreadId thread) {
  Simulation* simulation = debugger.target.simulation();
  const auto focus = debugger.view.focus_thread();
  if (simulation == nullptr || !focus || focus->kernel != thread.kernel) return {};
  const CodeAddress here = debugger.view.frames(*focus).front().pc;
  debugger.view.forget();
  if (!simulation->bring(thread, here)) return {};
  debugger.control.moved_in_time();
  if (debugger.view.frames(thread).front().pc == here) {
    return "[That thread was not resident: the kernel has been moved to a moment when it is]\n";
  }
  return fmt::format(
      "[That thread was not resident, and does not get to {}: it is shown where "
      "it stops short, or at its start]\n",
      debugger.code.describe(here));
}

// A further line for the refusal, if there is more to say than that no such thread exists.
std::string why_out_of_reach(Debugger& debugger, const Coordinates& where, bool is_in_grid) {
  if (!debugger.target.capabilities().executes) return {};
  const KernelInfo* kernel = named_kernel(debugger.view, where);
  const auto is_its = [&](const WarpState& warp) { return warp.first_thread.kernel == kernel->id; };
  if (kernel != nullptr && std::ranges::none_of(debugger.view.warps(), is_its)) {
    return fmt::format(
        "\nKernel {} has no threads on the device at this moment. To stop in it, "
        "set a breakpoint there and continue.",
        kernel->id.value);
  }
  const bool on_gpu = debugger.target.simulation() == nullptr;
  return is_in_grid && on_gpu ? "\nThat thread is not resident. Only the simulator can go to it: "
                                "run the program with `lanestep --device=sim`."
                              : "";
}

Reply switch_focus(Debugger& debugger, const Coordinates& asked) {
  const auto focus = debugger.view.focus_position();
  if (!focus && debugger.view.warps().empty()) debugger.view.require_focus();
  const Coordinates strict = completed(asked, focus, true);
  const Coordinates loose = completed(asked, focus, false);

  Reply reply{.focus_changed = true};
  const auto spelled = spelled_thread(debugger.view, strict);
  auto thread = spelled && debugger.view.position(*spelled) ? spelled : std::nullopt;
  if (!spelled) thread = nearest_match(debugger, strict);
  if (!thread) thread = nearest_match(debugger, loose);
  if (!thread && spelled) {
    reply.text = bring_here(debugger, *spelled);
    reply.moved_in_time = !reply.text.empty();
    if (reply.moved_in_time) thread = spelled;
  }
  if (!thread) {
    throw_bad_input("Invalid coordinates requested. CUDA focus unchanged." +
                    why_out_of_reach(debugger, loose, spelled.has_value()));
  }

  debugger.control.move_focus(*thread);
  const Position position = debugger.view.require_focus();
  reply.text += fmt::format("[Switching focus to CUDA {}]\n", position.describe());
  reply.fields = fields_of(position);
  return reply;
}

Reply focus_command(Debugger& debugger, Words& words) {
  const Coordinates asked = Coordinates::parse(words);
  words.expect_end();
  if (!asked.empty() && !asked.is_query()) return switch_focus(debugger, asked);
  const Position focus = debugger.view.require_focus();
  return {.text = (asked.empty() ? focus.describe() : focus.describe(asked.axes())) + "\n",
          .fields = fields_of(focus)};
}

}  // namespace

Fields fields_of(const Position& position) {
  return {{"device", position.text(Axis::Device)},  {"sm", position.text(Axis::Sm)},
          {"warp", position.text(Axis::Warp)},      {"lane", position.text(Axis::Lane)},
          {"kernel", position.text(Axis::Kernel)},  {"grid", position.text(Axis::Grid)},
          {"blockIdx", position.text(Axis::Block)}, {"threadIdx", position.text(Axis::Thread)}};
}

std::span<const Command> focus_commands() {
  static constexpr std::array kCommands{Command{"cuda", focus_command}};
  return kCommands;
}

}  // namespace lanestep::debug
