// Finds copies and memsets that leave their pool buffer, which CUDA itself lets through.
#pragma once

#include "check/findings.hpp"
#include "check/objects.hpp"

namespace lanestep::check {

// As the work is queued: by the time that it runs, its buffer may have gone back to the pool.
void check_pool_copy(Findings& findings, HostSymbols& host, const Objects& objects,
                     const device::Work& work);

}  // namespace lanestep::check
