#include "capture/kernel_code.hpp"

#include <set>

#include "capture/kernel_lookup.hpp"
#include "ptx/module.hpp"
#include "ptx/table.hpp"
#include "support/toolkit_files.hpp"

namespace lanestep::capture {

KernelCode::KernelCode(std::shared_ptr<const ptx::Module> module, const std::string& name,
                       const std::string& where)
    : module_(std::move(module)), kernel_(&find_kernel(*module_, name, where)) {
  std::vector<bool> seen(module_->functions.size());
  examine(*kernel_, seen);
  for (std::size_t index = 0; calls_through_pointers_ && index < seen.size(); ++index) {
    if (!module_->functions[index].is_kernel) examine(module_->functions[index], seen);
  }
}

void KernelCode::examine(const ptx::Function& function, std::vector<bool>& seen) {
  const std::size_t index = &function - module_->functions.data();
  if (seen[index]) return;
  seen[index] = true;
  calls_malloc_ |= !function.is_defined && function.name.ends_with("malloc");
  for (const ptx::Instruction& instruction : function.instructions) {
    if (instruction.opcode == ptx::Opcode::Unknown) continue;
    uses_textures_ |= ptx::family_of(instruction.opcode) == ptx::Family::Image;
    uses_tensor_maps_ |= ptx::spelling(instruction.opcode).find("tensor") != std::string::npos;
    calls_through_pointers_ |=
        instruction.opcode == ptx::Opcode::Call &&
        function.operands_of(instruction)[1].kind == ptx::OperandKind::Register;
  }
  for (const ptx::Operand& operand : function.operands) {
    if (operand.kind == ptx::OperandKind::Function)
      examine(module_->functions[operand.index], seen);
  }
}

std::string KernelCode::symbol() const { return std::string(kernel_->name); }

std::vector<TypedParameter> KernelCode::parameters() const {
  return parameters_of(module_, *kernel_);
}

std::vector<std::string_view> KernelCode::ptx() const {
  std::vector<std::string_view> texts;
  for (const ptx::Unit& unit : module_->units) texts.emplace_back(*unit.text);
  return texts;
}

std::string KernelCode::target() const { return std::string(module_->units[kernel_->unit].target); }

bool KernelCode::is_debug_build() const { return module_->units[kernel_->unit].debug; }

std::vector<std::string> KernelCode::source_paths() const {
  std::set<std::pair<std::uint32_t, std::uint32_t>> used;
  for (const ptx::Function& function : module_->functions) {
    for (const ptx::Location& location : function.locations)
      used.emplace(function.unit, location.file);
  }
  std::set<std::string> paths;
  for (const auto& [unit, number] : used) {
    const auto& files = module_->units[unit].files;
    const auto file = files.find(number);
    if (file != files.end() && !is_toolkit_file(file->second)) paths.insert(file->second);
  }
  return {paths.begin(), paths.end()};
}

std::vector<ModuleVariable> KernelCode::variables() const { return variables_of(module_); }

}  // namespace lanestep::capture
