#include <link.h>
#include <unistd.h>
#include <unwind.h>

#include <algorithm>
#include <optional>
#include <string_view>
#include <unordered_map>

#include "client/driver/api.hpp"
#include "client/driver/connection.hpp"
#include "support/python_stack.hpp"

namespace lanestep::driver {
namespace {

constexpr std::size_t kMostFrames = 64;

std::optional<std::vector<std::string>> recorded_frames;

// dladdr would take the lock that dlopen holds while constructors call CUDA.
std::string_view file_of_code(std::uintptr_t address) {
  struct Search {
    std::uintptr_t address;
    std::string_view path;
  } search{address};
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t, void* data) {
        auto& wanted = *static_cast<Search*>(data);
        for (const ElfW(Phdr) & segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
          if (segment.p_type == PT_LOAD &&
              wanted.address - object->dlpi_addr - segment.p_vaddr < segment.p_memsz) {
            wanted.path = object->dlpi_name;
            return 1;
          }
        }
        return 0;
      },
      &search);
  return search.path;
}

std::string_view folder_of_code(std::uintptr_t address) {
  const std::string_view path = file_of_code(address);
  return path.substr(0, path.rfind('/') + 1);
}

// All our client libraries lie in one folder.
bool is_our_code(HostAddress address) {
  static auto& known = *new std::unordered_map<HostAddress, bool>;
  const auto [entry, is_new] = known.try_emplace(address);
  if (is_new) {
    entry->second = folder_of_code(address.value) ==
                    folder_of_code(reinterpret_cast<std::uintptr_t>(&is_our_code));
  }
  return entry->second;
}

std::vector<HostAddress> program_stack() {
  std::vector<HostAddress> frames;
  _Unwind_Backtrace(
      [](_Unwind_Context* frame, void* data) {
        auto& stack = *static_cast<std::vector<HostAddress>*>(data);
        const HostAddress address{_Unwind_GetIP(frame)};
        if (address.value != 0 && !(stack.empty() && is_our_code(address)))
          stack.push_back(address);
        return stack.size() < kMostFrames ? _URC_NO_REASON : _URC_END_OF_STACK;
      },
      &frames);
  return frames;
}

}  // namespace

void stand_in_for(std::vector<std::string> frames) { recorded_frames = std::move(frames); }

wire::Origin origin() {
  if (!server().bulletin().wants_origins) return {};
  if (recorded_frames) return {static_cast<std::uint32_t>(gettid()), {}, *recorded_frames};
  wire::Origin result{static_cast<std::uint32_t>(gettid()), program_stack()};
  if (Call::is_in_progress()) result.python = Call::current().python_stack();
  return result;
}

void note_python_stack() {
  if (!server().bulletin().wants_origins) return;
  const Unlocked unlocked;
  Call::current().python_stack() = python_stack();
}

std::string calling_file() {
  const std::vector<HostAddress> stack = program_stack();
  const std::string_view file = stack.empty() ? "" : file_of_code(stack.front().value);
  return std::string(file.empty() ? program_invocation_name : file);
}

}  // namespace lanestep::driver
