// The functions that a module declares and the device supplies: vprintf, malloc and the rest.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "sim/step.hpp"
#include "support/bytes.hpp"

namespace lanestep::sim {

// Where each lane's argument or result is: in rows, from a byte offset, or in a predicate.
struct CallValue {
  Row* rows = nullptr;
  std::uint32_t offset = 0;
  std::uint32_t size = 0;
  LaneMask* predicate = nullptr;
};

// Calls it for each of step.lanes.
void call_builtin(Step& step, const ptx::Function& callee, std::span<const CallValue> arguments,
                  const CallValue* result);

// Reads the calling thread's memory; false if the address is bad.
using MemoryReader = std::function<bool(std::uint64_t address, MutableByteView out)>;

struct Printed {
  std::string text;
  int arguments = 0;  // what the device's printf returns
  std::uint64_t bad_address = 0;
  bool failed = false;
};

// Is told where each argument that the format uses lies.
using ArgumentVisitor = std::function<void(std::uint64_t address, std::uint32_t size)>;

Printed format_device_printf(const MemoryReader& read, std::uint64_t format,
                             std::uint64_t arguments, const ArgumentVisitor& visit = {});
// False if it runs into a bad address.
bool read_c_string(const MemoryReader& read, std::uint64_t address, std::string& text,
                   std::size_t longest = std::string::npos);

}  // namespace lanestep::sim
