// Proves that a spin cannot end, though its loop counts turns or reads a clock.
//
// The loop is run ahead on a WarpSketch, against memory as it is now. Clocks are unknown, as is
// whatever differs between two visits to one place, and a branch on an unknown value is followed
// both ways. The proof holds if no path ends a thread, writes memory, or reaches a barrier.
#pragma once

namespace lanestep::sim {

struct Cluster;

// Whether no thread of the cluster can go on until something else changes memory. False if in
// doubt. Nothing is changed, and no observer is told.
bool spins_endlessly(const Cluster& cluster);

}  // namespace lanestep::sim
