// Where the log or a report of `lanestep check` goes.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "support/descriptor.hpp"

namespace lanestep::cli {

// It is tried before the program starts, so that a long run is not lost to a mistyped path, but
// nothing is made or emptied until the first write.
class ReportFile {
 public:
  static constexpr std::string_view kStandardOutput = "-";

  // `path` is the value of `option`, and empty if that was not given. Throws if the file cannot be
  // written, or is a program, a source or one of `inputs`.
  ReportFile(std::string option, std::string path, std::span<const std::string> inputs);

  explicit operator bool() const { return !path_.empty(); }
  bool is_standard_output() const;
  void refuse_to_share_with(const ReportFile& other) const;
  void write(std::string_view text);

 private:
  void open_existing();
  void try_to_create();

  std::string option_;
  std::string path_;
  std::string identity_;  // the same for all paths to one file; empty if sharing does no harm
  Descriptor file_;       // closed while a regular file awaits its first write
};

}  // namespace lanestep::cli
