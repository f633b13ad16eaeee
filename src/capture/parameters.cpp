// A kernel's parameters get their types from the best there is: debug information, a mangled
// name, or PTX's own types, which do not tell a pointer from a number.
#include "capture/element.hpp"
#include "capture/kernel_code.hpp"
#include "ptx/module.hpp"
#include "support/demangle.hpp"
#include "symbols/module.hpp"

namespace lanestep::capture {
namespace {

using Form = TypedParameter::Form;

bool is_const(const symbols::Type& type) {
  return type.kind == symbols::TypeKind::Const || (&type != &type.bare() && is_const(*type.target));
}

void set_element(TypedParameter& parameter, const Element* element) {
  parameter.element = element != nullptr ? element->name : "";
  if (parameter.form == Form::Pointer) return;
  const bool is_number = element != nullptr && element->size == parameter.size;
  parameter.form = is_number ? Form::Number : Form::Aggregate;
}

bool describe_by_debug_information(std::vector<TypedParameter>& parameters,
                                   const std::shared_ptr<const ptx::Module>& ptx,
                                   std::string_view symbol) {
  const auto module = symbols::Module::from_ptx(ptx);
  const symbols::Function* kernel = module->find_function(symbol);
  if (module->detail() != symbols::Detail::Variables || kernel == nullptr) return false;
  const symbols::FunctionInfo& info = module->info(*kernel);
  std::vector<const symbols::Variable*> variables;
  for (const std::uint32_t index : info.scope.variables) {
    const symbols::Variable& variable = info.variables[index];
    if (variable.is_parameter && variable.type != nullptr) variables.push_back(&variable);
  }
  if (variables.size() != parameters.size()) return false;
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    TypedParameter& parameter = parameters[index];
    const symbols::Type* type = variables[index]->type;
    parameter.name = variables[index]->name;
    parameter.type = type->spelling();
    parameter.fields = fields_of(*type, parameter.name);
    const symbols::TypeKind kind = type->bare().kind;
    if (kind == symbols::TypeKind::Pointer || kind == symbols::TypeKind::Reference) {
      type = type->bare().target;
      parameter.form = Form::Pointer;
      parameter.target = layout_of(*type);
      parameter.points_to_const = is_const(*type);
    }
    set_element(parameter, layout_of(*type).element);
  }
  return true;
}

// "void f<int>(float const*, P<1, 2>)" gives the two types.
std::vector<std::string> types_in(const std::string& signature) {
  std::vector<std::string> types;
  int depth = 0;
  for (std::size_t end = signature.size(), at = end; signature.ends_with(')') && at-- > 0;) {
    const char letter = signature[at];
    depth += static_cast<int>(letter == ')' || letter == '>') -
             static_cast<int>(letter == '(' || letter == '<');
    if (depth != 0 && (depth != 1 || letter != ',')) continue;
    const std::size_t start = at + (letter == ',' ? 2 : 1);
    types.insert(types.begin(), signature.substr(start, end - 1 - start));
    if (depth == 0) break;
    end = at + 1;
  }
  return types;
}

bool describe_by_name(std::vector<TypedParameter>& parameters, const std::string& symbol) {
  const std::vector<std::string> types = types_in(demangle(symbol));
  if (types.size() != parameters.size()) return false;
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    TypedParameter& parameter = parameters[index];
    std::string_view type = parameter.type = types[index];
    if (type.ends_with('*')) parameter.form = Form::Pointer;
    parameter.points_to_const = type.ends_with(" const*") || type.ends_with(" const volatile*");
    for (const std::string_view suffix : {"*", " volatile", " const"}) {
      if (type.ends_with(suffix)) type.remove_suffix(suffix.size());
    }
    // An enumeration cannot be told from a structure, so PTX's type stands.
    const Element* element = element_named(type);
    if (element != nullptr || parameter.form == Form::Pointer) set_element(parameter, element);
  }
  return true;
}

TypedParameter described_by_ptx(const ptx::Variable& variable) {
  TypedParameter parameter{{.offset = variable.offset, .size = variable.size}};
  parameter.is_untyped = ptx::kind_of(variable.type) == ptx::TypeKind::Bits;
  if (variable.size != ptx::size_of(variable.type)) {
    parameter.form = Form::Aggregate;
  } else if (ptx::is_float(variable.type)) {
    set_element(parameter, find_element('f', variable.size));
  }
  return parameter;
}

}  // namespace

std::vector<TypedParameter> parameters_of(const std::shared_ptr<const ptx::Module>& module,
                                          const ptx::Function& kernel) {
  std::vector<TypedParameter> parameters;
  for (const ptx::Variable& variable : kernel.parameters()) {
    parameters.push_back(described_by_ptx(variable));
  }
  if (!describe_by_debug_information(parameters, module, kernel.name)) {
    describe_by_name(parameters, std::string(kernel.name));
  }
  return parameters;
}

}  // namespace lanestep::capture
