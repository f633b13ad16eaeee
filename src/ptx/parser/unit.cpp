// The top level of a PTX text.
#include <fmt/format.h>

#include <charconv>
#include <cmath>

#include "ptx/optimiser.hpp"
#include "ptx/parser/constant.hpp"
#include "ptx/parser/function.hpp"
#include "support/error.hpp"

namespace lanestep::ptx {
namespace {

class UnitParser {
 public:
  explicit UnitParser(std::string text)
      : module_{.units = {Unit{std::make_shared<std::string>(std::move(text))}}},
        scanner_(*unit().text),
        instructions_(scanner_, names_) {}

  Module parse() {
    if (!scanner_.accept_word(".version")) scanner_.fail_expecting(".version");
    unit().version = std::lround(parse_constant(scanner_).as_double() * 10);
    while (!scanner_.at_end()) parse_directive();
    resolve_names(scanner_, module_, section_names_);
    for (const auto& [alias, original] : aliases_) define_alias(alias, original);
    if (!unit().debug) {
      for (Function& function : module_.functions) {
        fuse_multiplications(function);
        propagate_constants(function);
      }
    }
    return std::move(module_);
  }

 private:
  Unit& unit() { return module_.units.front(); }

  Linkage parse_linkage() {
    if (scanner_.accept_word(".visible")) return Linkage::Visible;
    if (scanner_.accept_word(".weak")) return Linkage::Weak;
    if (scanner_.accept_word(".extern")) return Linkage::Extern;
    return scanner_.accept_word(".common") ? Linkage::Common : Linkage::Internal;
  }

  void parse_directive() {
    if (scanner_.accept(';')) return;
    const Linkage linkage = parse_linkage();
    const char* position = scanner_.position();
    const std::string_view word = scanner_.dotted_word();
    const auto space = find_space(word);
    if (word == "entry" || word == "func") {
      FunctionParser(scanner_, module_, names_, instructions_).parse(word == "entry", linkage);
    } else if (space == Space::Global || space == Space::Const || space == Space::Shared ||
               space == Space::Tex) {
      parse_static_variables(scanner_, *space, linkage, kNone, module_, names_);
    } else if (word == "section") {
      parse_section(scanner_, unit(), section_names_);
    } else if (word == "target") {
      parse_target();
    } else if (word == "address_size") {
      if (parse_count(scanner_) == 64) return;
      throw_unsupported("this PTX uses 32-bit addresses", "compile it for a 64-bit machine");
    } else if (word == "alias") {
      const std::uint32_t alias = parse_function_name();
      scanner_.expect(',');
      aliases_.emplace_back(alias, parse_function_name());
    } else if (!parse_common_directive(scanner_, word, unit())) {
      scanner_.fail_at(position, fmt::format("'.{}' cannot stand outside a function", word));
    }
  }

  void parse_target() {
    do {
      const std::string_view word = scanner_.name();
      unit().debug |= word == "debug";
      if (word.starts_with("sm_") || word.starts_with("compute_")) {
        unit().target = word;
        std::from_chars(word.begin() + word.find('_') + 1, word.end(), unit().sm);
      }
    } while (scanner_.accept(','));
  }

  std::uint32_t parse_function_name() {
    const std::string_view name = scanner_.name();
    const Binding* binding = names_.find(name).binding;
    if (binding == nullptr || binding->kind != OperandKind::Function) {
      scanner_.fail_at(name.data(), fmt::format("'{}' is not a function", name));
    }
    return binding->index;
  }

  void define_alias(std::uint32_t alias, std::uint32_t original) {
    Function copy = module_.functions[original];
    copy.name = module_.functions[alias].name;
    copy.linkage = module_.functions[alias].linkage;
    module_.functions[alias] = std::move(copy);
  }

  Module module_;
  Scanner scanner_;
  Names names_;
  InstructionParser instructions_;
  SectionNames section_names_;
  std::vector<std::pair<std::uint32_t, std::uint32_t>> aliases_;
};

}  // namespace

bool parse_common_directive(Scanner& scanner, std::string_view word, Unit& unit) {
  if (word == "file") {
    std::string& path = unit.files[parse_count(scanner)];
    path = scanner.quoted();
    if (scanner.peek() == '"') {
      const std::string name = scanner.quoted();
      path = name.starts_with('/') ? name : path + '/' + name;
    }
    while (scanner.accept(',')) parse_count(scanner, UINT64_MAX);
  } else if (word == "pragma") {
    do {
      scanner.quoted();
    } while (scanner.accept(','));
    scanner.expect(';');
  } else {
    return false;
  }
  return true;
}

void parse_static_variables(Scanner& scanner, Space space, Linkage linkage, std::uint32_t function,
                            Module& module, Names& names) {
  const DeclaredType declared = parse_declared_type(scanner, space);
  do {
    Variable variable = parse_variable(scanner, declared, scanner.name());
    variable.linkage = linkage;
    variable.function = function;
    const Binding* earlier = function == kNone ? names.find(variable.name).binding : nullptr;
    if (earlier == nullptr) {
      names.declare({variable.name, OperandKind::Variable,
                     static_cast<std::uint32_t>(module.variables.size()), variable.type});
      module.variables.push_back(std::move(variable));
    } else if (earlier->kind == OperandKind::Variable &&
               module.variables[earlier->index].linkage == Linkage::Extern) {
      module.variables[earlier->index] = std::move(variable);
    } else if (linkage != Linkage::Extern) {
      scanner.fail_at(variable.name.data(), fmt::format("'{}' is defined twice", variable.name));
    }
  } while (scanner.accept(','));
  scanner.expect(';');
}

void check_text_size(std::uint64_t bytes) {
  if (bytes >= std::uint64_t{2} << 30) {
    throw_bad_input("a PTX module is larger than the limit of 2 GiB", "Split it into several.");
  }
}

Module parse(std::string text) {
  check_text_size(text.size());
  return UnitParser(std::move(text)).parse();
}

}  // namespace lanestep::ptx
