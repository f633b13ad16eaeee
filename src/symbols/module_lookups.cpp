// Module's questions about scopes and names.
#include <algorithm>

#include "symbols/module.hpp"
#include "symbols/names.hpp"

namespace lanestep::symbols {
namespace {

// The scopes in which C++ looks for a name used in the function: "a::b", "a" and "".
std::vector<std::string> enclosing_scopes(const Function* function) {
  std::vector<std::string> scopes{""};
  if (function == nullptr) return scopes;
  const std::string name = function->name();
  const std::vector<std::string_view> parts = split_scopes(name);
  for (std::size_t i = 0; i + 1 < parts.size(); ++i) {
    if (parts[i] == "(anonymous namespace)") continue;
    scopes.insert(scopes.begin(), join_scopes(scopes.front(), parts[i]));
  }
  return scopes;
}

// The variables that code at `address` can name, the innermost first.
std::vector<const Variable*> locals_at(const Module& module, CodeAddress address,
                                       bool through_inlined_calls) {
  std::vector<const Variable*> locals;
  const std::vector<const Scope*> scopes = module.scopes_at(address);
  for (auto scope = scopes.rbegin(); scope != scopes.rend(); ++scope) {
    const FunctionInfo& info = module.info(*module.function_at(address));
    for (const std::uint32_t index : (*scope)->variables) locals.push_back(&info.variables[index]);
    if (!(*scope)->inlined_name.empty() && !through_inlined_calls) break;
  }
  return locals;
}

// A thunk's name ends as its function's does. The base forms C2 and D2 call C1 and D1.
bool is_forwarder_of(std::string_view name, std::string_view target) {
  if (name.starts_with("_ZT")) return target.starts_with("_ZN") && name.ends_with(target.substr(2));
  const auto [own, other] = std::ranges::mismatch(name, target);
  return name.size() == target.size() && own != name.end() && own != name.begin() &&
         (own[-1] == 'C' || own[-1] == 'D') && *own == '2' && *other == '1' &&
         std::equal(own + 1, name.end(), other + 1);
}

}  // namespace

const Function* Module::forwarded_to(const Function& function) const {
  if (!info(function).rows.empty()) return nullptr;
  for (const Function& other : functions()) {
    if (is_forwarder_of(function.symbol, other.symbol) && !info(other).rows.empty()) return &other;
  }
  return nullptr;
}

std::vector<const Scope*> Module::scopes_at(CodeAddress address) const {
  const Function* function = function_at(address);
  if (function == nullptr) return {};
  std::vector<const Scope*> scopes{&info(*function).scope};
  while (true) {
    const std::vector<Scope>& children = scopes.back()->children;
    const auto inner =
        std::ranges::find_if(children, [=](const Scope& scope) { return scope.contains(address); });
    if (inner == children.end()) return scopes;
    scopes.push_back(&*inner);
  }
}

std::vector<SourceFrame> Module::source_frames(CodeAddress address) const {
  const Function* function = function_at(address);
  if (function == nullptr) return {};
  const LineRow* row = row_at(address);
  SourcePosition position = row != nullptr ? row->position : SourcePosition{};
  std::vector<SourceFrame> frames;
  const auto add = [&](std::string name) {
    frames.push_back({std::move(name),
                      position.file == kNone ? "" : info().files[position.file].path, position.line,
                      position.column});
  };
  const std::vector<const Scope*> scopes = scopes_at(address);
  for (auto scope = scopes.rbegin(); scope != scopes.rend(); ++scope) {
    if ((*scope)->inlined_name.empty()) continue;
    add((*scope)->inlined_name);
    position = (*scope)->call_site;
  }
  add(function->name());
  return frames;
}

const Variable* Module::find_variable(std::string_view name, CodeAddress address) const {
  for (const Variable* local : locals_at(*this, address, false)) {
    if (local->name == name) return local;
  }
  const bool is_global = name.starts_with("::");
  if (is_global) name.remove_prefix(2);
  const Function* function = function_at(address);
  const std::uint32_t unit = function != nullptr ? info(*function).unit : 0;
  for (const std::string& scope : enclosing_scopes(is_global ? nullptr : function)) {
    const std::string wanted = join_scopes(scope, name);
    // The last of that name, but another unit's only if this one has none.
    const Variable* found = nullptr;
    for (const Variable& each : info().variables) {
      if (!wanted.ends_with(each.name) || join_scopes(each.scope, each.name) != wanted) continue;
      if (found == nullptr || found->unit != unit || each.unit == unit) found = &each;
    }
    if (found != nullptr) return found;
  }
  return nullptr;
}

const Variable* Module::variable_in_register(std::string_view name, CodeAddress address) const {
  for (const Variable* local : locals_at(*this, address, true)) {
    for (const Location& location : copies(*local, address)) {
      for (const Piece& piece : location) {
        if (piece.kind == Piece::Kind::InRegister && piece.reg.name == name) return local;
      }
    }
  }
  return nullptr;
}

}  // namespace lanestep::symbols
