// The options of `lanestep check`, which include compute-sanitizer's common ones.
#pragma once

#include <cstdint>
#include <string>

#include "check/options.hpp"
#include "cli/options.hpp"
#include "device/options.hpp"

namespace lanestep::cli {

struct CheckRequest {
  Arguments command;
  device::Options device;
  check::Options checks;

  int error_status = 66;
  std::uint64_t print_limit = 100;  // 0 for none
  Arguments inputs;                 // the words that may name files to be read
  std::string log_file;
  std::string json_file;
  std::string sarif_file;
};

CheckRequest parse_check_request(const Arguments& arguments);

}  // namespace lanestep::cli
