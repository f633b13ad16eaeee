#include "device/server.hpp"

#include "device/service.hpp"

namespace lanestep::device {

Server::Server(const Options& options) : service_(std::make_unique<Service>(options)) {}

Server::~Server() = default;

void Server::add_listener(Listener& listener) {
  service_->change_hooks([&](Hardware& hardware) { hardware.audience.add(listener); });
}

void Server::set_controller(Controller& controller) {
  service_->change_hooks([&](Hardware& hardware) { hardware.controller = &controller; });
}

void Server::start() { service_->start(); }

std::vector<std::pair<std::string, std::string>> Server::client_environment() const {
  return {{wire::kServerVariable, service_->socket_name()}};
}

const Options& Server::options() const { return service_->hardware().options; }

void Server::pause() { service_->pause(); }

void Server::resume() { service_->hardware().audience.gate().open(); }

bool Server::wait_while_paused() {
  PauseGate& gate = service_->hardware().audience.gate();
  gate.honour_request();
  return !gate.is_shut_down();
}

void Server::post(std::function<void()> task) { service_->post(std::move(task)); }

void Server::set_launch_blocking(bool blocking) { service_->set_launch_blocking(blocking); }

sim::Engine& Server::engine() { return service_->engine(); }

bool Server::has_launches() { return service_->hardware().scheduler.has_launches(); }

std::vector<Process*> Server::processes() {
  std::vector<Process*> result;
  for (const auto& session : service_->sessions()) result.push_back(session.get());
  return result;
}

Process* Server::find_process(pid_t pid) {
  for (const auto& session : service_->sessions()) {
    if (session->pid() == pid && !session->has_ended()) return session.get();
  }
  return nullptr;
}

const Work& Server::work_of(const sim::Launch& launch) {
  return *static_cast<const Task*>(launch.owner.get());
}

}  // namespace lanestep::device
