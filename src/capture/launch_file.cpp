#include "capture/launch_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include <cerrno>
#include <filesystem>

#include "capture/manifest.hpp"
#include "support/error.hpp"

namespace lanestep::capture {
namespace {

// As PNG's, it shows damage by a transfer in text mode.
constexpr std::string_view kSignature = "\x89lanestep\r\n\x1a";
constexpr std::string_view kEndMark = "end\r\n\x1a\n.";
constexpr std::uint64_t kHeaderSize = kSignature.size() + sizeof kFormatVersion;
constexpr std::uint64_t kTrailerSize = sizeof(Blob) + kEndMark.size();
// Only PTX, a source or the manifest is ever larger than a piece.
constexpr std::uint64_t kLargestBlob = std::uint64_t{1} << 30;

bool is_regular_file(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored);
}

}  // namespace

bool is_launch_file(const std::string& path) {
  if (!is_regular_file(path)) return false;
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string start(kSignature.size(), '\0');
  if (file && read_exactly(file.get(), start.data(), start.size()) && start == kSignature) {
    return true;
  }
  // A launch file that someone has made executable is still never run.
  return path.ends_with(".launch");
}

LaunchWriter::LaunchWriter(std::string path)
    : path_(std::move(path)), compressor_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
  ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_checksumFlag, 1);
  if (::access(path_.c_str(), F_OK) == 0 && !is_regular_file(path_)) {
    throw_bad_input(path_ + " is not an ordinary file", "Name a file to write.");
  }
  open_draft();
  ByteWriter header;
  header.append(bytes_of(kSignature));
  header.write(kFormatVersion);
  append(header.view());
}

LaunchWriter::LaunchWriter(std::string path, const LaunchReader& earlier)
    : LaunchWriter(std::move(path)) {
  size_ = earlier.size_;
  copy_to_draft(earlier.file_);
}

LaunchWriter::~LaunchWriter() {
  if (!draft_name_.empty()) ::unlink(draft_name_.c_str());
}

void LaunchWriter::open_draft() {
  const std::string folder = std::filesystem::absolute(path_).parent_path();
  file_.reset(::open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666));
  if (file_) return;
  // Some file systems, such as NFS, have no nameless files.
  const std::string name = fmt::format("{}.{}.part", path_, ::gettid());
  file_.reset(::open(name.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666));
  if (!file_) throw_errno("write " + path_);
  draft_name_ = name;
}

void LaunchWriter::copy_to_draft(const Descriptor& committed) {
  off_t done = ::lseek(file_.get(), 0, SEEK_CUR);
  while (static_cast<std::uint64_t>(done) < size_) {
    if (::sendfile(file_.get(), committed.get(), &done, size_ - done) <= 0) {
      throw_errno("write " + path_);
    }
  }
}

void LaunchWriter::append(ByteView bytes) {
  if (is_committed_) {
    const Descriptor committed = std::move(file_);
    open_draft();
    is_committed_ = false;
    copy_to_draft(committed);
  }
  if (!write_all(file_.get(), text_of(bytes))) throw_errno("write " + path_);
  size_ += bytes.size();
}

Blob LaunchWriter::add(ByteView bytes) {
  if (bytes.size() > kLargestBlob) throw_unsupported("the launch has too many parts to save");
  Bytes stored(ZSTD_compressBound(bytes.size()));
  const std::size_t size =
      ZSTD_compress2(compressor_.get(), stored.data(), stored.size(), bytes.data(), bytes.size());
  if (ZSTD_isError(size) != 0) throw_internal(ZSTD_getErrorName(size));
  const Blob blob{size_, size, bytes.size()};
  append({stored.data(), size});
  return blob;
}

std::uint64_t LaunchWriter::commit(const Launch& launch) {
  ByteWriter trailer;
  trailer.write(add(bytes_of(to_manifest(launch))));
  trailer.append(bytes_of(kEndMark));
  append(trailer.view());
  if (::fsync(file_.get()) != 0) throw_errno("write " + path_);
  if (draft_name_.empty()) {
    const std::string name = fmt::format("{}.{}.part", path_, ::gettid());
    const std::string nameless = fmt::format("/proc/self/fd/{}", file_.get());
    if (::linkat(AT_FDCWD, nameless.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) != 0) {
      throw_errno("write " + path_);
    }
    draft_name_ = name;
  }
  if (::rename(draft_name_.c_str(), path_.c_str()) != 0) throw_errno("write " + path_);
  draft_name_.clear();
  is_committed_ = true;
  return size_;
}

LaunchReader::LaunchReader(std::string path)
    : path_(std::move(path)),
      file_(::open(path_.c_str(), O_RDONLY | O_CLOEXEC)),
      decompressor_(ZSTD_createDCtx(), ZSTD_freeDCtx) {
  struct stat status{};
  if (!file_ || ::fstat(file_.get(), &status) != 0) throw_errno("open " + path_);
  size_ = status.st_size;
  const auto throw_truncated = [&] {
    throw_bad_input(fmt::format("{} is truncated: it ends after {} bytes", path_, size_),
                    "Copy it again, or capture the launch again.");
  };

  const Bytes header = read_stored(0, std::min(size_, kHeaderSize));
  if (!kSignature.starts_with(text_of(header).substr(0, kSignature.size()))) {
    throw_bad_input(path_ + " is not a launch file", "`lanestep capture` makes one.");
  }
  if (size_ < kHeaderSize) throw_truncated();
  const auto version =
      ByteReader(ByteView(header).subspan(kSignature.size()), path_).read<std::uint32_t>();
  if (version > kFormatVersion) {
    throw_bad_input(fmt::format("{} is newer than this lanestep: its format is version {}, and "
                                "this one reads up to version {}",
                                path_, version, kFormatVersion),
                    "Update lanestep.");
  }
  if (version == 0) throw_damaged("it has no version");

  if (size_ < kHeaderSize + kTrailerSize) throw_truncated();
  const Bytes trailer = read_stored(size_ - kTrailerSize, kTrailerSize);
  if (!text_of(trailer).ends_with(kEndMark)) throw_truncated();
  const std::string manifest = read_text(ByteReader(trailer, path_).read<Blob>());
  try {
    launch_ = from_manifest(manifest);
  } catch (const Error& error) {
    throw_damaged(error.what());
  }
}

void LaunchReader::throw_damaged(const std::string& how) const {
  throw_bad_input(fmt::format("{} is damaged: {}", path_, how),
                  "Copy it again, or capture the launch again.");
}

Bytes LaunchReader::read_stored(std::uint64_t offset, std::uint64_t size) const {
  if (offset > size_ || size > size_ - offset) throw_damaged("a part lies beyond its end");
  Bytes bytes(size);
  if (::lseek(file_.get(), static_cast<off_t>(offset), SEEK_SET) < 0 ||
      !read_exactly(file_.get(), bytes.data(), size)) {
    throw_errno("read " + path_);
  }
  return bytes;
}

Bytes LaunchReader::read(const Blob& blob) const {
  const Bytes stored = read_stored(blob.offset, blob.stored_size);
  const auto throw_wrong = [&] {
    throw_damaged(fmt::format("the part at byte {} fails its checksum", blob.offset));
  };
  if (blob.size > kLargestBlob ||
      ZSTD_getFrameContentSize(stored.data(), stored.size()) != blob.size) {
    throw_wrong();
  }
  Bytes bytes(blob.size);
  if (ZSTD_decompressDCtx(decompressor_.get(), bytes.data(), bytes.size(), stored.data(),
                          stored.size()) != blob.size) {
    throw_wrong();
  }
  return bytes;
}

void LaunchReader::verify() const {
  const auto read_all = [&](const std::vector<Region>& regions) {
    for (const Region& region : regions) {
      for (const Piece& piece : region.pieces) {
        read(piece.before);
        if (piece.after.size != 0) read(piece.after);
      }
    }
  };
  for (const Blob& unit : launch_.ptx) read(unit);
  for (const Source& source : launch_.sources) read(source.text);
  read_all(launch_.memory);
  for (const SavedArray& array : launch_.arrays) read_all(array.levels);
}

}  // namespace lanestep::capture
