#include "check/process_checks.hpp"

#include "device/server.hpp"
#include "support/demangle.hpp"
#include "wire/pool_events.hpp"

namespace lanestep::check {
namespace {

std::string name_of_work(const device::Work& work) {
  if (std::holds_alternative<wire::Copy>(work.operation)) return "a copy";
  if (std::holds_alternative<wire::Fill>(work.operation)) return "a memset";
  const auto* call = std::get_if<wire::HostCall>(&work.operation);
  return call != nullptr ? call->name : std::string();
}

bool is_graph_node(const device::Work& work) { return work.parent != device::WorkId{}; }

}  // namespace

ProcessChecks::ProcessChecks(Findings& findings, device::Process& process)
    : command(ProcessCommand::of(process.pid())),
      host(process.pid()),
      objects(host),
      races(findings, objects),
      uninitialised(findings, objects),
      bounds(findings, objects),
      findings_(findings) {
  for (const device::Allocation* allocation : process.allocations()) allocate(*allocation, true);
  for (const device::Work* work : process.unfinished_work()) races.queue(*work);
}

void ProcessChecks::add_region(Region region, bool defined, bool host_visible) {
  uninitialised.allocate(region.address, region.size, defined, host_visible);
  objects.allocate(std::move(region));
}

void ProcessChecks::allocate(const device::Allocation& allocation, bool defined) {
  using enum wire::MemoryKind;
  const wire::MemoryKind kind = allocation.kind;
  // Another mapping or process may write the same bytes unseen.
  add_region(region_of(allocation), defined || kind != Device,
             kind == Pinned || kind == Managed || kind == Registered);
  if (kind == Managed && !defined) uninitialised.watch_untouched(allocation.address.value);
}

void ProcessChecks::free(std::uint64_t address, const wire::Origin& origin) {
  if (const Region* region = objects.live().find(address)) races.forget(address, region->size);
  uninitialised.free(address);
  objects.free(address, origin);
}

void ProcessChecks::use_device_heap(const Scene& scene, std::uint64_t address, std::uint64_t size,
                                    bool allocated) {
  if (address == 0) return;
  if (!allocated) return free(address, scene.work->origin);
  add_region({address, size, "allocation of a kernel's malloc", scene.work->origin}, false, false);
}

void ProcessChecks::annotate(const device::Annotation& annotation) {
  if (annotation.topic != wire::kPoolTopic) return;
  using Kind = wire::PoolEvent::Kind;
  const auto event = ByteReader(annotation.data, "a pool event").read<wire::PoolEvent>();
  switch (event.kind) {
    case Kind::PoolDeclared:
      return objects.pools.add({event.address, event.size, "pool", annotation.origin});
    case Kind::PoolWithdrawn:
    case Kind::PoolEmptied:
      if (const Region* pool = objects.pools.find(event.address))
        objects.pool_buffers.remove_all_in(pool->address, pool->size);
      if (event.kind == Kind::PoolWithdrawn) objects.pools.remove(event.address);
      return;
    case Kind::BufferDeclared:
    case Kind::BufferResized:
      if (objects.pool_buffers.empty()) bounds.forget_code();
      return objects.pool_buffers.add(
          {event.address, event.size, "pool buffer", annotation.origin});
    case Kind::BufferWithdrawn:
      objects.pool_buffers.remove(event.address);
  }
}

void ProcessChecks::unload(const device::Module& module) {
  modules_.erase(module.program.get());
  bounds.forget_code();
  uninitialised.forget_code();
}

std::shared_ptr<WorkRecord> ProcessChecks::new_record(const device::Work& work) {
  return std::make_shared<WorkRecord>(
      WorkRecord{work.id, work.timeline, work.origin, &host, name_of_work(work)});
}

void ProcessChecks::queue(const device::Work& work) {
  if (!findings_.wants(Kind::Race)) return;
  races.queue(work);
  // The memory of cudaMallocAsync is there at once, so a use may run before its stream gets here.
  const auto* revive = std::get_if<wire::Revive>(&work.operation);
  if (revive != nullptr && !is_graph_node(work))
    races.allocate_in_stream(new_record(work), revive->address);
}

void ProcessChecks::start(const device::Work& work, bool checked) {
  const std::shared_ptr<WorkRecord> record = new_record(work);
  record->checked = checked;
  if (const wire::Launch* launch = work.launch()) {
    record->launch = {short_function_name(std::string(work.kernel->name)), launch->shape.grid,
                      launch->shape.block, work.launch_number};
    running_[work.id] = record;
  }
  if (findings_.wants(Kind::Race)) races.start(work, record);
  if (findings_.wants(Kind::Uninitialised)) uninitialised.start(work, *record);
}

void ProcessChecks::finish(const device::Work& work) {
  const auto* revive = std::get_if<wire::Revive>(&work.operation);
  if (revive != nullptr && is_graph_node(work) && findings_.wants(Kind::Race))
    races.allocate_in_stream(new_record(work), revive->address);
  races.finish(work);
  running_.erase(work.id);
}

std::shared_ptr<WorkRecord> ProcessChecks::record_of(const sim::Launch& launch) {
  const auto found = running_.find(device::Server::work_of(launch).id);
  if (found == running_.end()) return nullptr;
  if (!found->second->kernel) {
    ModuleRecord& module = modules_[launch.program.get()];
    std::shared_ptr<KernelRecord>& kernel = module.kernels[launch.kernel];
    if (!kernel) kernel = std::make_shared<KernelRecord>(launch, module.symbols);
    found->second->kernel = kernel;
  }
  return found->second;
}

}  // namespace lanestep::check
