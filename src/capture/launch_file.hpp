// The container of a saved launch: a header, checksummed zstd frames, and a trailer that locates
// the last frame, which is the manifest. docs/capture.md has the layout.
#pragma once

#include <memory>
#include <string>

#include "capture/launch.hpp"
#include "support/descriptor.hpp"

struct ZSTD_CCtx_s;
struct ZSTD_DCtx_s;

namespace lanestep::capture {

inline constexpr std::uint32_t kFormatVersion = 1;

// By its first bytes, or if those are damaged, by the name of a file that is no program.
bool is_launch_file(const std::string& path);

class LaunchReader;

// Nothing appears at the path before commit(), and nothing is left if that never comes.
class LaunchWriter {
 public:
  // Throws at once if the path cannot be written.
  explicit LaunchWriter(std::string path);
  // Goes on from a file that was committed, whose blobs stay valid.
  LaunchWriter(std::string path, const LaunchReader& earlier);
  LaunchWriter(const LaunchWriter&) = delete;
  ~LaunchWriter();

  const std::string& path() const { return path_; }
  Blob add(ByteView bytes);
  // More may be added afterwards, and committed in turn. Returns the file's size.
  std::uint64_t commit(const Launch& launch);

 private:
  void open_draft();
  void copy_to_draft(const Descriptor& committed);
  void append(ByteView bytes);

  std::string path_;
  std::string draft_name_;  // empty while the draft has none
  Descriptor file_;
  std::uint64_t size_ = 0;
  bool is_committed_ = false;
  std::shared_ptr<ZSTD_CCtx_s> compressor_;
};

// Every failure is a BadInput error that says whether the file is foreign, newer, cut or damaged.
class LaunchReader {
 public:
  explicit LaunchReader(std::string path);

  const Launch& launch() const { return launch_; }
  Bytes read(const Blob& blob) const;
  std::string read_text(const Blob& blob) const { return std::string(text_of(read(blob))); }
  // Reads everything, so that damage is told before anything runs.
  void verify() const;

 private:
  friend class LaunchWriter;

  Bytes read_stored(std::uint64_t offset, std::uint64_t size) const;
  [[noreturn]] void throw_damaged(const std::string& how) const;

  std::string path_;
  Descriptor file_;
  std::uint64_t size_ = 0;
  std::shared_ptr<ZSTD_DCtx_s> decompressor_;
  Launch launch_;
};

}  // namespace lanestep::capture
