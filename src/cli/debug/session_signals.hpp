// The signals that a debugging session reads from a descriptor.
#pragma once

#include <csignal>

#include "support/descriptor.hpp"

namespace lanestep::cli {

// Blocks them, and gives the descriptor. Call this before any thread starts.
Descriptor capture_signals();

// While it lives, Ctrl-C and the like end lanestep as usual: for work, such as compiling, that
// comes before anything reads the descriptor.
class Interruptible {
 public:
  Interruptible();
  Interruptible(const Interruptible&) = delete;
  Interruptible& operator=(const Interruptible&) = delete;
  ~Interruptible();

 private:
  sigset_t mask_before_{};
};

}  // namespace lanestep::cli
