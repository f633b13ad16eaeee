#include "check/fault_checker.hpp"

#include <fmt/format.h>

#include <set>

#include "sim/memory.hpp"
#include "support/address_map.hpp"

namespace lanestep::check {
namespace {

constexpr std::uint64_t kNullPageSize = 1 << 20;
constexpr std::size_t kWaitersShown = 8;

bool is_global(ptx::Space space) {
  return space == ptx::Space::Generic || space == ptx::Space::Global || space == ptx::Space::Const;
}

Kind kind_of_bad_address(const Objects& objects, const Scene& scene, const sim::Fault& fault) {
  const std::uint64_t address = fault.addresses[first_lane(fault.lanes)];
  if (!is_global(fault.space) || address < kNullPageSize) return Kind::OutOfBounds;
  if (objects.freed().find(address) != nullptr) return Kind::UseAfterFree;
  const bool foreign =
      !address_map::kAllocations.contains(address) && objects.live().find(address) == nullptr;
  return foreign && !scene.work->host->kind_of_memory(address).empty() ? Kind::HostPointer
                                                                       : Kind::OutOfBounds;
}

Finding describe_memory_fault(const Objects& objects, const Scene& scene, const sim::Fault& fault) {
  const unsigned lane = first_lane(fault.lanes);
  std::uint64_t address = fault.addresses[lane];
  if (fault.space == ptx::Space::Shared || fault.space == ptx::Space::SharedCluster) {
    address &= sim::windows::kSharedOffsetMask;
  }
  const std::string access = access_text(fault.access, fault.size);
  Finding finding{.message = fmt::format("{} at {:#x}", access, address),
                  .events = {scene.event(access, lane)}};
  if (fault.kind == sim::FaultKind::MisalignedAddress) {
    finding.message += fmt::format(", which needs an alignment of {} bytes", fault.alignment);
  }
  if (is_global(fault.space) && address < kNullPageSize) {
    finding.message += ", through a null pointer";
    return finding;
  }
  finding.object = objects.near(scene, fault.space, address);
  if (finding.object) {
    finding.message += ", " + position_text(*finding.object, address);
    if (address - finding.object->address < finding.object->size &&
        fault.kind == sim::FaultKind::IllegalAddress && finding.object->freed.empty()) {
      finding.notes.push_back(fault.message);
    }
  }
  return finding;
}

Finding describe_host_pointer(const Scene& scene, const sim::Fault& fault) {
  const unsigned lane = first_lane(fault.lanes);
  const std::string access = access_text(fault.access, fault.size);
  return {
      .message = fmt::format("{} at {:#x}, which is in {}", access, fault.addresses[lane],
                             scene.work->host->kind_of_memory(fault.addresses[lane])),
      .events = {scene.event(access, lane)},
      .notes = {"Kernels can reach memory from cudaMalloc, cudaMallocManaged and cudaMallocHost."}};
}

Finding describe_wrong_mask(const Scene& scene, const sim::Fault& fault) {
  const unsigned lane = first_lane(fault.lanes);
  return {.message =
              fmt::format("lane {} is not in its own mask {:#010x}; the lanes present are {:#010x}",
                          lane, fault.member_mask, scene.step.lanes),
          .events = {scene.event(std::string(ptx::spelling(scene.instruction().opcode)), lane)}};
}

Kind report_bad_address(Findings& findings, const Objects& objects, const Scene& scene,
                        const sim::Fault& fault) {
  const Kind kind = kind_of_bad_address(objects, scene, fault);
  findings.add_even_if_unwanted({kind, scene.site_key()}, fault.lanes, [&] {
    return kind == Kind::HostPointer ? describe_host_pointer(scene, fault)
                                     : describe_memory_fault(objects, scene, fault);
  });
  return kind;
}

const char* wait_text(sim::Wait wait) {
  switch (wait) {
    case sim::Wait::Spin:
      return "spin loop";
    case sim::Wait::Barrier:
    case sim::Wait::ClusterBarrier:
      return "wait at a barrier";
    default:
      return "wait for other lanes";
  }
}

}  // namespace

Kind report_fault(Findings& findings, const Objects& objects, const Scene& scene,
                  const sim::Fault& fault) {
  const auto add = [&](Kind kind, const auto& describe) {
    findings.add_even_if_unwanted({kind, scene.site_key()}, fault.lanes, describe);
    return kind;
  };
  const auto as_told = [&] {
    return Finding{.message = fault.message,
                   .events = {scene.event("fault", first_lane(fault.lanes))}};
  };
  switch (fault.kind) {
    case sim::FaultKind::IllegalAddress:
      if (fault.size == 0) return add(Kind::OutOfBounds, as_told);
      return report_bad_address(findings, objects, scene, fault);
    case sim::FaultKind::MisalignedAddress:
      if (fault.size == 0) return add(Kind::Misaligned, as_told);
      return add(Kind::Misaligned, [&] { return describe_memory_fault(objects, scene, fault); });
    case sim::FaultKind::WrongMask:
      return add(Kind::WrongMask, [&] { return describe_wrong_mask(scene, fault); });
    case sim::FaultKind::InvalidFree:
      return add(Kind::BadFree, as_told);
    default:
      return add(Kind::Fault, as_told);
  }
}

void report_fault_of_no_lane(Findings& findings, const WorkRecord& launch,
                             const sim::Fault& fault) {
  Event event = launch.event("fault");
  event.device_stack = launch.kernel->stack_of(launch.kernel->site_of({&fault.place, 1}));
  findings.add_even_if_unwanted({.kind = Kind::Fault, .message = fault.message, .events = {event}});
}

bool can_skip(const sim::Fault& fault) {
  return fault.kind == sim::FaultKind::IllegalAddress || fault.kind == sim::FaultKind::WrongMask ||
         fault.kind == sim::FaultKind::MisalignedAddress ||
         fault.kind == sim::FaultKind::InvalidFree;
}

void report_hang(Findings& findings, const sim::Hang& hang, const LaunchLookup& launch_of) {
  Finding finding{.kind = Kind::Hang,
                  .message = "these threads can never go on",
                  .notes = {sim::describe(hang)}};
  std::set<std::pair<std::string, sim::Wait>> shown;
  for (const sim::Hang::Waiters& waiters : hang.waiters) {
    const WorkRecord* work = launch_of(waiters.launch);
    if (work == nullptr || shown.size() == kWaitersShown ||
        !shown.emplace(waiters.where, waiters.wait).second) {
      continue;
    }
    const ThreadName thread{waiters.block, work->launch.block.unflatten(waiters.threads.front())};
    finding.events.push_back(
        work->event(wait_text(waiters.wait), work->kernel->site_of(waiters.stack), thread));
  }
  findings.add(std::move(finding));
}

}  // namespace lanestep::check
