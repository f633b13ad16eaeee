#include "wire/mapping.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>

#include "support/error.hpp"

namespace lanestep::wire {

Descriptor make_memory_file(const char* name, std::uint64_t size) {
  Descriptor file(memfd_create(name, MFD_CLOEXEC));
  if (!file) throw_errno("make shared memory");
  // Beyond the limit, ftruncate would end the process with a signal.
  rlimit limit{};
  const bool is_allowed = getrlimit(RLIMIT_FSIZE, &limit) != 0 || size <= limit.rlim_cur;
  if (!is_allowed) errno = EFBIG;
  if (!is_allowed || ftruncate(file.get(), static_cast<off_t>(size)) != 0) {
    throw_errno("size shared memory", "Lift the limit on file sizes with `ulimit -f unlimited`.");
  }
  return file;
}

Mapping::Mapping(int file, std::uint64_t offset, std::uint64_t size, std::uint64_t at)
    : size_(size) {
  const int flags = MAP_SHARED | MAP_NORESERVE | (at != 0 ? MAP_FIXED_NOREPLACE : 0);
  void* data = mmap(reinterpret_cast<void*>(at), size, PROT_READ | PROT_WRITE, flags, file,
                    static_cast<off_t>(offset));
  if (data == MAP_FAILED) {
    throw_errno("map shared memory", errno == ENOMEM ? "Raise `ulimit -v`, if it is set." : "");
  }
  data_ = static_cast<std::uint8_t*>(data);
  if (at == 0) {
    madvise(data, size, MADV_DONTFORK);
    madvise(data, size, MADV_DONTDUMP);
  }
}

Mapping::~Mapping() {
  if (data_ != nullptr) munmap(data_, size_);
}

}  // namespace lanestep::wire
