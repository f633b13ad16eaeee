// Executable graphs: a snapshot of a graph, which can be updated and is sent to the server as
// needed.
#include <algorithm>
#include <unordered_map>

#include "client/driver/code/launch.hpp"
#include "client/driver/graph/graph.hpp"

namespace lanestep::driver {
namespace {

struct Plan;

struct PlanStep {
  CUgraphNodeType type() const { return command->parameters.type; }

  CUgraphNode node = nullptr;  // the one that it was instantiated from
  CommandPtr command;
  std::vector<std::uint32_t> after;
  std::vector<Plan> bodies;
  bool is_enabled = true;
};

struct Plan {
  std::vector<PlanStep> steps;
  std::vector<std::shared_ptr<Condition>> conditions;
  std::vector<std::shared_ptr<void>> objects;
};

struct Instance : Object<CUgraphExec> {
  static constexpr CUresult kBadHandle = CUDA_ERROR_INVALID_VALUE;

  wire::GraphId wire_id() const { return {id}; }
  bool frees_on_launch() const {
    return (flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH) != 0;
  }
  // Such a free must wait for the last launch, which may be on another stream.
  wire::EventId last_launch() const { return {id}; }

  Plan plan;
  std::uint64_t flags = 0;
  // What the server has, if that must be kept alive while it runs; and whether it is up to date.
  std::shared_ptr<const Plan> in_use;
  bool is_defined = false;
  std::uint64_t kernel_count = 0;
  std::vector<CommandPtr> effects;  // the nodes whose launch the library must account for
};

Plan plan_of(const Graph& graph) {
  Plan plan{.conditions = graph.conditions};
  for (const auto& [handle, held] : graph.objects) plan.objects.push_back(held.life);
  std::unordered_map<const Node*, std::uint32_t> indices;
  for (const Node* node : ordered_nodes(graph)) {
    indices[node] = plan.steps.size();
    PlanStep& step = plan.steps.emplace_back(PlanStep{node->handle(), node->command});
    for (const Node::Edge& edge : node->dependencies) step.after.push_back(indices[edge.node]);
    std::ranges::sort(step.after);
    for (const auto& body : node->command->graphs) step.bodies.push_back(plan_of(*body));
  }
  return plan;
}

void for_each_plan(Plan& plan, const std::function<void(Plan&)>& visit) {
  visit(plan);
  for (PlanStep& step : plan.steps) {
    for (Plan& body : step.bodies) for_each_plan(body, visit);
  }
}

void for_each_step(Plan& whole, const std::function<void(PlanStep&)>& visit) {
  for_each_plan(whole, [&](Plan& plan) { std::ranges::for_each(plan.steps, visit); });
}

// A condition's body runs on the device alone.
void check_bodies(Plan& whole) {
  for_each_step(whole, [](PlanStep& outer) {
    if (outer.type() != CU_GRAPH_NODE_TYPE_CONDITIONAL) return;
    for (Plan& body : outer.bodies) {
      for_each_step(body, [](const PlanStep& step) {
        const CUgraphNodeType type = step.type();
        const bool is_library_call =
            type == CU_GRAPH_NODE_TYPE_HOST && !step.command->parameters.host.fn;
        if (type <= CU_GRAPH_NODE_TYPE_MEMSET || type == CU_GRAPH_NODE_TYPE_GRAPH ||
            is_library_call || type == CU_GRAPH_NODE_TYPE_EMPTY ||
            type == CU_GRAPH_NODE_TYPE_CONDITIONAL) {
          return;
        }
        fail(CUDA_ERROR_NOT_SUPPORTED,
             "a condition's body has a node of a type that it may not have");
      });
    }
  });
}

wire::GraphId define_body(const Plan& plan);

std::vector<wire::Operation> operations_of(const PlanStep& step) {
  if (step.type() == CU_GRAPH_NODE_TYPE_GRAPH)
    return {wire::RunGraph{define_body(step.bodies.front())}};
  if (step.type() == CU_GRAPH_NODE_TYPE_CONDITIONAL) {
    const CUDA_CONDITIONAL_NODE_PARAMS& wanted = step.command->parameters.conditional;
    wire::Conditional condition{static_cast<wire::Conditional::Form>(wanted.type), {wanted.handle}};
    for (const Plan& body : step.bodies) condition.bodies.push_back(define_body(body));
    return {condition};
  }
  if (!step.is_enabled || step.command->operations.empty()) return {wire::Marker{}};
  return step.command->operations;
}

// The plan's first nodes follow the last of `nodes`.
void define_plan(wire::GraphId id, const Plan& plan, std::vector<wire::GraphNode> nodes) {
  const auto last_node = [&] {
    return nodes.empty() ? std::vector<std::uint32_t>()
                         : std::vector{static_cast<std::uint32_t>(nodes.size() - 1)};
  };
  const std::vector<std::uint32_t> start = last_node();
  std::vector<std::uint32_t> ends;
  for (const PlanStep& step : plan.steps) {
    std::vector<std::uint32_t> after = step.after.empty() ? start : step.after;
    for (std::size_t index = 0; index < step.after.size(); ++index)
      after[index] = ends[after[index]];
    const std::shared_ptr<Context>& context = step.command->context;
    for (wire::Operation& operation : operations_of(step)) {
      nodes.push_back(
          {context ? context->wire_id() : wire::ContextId{}, std::move(operation), after});
      after = last_node();
    }
    ends.push_back(after.front());
  }
  server().ask(wire::DefineGraph{id, std::move(nodes)});
}

wire::GraphId define_body(const Plan& plan) {
  const wire::GraphId id{next_id()};
  define_plan(id, plan, {});
  return id;
}

void retire(Instance& instance, bool forget) {
  std::uint64_t token = 0;
  if (instance.in_use) {
    token =
        HostRoutine::once([kept = std::move(instance.in_use)](CUresult) { return CUDA_SUCCESS; });
  }
  if (token != 0 || forget) server().send(wire::RetireGraph{instance.wire_id(), token, forget});
}

void define_instance(Instance& instance) {
  retire(instance, false);
  instance.kernel_count = 0;
  instance.effects.clear();
  bool owns_things = false;
  std::vector<wire::GraphNode> start;
  for_each_plan(instance.plan, [&](const Plan& plan) {
    owns_things |= !plan.conditions.empty() || !plan.objects.empty();
    for (const auto& condition : plan.conditions) {
      if (!condition->value_at_launch) continue;
      const wire::WriteValue write{condition->memory->grant.address, *condition->value_at_launch};
      start.push_back({.operation = write});
      if (start.size() > 1) start.back().after.push_back(start.size() - 2);
    }
  });
  for_each_step(instance.plan, [&](const PlanStep& step) {
    const CUgraphNodeType type = step.type();
    owns_things |= step.command->routine || step.command->memory;
    if (type == CU_GRAPH_NODE_TYPE_KERNEL && step.is_enabled) ++instance.kernel_count;
    if (type == CU_GRAPH_NODE_TYPE_MEM_ALLOC || type == CU_GRAPH_NODE_TYPE_MEM_FREE ||
        type == CU_GRAPH_NODE_TYPE_EVENT_RECORD) {
      instance.effects.push_back(step.command);
    }
  });
  define_plan(instance.wire_id(), instance.plan, std::move(start));
  if (owns_things) instance.in_use = std::make_shared<Plan>(instance.plan);
  instance.is_defined = true;
}

void account_for_launch(const Instance& instance, Stream& stream) {
  for (const CommandPtr& command : instance.effects) {
    if (!command->memory || !command->memory->allocation->is_live) continue;
    if (!instance.frees_on_launch()) {
      fail(CUDA_ERROR_INVALID_VALUE, "what the graph's last launch allocated has not been freed");
    }
    enqueue(stream, wire::WaitEvent{instance.last_launch()});
    free_in_stream(command->memory->allocation, stream);
  }
  for (const CommandPtr& command : instance.effects) {
    if (command->memory) note_graph_allocation(*command->memory->allocation);
  }
  for (const CommandPtr& command : instance.effects) {
    const CUgraphNodeParams& parameters = command->parameters;
    if (parameters.type == CU_GRAPH_NODE_TYPE_MEM_FREE) {
      note_stream_free(*allocation_starting_at(parameters.free.dptr));
    } else if (parameters.type == CU_GRAPH_NODE_TYPE_EVENT_RECORD) {
      if (const auto event = Registry<Event>::find(parameters.eventRecord.event))
        event->is_recorded = true;
    }
  }
}

CUgraphExecUpdateResultInfo compare_plans(const Plan& old, const Plan& wanted) {
  if (old.steps.size() != wanted.steps.size()) return {CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED};
  for (std::size_t index = 0; index < old.steps.size(); ++index) {
    const PlanStep& before = old.steps[index];
    const PlanStep& now = wanted.steps[index];
    if (before.after != now.after) return {CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, now.node};
    if (before.type() != now.type())
      return {CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED, now.node};
    if (before.command->context != now.command->context ||
        before.bodies.size() != now.bodies.size()) {
      return {CU_GRAPH_EXEC_UPDATE_ERROR_PARAMETERS_CHANGED, now.node};
    }
    for (std::size_t body = 0; body < now.bodies.size(); ++body) {
      const CUgraphExecUpdateResultInfo inner =
          compare_plans(before.bodies[body], now.bodies[body]);
      if (inner.result != CU_GRAPH_EXEC_UPDATE_SUCCESS) return inner;
    }
  }
  return {};
}

// The steps keep their first nodes' handles, and whether they are enabled.
void take_parameters(Plan& plan, Plan wanted) {
  plan.conditions = std::move(wanted.conditions);
  plan.objects = std::move(wanted.objects);
  for (std::size_t index = 0; index < plan.steps.size(); ++index) {
    PlanStep& step = plan.steps[index];
    step.command = wanted.steps[index].command;
    for (std::size_t body = 0; body < step.bodies.size(); ++body) {
      take_parameters(step.bodies[body], std::move(wanted.steps[index].bodies[body]));
    }
  }
}

PlanStep& step_to_change(CUgraphExec handle, CUgraphNode node) {
  Instance& instance = *Registry<Instance>::get(handle);
  PlanStep* found = nullptr;
  for_each_step(instance.plan, [&](PlanStep& step) { found = step.node == node ? &step : found; });
  require(found != nullptr);
  instance.is_defined = false;
  return *found;
}

PlanStep& switchable_step(CUgraphExec handle, CUgraphNode node) {
  PlanStep& step = step_to_change(handle, node);
  require(step.type() <= CU_GRAPH_NODE_TYPE_MEMSET);
  return step;
}

}  // namespace

namespace api {

void cuGraphInstantiateWithFlags(CUgraphExec* handle, CUgraph graph, unsigned long long flags) {
  current_context();
  require(handle != nullptr && flags < 2 * CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY);
  const auto instance = std::make_shared<Instance>();
  instance->plan = plan_of(*Registry<Graph>::get(graph));
  instance->flags = flags & ~std::uint64_t{CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD};
  check_bodies(instance->plan);
  define_instance(*instance);
  Registry<Instance>::add(instance);
  *handle = instance->handle();
}

void cuGraphInstantiateWithParams(CUgraphExec* handle, CUgraph graph,
                                  CUDA_GRAPH_INSTANTIATE_PARAMS* parameters) {
  given(parameters).hErrNode_out = nullptr;
  parameters->result_out = CUDA_GRAPH_INSTANTIATE_ERROR;
  api::cuGraphInstantiateWithFlags(handle, graph, parameters->flags);
  parameters->result_out = CUDA_GRAPH_INSTANTIATE_SUCCESS;
}

void cuGraphInstantiate_v2(CUgraphExec* handle, CUgraph graph, CUgraphNode* bad_node, char* log,
                           std::size_t log_size) {
  store_if_wanted(bad_node, nullptr);
  if (log_size != 0) store_if_wanted(log, '\0');
  api::cuGraphInstantiateWithFlags(handle, graph, 0);
}

void cuGraphExecGetFlags(CUgraphExec handle, cuuint64_t* flags) {
  given(flags) = Registry<Instance>::get(handle)->flags;
}

void cuGraphExecDestroy(CUgraphExec handle) {
  const std::shared_ptr<Instance> instance = Registry<Instance>::get(handle);
  retire(*instance, true);
  if (instance->frees_on_launch()) server().send(wire::DestroyEvent{instance->last_launch()});
  Registry<Instance>::remove(*instance);
}

void cuGraphUpload(CUgraphExec handle, CUstream stream) {
  uncaptured_stream(stream);
  const std::shared_ptr<Instance> instance = Registry<Instance>::get(handle);
  if (!instance->is_defined) define_instance(*instance);
}

void cuGraphLaunch(CUgraphExec handle, CUstream stream_handle) {
  const std::shared_ptr<Instance> instance = Registry<Instance>::get(handle);
  const std::shared_ptr<Stream> stream = uncaptured_stream(stream_handle);
  api::cuGraphUpload(handle, stream_handle);
  count_launches(instance->kernel_count);
  account_for_launch(*instance, *stream);
  enqueue(*stream, wire::RunGraph{instance->wire_id()}, instance->plan.steps.size() + 1);
  if (instance->frees_on_launch()) enqueue(*stream, wire::RecordEvent{instance->last_launch()});
  if (launches_block()) synchronise(*stream);
}

void cuGraphExecNodeSetParams(CUgraphExec handle, CUgraphNode node, CUgraphNodeParams* parameters) {
  PlanStep& step = step_to_change(handle, node);
  require(given(parameters).type == step.type());
  if (step.type() == CU_GRAPH_NODE_TYPE_GRAPH) {
    Plan wanted = plan_of(*Registry<Graph>::get(parameters->graph.graph));
    require(compare_plans(step.bodies.front(), wanted).result == CU_GRAPH_EXEC_UPDATE_SUCCESS);
    return take_parameters(step.bodies.front(), std::move(wanted));
  }
  CommandPtr command = replacement_for(*step.command, *parameters);
  require(command->context == step.command->context);
  step.command = std::move(command);
}

void cuGraphNodeSetEnabled(CUgraphExec handle, CUgraphNode node, unsigned enabled) {
  switchable_step(handle, node).is_enabled = enabled != 0;
}

void cuGraphNodeGetEnabled(CUgraphExec handle, CUgraphNode node, unsigned* enabled) {
  given(enabled) = switchable_step(handle, node).is_enabled ? 1 : 0;
}

void cuGraphExecUpdate_v2(CUgraphExec handle, CUgraph graph, CUgraphExecUpdateResultInfo* result) {
  const std::shared_ptr<Instance> instance = Registry<Instance>::get(handle);
  Plan wanted = plan_of(*Registry<Graph>::get(graph));
  given(result) = compare_plans(instance->plan, wanted);
  require(result->result == CU_GRAPH_EXEC_UPDATE_SUCCESS, CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
  take_parameters(instance->plan, std::move(wanted));
  instance->is_defined = false;
}

void cuGraphExecUpdate(CUgraphExec handle, CUgraph graph, CUgraphNode* bad_node,
                       CUgraphExecUpdateResult* result) {
  const CUgraphExecUpdateResultInfo found =
      compare_plans(Registry<Instance>::get(handle)->plan, plan_of(*Registry<Graph>::get(graph)));
  store_if_wanted(bad_node, found.errorNode);
  store_if_wanted(result, found.result);
  CUgraphExecUpdateResultInfo again{};
  api::cuGraphExecUpdate_v2(handle, graph, &again);
}

}  // namespace api
}  // namespace lanestep::driver
