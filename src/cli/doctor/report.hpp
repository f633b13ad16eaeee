// What `lanestep doctor` prints: a line for each finding.
#pragma once

#include <fmt/format.h>

#include <functional>
#include <string_view>

#include "cli/standard_streams.hpp"
#include "support/error.hpp"

namespace lanestep::cli {

class DoctorReport {
 public:
  void good(std::string_view subject, std::string_view text) { print("ok", subject, text); }
  void note(std::string_view subject, std::string_view text) { print("note", subject, text); }
  void problem(std::string_view subject, std::string_view text) {
    print("PROBLEM", subject, text);
    has_problems_ = true;
  }
  // An Error from `examine` is a problem.
  void attempt(std::string_view subject, const std::function<void()>& examine) {
    try {
      examine();
    } catch (const Error& error) {
      problem(subject, error.what());
    }
  }

  bool has_problems() const { return has_problems_; }

 private:
  static void print(std::string_view verdict, std::string_view subject, std::string_view text) {
    print_output(fmt::format("{:<8} {:<10} {}\n", verdict, subject, text));
  }

  bool has_problems_ = false;
};

}  // namespace lanestep::cli
