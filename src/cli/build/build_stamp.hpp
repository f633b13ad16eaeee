// Whether a compiled program still comes from the files as they are now.
#pragma once

#include <chrono>
#include <string>
#include <utility>

namespace lanestep::cli {

// It records which files were read, and their state. Comparing their ages with the program's would
// miss an older file that is put back, and a relative path that now leads to another.
class BuildStamp {
 public:
  // To be made before the compiler starts.
  explicit BuildStamp(std::string program) : program_(std::move(program)) {}

  // Where the compiler is to write its make rule.
  std::string rule_file() const { return program_ + ".d"; }

  bool is_current() const;
  void write() const;

 private:
  std::string stamp_file() const { return program_ + ".stamp"; }
  // Empty if a file is missing, or has changed since the compiler may have read it.
  std::string state_of_inputs() const;

  std::string program_;
  std::chrono::system_clock::time_point start_ = std::chrono::system_clock::now();
};

}  // namespace lanestep::cli
