#include "device/service.hpp"

#include <fmt/format.h>
#include <immintrin.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/eventfd.h>

#include <algorithm>

#include "support/error.hpp"
#include "support/notice.hpp"
#include "support/start_thread.hpp"

namespace lanestep::device {
namespace {

// The longest that a program's call waits behind running kernels.
constexpr std::chrono::microseconds kSlice{500};
constexpr std::chrono::milliseconds kPollInterval{2};

unsigned usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

Options checked(Options options) {
  constexpr unsigned kMostGpus = 64;
  constexpr std::uint64_t kMostSlack = std::uint64_t{1} << 30;
  if (options.gpus == 0 || options.gpus > kMostGpus || options.sms == 0 || options.memory == 0) {
    throw_bad_input("the simulator needs 1 to 64 GPUs, each with some SMs and some memory",
                    "Change --gpus, --sms or --memory.");
  }
  if (options.slack > kMostSlack) throw_bad_input("--slack is over 1 GiB", "Give a smaller one.");
  if (options.jobs == 0) options.jobs = options.deterministic ? 1 : usable_cores();
  return options;
}

// New threads inherit the mask, so the engine's helpers take no signals either.
class BlockedSignals {
 public:
  BlockedSignals() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace

Service::Service(const Options& options)
    : hardware_{.options = checked(options),
                .shape = {.sms = options.sms},
                .storage = Storage(options.gpus, options.memory),
                .scheduler = Scheduler(
                    hardware_.audience, hardware_.memory_watch,
                    [this]() -> sim::Engine& { return engine(); }, options.seed)},
      wake_event_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!wake_event_) throw_errno("make an event");
  hardware_.identity = std::hash<std::string>()(listening_.name);
}

Service::~Service() {
  hardware_.audience.gate().shut_down();
  wake();
  if (thread_.joinable()) thread_.join();
}

void Service::start() {
  const BlockedSignals blocked;
  thread_ = start_thread([this] { run(); });
  is_started_ = true;
}

sim::Engine& Service::engine() {
  if (!engine_) {
    const BlockedSignals blocked;
    engine_ = std::make_unique<sim::Engine>(
        sim::EngineOptions{.device = hardware_.shape,
                           .jobs = hardware_.options.jobs,
                           .seed = hardware_.options.seed,
                           .debugging = hardware_.controller != nullptr});
    running_engine_ = engine_.get();
  }
  return *engine_;
}

void Service::pause() {
  PauseGate& gate = hardware_.audience.gate();
  if (std::this_thread::get_id() == thread_id_.load() || !is_started_) return gate.close();
  gate.request();
  wake();
  gate.await_standstill();
}

void Service::change_hooks(const std::function<void(Hardware&)>& change) {
  PauseGate& gate = hardware_.audience.gate();
  const bool was_paused = gate.is_closed();
  pause();
  change(hardware_);
  if (hardware_.controller != nullptr && engine_ && !engine_->options().debugging &&
      !hardware_.scheduler.has_launches()) {
    running_engine_ = nullptr;
    engine_.reset();
  }
  if (hardware_.controller != nullptr) engine();
  for (const auto& session : sessions_) session->publish_hooks();
  if (!was_paused) gate.open();
}

void Service::wake() {
  eventfd_write(wake_event_.get(), 1);
  if (sim::Engine* running = running_engine_) running->interrupt();
}

void Service::post(std::function<void()> task) {
  {
    const std::lock_guard lock(mutex_);
    posted_.push_back(std::move(task));
    has_posted_ = true;
  }
  wake();
}

void Service::set_launch_blocking(bool blocking) {
  const std::lock_guard lock(mutex_);
  launch_blocking_ = blocking;
  for (const auto& session : sessions_) session->channel().bulletin().launch_blocking = blocking;
}

void Service::run() {
  thread_id_ = std::this_thread::get_id();
  pthread_setname_np(pthread_self(), "device");
  while (!hardware_.audience.gate().is_shut_down()) {
    try {
      take_turn();
    } catch (const std::exception& error) {
      notice(fmt::format("the simulated GPU failed: {}", error.what()));
      for (const auto& session : sessions_) {
        for (const Context* context : session->contexts()) {
          hardware_.scheduler.fail(*session->context(context->id), Status::Unknown);
        }
      }
    }
  }
  for (const auto& session : sessions_) session->end();
}

void Service::take_turn() {
  Scheduler& scheduler = hardware_.scheduler;
  PauseGate& gate = hardware_.audience.gate();
  const bool is_to_pause = gate.is_requested();
  bool busy = serve_sessions();
  if (has_posted_) run_posted();
  if (scheduler.has_value_waits()) scheduler.poll_value_waits();
  scheduler.start_ready();
  if (is_to_pause || gate.is_closed()) {
    if (engine_) engine_->pause();
    return gate.honour_request();
  }
  if (scheduler.has_launches()) busy |= run_engine();

  const bool is_waiting = scheduler.has_launches() || scheduler.has_value_waits();
  if (busy || scheduler.has_ready() || spin_for_input()) {
    if (Clock::now() >= next_poll_) poll_sockets(0);
  } else {
    poll_sockets(is_waiting ? 1 : -1);
  }
}

bool Service::serve_sessions() {
  bool served = false;
  for (const auto& session : sessions_) {
    if (!session->channel().has_input()) continue;
    served = true;
    try {
      session->serve();
    } catch (const std::exception& error) {
      notice(fmt::format("process {} lost the simulated GPU: {}", session->pid(), error.what()));
      session->end();
    }
  }
  if (served) remove_ended_sessions();
  return served;
}

void Service::run_posted() {
  std::unique_lock lock(mutex_);
  const std::vector<std::function<void()>> tasks = std::exchange(posted_, {});
  has_posted_ = false;
  lock.unlock();
  for (const auto& task : tasks) task();
}

bool Service::run_engine() {
  const sim::Outcome outcome = hardware_.controller != nullptr ? hardware_.controller->run(*engine_)
                                                               : engine_->run({.time = kSlice});
  // The controller may have asked for a pause in which to look at a fault.
  if (hardware_.audience.gate().is_closed()) hardware_.audience.gate().pass();
  supervisor_.act_on(outcome);
  supervisor_.watch(*engine_);
  return outcome.kind != sim::Outcome::Kind::Blocked && outcome.kind != sim::Outcome::Kind::Idle;
}

bool Service::spin_for_input() {
  const auto any_session = [&](const auto& test) {
    return std::any_of(sessions_.begin(), sessions_.end(),
                       [&](const auto& session) { return (session->channel().*test)(); });
  };
  if (!any_session(&wire::ServerChannel::client_is_on_another_cpu)) return false;
  const Clock::time_point deadline = Clock::now() + wire::kSpinTime;
  while (!any_session(&wire::ServerChannel::has_input)) {
    if (Clock::now() >= deadline) return false;
    _mm_pause();
  }
  return true;
}

void Service::poll_sockets(int milliseconds) {
  std::vector<pollfd> watched;
  for (const auto& session : sessions_) {
    wire::ServerChannel& channel = session->channel();
    if (milliseconds != 0) channel.set_asleep(true);
    if (channel.has_input()) milliseconds = 0;
    watched.push_back({channel.socket(), POLLIN});
  }
  const std::size_t count = watched.size();
  watched.push_back({listening_.socket.get(), POLLIN});
  watched.push_back({wake_event_.get(), POLLIN});
  // An earlier poll may have taken the wake-up that goes with these.
  const PauseGate& gate = hardware_.audience.gate();
  if (gate.is_requested() || gate.is_shut_down() || has_posted_) milliseconds = 0;
  poll(watched.data(), watched.size(), milliseconds);
  next_poll_ = Clock::now() + kPollInterval;

  for (std::size_t index = 0; index < count; ++index) {
    Session& session = *sessions_[index];
    session.channel().set_asleep(false);
    if (watched[index].revents != 0 && !session.channel().drain_socket()) session.end();
  }
  remove_ended_sessions();
  if (watched[count].revents != 0) admit_client();
  eventfd_t wakes = 0;
  if (watched[count + 1].revents != 0) eventfd_read(wake_event_.get(), &wakes);
}

void Service::admit_client() {
  std::optional<wire::AcceptedClient> client = wire::accept_client(listening_.socket.get());
  if (!client) return;
  const Descriptor memory = wire::ServerChannel::make_memory();
  auto made =
      std::make_unique<Session>(hardware_, client->pid, std::move(client->socket), memory.get());
  Session& session = *made;
  {
    const std::lock_guard lock(mutex_);
    session.channel().bulletin().launch_blocking = launch_blocking_;
    sessions_.push_back(std::move(made));
  }
  hardware_.audience.tell([&](Listener& listener) { listener.on_process_started(session); });
  wire::send_files(session.channel().socket(), memory.get(), hardware_.storage.file());
}

void Service::remove_ended_sessions() {
  const auto has_ended = [](const auto& session) { return session->has_ended(); };
  if (std::none_of(sessions_.begin(), sessions_.end(), has_ended)) return;
  const std::lock_guard lock(mutex_);
  std::erase_if(sessions_, has_ended);
}

}  // namespace lanestep::device
