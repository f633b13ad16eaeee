// Explains the faults and hangs that the engine detects.
#pragma once

#include "check/findings.hpp"
#include "check/objects.hpp"
#include "sim/fault.hpp"

namespace lanestep::check {

// Returns the kind that it was reported as, whether or not that kind is wanted.
Kind report_fault(Findings& findings, const Objects& objects, const Scene& scene,
                  const sim::Fault& fault);

void report_fault_of_no_lane(Findings& findings, const WorkRecord& launch, const sim::Fault& fault);

// Whether a run can go on past this fault, without the guilty lanes' access.
bool can_skip(const sim::Fault& fault);

using LaunchLookup = std::function<const WorkRecord*(sim::LaunchId)>;
void report_hang(Findings& findings, const sim::Hang& hang, const LaunchLookup& launch_of);

}  // namespace lanestep::check
