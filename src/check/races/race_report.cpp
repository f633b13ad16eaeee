#include "check/races/race_report.hpp"

#include <fmt/format.h>

namespace lanestep::check {
namespace {

std::uint64_t racer_key(const Racer& racer) {
  if (racer.block != nullptr) return racer.work->kernel->key_of(racer.record.site());
  const auto& stack = racer.work->origin.stack;
  return stack.empty() ? 0 : stack.front().value | std::uint64_t{1} << 63;
}

bool is_async_copy(const Racer& racer) {
  return racer.record.in_flight() || (racer.block != nullptr && racer.block->is_copy_engine);
}

std::string racer_action(const Racer& racer) {
  if (racer.standing == Standing::Allocation) return "stream-ordered allocation";
  if (racer.standing == Standing::Free) return "stream-ordered free";
  const char* verb = racer.is_write ? "write" : "read";
  if (racer.block == nullptr) return fmt::format("{} by {}", verb, racer.work->name);
  if (is_async_copy(racer)) return "asynchronous copy";
  if (racer.record.scope() == Scope::Weak) return verb;
  const bool is_volatile =
      racer.record.site() != 0 &&
      racer.work->kernel->instruction_of(racer.record.site()).has(ptx::Modifier::Volatile);
  return fmt::format("{} {}", is_volatile ? "volatile" : "atomic", verb);
}

Event racer_event(const Racer& racer, const char* prefix) {
  const std::string action = prefix + racer_action(racer);
  if (racer.block == nullptr) return racer.work->event(action);
  const LaunchSummary& launch = racer.work->launch;
  return racer.work->event(action, racer.record.site(),
                           {launch.grid.unflatten(racer.block->flat_index),
                            launch.block.unflatten(racer.record.thread())});
}

struct Relation {
  const char* between;
  const char* cure;
};

Relation relation_of(const Racer& later, const Racer& earlier) {
  if (earlier.standing == Standing::Parent) {
    return {"between a kernel and its child",
            "A child follows only what its launching thread had done or synchronised with. Put "
            "__syncthreads() before the launch, and use the child's results in a tail launch."};
  }
  if (earlier.standing == Standing::Primary) {
    return {"between a kernel and its programmatic dependent",
            "Call cudaGridDependencySynchronize() first."};
  }
  if (later.work != earlier.work) {
    return {"between streams or graph nodes",
            "Order them with an event, a graph edge or one stream."};
  }
  if (is_async_copy(earlier)) return {"with a copy in flight", "Wait for the copy first."};
  if (later.record.scope() != Scope::Weak && earlier.record.scope() != Scope::Weak) {
    return {"between atomics whose scope leaves out the other thread", "Widen the scope."};
  }
  if (later.block != earlier.block) {
    return {"between blocks", "Use atomics, a release and an acquire, or two launches."};
  }
  if (later.record.thread() / kWarpSize != earlier.record.thread() / kWarpSize) {
    return {"between warps of a block", "Put __syncthreads() between them, or use atomics."};
  }
  return {"between lanes of a warp", "Put __syncwarp() between them, or use atomics."};
}

std::string conflict_name(const Racer& later, const Racer& earlier) {
  const auto name = [](const Racer& racer) {
    if (racer.standing == Standing::Allocation) return "allocation";
    if (racer.standing == Standing::Free) return "free";
    return racer.is_write ? "write" : "read";
  };
  return fmt::format("{}-{}", name(earlier), name(later));
}

}  // namespace

Racer racer_of(const EpochTable& epochs, AccessRecord record) {
  const BlockIdentity& block = epochs.identity(epochs.block_of(record.epoch()));
  return {block.work.get(), record.is_write(), record, &block};
}

Signature race_signature(const Racer& a, const Racer& b) {
  return {Kind::Race, std::min(racer_key(a), racer_key(b)), std::max(racer_key(a), racer_key(b))};
}

Finding describe_race(const Racer& later, const Racer& earlier, std::optional<Object> object,
                      std::uint64_t address) {
  const Relation relation = relation_of(later, earlier);
  std::string message = fmt::format("{} race {}", conflict_name(later, earlier), relation.between);
  message += object ? ", " + position_text(*object, address) : fmt::format(", at {:#x}", address);
  return {.message = std::move(message),
          .events = {racer_event(later, ""), racer_event(earlier, "unordered with the ")},
          .object = std::move(object),
          .notes = {relation.cure}};
}

}  // namespace lanestep::check
