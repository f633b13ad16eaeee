// The guard around every entry point. One lock covers all of the library's state; a call gives it
// up only while it waits for the device or runs the program's code.
#pragma once

#include <cuda.h>

#include <mutex>
#include <string>
#include <vector>

#include "wire/ids.hpp"

namespace lanestep::driver {

// Ends the current call with `code`.
struct Failure {
  CUresult code;
  std::string detail;
};

[[noreturn]] void fail(CUresult code, std::string detail = {});
// Says once that lanestep lacks `what`, and fails with CUDA_ERROR_NOT_SUPPORTED.
[[noreturn]] void fail_unsupported(const std::string& what);

inline void require(bool condition, CUresult code = CUDA_ERROR_INVALID_VALUE) {
  if (!condition) fail(code);
}

// What a pointer argument points to, which must not be null.
template <typename T>
T& given(T* pointer) {
  require(pointer != nullptr);
  return *pointer;
}

template <typename T, typename Value>
void store_if_wanted(T* pointer, const Value& value) {
  if (pointer != nullptr) *pointer = value;
}

std::mutex& library_lock();

class Unlocked {
 public:
  Unlocked() { library_lock().unlock(); }
  Unlocked(const Unlocked&) = delete;
  ~Unlocked() { library_lock().lock(); }
};

enum class DefaultStream : bool { Legacy, PerThread };

class Call {
 public:
  explicit Call(const char* name, DefaultStream default_stream = DefaultStream::Legacy);
  Call(const Call&) = delete;
  ~Call();

  // Of the calling thread.
  static Call& current();
  static bool is_in_progress();

  static void require_initialised();
  CUresult result() const { return result_; }
  // In a catch block: the code for the exception, which listeners are told of.
  CUresult failure();

  DefaultStream default_stream() const { return default_stream_; }
  // For an answer other than success that is no failure, such as "not ready".
  void set_result(CUresult result) { result_ = result; }
  // Names the kernel, should the launch be refused. It must outlive the call.
  void set_kernel(const char* name) { kernel_ = name; }
  std::vector<std::string>& python_stack() { return python_stack_; }

 private:
  const char* name_;
  DefaultStream default_stream_;
  CUresult result_ = CUDA_SUCCESS;
  const char* kernel_ = nullptr;
  std::vector<std::string> python_stack_;
  Call* outer_;
};

// Runs `body` as an entry point that needs cuInit.
template <typename Body>
CUresult guarded(const char* name, DefaultStream default_stream, const Body& body) {
  Call call(name, default_stream);
  try {
    Call::require_initialised();
    body();
    return call.result();
  } catch (...) {
    return call.failure();
  }
}

// The program's stack, if the server wants it.
wire::Origin origin();
// From now on origin() gives only these frames.
void stand_in_for(std::vector<std::string> frames);
// Adds the Python frames to this call's origin(). It gives up the lock, so it comes first.
void note_python_stack();
// The file of the innermost code on the stack that is not ours.
std::string calling_file();

// Null for a number that is no error code.
const char* error_name(CUresult code);

}  // namespace lanestep::driver
