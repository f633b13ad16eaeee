#include "targets/sim/writers.hpp"

#include "support/address_map.hpp"
#include "targets/sim/excursions.hpp"
#include "targets/sim/sim_warp.hpp"

namespace lanestep::targets {

std::string operation_text(const wire::Operation& operation) {
  if (const auto* copy = std::get_if<wire::Copy>(&operation)) {
    return copy->from.pageable ? "a copy from the host" : "a copy";
  }
  if (const auto* call = std::get_if<wire::HostCall>(&operation)) return call->name;
  return std::holds_alternative<wire::Fill>(operation) ? "a memset" : "a stream's write";
}

std::vector<HostWrite> writes_of(const device::Work& work) {
  std::vector<HostWrite> writes;
  if (const auto* copy = std::get_if<wire::Copy>(&work.operation)) {
    if (!copy->to.pageable) writes.push_back({copy->to, copy->extent});
  } else if (const auto* fill = std::get_if<wire::Fill>(&work.operation)) {
    writes.push_back({fill->to, fill->extent});
  } else if (const auto* value = std::get_if<wire::WriteValue>(&work.operation)) {
    writes.push_back({{value->address.value}, {value->size}});
  } else if (const auto* call = std::get_if<wire::HostCall>(&work.operation)) {
    for (const wire::DeviceRange& range : call->ranges) {
      if (range.written) writes.push_back({range.place, range.extent});
    }
  }
  return writes;
}

void Writers::clear() {
  machine_.writes.clear();
  launches_.clear();
  host_writers_.clear();
}

void Writers::launched(const device::Work& launch, std::shared_ptr<const RunningKernel> kernel) {
  launches_[launch.grid.value] = {std::move(kernel)};
  if (launches_.size() > kMostWriters) launches_.erase(launches_.begin());
}

std::uint64_t Writers::add_host_writer(Writer writer) {
  host_writers_[next_host_writer_] = std::move(writer);
  if (host_writers_.size() > kMostWriters) host_writers_.erase(host_writers_.begin());
  return next_host_writer_++;
}

void Writers::wrote(const device::Work& work) {
  for (const auto& [box, extent] : writes_of(work)) {
    const std::uint64_t writer =
        add_host_writer({nullptr, operation_text(work.operation), work.origin.stack});
    for (std::uint64_t slice = 0; slice < extent.slices; ++slice) {
      machine_.writes.add({.time = machine_.timeline.now(),
                           .address = box.row(0, slice),
                           .size = extent.width,
                           .stride = static_cast<std::int64_t>(box.row_pitch),
                           .writer = writer,
                           .count = static_cast<std::uint32_t>(extent.rows)});
    }
  }
}

void Writers::allocated(const device::Allocation& allocation) {
  machine_.writes.add({.time = machine_.timeline.now(),
                       .address = allocation.address.value,
                       .size = allocation.size,
                       .writer = add_host_writer({}),
                       .count = 1});
}

debug::LastWrite Writers::last_write(const debug::MemoryRange& range, bool go) {
  const std::uint64_t address = generic_address(range.start);
  if (address_map::kGenericWindows.contains(address)) return search_for_write(machine_, range, go);

  const history::Timeline& timeline = machine_.timeline;
  const auto record = machine_.writes.find(address, range.size, timeline.now());
  if (!record) return {.complete = timeline.is_recording() && machine_.writes.is_complete()};
  if (record->writer == 0) return {.found = true, .operation = "the debugger"};
  const auto& writers = record->writer >= kFirstHostWriter ? host_writers_ : launches_;
  const auto found = writers.find(record->writer);
  if (found == writers.end()) return {.complete = false};
  const auto& [kernel, operation, host_stack] = found->second;
  if (!kernel)
    return {.found = !operation.empty(), .operation = operation, .host_stack = host_stack};

  std::vector<CodeAddress> stack{kernel->address_of(record->place)};
  for (const sim::CodePlace call : machine_.writes.calls_of(*record)) {
    stack.push_back(kernel->address_of(call));
  }
  const bool reachable = record->time > timeline.beginning();
  if (go && reachable) travel_to(machine_, record->time - 1);
  return {.found = true,
          .kernel = kernel->info,
          .thread = debug::ThreadId{kernel->info.id, record->block, record->thread},
          .stack = std::move(stack),
          .host_stack = kernel->info.host_stack,
          .reachable = reachable};
}

}  // namespace lanestep::targets
