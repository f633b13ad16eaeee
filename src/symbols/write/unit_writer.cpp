#include "symbols/write/unit_writer.hpp"

#include <dwarf.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "support/demangle.hpp"
#include "support/files.hpp"
#include "support/provided_sources.hpp"
#include "symbols/names.hpp"
#include "symbols/window_layout.hpp"
#include "symbols/write/line_writer.hpp"
#include "symbols/write/type_writer.hpp"

namespace lanestep::symbols {
namespace {

// GDB takes the end of a prologue from the line table only if the producer starts with "clang ".
constexpr std::string_view kProducer = "clang -style line tables, rewritten by lanestep";

// Of `path`, which may come from anyone, only the last part is used.
std::string write_copy(const std::string& path, const std::string& text,
                       const std::string& source_folder) {
  const std::string folder =
      fmt::format("{}/{:08x}", source_folder, std::hash<std::string>()(text) & 0xffff'ffff);
  std::string name = path.substr(path.rfind('/') + 1);
  if (name.find_first_not_of('.') == std::string::npos) name = "source";
  ::mkdir(source_folder.c_str(), S_IRWXU);
  ::mkdir(folder.c_str(), S_IRWXU);
  write_file_atomically(folder + '/' + name, text);
  return folder + '/' + name;
}

std::filesystem::path main_path(const SourceUnit& unit) {
  return (std::filesystem::path(unit.directory) / unit.main_file).lexically_normal();
}

// In DebugInfo::files; kNone if no line of it has code.
std::uint32_t main_file_of(const SourceUnit& unit, const DebugInfo& info) {
  const auto found = std::ranges::find(info.files, main_path(unit), [](const SourceFile& file) {
    return std::filesystem::path(file.path).lexically_normal();
  });
  return found == info.files.end() ? kNone : static_cast<std::uint32_t>(found - info.files.begin());
}

std::vector<std::string> paths_for_gdb(const DebugInfo& info, const std::string& source_folder) {
  std::vector<std::string> paths;
  for (const SourceFile& file : info.files) {
    if (!file.text.empty() && !source_folder.empty()) {
      ::mkdir(source_folder.c_str(), S_IRWXU);
      paths.push_back(std::filesystem::path(source_folder) / file.path);
      write_file_atomically(paths.back(), file.text);
    } else if (const std::string* text = provided_source(file.path);
               text != nullptr && !source_folder.empty()) {
      paths.push_back(write_copy(file.path, *text, source_folder));
    } else {
      paths.push_back(file.path);
    }
  }
  return paths;
}

// Reads the word whose address `operations` leave: an address, or 0 for no value.
Bytes location_through_word(ByteWriter operations, std::uint64_t size) {
  ByteWriter missing;
  missing.append(Bytes{DW_OP_drop, DW_OP_piece});
  // GDB crashes on a condition that has a piece of no size, such as an array of unknown length.
  missing.write_uleb(std::max<std::uint64_t>(size, 1));
  operations.append(Bytes{DW_OP_deref, DW_OP_dup, DW_OP_bra});
  operations.write(static_cast<std::int16_t>(missing.size()));
  operations.append(missing.view());
  return operations.take();
}

bool is_dynamic_shared(const Variable& variable) {
  const Type& type = variable.type->bare();
  return type.kind == TypeKind::Array && type.count == 0 && variable.location.size() == 1 &&
         variable.location.front().space == Space::Shared;
}

class UnitWriter {
 public:
  UnitWriter(const Module& module, std::uint32_t unit, DwarfSections& out)
      : module_(module),
        info_(module.info()),
        unit_(unit),
        out_(out),
        dies_(out.dies),
        types_(out.dies, info_, unit) {
    for (const Function& function : module.functions()) {
      if (module.info(function).unit == unit) functions_.push_back(&function);
    }
  }

  // `paths` stand for DebugInfo::files, and `main_files` has each unit's place in them.
  void write(std::vector<std::string> paths, std::span<const std::uint32_t> main_files) {
    const std::string name = name_main_file(paths, main_files[unit_]);
    // GDB would look for 'b.cu'::name in any unit that lists b.cu.
    for (const std::uint32_t file : main_files) {
      if (file != kNone && file != main_files[unit_] && !has_lines_of(file)) paths[file].clear();
    }
    dies_.begin_unit();
    Die unit(DW_TAG_compile_unit);
    unit.text(DW_AT_producer, kProducer)
        .number(DW_AT_language, DW_LANG_C_plus_plus)
        .text(DW_AT_name, name)
        .text(DW_AT_comp_dir, info_.units[unit_].directory)
        .section_offset(DW_AT_stmt_list, out_.lines.size());
    dies_.open(with_ranges(unit, code()));
    write_line_table(module_, functions_, paths, out_.lines);
    write_module_variables();
    for (const Function* function : functions_) write_function(*function);
    // These make GDB's index know the names that exist only inlined.
    for (const std::string& inlined : inlined_names_) {
      dies_.leaf(
          Die(DW_TAG_subprogram).text(DW_AT_name, inlined).number(DW_AT_inline, DW_INL_inlined));
    }
    types_.write_all();
    dies_.close();
    dies_.end_unit();
  }

 private:
  // The main file keeps the name that the compiler was given, as the host's half of it does.
  std::string name_main_file(std::vector<std::string>& paths, std::uint32_t file) const {
    const std::string& given = info_.units[unit_].main_file;
    if (given.empty()) return paths.empty() ? "device code" : paths.front();
    if (file == kNone) return given;
    if (paths[file] == info_.files[file].path) paths[file] = given;
    return paths[file];
  }

  bool has_lines_of(std::uint32_t file) const {
    return std::ranges::any_of(functions_, [&](const Function* function) {
      return std::ranges::any_of(module_.info(*function).rows,
                                 [=](const LineRow& row) { return row.position.file == file; });
    });
  }

  std::vector<CodeRange> code() const {
    if (info_.units.size() == 1) return {module_.code()};
    std::vector<CodeRange> ranges;
    ranges.reserve(functions_.size());
    for (const Function* function : functions_) ranges.push_back(function->code);
    return ranges;
  }

  Die& with_ranges(Die& die, const std::vector<CodeRange>& ranges) {
    if (ranges.size() == 1) {
      return die.address(DW_AT_low_pc, ranges.front().start.value)
          .number(DW_AT_high_pc, ranges.front().size());
    }
    die.section_offset(DW_AT_ranges, out_.ranges.size());
    for (const CodeRange& range : ranges) {
      out_.ranges.write(range.start - module_.code().start);
      out_.ranges.write(range.end - module_.code().start);
    }
    out_.ranges.write(std::array<std::uint64_t, 2>{});
    return die;
  }

  static Die& with_position(Die& die, SourcePosition position, unsigned file = DW_AT_decl_file,
                            unsigned line = DW_AT_decl_line) {
    if (position.file == kNone) return die;
    return die.number(file, position.file + 1).number(line, position.line);
  }

  Die variable_die(const Variable& variable, std::string_view name, ByteWriter word) {
    Die die(variable.is_parameter ? DW_TAG_formal_parameter : DW_TAG_variable);
    die.text(DW_AT_name, name)
        .type(is_dynamic_shared(variable) ? types_.dynamic_array_label(variable.type->bare())
                                          : types_.label(variable.type))
        .flag(DW_AT_artificial, name == "this");
    if (variable.index < window_layout::kMostVariables) {
      die.expression(DW_AT_location, location_through_word(std::move(word), variable.type->size));
    }
    return variable.unit == unit_ ? with_position(die, variable.declared) : die;
  }

  // Also those of other units that this one does not hide, or GDB would find the host's stand-ins.
  void write_module_variables() {
    std::map<std::pair<std::string_view, std::string_view>, const Variable*> visible;
    for (const Variable& variable : info_.variables) {
      const Variable*& named = visible[{variable.scope, variable.name}];
      if (named == nullptr || named->unit != unit_) named = &variable;
    }
    for (const Variable& variable : info_.variables) {
      if (variable.unit == unit_ || visible.at({variable.scope, variable.name}) == &variable) {
        write_module_variable(variable);
      }
    }
  }

  void write_module_variable(const Variable& variable) {
    if (variable.location.empty()) return;
    ByteWriter word;
    word.write<std::uint8_t>(DW_OP_const8u);
    word.write(window_layout::module_word(module_, variable));
    types_.in_namespaces(variable.scope, [&](std::string_view classes) {
      dies_.leaf(variable_die(variable, join_scopes(classes, variable.name), word));
    });
  }

  // Even one without lines: GDB would take the module's variables for its locals.
  void write_function(const Function& function) {
    const FunctionInfo& info = module_.info(function);
    const std::string name = function.name();
    const std::string_view own = split_scopes(name).back();
    const std::size_t scope_size = name.size() == own.size() ? 0 : name.size() - own.size() - 2;
    Die die(DW_TAG_subprogram);
    die.text(DW_AT_name, own)
        .text(DW_AT_linkage_name, linkage_name_for_gdb(function))
        .flag(DW_AT_external)
        .type(types_.label(info.return_type));
    with_ranges(with_position(die, info.declared), {function.code});
    types_.in_namespaces(std::string_view(name).substr(0, scope_size),
                         [&](std::string_view) { write_scope(die, info.scope, info); });
  }

  void write_scope(const Die& die, const Scope& scope, const FunctionInfo& info) {
    dies_.open(die);
    for (const std::uint32_t index : scope.variables) {
      ByteWriter word;
      word.write<std::uint8_t>(DW_OP_breg6);
      word.write_sleb(static_cast<std::int64_t>(window_layout::kFirstVariableWord +
                                                index * window_layout::kWordSize));
      const Variable& variable = info.variables[index];
      dies_.leaf(variable_die(variable, variable.name, std::move(word)));
    }
    for (const Scope& child : scope.children) {
      const bool is_call = !child.inlined_name.empty();
      Die inner(is_call ? DW_TAG_inlined_subroutine : DW_TAG_lexical_block);
      if (is_call) {
        inlined_names_.emplace(split_scopes(child.inlined_name).back());
        with_position(inner.text(DW_AT_name, child.inlined_name), child.call_site, DW_AT_call_file,
                      DW_AT_call_line);
      }
      write_scope(with_ranges(inner, child.ranges), child, info);
    }
    dies_.close();
  }

  const Module& module_;
  const DebugInfo& info_;
  std::uint32_t unit_;
  std::vector<const Function*> functions_;
  DwarfSections& out_;
  DieWriter& dies_;
  TypeWriter types_;
  std::set<std::string> inlined_names_;
};

}  // namespace

void write_units(const Module& module, const std::string& source_folder, DwarfSections& out) {
  const std::vector<FunctionInfo>& functions = module.info().functions;
  if (std::ranges::all_of(functions, [](const FunctionInfo& info) { return info.rows.empty(); }))
    return;
  const std::vector<std::string> paths = paths_for_gdb(module.info(), source_folder);
  std::vector<std::uint32_t> main_files;
  for (const SourceUnit& unit : module.info().units) {
    main_files.push_back(main_file_of(unit, module.info()));
  }
  for (std::uint32_t unit = 0; unit < main_files.size(); ++unit) {
    UnitWriter(module, unit, out).write(paths, main_files);
  }
}

std::string linkage_name_for_gdb(const Function& function) {
  const std::string clean = without_compiler_marks(demangle(function.symbol));
  const bool is_mangled = function.symbol.starts_with("_Z");
  if (clean == (is_mangled ? demangle_with_tags(function.symbol) : function.symbol)) {
    return function.symbol;
  }
  // GDB takes a name that is not mangled as it is, so a return type must not lead it.
  const std::size_t start = clean.find(function.name() + "(");
  return start == std::string::npos ? (is_mangled ? function.symbol : clean) : clean.substr(start);
}

}  // namespace lanestep::symbols
