#include <fmt/format.h>

#include "client/driver/api.hpp"
#include "client/driver/connection.hpp"
#include "client/driver/context.hpp"
#include "client/driver/private_api.hpp"
#include "support/demangle.hpp"
#include "support/notice.hpp"

namespace lanestep::driver {
namespace {

thread_local Call* current_call = nullptr;

// Of the libraries that are built on this one: see lanestepEnterCall.
thread_local unsigned outer_calls = 0;

void report_failure(const char* call, int code, const char* code_name) {
  Explanation explanation = std::exchange(this_thread().explanation, {});
  if (Connection::is_open() && server().is_listened_to()) {
    server().send(wire::ReportFailure{call, code, code_name != nullptr ? code_name : "",
                                      explanation.detail, explanation.kernel, origin()});
  } else if (!explanation.kernel.empty() && !explanation.detail.empty()) {
    // Programs seldom check a launch, and then wonder why it did nothing.
    notice_once(fmt::format("warning: the launch of {} failed: {}",
                            short_function_name(explanation.kernel), explanation.detail));
  }
}

Failure current_failure() {
  try {
    throw;
  } catch (const Failure& failure) {
    return failure;
  } catch (const std::bad_alloc&) {
    return {CUDA_ERROR_OUT_OF_MEMORY};
  } catch (const Error& error) {
    notice_once(error.what());
    constexpr CUresult kCodes[] = {CUDA_ERROR_INVALID_VALUE, CUDA_ERROR_NOT_SUPPORTED,
                                   CUDA_ERROR_DEVICE_UNAVAILABLE, CUDA_ERROR_UNKNOWN};
    return {kCodes[static_cast<int>(error.kind())]};
  } catch (const std::exception& error) {
    notice_once(fmt::format("internal error: {}", error.what()));
  } catch (...) {
    notice_once("a function of the program threw an exception into CUDA");
  }
  return {CUDA_ERROR_UNKNOWN};
}

// For what the private entries do on the side, whose failure the next real call will meet anyway.
template <typename Body>
void locked_quietly(const Body& body) {
  const std::lock_guard lock(library_lock());
  try {
    body();
  } catch (...) {
    current_failure();
  }
}

}  // namespace

void fail(CUresult code, std::string detail) { throw Failure{code, std::move(detail)}; }

void fail_unsupported(const std::string& what) {
  const std::string cause = fmt::format("the simulated GPU does not support {}", what);
  notice_once(cause + ". To debug this program on a real GPU, use --device=gpu.");
  fail(CUDA_ERROR_NOT_SUPPORTED, cause);
}

std::mutex& library_lock() {
  static std::mutex lock;
  return lock;
}

Call::Call(const char* name, DefaultStream default_stream)
    : name_(name), default_stream_(default_stream), outer_(std::exchange(current_call, this)) {
  library_lock().lock();
  // Reports say where memory was allocated, copied and freed.
  if (Connection::is_open() && std::string_view(name).starts_with("cuMem")) note_python_stack();
}

Call::~Call() {
  library_lock().unlock();
  current_call = outer_;
}

Call& Call::current() { return *current_call; }

bool Call::is_in_progress() { return current_call != nullptr; }

void Call::require_initialised() { require(Connection::is_open(), CUDA_ERROR_NOT_INITIALIZED); }

CUresult Call::failure() {
  Failure failure = current_failure();
  try {
    this_thread().explanation = {std::move(failure.detail), kernel_ != nullptr ? kernel_ : ""};
    if (outer_calls == 0) report_failure(name_, failure.code, error_name(failure.code));
  } catch (...) {
    current_failure();
  }
  return failure.code;
}

}  // namespace lanestep::driver

using namespace lanestep::driver;

void lanestepEnterCall() {
  if (outer_calls++ == 0) this_thread().explanation = {};
}

void lanestepLeaveCall(const char* call, int code, const char* code_name) {
  if (--outer_calls != 0 || code == CUDA_SUCCESS || code == CUDA_ERROR_NOT_READY) return;
  locked_quietly([&] { report_failure(call, code, code_name); });
}

void lanestepExplain(const char* detail, const char* kernel) {
  this_thread().explanation = {detail, kernel != nullptr ? kernel : ""};
}

void lanestepAnnotate(const char* topic, const void* data, std::size_t size) {
  locked_quietly([&] {
    if (!Connection::is_open() || !server().is_listened_to()) return;
    const auto* bytes = static_cast<const std::uint8_t*>(data);
    server().send(lanestep::wire::Annotate{topic, {bytes, bytes + size}, origin()});
  });
}

CUresult lanestepStickyError() {
  const std::lock_guard lock(library_lock());
  const auto& contexts = this_thread().contexts;
  return contexts.empty() ? CUDA_SUCCESS : contexts.back()->sticky_error;
}
