// Words for a race between two accesses.
#pragma once

#include <string>

#include "check/findings.hpp"
#include "check/objects.hpp"
#include "check/races/thread_order.hpp"

namespace lanestep::check {

// What one side of a race is to the other, where that changes the cure.
enum class Standing : std::uint8_t { Peer, Allocation, Free, Parent, Primary };

// One side of a race: a thread's access, or a whole copy, memset, library call, allocation or free.
struct Racer {
  const WorkRecord* work = nullptr;
  bool is_write = false;
  AccessRecord record;  // empty for a whole operation
  const BlockIdentity* block = nullptr;
  Standing standing = Standing::Peer;
};

Racer racer_of(const EpochTable& epochs, AccessRecord record);

// The same for a pair in either order.
Signature race_signature(const Racer& a, const Racer& b);

Finding describe_race(const Racer& later, const Racer& earlier, std::optional<Object> object,
                      std::uint64_t address);

}  // namespace lanestep::check
