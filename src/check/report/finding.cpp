#include "check/report/finding.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "support/error.hpp"
#include "support/toolkit_files.hpp"

namespace lanestep::check {
namespace {

struct KindText {
  std::string_view name;
  std::string_view meaning;
};

constexpr std::array kKindTexts{
#define KIND(enumerator, name, meaning) KindText{name, meaning},
#include "check/report/kinds.def"
#undef KIND
};

bool is_users(const symbols::SourceFrame& frame) {
  return frame.line != 0 && !is_toolkit_file(frame.file);
}

bool is_in_python_package(const symbols::SourceFrame& frame) {
  return frame.file.find("/site-packages/") != std::string::npos ||
         frame.file.find("/dist-packages/") != std::string::npos;
}

bool is_library_kernel(const symbols::SourceFrame& kernel) {
  if (kernel.line != 0) return is_toolkit_file(kernel.file);
  return kernel.function.starts_with("thrust::") || kernel.function.starts_with("cub::");
}

}  // namespace

std::string_view name_of(Kind kind) { return kKindTexts[static_cast<std::size_t>(kind)].name; }

std::string_view meaning_of(Kind kind) {
  return kKindTexts[static_cast<std::size_t>(kind)].meaning;
}

Kind kind_named(std::string_view name) {
  std::vector<std::string_view> names;
  for (const KindText& text : kKindTexts) {
    if (text.name == name) return static_cast<Kind>(names.size());
    names.push_back(text.name);
  }
  throw_bad_input(fmt::format("'{}' is no kind of finding", name),
                  fmt::format("The kinds are {}.", fmt::join(names, ", ")));
}

const symbols::SourceFrame* user_frame(const Stack& stack) {
  auto found = std::ranges::find_if(
      stack, [](const auto& frame) { return is_users(frame) && !is_in_python_package(frame); });
  if (found == stack.end()) found = std::ranges::find_if(stack, is_users);
  if (found != stack.end()) return &*found;
  return stack.empty() ? nullptr : &stack.front();
}

const symbols::SourceFrame* Event::place() const {
  const symbols::SourceFrame* on_device = user_frame(device_stack);
  if (on_device == nullptr) return user_frame(host_stack);
  if (is_users(*on_device) || !is_library_kernel(device_stack.back())) return on_device;
  const symbols::SourceFrame* on_host = user_frame(host_stack);
  return on_host != nullptr && is_users(*on_host) ? on_host : on_device;
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string to_string(Dim3 index) { return fmt::format("({},{},{})", index.x, index.y, index.z); }

}  // namespace lanestep::check
