#include "device/scheduler.hpp"

#include <algorithm>

#include "device/device_runtime.hpp"
#include "device/graph_launch.hpp"
#include "device/library_operands.hpp"
#include "device/refusal.hpp"
#include "device/session.hpp"
#include "device/transfers.hpp"
#include "sim/engine.hpp"
#include "sim/program.hpp"
#include "support/notice.hpp"
#include "support/pop_front.hpp"
#include "wire/codec.hpp"

namespace lanestep::device {
namespace {

constexpr std::size_t kStartsPerTurn = 1024;

bool is_in_engine(const Task& task) { return task.grid.value != 0 && !task.finished; }

// cooperative_groups finds this through %envreg1 and %envreg2.
DeviceAddress make_grid_barrier(Session& session, const ContextState& context) {
  constexpr std::uint64_t kSize = 64;
  const wire::AllocationRequest wanted{MemoryKind::Internal, kSize, context.id, context.device};
  const DeviceAddress address = session.allocator().allocate(wanted, {}).address;
  write_value(session.allocator(), {address, kSize});
  return address;
}

}  // namespace

Scheduler::Scheduler(Audience& audience, MemoryWatch& memory, std::function<sim::Engine&()> engine,
                     std::uint64_t seed)
    : audience_(audience), memory_(memory), engine_(std::move(engine)), shuffle_(seed) {}

TaskPtr Scheduler::make(std::shared_ptr<ContextState> context, TimelineId timeline, Job job) {
  auto task = std::make_shared<Task>();
  task->timeline = timeline;
  task->context = context.get();
  task->owner = std::move(context);
  task->operation = std::move(job.operation);
  task->bodies = std::move(job.graphs);
  if (const wire::Launch* launch = task->launch()) {
    task->kernel = &job.module->ptx->functions[launch->function];
    task->module = std::move(job.module);
    task->launch_number = task->owner->session->count_launch();
  }
  if (job.event && std::holds_alternative<wire::RecordEvent>(task->operation)) {
    job.event->last_record = task;
  } else if (job.event) {
    depend(task, job.event->last_record);
  }
  return task;
}

TaskPtr Scheduler::make_child(const Task& parent, TimelineId timeline, Job job) {
  TaskPtr task = make(parent.owner, timeline, std::move(job));
  task->stream = parent.stream;
  task->origin = parent.origin;
  task->priority = parent.priority;
  task->parent = parent.id;
  return task;
}

void Scheduler::depend(const TaskPtr& task, const TaskPtr& before) {
  if (!before) return;
  Task& last = last_part_of(*before);
  if (audience_.is_present()) task->after.push_back(last.id);
  if (last.finished) return;
  last.successors.push_back(task);
  ++task->blockers;
}

void Scheduler::submit(const TaskPtr& task) {
  task->id = {++works_};
  task->owner->unfinished.emplace_hint(task->owner->unfinished.end(), task->id, task);
  if (task->blockers == 0) ready_.push_back(task);
  if (task->role != Task::Role::Work) return;
  audience_.tell([&](Listener& listener) { listener.on_work_queued(*task); });
}

void Scheduler::hand_over(Task& task, const TaskPtr& end) {
  for (const TaskPtr& successor : task.successors) depend(successor, end);
  task.continuation = end;
}

void Scheduler::finish(const TaskPtr& task, Status status) {
  if (task->finished) return;
  if (is_in_engine(*task)) end_launch(*task);
  if (task->role == Task::Role::Work && !task->owner->session->has_ended()) {
    audience_.tell([&](Listener& listener) { listener.on_work_finished(*task, status); });
  }
  task->finished = true;
  task->owner->session->answer(std::exchange(task->slot, {}), status);
  for (TaskPtr& successor : std::exchange(task->successors, {})) {
    if (--successor->blockers == 0) ready_.push_back(std::move(successor));
  }
  task->owner->unfinished.erase(task->id);
}

void Scheduler::start_ready() {
  for (std::size_t count = 0; count < kStartsPerTurn && !ready_.empty(); ++count) {
    if (shuffle_ != 0) {
      shuffle_ = (shuffle_ * 6364136223846793005U + 1442695040888963407U) | 1;
      std::swap(ready_.front(), ready_[(shuffle_ >> 33) % ready_.size()]);
    }
    const TaskPtr task = pop_front(ready_);
    if (!task->finished) start(task);
  }
}

void Scheduler::start(const TaskPtr& task) {
  ContextState& context = *task->owner;
  if (context.sticky_error != Status::Success) {
    // A stream callback is told of the error, and the client has things to release.
    if (std::holds_alternative<wire::HostCall>(task->operation)) {
      return context.session->hand_to_callback_thread(task);
    }
    return finish(task, context.sticky_error);
  }
  if (task->role != Task::Role::Work) {
    answer_waiter(*task);
    return finish(task);
  }
  try {
    if (const std::optional<BadOperand> bad = settle_operands(*task)) {
      bool told = false;
      audience_.tell([&](Listener& listener) { told |= listener.on_bad_operand(*task, *bad); });
      if (!told) notice(bad->message);
      fail(context, Status::IllegalAddress);
      return start(task);
    }
    memory_.check_growth();
    memory_.check_room_for(storage_touched_by(context.session->allocator(), task->operation));
    task->started = true;
    if (task->launch() != nullptr) start_launch(task);
    audience_.tell([&](Listener& listener) { listener.on_work_starting(*task); });
    if (perform(task)) finish(task);
  } catch (const Refusal& refusal) {
    notice(refusal.what());
    fail(context,
         refusal.status == Status::InvalidHandle ? Status::IllegalAddress : refusal.status);
    start(task);
  }
}

void Scheduler::answer_waiter(Task& task) {
  Session& session = *task.owner->session;
  if (task.role == Task::Role::Synchronise) {
    audience_.tell([&](Listener& listener) { listener.on_host_synchronised(session, task.after); });
  }
  const std::chrono::nanoseconds time = (task.timed ? *task.timed : task).time.time_since_epoch();
  session.answer(std::exchange(task.slot, {}), Status::Success,
                 wire::encoded(std::int64_t{time.count()}));
}

bool Scheduler::perform(const TaskPtr& task) {
  Session& session = *task->owner->session;
  Allocator& memory = session.allocator();
  const wire::Operation& operation = task->operation;
  if (task->launch() != nullptr) return false;
  if (const auto* copy = std::get_if<wire::Copy>(&operation)) {
    if (copy->mover == wire::Copy::Mover::Caller) {
      session.hand_to_caller(task);
      return false;
    }
    perform_copy(memory, session.pid(), *copy);
  } else if (const auto* fill = std::get_if<wire::Fill>(&operation)) {
    perform_fill(memory, *fill);
  } else if (std::holds_alternative<wire::HostCall>(operation)) {
    session.hand_to_callback_thread(task);
    return false;
  } else if (std::holds_alternative<wire::RecordEvent>(operation)) {
    task->time = std::chrono::steady_clock::now();
  } else if (const auto* write = std::get_if<wire::WriteValue>(&operation)) {
    write_value(memory, *write);
  } else if (const auto* wait = std::get_if<wire::WaitValue>(&operation)) {
    if (is_satisfied(memory, *wait)) return true;
    value_waits_.push_back(task);
    return false;
  } else if (const auto* revive = std::get_if<wire::Revive>(&operation)) {
    memory.revive(revive->address);
  } else if (const auto* release = std::get_if<wire::Release>(&operation)) {
    memory.release(release->address, task->origin);
  } else if (const auto* condition = std::get_if<wire::Conditional>(&operation)) {
    queue_chosen_body(*this, task, read_value(memory, condition->value, sizeof(std::uint32_t)));
  }
  return true;
}

void Scheduler::poll_value_waits() {
  for (const TaskPtr& task : std::exchange(value_waits_, {})) {
    if (task->finished) continue;
    try {
      if (task->owner->sticky_error != Status::Success || perform(task)) {
        finish(task, task->owner->sticky_error);
      }
    } catch (const Refusal& refusal) {
      notice(refusal.what());
      fail(*task->owner, refusal.status);
      finish(task, refusal.status);
    }
  }
}

void Scheduler::start_launch(const TaskPtr& task) {
  const wire::Launch& wanted = *task->launch();
  const wire::LaunchShape& shape = wanted.shape;
  ContextState& context = *task->owner;
  Session& session = *context.session;
  const auto& module = static_cast<const LoadedModule&>(*task->module);
  sim::Launch launch{.program = module.program,
                     .kernel = &module.program->kernel(wanted.function),
                     .grid = shape.grid,
                     .block = shape.block,
                     .explicit_cluster = shape.cluster.volume() != 0,
                     .cooperative = shape.cooperative,
                     .dynamic_shared = shape.dynamic_shared,
                     .parameters = wanted.arguments,
                     .grid_id = task->launch_number + 1,
                     .device = context.device,
                     .priority = shape.priority != 0 ? shape.priority : task->priority,
                     .memory = &session.memory(),
                     .heap = module.needs_heap ? &session.heap_of(context) : nullptr,
                     .host = &session.runtime(),
                     .owner = task};
  if (launch.explicit_cluster) launch.cluster = shape.cluster;
  if (shape.cooperative) {
    task->grid_barrier = make_grid_barrier(session, context);
    launch.environment[1] = static_cast<std::uint32_t>(task->grid_barrier.value >> 32);
    launch.environment[2] = static_cast<std::uint32_t>(task->grid_barrier.value);
  }
  task->grid = engine_().start(std::move(launch));
  ++launches_;
}

void Scheduler::end_launch(Task& task) {
  --launches_;
  if (task.grid_barrier.value != 0 && !task.owner->session->has_ended()) {
    task.owner->session->allocator().free(task.grid_barrier, FreeCause::Call);
  }
}

void Scheduler::finish_launch(const sim::Launch& launch) {
  const auto task = std::static_pointer_cast<Task>(launch.owner);
  if (!task->finished && !task->children.empty()) queue_children(*this, task);
  finish(task);
}

void Scheduler::fail(ContextState& context, Status error) {
  if (context.sticky_error == Status::Success) context.sticky_error = error;
  std::vector<TaskPtr> running;
  for (const auto& [id, task] : context.unfinished) {
    if (is_in_engine(*task)) running.push_back(task);
  }
  for (const TaskPtr& task : running) engine_().cancel(task->grid);
  for (const TaskPtr& task : running) finish(task, context.sticky_error);
}

void Scheduler::abandon(ContextState& context) {
  fail(context, Status::InvalidContext);
  while (!context.unfinished.empty()) {
    const TaskPtr task = context.unfinished.begin()->second;
    finish(task, context.sticky_error);
  }
}

}  // namespace lanestep::device
