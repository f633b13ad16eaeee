#include "debug/expression/name_lookup.hpp"

#include <algorithm>

#include "symbols/names.hpp"

namespace lanestep::debug::expression {
namespace {

// Whether `name` is `full`, perhaps without its outer scopes.
bool names_scoped(std::string_view name, const std::string& full) {
  return ("::" + full)
      .ends_with(name.starts_with("::") ? std::string(name) : "::" + std::string(name));
}

}  // namespace

std::optional<Operand> find_member(const Operand& whole, std::string_view name) {
  const Type& type = whole.type->bare();
  if (type.kind != TypeKind::Struct && type.kind != TypeKind::Union) return std::nullopt;
  for (const symbols::Member& part : type.members) {
    if (part.name == name) return member(whole, part);
  }
  for (const symbols::Member& part : type.members) {
    if (!part.name.empty() || &part.type->bare() == &type) continue;
    if (auto inner = find_member(member(whole, part), name)) return inner;
  }
  return std::nullopt;
}

Operand NameLookup::operand_of(const symbols::Variable& found) const {
  return variable(*found.type, module_.copies(found, address_));
}

std::optional<Operand> NameLookup::find_value(std::string_view name, Program& program) const {
  const symbols::Variable* found = module_.find_variable(name, address_);
  const bool is_local =
      found != nullptr && std::ranges::none_of(module_.info().variables,
                                               [=](const auto& each) { return &each == found; });
  const symbols::Variable* self = module_.find_variable("this", address_);
  if (!is_local && self != nullptr) {
    if (auto field = find_member(dereference(value_of(operand_of(*self), program)), name))
      return field;
  }
  return found != nullptr ? operand_of(*found) : find_enumerator(name);
}

std::optional<Operand> NameLookup::find_enumerator(std::string_view name) const {
  std::optional<Operand> found;
  std::int64_t value = 0;
  for (const Type& type : module_.info().types) {
    for (const symbols::Enumerator& each : type.enumerators) {
      if (!name.ends_with(each.name)) continue;
      const bool matches =
          (name != each.name &&
           names_scoped(name, symbols::join_scopes(type.spelling(), each.name))) ||
          (!type.is_scoped && names_scoped(name, symbols::join_scopes(type.scope, each.name)));
      if (!matches) continue;
      // Two of one name are left to GDB, which knows more of scopes.
      if (found && value != each.value) return std::nullopt;
      value = each.value;
      found = constant(type, decode(static_cast<std::uint64_t>(value), type));
    }
  }
  return found;
}

const Type* NameLookup::find_type(std::string_view name) const {
  if (module_.find_variable(name, address_) != nullptr) return nullptr;
  const symbols::DebugInfo& info = module_.info();
  // The code's own unit first: another may have a different type of that name.
  const symbols::Function* function = module_.function_at(address_);
  const std::size_t first =
      info.units[function != nullptr ? module_.info(*function).unit : 0].first_type;
  for (std::size_t step = 0; step < info.types.size(); ++step) {
    const Type& type = info.types[(first + step) % info.types.size()];
    if (!type.name.empty() && name.ends_with(type.name) && names_scoped(name, type.spelling()))
      return &type;
  }
  return nullptr;
}

}  // namespace lanestep::debug::expression
