// A module's variables get their types from debug information, or else from PTX.
#include <map>
#include <set>

#include "capture/kernel_code.hpp"
#include "capture/output_names.hpp"
#include "ptx/module.hpp"
#include "symbols/module.hpp"

namespace lanestep::capture {
namespace {

std::map<std::string_view, const symbols::Type*> types_by_symbol(const symbols::Module& module) {
  std::map<std::string_view, const symbols::Type*> types;
  if (module.detail() != symbols::Detail::Variables) return types;
  const auto add = [&](const std::vector<symbols::Variable>& variables) {
    for (const symbols::Variable& variable : variables) {
      if (variable.type == nullptr || variable.location.size() != 1) continue;
      const symbols::Piece& place = variable.location.front();
      if (place.kind == symbols::Piece::Kind::AtSymbol && !place.symbol.in_frame) {
        types[place.symbol.name] = variable.type;
      }
    }
  };
  add(module.info().variables);
  // For their static variables.
  for (const symbols::FunctionInfo& function : module.info().functions) add(function.variables);
  return types;
}

Layout layout_in_ptx(const ptx::Variable& variable) {
  if (ptx::kind_of(variable.type) == ptx::TypeKind::Bits) return {};
  const bool is_signed = ptx::kind_of(variable.type) == ptx::TypeKind::Signed;
  const char integer = is_signed ? 'i' : 'u';
  const Element* element =
      find_element(ptx::is_float(variable.type) ? 'f' : integer, ptx::size_of(variable.type));
  if (element == nullptr) return {};
  Layout layout{variable.size, element};
  if (variable.size > element->size) layout.shape = {variable.size / element->size};
  return layout;
}

}  // namespace

std::vector<ModuleVariable> variables_of(const std::shared_ptr<const ptx::Module>& module) {
  const auto described = symbols::Module::from_ptx(module);
  const auto types = types_by_symbol(*described);
  std::vector<ModuleVariable> found;
  std::set<std::string_view> names;
  for (const ptx::Variable& variable : module->variables) {
    const bool in_memory =
        variable.space == ptx::Space::Global || variable.space == ptx::Space::Const;
    if (!in_memory || variable.size == 0 || !names.insert(variable.name).second) continue;
    ModuleVariable& one = found.emplace_back(
        ModuleVariable{std::string(variable.name), variable.size, variable.initial});
    for (const ptx::Relocation& relocation : variable.relocations) {
      if (relocation.kind == ptx::Relocation::Kind::Function) {
        one.function_pointers.push_back({relocation.offset, relocation.size});
      }
    }
    const auto type = types.find(variable.name);
    if (type == types.end() || type->second->bare().size != variable.size) {
      one.layout = layout_in_ptx(variable);
      continue;
    }
    one.layout = layout_of(*type->second);
    one.fields = fields_of(*type->second, name_in_source(one.symbol)).value_or(one.fields);
  }
  return found;
}

}  // namespace lanestep::capture
