// A module's code addresses and debug information, on either device. Making one only lays out its
// functions; the rest is read on first use. It never changes, and any thread may use it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/address_map.hpp"
#include "support/bytes.hpp"
#include "symbols/debug_info.hpp"

namespace lanestep::ptx {
struct Module;
}

namespace lanestep::symbols {

// A SASS instruction has this size, and a PTX instruction is given it.
inline constexpr std::uint64_t kInstructionSize = 16;

struct Function {
  std::string symbol;  // "_Z6squareIfET_S0_"
  CodeRange code;
  bool is_kernel = false;
  std::uint32_t index = 0;  // in Module::functions
  // From PTX: the index in ptx::Module::functions. From a cubin: in Module::sections.
  std::uint32_t origin = 0;

  // "square<float>"
  std::string name() const;
  CodeAddress address_of(std::uint32_t instruction) const {
    return code.start + instruction * kInstructionSize;
  }
  std::uint32_t instruction_at(CodeAddress address) const {
    return static_cast<std::uint32_t>((address - code.start) / kInstructionSize);
  }
};

// A cubin's .text.NAME, which is laid out byte for byte.
struct CodeSection {
  std::string name;  // NAME, which is also its main function's symbol
  CodeRange code;
};

// One line of a backtrace.
struct SourceFrame {
  std::string function;
  std::string file;  // empty, with line 0, if there is no line
  std::uint32_t line = 0;
  std::uint32_t column = 0;
};

class ModuleReader;

class Module {
 public:
  // The code is placed at `base`. ModuleSet chooses bases that do not clash.
  static std::shared_ptr<const Module> from_ptx(std::shared_ptr<const ptx::Module> ptx,
                                                CodeAddress base = {address_map::kCode.start});
  // The cubin as the compiler wrote it, not as the driver relocated it. Throws BadInput.
  static std::shared_ptr<const Module> from_cubin(Bytes cubin,
                                                  CodeAddress base = {address_map::kCode.start});
  explicit Module(std::unique_ptr<ModuleReader> reader);
  ~Module();

  CodeRange code() const;
  Detail detail() const;
  // By rising address; only those that have a body.
  std::span<const Function> functions() const;
  const Function* function_at(CodeAddress address) const;
  // What a function without lines only passes its call on to: a thunk's virtual function, or the
  // constructor or destructor for which it is the base class's form. Else null.
  const Function* forwarded_to(const Function& function) const;
  const Function* find_function(std::string_view symbol) const;

  // From PTX only, else null or empty. `index` is in ptx::Module::functions.
  const ptx::Module* ptx() const;
  const Function* ptx_function(std::uint32_t index) const;
  std::string instruction_text(CodeAddress address) const;
  std::vector<std::string> ptx_texts() const;  // each unit's

  // From a cubin only, else empty. The section's bytes have their relocations applied: code
  // addresses are CodeAddresses.
  ByteView cubin() const;
  std::span<const CodeSection> sections() const;
  Bytes relocated_section(std::string_view name) const;

  // Debug information that cannot be read is left out, with one notice.
  const DebugInfo& info() const;
  const FunctionInfo& info(const Function& function) const;

  // The row that covers `address`; null if there is none.
  const LineRow* row_at(CodeAddress address) const;
  // The innermost frame first, then the calls that inlined it; the last is function_at(address).
  // For a caller's frame pass the return address minus one, here and below.
  std::vector<SourceFrame> source_frames(CodeAddress address) const;
  // From the function's own inwards.
  std::vector<const Scope*> scopes_at(CodeAddress address) const;

  // As C++ would find `name`, which may be qualified, at `address`. Null if there is none.
  const Variable* find_variable(std::string_view name, CodeAddress address) const;
  // Where the value is for a thread about to run `address`; empty if that is not certain.
  Location locate(const Variable& variable, CodeAddress address) const;
  // The same, and then the registers that hold copies, which a write must also change.
  std::span<const Location> copies(const Variable& variable, CodeAddress address) const;

  // The source variable that the register ("%r8") holds at `address`; null if none.
  const Variable* variable_in_register(std::string_view name, CodeAddress address) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace lanestep::symbols
