// The server's own records, of which model.hpp shows a part.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "device/model.hpp"
#include "wire/channel.hpp"

namespace lanestep::sim {
class DeviceHeap;
}

namespace lanestep::device {

class Session;
struct ContextState;
struct Graph;
struct Slab;
struct Task;
using TaskPtr = std::shared_ptr<Task>;

struct Event {
  TaskPtr last_record;
};

struct LoadedModule : Module {
  std::vector<DeviceAddress> variables;  // its own, which go with it
  bool needs_heap = false;
};

// An operation with the things that it names looked up, so that they may be destroyed meanwhile.
struct Job {
  wire::Operation operation;
  std::shared_ptr<const LoadedModule> module;
  std::shared_ptr<Event> event;
  std::vector<std::shared_ptr<const Graph>> graphs;  // a child graph, or a condition's bodies
};

struct Graph {
  struct Node {
    std::shared_ptr<ContextState> context;  // null for the launching stream's
    Job job;
    std::vector<std::uint32_t> after;
  };

  std::vector<Node> nodes;
};

// What a running kernel has queued through the device runtime.
struct ChildWork {
  static constexpr std::uint64_t kTailStream = 3;
  static constexpr std::uint64_t kUnorderedStream = 4;

  std::uint64_t stream = 0;
  wire::Operation operation;
  std::uint64_t number = 0;
};

// Work as a node of the dependency graph. Streams, events and CUDA's graphs only add edges to it.
struct Task : Work {
  // A task that stands for a waiting host thread is no work, and listeners do not see it.
  enum class Role : std::uint8_t { Work, Synchronise, AwaitRoom };

  Role role = Role::Work;
  bool finished = false;
  int priority = 0;
  std::uint32_t blockers = 0;
  std::shared_ptr<ContextState> owner;
  std::vector<TaskPtr> successors;
  // The end of the work that this task made: whoever waits for the task waits for that instead.
  TaskPtr continuation;
  wire::Slot slot;                             // of the thread that waits for it to start
  std::chrono::steady_clock::time_point time;  // of an event's record
  TaskPtr timed;                               // the record whose time a Synchronise answers with
  std::vector<std::shared_ptr<const Graph>> bodies;
  std::vector<ChildWork> children;
  DeviceAddress grid_barrier;
};

// What waits for the task waits for this.
inline Task& last_part_of(Task& task) {
  Task* last = &task;
  while (last->continuation) last = last->continuation.get();
  return *last;
}

struct Stream {
  std::shared_ptr<ContextState> context;
  wire::StreamId id;
  TimelineId timeline;
  bool is_legacy = false;
  bool blocks = false;  // it orders itself with the legacy stream
  int priority = 0;
  TaskPtr last;
  TaskPtr room_mark;
  WorkId legacy_work_seen;
  bool is_ahead_of_legacy = false;
};

struct ContextState : Context {
  Session* session = nullptr;
  std::vector<int> attributes;
  bool destroyed = false;
  std::map<WorkId, TaskPtr> unfinished;

  std::unordered_map<wire::StreamId, std::shared_ptr<Stream>> streams;
  std::shared_ptr<Stream> legacy;
  // Blocking streams with work that no operation of the legacy stream is yet ordered after.
  std::vector<std::shared_ptr<Stream>> ahead_of_legacy;
  // The last work of destroyed streams.
  std::vector<TaskPtr> orphans;
  std::size_t next_orphan_sweep = 0;
  // Listeners need to hear that the host has waited for these, though they finished long before.
  std::vector<WorkId> finished_orphans;

  std::uint64_t heap_size = std::uint64_t{8} << 20;
  std::shared_ptr<Slab> heap_slab;
  std::shared_ptr<sim::DeviceHeap> heap;
  std::map<std::string_view, DeviceAddress> error_texts;  // in the heap
};

}  // namespace lanestep::device
