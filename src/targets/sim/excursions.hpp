// What the simulator answers by travelling in time, with the user's breakpoints and watchpoints
// set aside. See debug::Simulation.
#pragma once

#include <vector>

#include "debug/simulation.hpp"
#include "targets/sim/machine.hpp"

namespace lanestep::targets {

// For shared and local memory, of which no log is kept.
debug::LastWrite search_for_write(Machine& machine, const debug::MemoryRange& range, bool go);
void travel_to(Machine& machine, history::Time time);
// There and back again.
void visit(Machine& machine, history::Time time, const std::function<void()>& look);
bool bring_thread(Machine& machine, debug::ThreadId thread, CodeAddress pc);
std::vector<debug::WarpAccess> preview_accesses(Machine& machine, debug::ThreadId thread,
                                                const std::function<bool(CodeAddress pc)>& within);

}  // namespace lanestep::targets
