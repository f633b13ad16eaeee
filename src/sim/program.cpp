#include "sim/program.hpp"

#include <fmt/format.h>

#include <cstring>

#include "support/address_map.hpp"
#include "support/demangle.hpp"
#include "support/toolkit_files.hpp"

namespace lanestep::sim {
namespace {

std::string function_at_line(std::string_view name, std::string_view path, std::uint32_t line) {
  return fmt::format("{} at {}:{}", name, path.substr(path.rfind('/') + 1), line);
}

}  // namespace

Program::Program(std::shared_ptr<const ptx::Module> module, const ProgramOptions& options)
    : module_(std::move(module)), breakpoints_(module_->functions.size()) {
  constexpr std::uint64_t kFunctionSpacing = 16;
  for (std::uint32_t index = 0; index < module_->functions.size(); ++index) {
    const CodeAddress address =
        options.function_address
            ? options.function_address(index)
            : CodeAddress{address_map::kCode.start + (index + 1) * kFunctionSpacing};
    functions_.push_back(address);
    if (module_->functions[index].is_defined || !functions_by_address_.contains(address)) {
      functions_by_address_[address] = index;
    }
  }
  std::vector<Placement> placements;
  for (const ptx::Variable& variable : module_->variables) {
    placements.push_back(variable.space == ptx::Space::Shared ? Placement{}
                                                              : options.place(variable));
    variables_.push_back(placements.back().address);
  }
  for (std::size_t index = 0; index < placements.size(); ++index) {
    if (placements[index].data) initialise(module_->variables[index], placements[index].data);
  }
}

Program::~Program() = default;

void Program::initialise(const ptx::Variable& variable, std::uint8_t* data) const {
  std::copy_n(variable.initial.begin(),
              std::min<std::uint64_t>(variable.initial.size(), variable.size), data);
  for (const ptx::Relocation& relocation : variable.relocations) {
    if (relocation.offset + relocation.size > variable.size) continue;
    std::uint64_t value = relocation.addend;
    if (relocation.kind == ptx::Relocation::Kind::Variable)
      value += variables_[relocation.index].value;
    if (relocation.kind == ptx::Relocation::Kind::Function)
      value += functions_[relocation.index].value;
    value >>= relocation.shift;
    std::memcpy(data + relocation.offset, &value, std::min<std::size_t>(relocation.size, 8));
  }
}

const Kernel& Program::kernel(std::uint32_t function) const {
  const std::lock_guard lock(mutex_);
  auto& kernel = kernels_[function];
  if (!kernel) kernel = std::make_unique<Kernel>(*this, function);
  return *kernel;
}

std::uint32_t Program::function_at(CodeAddress address) const {
  const auto found = functions_by_address_.find(address);
  return found == functions_by_address_.end() ? ptx::kNone : found->second;
}

void Program::set_breakpoint(CodePlace place, bool enabled) {
  auto& flags = breakpoints_.at(place.function);
  flags.resize(module_->functions[place.function].instructions.size() + 1);
  flags.at(place.instruction) = enabled ? 1 : 0;
  if (!enabled && std::find(flags.begin(), flags.end(), 1) == flags.end()) flags.clear();
}

std::string Program::describe(CodePlace place) const {
  const ptx::Function& function = module_->functions[place.function];
  const std::string name = demangle(std::string(function.name));
  if (place.instruction >= function.instructions.size()) return name;
  const ptx::Instruction& instruction = function.instructions[place.instruction];
  if (instruction.location != ptx::kNone) {
    const ptx::Location& location = function.locations[instruction.location];
    const auto& files = module_->units[function.unit].files;
    if (const auto file = files.find(location.file); file != files.end() && location.line != 0) {
      return function_at_line(name, file->second, location.line);
    }
  }
  return fmt::format("{} at PTX line {}", name, instruction.line);
}

std::string Program::describe_for_user(std::span<const CodePlace> stack) const {
  for (const CodePlace place : stack) {
    const ptx::Function& function = module_->functions[place.function];
    if (place.instruction >= function.instructions.size()) continue;
    const auto& files = module_->units[function.unit].files;
    for (std::uint32_t index = function.instructions[place.instruction].location;
         index != ptx::kNone; index = function.locations[index].inlined_at) {
      const ptx::Location& location = function.locations[index];
      const auto file = files.find(location.file);
      if (file != files.end() && location.line != 0 && !is_toolkit_file(file->second))
        return function_at_line(demangle(std::string(function.name)), file->second, location.line);
    }
  }
  return describe(stack.front());
}

}  // namespace lanestep::sim
