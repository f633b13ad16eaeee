#include "support/start_thread.hpp"

#include <system_error>
#include <utility>

#include "support/error.hpp"

namespace lanestep {

std::thread start_thread(std::function<void()> work) try {
  return std::thread(std::move(work));
} catch (const std::system_error&) {
  throw Error(ErrorKind::System, "cannot start a thread, for lack of memory or of processes",
              "Raise `ulimit -v`, `ulimit -u` or the container's limits, or use fewer --jobs.");
}

}  // namespace lanestep
