#include "device/graph_launch.hpp"

#include <map>
#include <unordered_map>
#include <vector>

namespace lanestep::device {
namespace {

// Queues what a kernel asked for, stream by stream.
class ChildQueue {
 public:
  ChildQueue(Scheduler& scheduler, const TaskPtr& parent)
      : scheduler_(scheduler), parent_(parent) {}

  TaskPtr queue_after(const TaskPtr& before, wire::Operation operation, TimelineId timeline) {
    Job job{std::move(operation), std::static_pointer_cast<const LoadedModule>(parent_->module)};
    if (const auto* record = std::get_if<wire::RecordEvent>(&job.operation)) {
      job.event = event(record->event);
    } else if (const auto* wait = std::get_if<wire::WaitEvent>(&job.operation)) {
      job.event = event(wait->event);
    }
    TaskPtr task = scheduler_.make_child(*parent_, timeline, std::move(job));
    scheduler_.depend(task, before);
    scheduler_.submit(task);
    return task;
  }

  void queue(ChildWork work) {
    const bool unordered = work.stream == ChildWork::kUnorderedStream;
    TaskPtr& last = unordered ? unordered_.emplace_back() : streams_[work.stream];
    last = queue_after(last ? last : parent_, std::move(work.operation),
                       last ? last->timeline : scheduler_.new_timeline());
    last->child_number = work.number;
  }

  TaskPtr join() {
    TaskPtr end = scheduler_.make_child(*parent_, parent_->timeline);
    scheduler_.depend(end, parent_);
    for (const auto& [stream, last] : streams_) scheduler_.depend(end, last);
    for (const TaskPtr& last : unordered_) scheduler_.depend(end, last);
    scheduler_.submit(end);
    return end;
  }

 private:
  std::shared_ptr<Event> event(wire::EventId id) {
    std::shared_ptr<Event>& found = events_[id];
    if (!found) found = std::make_shared<Event>();
    return found;
  }

  Scheduler& scheduler_;
  const TaskPtr& parent_;
  std::map<std::uint64_t, TaskPtr> streams_;
  std::vector<TaskPtr> unordered_;
  std::unordered_map<wire::EventId, std::shared_ptr<Event>> events_;
};

// Runs `queue`, which adds work behind `task` and returns its end, and then makes the task's
// earlier successors wait for that end.
template <typename Queue>
void insert_behind(Scheduler& scheduler, const TaskPtr& task, const Queue& queue) {
  std::vector<TaskPtr> earlier = std::exchange(task->successors, {});
  const TaskPtr end = queue();
  std::swap(earlier, task->successors);
  scheduler.hand_over(*task, end);
  task->successors.insert(task->successors.end(), earlier.begin(), earlier.end());
}

}  // namespace

TaskPtr queue_graph(Scheduler& scheduler, const TaskPtr& head, const Graph& graph) {
  std::vector<TaskPtr> ends;
  std::vector<bool> is_followed(graph.nodes.size());
  bool head_is_followed = false;
  for (const Graph::Node& node : graph.nodes) {
    // The first to follow a node goes on with its timeline.
    const bool continues = node.after.empty() ? !std::exchange(head_is_followed, true)
                                              : !is_followed[node.after.front()];
    const Task& previous = node.after.empty() ? *head : *ends[node.after.front()];
    const TaskPtr task = scheduler.make_child(
        *head, continues ? previous.timeline : scheduler.new_timeline(), node.job);
    if (node.context && !node.context->destroyed) {
      task->owner = node.context;
      task->context = node.context.get();
    }
    if (node.after.empty()) scheduler.depend(task, head);
    for (const std::uint32_t index : node.after) {
      scheduler.depend(task, ends[index]);
      is_followed[index] = true;
    }
    scheduler.submit(task);
    const bool is_child = std::holds_alternative<wire::RunGraph>(task->operation);
    ends.push_back(is_child ? queue_graph(scheduler, task, *task->bodies.front()) : task);
  }
  TaskPtr end = scheduler.make_child(*head, head->timeline);
  if (ends.empty()) scheduler.depend(end, head);
  for (std::size_t index = 0; index < ends.size(); ++index) {
    if (!is_followed[index]) scheduler.depend(end, ends[index]);
  }
  scheduler.submit(end);
  return end;
}

void queue_chosen_body(Scheduler& scheduler, const TaskPtr& condition, std::uint64_t value) {
  using Form = wire::Conditional::Form;
  const Form form = std::get<wire::Conditional>(condition->operation).form;
  const std::uint64_t body = form == Form::Switch ? value : value == 0 ? 1 : 0;
  if (body >= condition->bodies.size()) return;
  insert_behind(scheduler, condition, [&] {
    TaskPtr end = queue_graph(scheduler, condition, *condition->bodies[body]);
    if (form != Form::While) return end;
    TaskPtr again =
        scheduler.make_child(*condition, condition->timeline,
                             {.operation = condition->operation, .graphs = condition->bodies});
    scheduler.depend(again, end);
    scheduler.submit(again);
    return again;
  });
}

void queue_children(Scheduler& scheduler, const TaskPtr& parent) {
  insert_behind(scheduler, parent, [&] {
    ChildQueue queue(scheduler, parent);
    std::vector<wire::Operation> tail;
    for (ChildWork& work : std::exchange(parent->children, {})) {
      if (work.stream == ChildWork::kTailStream) {
        tail.push_back(std::move(work.operation));
      } else {
        queue.queue(std::move(work));
      }
    }
    TaskPtr end = queue.join();
    for (wire::Operation& operation : tail) {
      end = queue.queue_after(end, std::move(operation), parent->timeline);
    }
    return end;
  });
}

}  // namespace lanestep::device
