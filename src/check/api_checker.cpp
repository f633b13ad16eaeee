#include "check/api_checker.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace lanestep::check {
namespace {

bool mentions(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::any_of(words.begin(), words.end(), [&](std::string_view word) {
    return text.find(word) != std::string_view::npos;
  });
}

// Programs ask some questions by making a call and seeing whether it fails.
bool is_question(const device::ApiFailure& failure) {
  return mentions(failure.call,
                  {"GetLastError", "PeekAtLastError", "GetProcAddress", "EntryPoint",
                   "PointerGetAttribute", "cuCtxGetDevice", "GetExportTable", "GraphExecUpdate"}) ||
         mentions(failure.code_name, {"PeerAccessAlreadyEnabled", "PEER_ACCESS_ALREADY_ENABLED",
                                      "CudartUnloading", "DEINITIALIZED"});
}

// Every call returns these after a kernel's fault, which has its own report.
bool follows_fault(const device::ApiFailure& failure) {
  using wire::Status;
  constexpr std::array kSticky{
      Status::IllegalAddress,      Status::LaunchTimeout,      Status::Assert,
      Status::HardwareStackError,  Status::IllegalInstruction, Status::MisalignedAddress,
      Status::InvalidAddressSpace, Status::InvalidPc,          Status::LaunchFailed};
  return std::find(kSticky.begin(), kSticky.end(), static_cast<Status>(failure.code)) !=
         kSticky.end();
}

Kind kind_of_failure(const device::ApiFailure& failure) {
  if (static_cast<wire::Status>(failure.code) != wire::Status::InvalidValue) return Kind::ApiError;
  if (mentions(failure.call, {"Memcpy", "Memset"})) return Kind::BadCopy;
  return mentions(failure.call, {"Free"}) ? Kind::BadFree : Kind::ApiError;
}

}  // namespace

void report_api_failure(Findings& findings, HostSymbols& host, const device::ApiFailure& failure) {
  if (is_question(failure) || follows_fault(failure)) return;
  Finding finding{
      .kind = kind_of_failure(failure),
      .message = fmt::format("{} fails with {}", failure.call, failure.code_name),
      .events = {{.action = failure.call, .host_stack = host.stack_of(failure.origin)}}};
  if (!failure.detail.empty()) finding.message += ": " + failure.detail;
  findings.add(std::move(finding));
}

void report_bad_operand(Findings& findings, HostSymbols& host, const Objects& objects,
                        const device::Work& work, const device::BadOperand& operand) {
  const std::uint64_t address = operand.address.value;
  Finding finding{.kind = Kind::OutOfBounds,
                  .message = operand.message,
                  .events = {{.action = std::get<wire::HostCall>(work.operation).name,
                              .host_stack = host.stack_of(work.origin)}}};
  if (const Region* live = objects.live().find(address)) {
    finding.object = objects.describe(*live);
  } else if (const Region* freed = objects.freed().find(address)) {
    finding.kind = Kind::UseAfterFree;
    finding.object = objects.describe(*freed);
  } else if (!host.kind_of_memory(address).empty()) {
    finding.kind = Kind::HostPointer;
  }
  findings.add_even_if_unwanted(std::move(finding));
}

bool can_leak(const device::Allocation& allocation) {
  return allocation.name.empty() && allocation.kind != wire::MemoryKind::Variable &&
         allocation.kind != wire::MemoryKind::Internal &&
         allocation.kind != wire::MemoryKind::Registered;
}

void report_leak(Findings& findings, const Objects& objects, const Region& region) {
  if (!findings.wants(Kind::Leak)) return;
  Object object = objects.describe(region);
  Event allocation{.action = "allocation", .host_stack = std::move(object.allocated)};
  object.allocated.clear();
  findings.add(
      {.kind = Kind::Leak,
       .message = fmt::format("the {}-byte {} is never freed", region.size, region.description),
       .events = {std::move(allocation)},
       .object = std::move(object)});
}

}  // namespace lanestep::check
