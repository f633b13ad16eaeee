#include "device/streams.hpp"

#include <algorithm>

#include "device/graph_launch.hpp"
#include "device/refusal.hpp"
#include "device/session.hpp"
#include "ptx/module.hpp"

namespace lanestep::device {
namespace {

bool is_done(const TaskPtr& task) { return !task || last_part_of(*task).finished; }

std::vector<wire::GraphId> graphs_named_by(const wire::Operation& operation) {
  if (const auto* run = std::get_if<wire::RunGraph>(&operation)) return {run->graph};
  if (const auto* condition = std::get_if<wire::Conditional>(&operation)) return condition->bodies;
  return {};
}

}  // namespace

void Streams::create(const wire::CreateStream& request) {
  const std::shared_ptr<ContextState>& context = session_.context(request.context);
  auto stream =
      std::make_shared<Stream>(Stream{.context = context,
                                      .id = request.stream,
                                      .timeline = scheduler_.new_timeline(),
                                      .is_legacy = request.kind == wire::StreamKind::Legacy,
                                      .blocks = request.kind == wire::StreamKind::Blocking,
                                      .priority = request.priority});
  if (stream->is_legacy) context->legacy = stream;
  streams_[request.stream] = context->streams[request.stream] = stream;
}

void Streams::sweep_orphans(ContextState& context) {
  std::erase_if(context.orphans, [&](const TaskPtr& orphan) {
    const Task& last = last_part_of(*orphan);
    if (last.finished && session_.is_listened_to()) context.finished_orphans.push_back(last.id);
    return last.finished;
  });
  context.next_orphan_sweep = 2 * context.orphans.size();
  if (session_.is_listened_to()) return;
  std::erase_if(context.ahead_of_legacy, [](const std::shared_ptr<Stream>& other) {
    other->is_ahead_of_legacy = !is_done(other->last);
    return !other->is_ahead_of_legacy;
  });
}

void Streams::destroy(wire::StreamId id) {
  const std::shared_ptr<Stream> stream = find_or_refuse(streams_, id);
  ContextState& context = *stream->context;
  if (stream->last) context.orphans.push_back(stream->last);
  if (context.orphans.size() >= context.next_orphan_sweep) sweep_orphans(context);
  context.streams.erase(id);
  streams_.erase(id);
}

void Streams::forget_context(ContextState& context) {
  for (const auto& [id, stream] : context.streams) streams_.erase(id);
  context.streams.clear();
  context.legacy.reset();
  context.ahead_of_legacy.clear();
  context.orphans.clear();
}

std::shared_ptr<Event>& Streams::event(wire::EventId id) {
  std::shared_ptr<Event>& found = events_[id];
  if (!found) found = std::make_shared<Event>();
  return found;
}

Job Streams::resolve(wire::Operation operation) {
  Job job{std::move(operation)};
  if (const auto* launch = std::get_if<wire::Launch>(&job.operation)) {
    job.module = session_.code().module(launch->module);
    const ptx::Function& kernel = job.module->ptx->functions.at(launch->function);
    if (!kernel.is_kernel || launch->arguments.size() != kernel.parameter_area.size) {
      throw Refusal(Status::InvalidValue, "a launch does not match its kernel");
    }
  } else if (const auto* record = std::get_if<wire::RecordEvent>(&job.operation)) {
    job.event = event(record->event);
  } else if (const auto* wait = std::get_if<wire::WaitEvent>(&job.operation)) {
    job.event = event(wait->event);
  }
  for (const wire::GraphId id : graphs_named_by(job.operation)) {
    job.graphs.push_back(find_or_refuse(graphs_, id).graph);
  }
  return job;
}

void Streams::order_in_stream(const TaskPtr& task, const std::shared_ptr<Stream>& stream) {
  ContextState& context = *stream->context;
  scheduler_.depend(task, stream->last);
  if (stream->is_legacy) {
    for (const std::shared_ptr<Stream>& other : context.ahead_of_legacy) {
      scheduler_.depend(task, other->last);
      other->is_ahead_of_legacy = false;
    }
    context.ahead_of_legacy.clear();
  } else if (stream->blocks) {
    const TaskPtr& legacy = context.legacy->last;
    if (legacy && std::exchange(stream->legacy_work_seen, legacy->id) != legacy->id) {
      scheduler_.depend(task, legacy);
    }
    if (!std::exchange(stream->is_ahead_of_legacy, true)) context.ahead_of_legacy.push_back(stream);
  }
}

void Streams::enqueue(wire::StreamId id, wire::Operation operation, Origin origin,
                      wire::Slot slot) {
  const std::shared_ptr<Stream>& stream = find_or_refuse(streams_, id);
  TaskPtr task = scheduler_.make(stream->context, stream->timeline, resolve(std::move(operation)));
  task->stream = id;
  task->origin = std::move(origin);
  task->priority = stream->priority;
  task->slot = slot;
  order_in_stream(task, stream);
  const auto* run = std::get_if<wire::RunGraph>(&task->operation);
  DefinedGraph* defined = run != nullptr ? &graphs_[run->graph] : nullptr;
  if (defined != nullptr) scheduler_.depend(task, defined->last_launch);
  scheduler_.submit(task);
  if (defined != nullptr)
    task = defined->last_launch = queue_graph(scheduler_, task, *defined->graph);
  stream->last = std::move(task);
}

void Streams::await_room(wire::StreamId id, wire::Slot slot) {
  Stream& stream = *find_or_refuse(streams_, id);
  const TaskPtr waiter = scheduler_.make(stream.context, {});
  waiter->role = Task::Role::AwaitRoom;
  waiter->slot = slot;
  scheduler_.depend(waiter, std::exchange(stream.room_mark, stream.last));
  scheduler_.submit(waiter);
}

std::vector<TaskPtr> Streams::awaited_by(const wire::Synchronise& request, ContextState& context) {
  if (const auto* id = std::get_if<wire::EventId>(&request.target))
    return {event(*id)->last_record};
  if (const auto* id = std::get_if<wire::StreamId>(&request.target)) {
    const Stream& stream = *find_or_refuse(streams_, *id);
    std::vector<TaskPtr> awaited{stream.last};
    if (stream.is_legacy) {
      for (const auto& other : context.ahead_of_legacy) awaited.push_back(other->last);
    }
    return awaited;
  }
  std::vector<TaskPtr> awaited = context.orphans;
  std::erase_if(context.orphans, is_done);
  for (const auto& [id, stream] : context.streams) awaited.push_back(stream->last);
  return awaited;
}

void Streams::synchronise(const wire::Synchronise& request, wire::Slot slot) {
  const std::shared_ptr<ContextState>& context = session_.context(request.context);
  const std::vector<TaskPtr> awaited = awaited_by(request, *context);
  if (!request.wait && !std::all_of(awaited.begin(), awaited.end(), is_done)) {
    return session_.answer(slot, Status::NotReady);
  }
  const TaskPtr waiter = scheduler_.make(context, {});
  waiter->role = Task::Role::Synchronise;
  waiter->slot = slot;
  if (std::holds_alternative<wire::EventId>(request.target)) waiter->timed = awaited.front();
  if (std::holds_alternative<wire::ContextId>(request.target)) {
    waiter->after = std::exchange(context->finished_orphans, {});
  }
  for (const TaskPtr& task : awaited) scheduler_.depend(waiter, task);
  scheduler_.submit(waiter);
}

void Streams::define_graph(wire::DefineGraph request) {
  auto graph = std::make_shared<Graph>();
  for (wire::GraphNode& node : request.nodes) {
    for (const std::uint32_t index : node.after) {
      if (index >= graph->nodes.size()) throw Refusal(Status::InvalidValue, "a graph has a cycle");
    }
    Job job = resolve(std::move(node.operation));
    for (const wire::GraphId id : graphs_named_by(job.operation)) graphs_.erase(id);
    graph->nodes.push_back({node.context.value != 0 ? session_.context(node.context) : nullptr,
                            std::move(job), std::move(node.after)});
  }
  graphs_[request.graph].graph = std::move(graph);
}

void Streams::retire_graph(const wire::RetireGraph& request) {
  const auto found = graphs_.find(request.graph);
  if (found == graphs_.end()) return;
  const TaskPtr last = found->second.last_launch;
  if (request.forget) graphs_.erase(found);
  if (request.token == 0) return;
  if (is_done(last)) return session_.call_back_now(request.token);
  const TaskPtr task =
      scheduler_.make_child(*last, scheduler_.new_timeline(), {wire::HostCall{request.token}});
  scheduler_.depend(task, last);
  scheduler_.submit(task);
}

}  // namespace lanestep::device
