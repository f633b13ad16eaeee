// Bugs in how the host uses CUDA: failed calls, bad copies and frees, leaks.
#pragma once

#include "check/findings.hpp"
#include "check/objects.hpp"
#include "device/listener.hpp"

namespace lanestep::check {

void report_api_failure(Findings& findings, HostSymbols& host, const device::ApiFailure& failure);
// It fails the context as a fault does, so it is reported whatever kinds are wanted.
void report_bad_operand(Findings& findings, HostSymbols& host, const Objects& objects,
                        const device::Work& work, const device::BadOperand& operand);

// Whether the program is expected to free it.
bool can_leak(const device::Allocation& allocation);
void report_leak(Findings& findings, const Objects& objects, const Region& region);

}  // namespace lanestep::check
