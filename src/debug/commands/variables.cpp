// Convenience variables, registers by name, and other values that the extension asks for.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <filesystem>

#include "debug/commands/commands.hpp"
#include "support/error.hpp"
#include "symbols/window_layout.hpp"

namespace lanestep::debug {
namespace {

// A value is a number, or several with commas between.
class VariableList {
 public:
  void add(std::string name, std::int64_t value) {
    fields_.emplace_back(std::move(name), std::to_string(value));
  }
  void add(std::string name, const Point& point) {
    fields_.emplace_back(std::move(name), fmt::format("{},{},{}", point[0], point[1], point[2]));
  }
  void add(std::string name, Dim3 value) { add(std::move(name), Point{value.x, value.y, value.z}); }
  void add_parts(const std::string& prefix, const Point& point) {
    add(prefix + "_x", point[0]);
    add(prefix + "_y", point[1]);
    add(prefix + "_z", point[2]);
  }
  Fields& fields() { return fields_; }

 private:
  Fields fields_;
};

void add_hardware(VariableList& list, const Position& focus,
                  const std::vector<DeviceInfo>& devices) {
  const DeviceInfo& device = devices.at(focus.warp.device);
  for (const auto& [ptx_name, focus_name, axis] : {std::tuple{"devid", "device", Axis::Device},
                                                   {"smid", "sm", Axis::Sm},
                                                   {"warpid", "warp", Axis::Warp},
                                                   {"laneid", "lane", Axis::Lane},
                                                   {"gridid", "grid", Axis::Grid},
                                                   {"kernelid", "kernel_id", Axis::Kernel}}) {
    list.add(ptx_name, focus.on(axis)[0]);
    list.add(std::string("cuda_focus_") + focus_name, focus.on(axis)[0]);
  }
  list.add("ndevid", std::ssize(devices));
  list.add("nsmid", device.sms);
  list.add("cuda_num_sms", device.sms);
  list.add("nwarpid", device.warps_per_sm);
  const LaneMask own = lane_bit(focus.thread.lane());
  list.add("lanemask_eq", own);
  list.add("lanemask_lt", own - 1);
  list.add("lanemask_le", own | (own - 1));
  list.add("lanemask_ge", ~(own - 1));
  list.add("lanemask_gt", ~(own | (own - 1)));
}

void add_grid(VariableList& list, const Position& focus) {
  const KernelInfo& kernel = *focus.kernel;
  list.add("tid", focus.on(Axis::Thread));
  list.add("ctaid", focus.on(Axis::Block));
  list.add("ntid", kernel.block);
  list.add("nctaid", kernel.grid);
  list.add_parts("cuda_focus_block", focus.on(Axis::Block));
  list.add_parts("cuda_focus_thread", focus.on(Axis::Thread));

  const Dim3 size = kernel.cluster.value_or(Dim3{1, 1, 1});
  const Dim3 block = kernel.grid.unflatten(focus.thread.block);
  const Dim3 in_cluster{block.x % size.x, block.y % size.y, block.z % size.z};
  list.add("is_explicit_cluster", kernel.cluster ? 1 : 0);
  list.add("clusterid", focus.on(Axis::Cluster));
  list.add("nclusterid",
           Dim3{kernel.grid.x / size.x, kernel.grid.y / size.y, kernel.grid.z / size.z});
  list.add("cluster_ctaid", in_cluster);
  list.add("cluster_nctaid", size);
  list.add("cluster_ctarank", static_cast<std::int64_t>(size.flatten(in_cluster)));
  list.add("cluster_nctarank", static_cast<std::int64_t>(size.volume()));

  list.add("dynamic_smem_size", kernel.dynamic_shared_bytes);
  for (const char* name : {"total_smem_size", "aggr_smem_size", "cuda_shared_memory_size"}) {
    list.add(name, kernel.static_shared_bytes + kernel.dynamic_shared_bytes);
  }
}

void add_launches(VariableList& list, Debugger& debugger) {
  std::string ids;
  std::int64_t present = 0;
  for (const KernelInfo& kernel : debugger.view.kernels()) {
    if (kernel.status == KernelStatus::Pending) continue;
    ids += fmt::format("{},", kernel.id.value);
    ++present;
  }
  list.add("cuda_num_present_kernels", present);
  if (present == 0) return;
  list.fields().emplace_back("cuda_present_kernel_ids", ids);
  const auto latest = static_cast<std::int64_t>(debugger.view.kernels().back().id.value);
  list.add("cuda_latest_launched_kernel_id", latest);
  list.add("cuda_num_total_kernels", latest + 1);
  list.add("nkernelid", latest + 1);
}

std::optional<std::uint64_t> register_value(Warp& warp, const std::string& name, unsigned depth,
                                            unsigned lane) {
  LaneValues values{};
  if (warp.read_register({name}, depth, lane_bit(lane), values) == 0) return std::nullopt;
  return values.at(lane);
}

// nvcc names a register by its type.
std::string natural_text(std::string_view name, std::uint64_t bits) {
  const std::string_view kind = name.substr(0, name.find_first_of("0123456789"));
  if (kind == "%fd") return fmt::format("{:#}", std::bit_cast<double>(bits));
  if (kind == "%f")
    return fmt::format("{:#}", std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
  if (kind == "%r" || kind == "R") return std::to_string(static_cast<std::int32_t>(bits));
  return std::to_string(static_cast<std::int64_t>(bits));
}

// %rd3 is $RD3: in lower case, some would be hidden by the host's $r8 to $r15.
std::string variable_name(std::string_view name) {
  std::string upper(name.substr(name.starts_with('%') ? 1 : 0));
  for (char& c : upper) c = static_cast<char>(std::toupper(c));
  return upper;
}

void add_thread(VariableList& list, Debugger& debugger, ThreadId thread) {
  constexpr std::size_t kMostRegisters = 1000;  // more would slow every stop
  Warp& warp = *debugger.view.warp_of(thread);
  const std::vector<Frame>& frames = debugger.view.frames(thread);
  list.add("cuda_thread_active", has_lane(warp.state().active, thread.lane()) ? 1 : 0);
  list.add("cuda_thread_lineno", debugger.code.source_at(warp.pc(thread.lane())).line);
  list.add("cuda_call_depth", std::ssize(frames) - 1);
  const std::vector<std::string> names = warp.register_names(0, thread.lane());
  list.add("cuda_num_registers_allocated", std::ssize(names));
  if (names.size() > kMostRegisters) return;
  for (const std::string& name : names) {
    if (const auto value = register_value(warp, name, 0, thread.lane())) {
      list.fields().emplace_back(variable_name(name), natural_text(name, *value));
    }
  }
}

// Of the kernel in focus. A GPU would take too long to list them at every stop.
void add_present_blocks(VariableList& list, Debugger& debugger, const KernelInfo& kernel) {
  if (debugger.target.simulation() == nullptr) return;
  std::string indices;
  std::optional<std::uint64_t> last;
  for (const WarpState& warp : debugger.view.warps()) {
    const ThreadId first = warp.first_thread;
    if (first.kernel != kernel.id || std::exchange(last, first.block) == first.block) continue;
    const Dim3 block = kernel.grid.unflatten(first.block);
    indices += fmt::format("{},{},{},", block.x, block.y, block.z);
  }
  list.fields().emplace_back("cuda_present_block_idxs", indices);
}

Reply convenience_variables(Debugger& debugger, Words& /*words*/) {
  VariableList list;
  if (const auto& failure = debugger.announcer.last_failure()) {
    list.fields().emplace_back("cuda_api_failure_func_name", '"' + failure->function);
    list.add("cuda_api_failure_return_code", failure->code);
  }
  add_launches(list, debugger);
  if (const auto focus = debugger.view.focus_position()) {
    add_hardware(list, *focus, debugger.target.devices());
    add_grid(list, *focus);
    add_present_blocks(list, debugger, *focus->kernel);
    add_thread(list, debugger, focus->thread);
  }
  if (const auto& fault = debugger.control.fault()) {
    list.add("cuda_exception", static_cast<std::int64_t>(fault->exception));
    if (fault->pc) list.add("errorpc", static_cast<std::int64_t>(fault->pc->value));
  }
  return {.fields = std::move(list.fields())};
}

Reply info_registers(Debugger& debugger, Words& words) {
  const auto depth =
      words.take("frame") ? static_cast<unsigned>(words.expect_unsigned("a frame")) : 0;
  const ThreadId thread = debugger.view.require_focus().thread;
  Warp& warp = *debugger.view.warp_of(thread);
  const std::vector<std::string> all = warp.register_names(depth, thread.lane());
  std::vector<std::string> names = words.empty() ? all : std::vector<std::string>{};
  const bool chosen = !words.empty();
  while (!words.empty()) {
    words.take('$');
    const std::string_view asked = words.take_token();
    const auto found = std::ranges::find(all, variable_name(asked), variable_name);
    if (found == all.end()) throw_bad_input(fmt::format("Invalid register `{}'", asked));
    names.push_back(*found);
  }
  Table table{"InfoCudaRegistersTable",
              {{"Register", "name", Table::Align::Left}, {"Bits", "bits"}, {"Value", "value"}}};
  for (const std::string& name : names) {
    if (const auto value = register_value(warp, name, depth, thread.lane())) {
      table.rows.push_back({{name, fmt::format("{:#x}", *value), natural_text(name, *value)}});
    } else if (chosen) {
      table.rows.push_back({{name, "", "<unavailable>"}});
    }
  }
  return table_reply(std::move(table), "No register has a value yet.");
}

// "shared|local|const|param OFFSET" gives an address at which GDB finds that of the focus.
Reply space_address(Debugger& debugger, Words& words) {
  const Space space = words.take("shared")  ? Space::Shared
                      : words.take("local") ? Space::Local
                      : words.take("param") ? Space::Param
                                            : (words.take(), Space::Const);
  symbols::ThreadName thread = debugger.view.name_of(debugger.view.require_focus().thread);
  if (space == Space::Shared) thread.thread = {};
  const auto address =
      debugger.windows.address_of({thread, space, words.expect_unsigned("an offset")});
  return {.fields = {{"address", std::to_string(address)}}};
}

// "hold|keep|release": see kWatchSwitch.
Reply switch_watching(Debugger& debugger, Words& words) {
  using namespace symbols::window_layout;
  const std::uint8_t state = words.take("hold") ? kHold : words.take("keep") ? kKeep : kRelease;
  debugger.windows.write(kWatchSwitch, {&state, 1});
  return {};
}

Reply pinned_address(Debugger& debugger, Words& words) {
  const std::uint64_t address = debugger.memory.pinned(words.expect_unsigned("an address"));
  return {.fields = {{"address", std::to_string(address)}}};
}

// Whose memory an address is: "host", "thread" or, if others can reach it too, "device".
Reply owner_of(Debugger& debugger, Words& words) {
  const std::uint64_t address = words.expect_unsigned("an address");
  const auto range = debugger.memory.range_of(address, 1);
  const bool own =
      !range || range->start.space == Space::Local || range->start.space == Space::Param;
  return {.fields = {{"owner", !debugger.memory.owns(address) ? "host"
                               : own                          ? "thread"
                                                              : "device"}}};
}

using VariableVisitor = std::function<void(
    const symbols::Module& module, const symbols::Variable& variable, DeviceAddress address)>;

void for_each_module_variable(Debugger& debugger, const VariableVisitor& visit) {
  for (const auto& module : debugger.code.loaded()) {
    for (const symbols::Variable& variable : module->info().variables) {
      if (variable.location.size() != 1) continue;
      const symbols::Piece& piece = variable.location.front();
      if (piece.kind != symbols::Piece::Kind::AtSymbol) continue;
      if (piece.symbol.space != Space::Global && piece.symbol.space != Space::Const) continue;
      if (const auto address = debugger.target.locate(*module, piece.symbol)) {
        visit(*module, variable, *address);
      }
    }
  }
}

std::string qualified_name(const symbols::Variable& variable) {
  return variable.scope.empty() ? variable.name : variable.scope + "::" + variable.name;
}

Reply module_variables(Debugger& debugger, Words& /*words*/) {
  Table table{"Variables",
              {{"", "name"}, {"", "file"}, {"", "address"}, {"", "size"}, {"", "managed"}}};
  for_each_module_variable(debugger, [&](const auto& module, const auto& variable, auto address) {
    const symbols::SourceUnit& unit = module.info().units.at(variable.unit);
    table.rows.push_back(
        {{qualified_name(variable), std::filesystem::path(unit.directory) / unit.main_file,
          std::to_string(address.value), std::to_string(variable.type->bare().size),
          debugger.target.is_managed(address) ? "yes" : ""}});
  });
  return {.table = std::move(table)};
}

// "HOST_ADDRESS DEVICE_ADDRESS SIZE"
Reply add_shadow(Debugger& debugger, Words& words) {
  const HostAddress host{words.expect_unsigned("an address")};
  const DeviceAddress device{words.expect_unsigned("an address")};
  debugger.memory.add_shadow(host, device, words.expect_unsigned("a size"));
  return {};
}

// "CODE NAME FUNCTION", from NVIDIA's driver. The field `stop` is there if the program should.
Reply api_failure(Debugger& debugger, Words& words) {
  event::ApiFailed failure{.code = static_cast<std::int32_t>(words.expect_unsigned("a code"))};
  failure.error_name = words.take_token();
  failure.function = words.rest();
  const auto announced = debugger.announcer.announce(failure);
  if (!announced) return {};
  if (const auto* notice = std::get_if<Notice>(&*announced)) return {notice->text};
  return {.text = std::get<Stop>(*announced).text, .fields = {{"stop", "yes"}}};
}

// "ADDRESS" gives what follows the name in a frame of the focus, if that is its kernel's.
Reply launch_suffix(Debugger& debugger, Words& words) {
  const CodeAddress pc{words.expect_unsigned("an address")};
  const auto focus = debugger.view.focus_position();
  const symbols::Function* function = debugger.code.function_at(pc);
  if (!focus || function == nullptr || !function->is_kernel) return {};
  return {fmt::format("<<<{},{}>>>", to_text(focus->kernel->grid), to_text(focus->kernel->block))};
}

}  // namespace

std::span<const Command> variable_commands() {
  static constexpr auto kCommands = std::to_array<Command>({
      {"info cuda registers", info_registers, "[NAME...]",
       "Show the registers of the thread in focus that have a value."},
      {"internal variables", convenience_variables},
      {"internal space_address", space_address},
      {"internal watching", switch_watching},
      {"internal pinned", pinned_address},
      {"internal owner", owner_of},
      {"internal module_variables", module_variables},
      {"internal shadow", add_shadow},
      {"internal api_failure", api_failure},
      {"internal launch_suffix", launch_suffix},
  });
  return kCommands;
}

}  // namespace lanestep::debug
