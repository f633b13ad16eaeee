#include "cli/debug/session_signals.hpp"

#include <sys/signalfd.h>

#include <initializer_list>

#include "support/error.hpp"

namespace lanestep::cli {
namespace {

sigset_t signal_set(std::initializer_list<int> signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) sigaddset(&set, signal);
  return set;
}

}  // namespace

Descriptor capture_signals() {
  const sigset_t set = signal_set({SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGCHLD, SIGPIPE, SIGTTOU});
  // If it was ignored by whoever started us, children would be reaped unseen.
  std::signal(SIGCHLD, SIG_DFL);
  sigprocmask(SIG_BLOCK, &set, nullptr);
  Descriptor signals(signalfd(-1, &set, SFD_CLOEXEC));
  if (!signals) throw_errno("watch for signals");
  return signals;
}

Interruptible::Interruptible() {
  const sigset_t ending = signal_set({SIGINT, SIGQUIT, SIGTERM, SIGHUP});
  pthread_sigmask(SIG_UNBLOCK, &ending, &mask_before_);
}

Interruptible::~Interruptible() { pthread_sigmask(SIG_SETMASK, &mask_before_, nullptr); }

}  // namespace lanestep::cli
