#include "symbols/read/dwarf_reader.hpp"

#include <dwarf.h>

#include <algorithm>

#include "support/error.hpp"
#include "symbols/names.hpp"
#include "symbols/read/dwarf_locations.hpp"
#include "symbols/read/dwarf_types.hpp"

namespace lanestep::symbols {
namespace {

constexpr unsigned kDeepestScope = 1000;

std::vector<CodeRange> ranges_of(Dwarf_Die& die) {
  std::vector<CodeRange> ranges;
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  for (std::ptrdiff_t at = 0; (at = dwarf_ranges(&die, at, &base, &start, &end)) > 0;) {
    ranges.push_back({{start}, {end}});
  }
  return ranges;
}

bool is_static(const Variable& variable) {
  if (variable.location.size() != 1) return false;
  const Piece& piece = variable.location.front();
  return piece.in_memory() && piece.space != Space::Local && piece.space != Space::Generic;
}

class UnitReader {
 public:
  UnitReader(Dwarf_Die unit, const ModuleReader& module, const SymbolTokens& tokens,
             const FileLookup& files, DebugInfo& info)
      : unit_(unit),
        module_(module),
        tokens_(tokens),
        files_(files),
        info_(info),
        types_(info.types) {}

  void read() {
    if (!info_.units.back().main_file.empty()) {
      info_.units.push_back({.first_type = info_.types.size()});
    }
    info_.units.back().main_file = string_attribute(unit_, DW_AT_name);
    info_.units.back().directory = string_attribute(unit_, DW_AT_comp_dir);
    read_declarations(unit_, 0);
  }

 private:
  std::uint32_t unit_index() const { return static_cast<std::uint32_t>(info_.units.size() - 1); }

  void read_declarations(Dwarf_Die& parent, unsigned depth) {
    for (Dwarf_Die& die : children_of(parent)) {
      const int tag = dwarf_tag(&die);
      if (tag == DW_TAG_subprogram) {
        read_function(die);
      } else if (tag == DW_TAG_variable) {
        add_variable(read_variable(die), info_.variables);
      } else if (tag == DW_TAG_namespace && depth < kDeepestScope) {
        read_declarations(die, depth + 1);
      } else {
        types_.read(die);
      }
    }
  }

  void read_function(Dwarf_Die& die) {
    const std::vector<CodeRange> ranges = ranges_of(die);
    const Function* function = ranges.empty() ? nullptr : module_.function_at(ranges.front().start);
    if (function == nullptr) return;
    FunctionInfo& info = info_.functions[function->index];
    if (info.return_type != nullptr) return;
    info.return_type = types_.type_of(die);
    info.unit = unit_index();
    const SourcePosition declared = position_of(die, DW_AT_decl_file, DW_AT_decl_line);
    if (declared.file != kNone) info.declared = declared;
    info.scope.children.clear();
    code_ = function->code;
    variables_ = &info.variables;
    read_scope(die, info.scope, 0);
  }

  void read_scope(Dwarf_Die& parent, Scope& scope, unsigned depth) {
    if (depth > kDeepestScope) throw_bad_input("its DWARF nests scopes too deeply");
    for (Dwarf_Die& die : children_of(parent)) {
      const int tag = dwarf_tag(&die);
      if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter) {
        add_local(read_variable(die), scope);
      } else if (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) {
        read_inner_scope(die, scope, depth + 1);
      }
    }
    if (dwarf_tag(&parent) == DW_TAG_lexical_block) return;
    if (auto origin = die_attribute(parent, DW_AT_abstract_origin)) {
      inherit_statics(*origin, scope, depth);
    }
  }

  void read_inner_scope(Dwarf_Die& die, Scope& parent, unsigned depth) {
    Scope scope{.ranges = ranges_of(die)};
    const bool is_call = dwarf_tag(&die) == DW_TAG_inlined_subroutine;
    if (scope.ranges.empty() && !is_call) return read_scope(die, parent, depth);
    std::erase_if(scope.ranges, [this](const CodeRange& range) {
      return range.start >= range.end || range.start < code_.start || range.end > code_.end;
    });
    if (scope.ranges.empty()) return;
    if (is_call) {
      const std::string symbol = linkage_name(die);
      scope.inlined_name =
          symbol.empty() ? string_attribute(die, DW_AT_name) : function_name(symbol);
      scope.call_site = position_of(die, DW_AT_call_file, DW_AT_call_line);
    }
    read_scope(die, scope, depth);
    parent.children.push_back(std::move(scope));
  }

  // An inlined function's static and shared variables are listed only with its abstract form.
  void inherit_statics(Dwarf_Die& origin, Scope& scope, unsigned depth) {
    for (Dwarf_Die& die : children_of(origin)) {
      if (dwarf_tag(&die) == DW_TAG_lexical_block && depth < kDeepestScope) {
        inherit_statics(die, scope, depth + 1);
      } else if (dwarf_tag(&die) == DW_TAG_variable) {
        Variable variable = read_variable(die);
        if (is_static(variable)) add_local(std::move(variable), scope);
      }
    }
  }

  Variable read_variable(Dwarf_Die& die) {
    QualifiedName name = source_name(string_attribute(die, DW_AT_name));
    Variable variable{.name = std::move(name.name),
                      .scope = std::move(name.scope),
                      .type = types_.type_of(die),
                      .declared = position_of(die, DW_AT_decl_file, DW_AT_decl_line),
                      .is_parameter = dwarf_tag(&die) == DW_TAG_formal_parameter,
                      .unit = unit_index()};
    read_locations(die, tokens_, variable);
    return variable;
  }

  static bool add_variable(Variable variable, std::vector<Variable>& variables) {
    if (variable.name.empty() || variable.name.starts_with("vtable for ")) return false;
    variable.index = static_cast<std::uint32_t>(variables.size());
    variables.push_back(std::move(variable));
    return true;
  }

  void add_local(Variable variable, Scope& scope) {
    variable.scope.clear();
    // See client/nvrtc/numba_ir.hpp.
    variable.is_copy = is_numba_ && variable.location.size() == 1 &&
                       variable.location.front().space == Space::Local;
    if (add_variable(std::move(variable), *variables_)) {
      scope.variables.push_back(variables_->back().index);
    }
  }

  SourcePosition position_of(Dwarf_Die& die, unsigned file, unsigned line) {
    return {files_(unit_, number_attribute(die, file).value_or(0)),
            static_cast<std::uint32_t>(number_attribute(die, line).value_or(0))};
  }

  Dwarf_Die unit_;
  const ModuleReader& module_;
  const SymbolTokens& tokens_;
  const FileLookup& files_;
  DebugInfo& info_;
  TypeReader types_;
  bool is_numba_ = string_attribute(unit_, DW_AT_producer).ends_with("(Numba)");
  // Of the function being read.
  CodeRange code_;
  std::vector<Variable>* variables_ = nullptr;
};

}  // namespace

void read_dwarf(const DwarfImage& image, const ModuleReader& module, const SymbolTokens& tokens,
                const FileLookup& files, DebugInfo& info) {
  Dwarf_CU* unit = nullptr;
  Dwarf_Die die;
  int status = 0;
  while ((status = dwarf_get_units(image.get(), unit, &unit, nullptr, nullptr, &die, nullptr)) ==
         0) {
    if (die.addr != nullptr) UnitReader(die, module, tokens, files, info).read();
  }
  if (status < 0) throw_bad_input(std::string("its DWARF is damaged: ") + dwarf_errmsg(-1));
}

}  // namespace lanestep::symbols
