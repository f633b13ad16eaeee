#include "cli/check/report_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>

#include "capture/launch_file.hpp"
#include "cli/output_files.hpp"
#include "image/elf.hpp"
#include "image/mapped_file.hpp"
#include "support/error.hpp"

namespace lanestep::cli {
namespace {

namespace fs = std::filesystem;

constexpr int kForWriting = O_WRONLY | O_CLOEXEC;

bool is_code(const std::string& path) {
  constexpr std::array kSourceEndings{".cu", ".cuh", ".ptx", ".py"};
  const auto file = image::MappedFile::try_open(path);
  if (!file) return false;
  return image::ElfFile::matches(file->bytes()) || text_of(file->bytes()).starts_with("#!") ||
         capture::is_launch_file(path) ||
         std::ranges::any_of(kSourceEndings, [&](const char* end) { return path.ends_with(end); });
}

// Empty for a terminal or another device.
std::string identity_of(int descriptor) {
  struct stat status{};
  if (::fstat(descriptor, &status) != 0 || S_ISCHR(status.st_mode)) return {};
  return fmt::format("{}:{}", status.st_dev, status.st_ino);
}

Descriptor duplicate(int stream) { return Descriptor(::fcntl(stream, F_DUPFD_CLOEXEC, 3)); }

}  // namespace

ReportFile::ReportFile(std::string option, std::string path, std::span<const std::string> inputs)
    : option_(std::move(option)), path_(std::move(path)) {
  if (path_.empty()) return;
  std::error_code ignored;
  if (path_ == kStandardOutput) {
    file_ = duplicate(STDOUT_FILENO);
    if (!file_) throw_errno("write to standard output");
    identity_ = identity_of(file_.get());
    return;
  }
  if (!fs::exists(path_, ignored)) {
    try_to_create();
    return;
  }
  if (fs::is_regular_file(path_, ignored)) {
    const std::string cure = fmt::format("Follow {} with the name of a file to write.", option_);
    if (is_code(path_)) {
      throw_bad_input(
          fmt::format("{} is a program or its source, and {} would replace it", path_, option_),
          cure);
    }
    refuse_to_replace_input(path_, inputs, cure);
  }
  open_existing();
}

void ReportFile::open_existing() {
  file_.reset(::open(path_.c_str(), kForWriting));
  if (!file_) throw_errno("write " + path_);
  identity_ = identity_of(file_.get());
  if (std::error_code ignored; !fs::is_regular_file(path_, ignored)) return;
  file_.reset();
  // Such as /dev/stdout, redirected to a file: what the program has written there must stay.
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    if (identity_of(stream) == identity_) file_ = duplicate(stream);
  }
}

void ReportFile::try_to_create() {
  if (!Descriptor(::open(path_.c_str(), kForWriting | O_CREAT, 0666)))
    throw_errno("write " + path_);
  // The path may be a link, which must stay.
  std::error_code ignored;
  identity_ = fs::canonical(path_, ignored);
  ::unlink(identity_.c_str());
}

bool ReportFile::is_standard_output() const {
  return path_ == kStandardOutput ||
         (!identity_.empty() && identity_ == identity_of(STDOUT_FILENO));
}

void ReportFile::refuse_to_share_with(const ReportFile& other) const {
  if (identity_.empty() || identity_ != other.identity_) return;
  throw_bad_input(fmt::format("{} and {} both write to {}", option_, other.option_,
                              path_ == kStandardOutput ? "standard output" : path_),
                  "Give each a file of its own.");
}

void ReportFile::write(std::string_view text) {
  if (!file_) file_.reset(::open(path_.c_str(), kForWriting | O_CREAT | O_TRUNC, 0666));
  if (!file_ || !write_all(file_.get(), text)) throw_errno("write " + path_);
}

}  // namespace lanestep::cli
