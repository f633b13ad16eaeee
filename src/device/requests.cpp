// What each request does. A handler's result is the answer; one that takes a slot answers later.
#include <array>
#include <utility>

#include "device/refusal.hpp"
#include "device/session.hpp"
#include "sim/program.hpp"
#include "wire/codec.hpp"

namespace lanestep::device {

class RequestHandler {
 public:
  explicit RequestHandler(Session& session)
      : session_(session),
        hardware_(session.hardware_),
        memory_(session.allocator_),
        code_(session.code_),
        streams_(session.streams_) {}

  template <typename Message>
  static void decode_and_handle(Session& session, const wire::Frame& frame) {
    RequestHandler self(session);
    auto request = wire::decoded<Message>(frame.body);
    if constexpr (requires { self.handle(request, frame.slot); }) {
      self.handle(request, frame.slot);
    } else if constexpr (requires { typename Message::Reply; }) {
      const typename Message::Reply reply = self.handle(request);
      session.answer(frame.slot, Status::Success, wire::encoded(reply));
    } else {
      self.handle(request);
      session.answer(frame.slot, Status::Success);
    }
  }

  wire::Machine handle(wire::Hello) {
    const Options& options = hardware_.options;
    return {hardware_.identity, options.arch,   options.sms,
            options.gpus,       options.memory, options.max_launches};
  }
  void handle(wire::Exiting) {
    tell([&](Listener& listener) { listener.on_process_exiting(session_); });
  }
  wire::FetchOutput::Reply handle(wire::FetchOutput) { return session_.runtime_.take_output(); }
  void handle(wire::ReportFailure& r) {
    const ApiFailure failure{r.call, r.code, r.code_name, r.detail, r.kernel, r.origin};
    tell([&](Listener& listener) { listener.on_api_failure(session_, failure); });
  }
  void handle(wire::Annotate& r) {
    const Annotation annotation{std::move(r.topic), std::move(r.data), std::move(r.origin)};
    tell([&](Listener& listener) { listener.on_annotation(session_, annotation); });
  }

  void handle(wire::CreateContext& r) {
    auto context = std::make_shared<ContextState>(ContextState{
        {&session_, r.context, r.handle, r.device}, &session_, std::move(r.attributes)});
    session_.contexts_[r.context] = context;
    tell_of(*context, ContextEvent::Created, r.origin);
  }
  void handle(wire::DestroyContext& r) {
    const std::shared_ptr<ContextState> context = session_.context(r.context);
    session_.close_context(*context);
    code_.unload_modules_of(*context);
    memory_.free_all_of(r.context, r.origin);
    tell_of(*context, ContextEvent::Destroyed, r.origin);
    session_.contexts_.erase(r.context);
  }
  void handle(wire::NoteContextSwitch& r) {
    tell_of(*session_.context(r.context), r.pushed ? ContextEvent::Pushed : ContextEvent::Popped,
            r.origin);
  }
  void handle(wire::SetHeapSize r) {
    ContextState& context = *session_.context(r.context);
    if (context.heap) throw Refusal(Status::InvalidValue, "a kernel has already used the heap");
    hardware_.storage.charge(context.device, r.size);
    context.heap_size = r.size;
  }
  void handle(wire::SetPeers r) { memory_.set_peers(r.context, r.devices); }

  wire::Grant handle(wire::Allocate& r) {
    return memory_.allocate(r.wanted, std::move(r.origin), r.description, 0, r.at);
  }
  void handle(wire::RegisterMemory& r) {
    const unsigned device = session_.context(r.context)->device;
    memory_.register_host_memory(std::move(r), device);
  }
  void handle(wire::Free& r) { memory_.free(r.address, FreeCause::Call, r.origin); }
  void handle(wire::Disown r) { memory_.disown(r.address); }
  void handle(wire::SetAccess r) { memory_.set_access(r.address, r.reach, r.read_only); }
  std::uint64_t handle(wire::MemoryInUse r) { return hardware_.storage.in_use(r.device); }
  DeviceAddress handle(wire::ReserveAddresses r) { return memory_.reserve_addresses(r); }
  void handle(wire::ReleaseAddresses r) { memory_.release_addresses(r.address); }
  wire::Span handle(wire::CreateSegment r) { return memory_.create_segment(r.device, r.size); }
  void handle(wire::HoldSegment r) { memory_.hold_segment(r.segment); }
  void handle(wire::DropSegment r) { memory_.drop_segment(r.segment); }
  wire::Grant handle(wire::MapSegment& r) { return memory_.map_segment(std::move(r)); }

  std::vector<wire::KernelName> handle(wire::LoadImage& r) {
    return code_.load_image(std::move(r), hardware_.options.arch);
  }
  void handle(wire::DropImage r) { code_.drop_image(r.image); }
  std::vector<wire::VariableGrant> handle(wire::LoadModule r) {
    return code_.load_module(r, *session_.context(r.context), hardware_.controller);
  }
  void handle(wire::UnloadModule r) { code_.unload_module(r.module); }
  wire::DescribeKernel::Reply handle(wire::DescribeKernel r) { return code_.describe(r); }
  std::uint32_t handle(wire::BlocksPerSm r) {
    return sim::occupancy(hardware_.shape, code_.kernel(r.module, r.function), r.threads,
                          r.dynamic_shared);
  }

  void handle(wire::CreateStream r) { streams_.create(r); }
  void handle(wire::DestroyStream r) { streams_.destroy(r.stream); }
  void handle(wire::Enqueue& r) {
    streams_.enqueue(r.stream, std::move(r.operation), std::move(r.origin));
  }
  void handle(wire::AwaitTurn& r, wire::Slot slot) {
    streams_.enqueue(r.stream, std::move(r.copy), std::move(r.origin), slot);
  }
  void handle(wire::NextHostCall, wire::Slot slot) {
    session_.has_callback_thread_ = true;
    session_.callback_slot_ = slot;
    session_.deliver_host_call();
  }
  void handle(wire::CallBackNow r) { session_.call_back_now(r.token); }
  void handle(wire::EnterHostFunction r) {
    const auto ticket = session_.tickets_.find(r.ticket);
    if (ticket == session_.tickets_.end()) return;
    const WorkId id = ticket->second->id;
    tell([&](Listener& listener) { listener.on_host_synchronised(session_, {&id, 1}); });
  }
  void handle(wire::FinishWork r) {
    const auto ticket = session_.tickets_.extract(r.ticket);
    if (!ticket || ticket.mapped()->finished) return;
    const TaskPtr& task = ticket.mapped();
    if (r.status != Status::Success) hardware_.scheduler.fail(*task->owner, r.status);
    hardware_.scheduler.finish(task, task->owner->sticky_error);
    if (std::holds_alternative<wire::Copy>(task->operation)) {
      tell([&](Listener& listener) { listener.on_host_synchronised(session_, {&task->id, 1}); });
    }
  }
  void handle(wire::AwaitRoom r, wire::Slot slot) { streams_.await_room(r.stream, slot); }
  void handle(wire::Synchronise r, wire::Slot slot) { streams_.synchronise(r, slot); }

  void handle(wire::DestroyEvent r) { streams_.destroy_event(r.event); }
  std::uint64_t handle(wire::ShareEvent r) {
    hardware_.shared_events.push_back(streams_.event(r.event));
    return hardware_.shared_events.size() - 1;
  }
  void handle(wire::OpenEvent r) {
    const auto& shared = hardware_.shared_events;
    std::shared_ptr<Event> event = r.shared < shared.size() ? shared[r.shared].lock() : nullptr;
    if (!event) throw Refusal(Status::InvalidHandle, "its owner has destroyed that event");
    streams_.event(r.event) = std::move(event);
  }

  void handle(wire::DefineGraph& r) { streams_.define_graph(std::move(r)); }
  void handle(wire::RetireGraph r) { streams_.retire_graph(r); }

 private:
  void tell(const std::function<void(Listener&)>& call) { hardware_.audience.tell(call); }
  void tell_of(const Context& context, ContextEvent event, const Origin& origin) {
    tell([&](Listener& listener) { listener.on_context(context, event, origin); });
  }

  Session& session_;
  Hardware& hardware_;
  Allocator& memory_;
  CodeStore& code_;
  Streams& streams_;
};

namespace {

template <typename... Message>
constexpr auto make_handlers(const std::variant<Message...>*) {
  return std::array{&RequestHandler::decode_and_handle<Message>...};
}

}  // namespace

void Session::dispatch(const wire::Frame& frame) {
  static constexpr auto kHandlers = make_handlers(static_cast<wire::Request*>(nullptr));
  if (frame.type >= kHandlers.size()) throw_bad_input("a request is of no known type");
  kHandlers[frame.type](*this, frame);
}

}  // namespace lanestep::device
