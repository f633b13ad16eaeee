#include "check/kernel_record.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <bit>

#include "support/toolkit_files.hpp"

namespace lanestep::check {
namespace {

std::uint64_t next_kernel_serial() {
  static std::atomic<std::uint64_t> count;
  return ++count;
}

}  // namespace

KernelRecord::KernelRecord(const sim::Launch& launch, SharedSymbols symbols)
    : serial_(next_kernel_serial()),
      program_(launch.program),
      kernel_(*launch.kernel),
      symbols_(std::move(symbols)),
      own_sites_(kernel_.function().instructions.size() + 1) {
  for (const std::uint32_t function : kernel_.reachable()) {
    for (const ptx::Instruction& instruction : module().functions[function].instructions) {
      has_async_copies_ |= instruction.opcode == ptx::Opcode::CpAsync;
    }
  }
}

Site KernelRecord::intern(const sim::Warp& warp, const sim::Frame& frame,
                          std::uint32_t instruction) {
  // A loop, because device calls may nest deeply.
  thread_local std::vector<sim::CodePlace> places;
  places.assign(1, {frame.code->function_index, instruction});
  for (const sim::Frame* callee = &frame; callee->depth != 0;) {
    const sim::Frame& caller = warp.frames[callee->parent];
    places.push_back({caller.code->function_index, callee->call});
    callee = &caller;
  }
  Site& outermost = own_sites_[places.back().instruction];
  if (outermost == 0) outermost = intern(0, places.back());
  Site site = outermost;
  for (auto place = places.rbegin() + 1; place != places.rend(); ++place)
    site = intern(site, *place);
  return site;
}

Site KernelRecord::site_of(std::span<const sim::CodePlace> stack) {
  Site site = 0;
  for (auto place = stack.rbegin(); place != stack.rend(); ++place) site = intern(site, *place);
  return site;
}

Site KernelRecord::intern(Site caller, sim::CodePlace place) {
  if (sites_by_function_.size() <= place.function) sites_by_function_.resize(place.function + 1);
  const std::uint64_t key = std::uint64_t{caller} << 32 | place.instruction;
  const auto [entry, is_new] = sites_by_function_[place.function].try_emplace(key, sites_.size());
  if (is_new) sites_.push_back({caller, place});
  return entry->second;
}

const symbols::Module& KernelRecord::symbols() const {
  if (!*symbols_) *symbols_ = symbols::Module::from_ptx(program_->shared_module());
  return **symbols_;
}

Stack KernelRecord::stack_of(Site site) const {
  Stack stack;
  for (; site != 0; site = sites_[site].caller) {
    const sim::CodePlace place = sites_[site].place;
    const CodeAddress address =
        symbols().ptx_function(place.function)->address_of(place.instruction);
    for (symbols::SourceFrame& frame : symbols().source_frames(address)) {
      stack.push_back(std::move(frame));
    }
  }
  return stack;
}

const ptx::Instruction& KernelRecord::instruction_of(Site site) const {
  const sim::CodePlace place = sites_[site].place;
  return module().functions[place.function].instructions.at(place.instruction);
}

bool KernelRecord::is_thrust_or_cub() const {
  const std::string_view name = kernel_.function().name;
  return name.starts_with("_ZN6thrust") || name.starts_with("_ZN3cub");
}

bool KernelRecord::is_in_thrust_or_cub(Site site) const {
  const Stack stack = stack_of(site);
  const std::string file = stack.empty() ? "" : stack.front().file;
  return is_thrust_or_cub() ||
         (is_toolkit_file(file) &&
          (file.find("/cub/") != std::string::npos || file.find("/thrust/") != std::string::npos));
}

std::string KernelRecord::variable_in(std::string_view register_name, Site site) const {
  const sim::CodePlace place = sites_[site].place;
  const symbols::Variable* variable = symbols().variable_in_register(
      register_name, symbols().ptx_function(place.function)->address_of(place.instruction));
  return variable != nullptr ? std::string(variable->name) : "";
}

std::uint64_t key_of_origin(const wire::Origin& origin) {
  std::uint64_t key = 0;
  const auto mix = [&](std::uint64_t value) {
    key = std::rotl(key ^ value, 23) * 0x9e3779b97f4a7c15;
  };
  for (const HostAddress address : origin.stack) mix(address.value);
  for (const std::string& frame : origin.python) mix(std::hash<std::string>{}(frame));
  return key | 1;
}

Event WorkRecord::event(std::string action) const {
  Event event{.action = std::move(action), .host_stack = host->stack_of(origin)};
  if (kernel) event.launch = launch;
  return event;
}

Event WorkRecord::event(std::string action, Site site, ThreadName thread) const {
  Event result = event(std::move(action));
  result.thread = thread;
  result.device_stack = kernel->stack_of(site);
  return result;
}

std::string access_text(sim::AccessKind kind, std::uint64_t size) {
  const char* verb = kind == sim::AccessKind::Read    ? "read"
                     : kind == sim::AccessKind::Write ? "write"
                                                      : "atomic update";
  return fmt::format("{} of {}", verb, counted(size, "byte"));
}

}  // namespace lanestep::check
