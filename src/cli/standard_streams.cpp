#include "cli/standard_streams.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "support/descriptor.hpp"
#include "support/error.hpp"

namespace lanestep::cli {

void reserve_standard_streams() {
  // In this order, since open() takes the lowest free number.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(stream, F_GETFD) < 0 && ::open("/dev/null", O_RDONLY) < 0) {
      throw_errno("open /dev/null", "Start lanestep with its standard streams open.");
    }
  }
}

void print_output(std::string_view text) {
  if (!write_all(STDOUT_FILENO, text)) throw_errno("write to standard output");
}

}  // namespace lanestep::cli
