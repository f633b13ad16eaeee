// A loaded module: its variables in memory, and its kernels, which are decoded as they first run.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <unordered_map>
#include <vector>

#include "ptx/module.hpp"
#include "sim/fault.hpp"

namespace lanestep::sim {

struct Code;
class Program;

// A block's shared memory: a reserved part, each variable with a gap after it, the dynamic part.
struct SharedLayout {
  static constexpr std::uint32_t kReserved = 1024;
  static constexpr std::uint32_t kGranule = 128;

  struct Variable {
    std::uint32_t index = 0;  // in ptx::Module::variables
    std::uint32_t offset = 0;
    std::uint32_t size = 0;  // 0 for dynamic ones, which all lie at dynamic_offset
  };
  struct Bounds {
    std::uint32_t begin = 0;
    std::uint32_t end = 0;
  };

  std::vector<Variable> variables;
  std::uint32_t static_size = 0;  // as CUDA counts it, without the gaps
  std::uint32_t dynamic_offset = 0;
  std::vector<Bounds> granules;  // the variable at each kGranule bytes below dynamic_offset

  // ptx::kNone if the kernel cannot reach the variable.
  std::uint32_t offset_of(std::uint32_t variable) const;
};

class Kernel {
 public:
  Kernel(const Program& program, std::uint32_t index);
  ~Kernel();

  const Program& program() const { return program_; }
  std::uint32_t index() const { return index_; }
  // Its parameters, parameter_area and launch bounds are here.
  const ptx::Function& function() const;
  const SharedLayout& shared() const { return shared_; }
  // The .local bytes of the kernel and of the deepest chain of calls, recursion counted once.
  std::uint32_t local_size() const { return local_size_; }
  // The defined functions that it may call, itself first.
  const std::vector<std::uint32_t>& reachable() const { return reachable_; }

  // Decodes on first use. Any thread may call it.
  const Code& code(std::uint32_t function) const;

  // The compiled tier's state for this kernel.
  mutable std::shared_ptr<struct CompiledKernel> compiled;

 private:
  const Program& program_;
  std::uint32_t index_;
  std::vector<std::uint32_t> reachable_;
  SharedLayout shared_;
  std::uint32_t local_size_ = 0;
  mutable std::mutex mutex_;
  mutable std::vector<std::atomic<const Code*>> codes_;
};

struct Placement {
  DeviceAddress address;
  std::uint8_t* data = nullptr;  // zeroed; null for a texture or surface, whose address is a handle
};

struct ProgramOptions {
  // Allocates and maps a .global, .const or .tex variable; the program then initialises it.
  std::function<Placement(const ptx::Variable& variable)> place;
  // The value of a pointer to a function. By default, distinct addresses in address_map::kCode.
  std::function<CodeAddress(std::uint32_t function)> function_address;
};

class Program {
 public:
  Program(std::shared_ptr<const ptx::Module> module, const ProgramOptions& options);
  ~Program();

  const ptx::Module& module() const { return *module_; }
  const std::shared_ptr<const ptx::Module>& shared_module() const { return module_; }
  // Lives as long as the program. Any thread may call it.
  const Kernel& kernel(std::uint32_t function) const;

  // Null for a shared variable: see Kernel::shared.
  DeviceAddress variable_address(std::uint32_t variable) const { return variables_[variable]; }
  CodeAddress function_address(std::uint32_t function) const { return functions_[function]; }
  // ptx::kNone if no function starts there.
  std::uint32_t function_at(CodeAddress address) const;

  // Only while the engine is paused. See EngineOptions::on_breakpoint.
  void set_breakpoint(CodePlace place, bool enabled);
  const std::vector<std::uint8_t>& breakpoints(std::uint32_t function) const {
    return breakpoints_[function];
  }

  // "fill(int*) at app.cu:12", or the PTX line when there is no source line.
  std::string describe(CodePlace place) const;
  // The same for the innermost line of a call stack that is not in the toolkit's headers.
  std::string describe_for_user(std::span<const CodePlace> stack) const;

 private:
  void initialise(const ptx::Variable& variable, std::uint8_t* data) const;

  std::shared_ptr<const ptx::Module> module_;
  std::vector<DeviceAddress> variables_;
  std::vector<CodeAddress> functions_;
  std::unordered_map<CodeAddress, std::uint32_t> functions_by_address_;
  std::vector<std::vector<std::uint8_t>> breakpoints_;
  mutable std::mutex mutex_;
  mutable std::unordered_map<std::uint32_t, std::unique_ptr<Kernel>> kernels_;
};

}  // namespace lanestep::sim
