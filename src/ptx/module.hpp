// A parsed PTX module. Every name is resolved to an index, and every operand has the role and the
// type that the instruction table gives it. All string_views point into text that the module (and
// each copy of it) keeps alive.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ptx/vocabulary.hpp"
#include "support/bytes.hpp"
#include "support/types.hpp"

namespace lanestep::ptx {

inline constexpr std::uint32_t kNone = ~std::uint32_t{0};

enum class OperandKind : std::uint8_t {
  Register,       // Function::registers[index]
  Special,        // special(); `value` is the component (x = 0) or the number, as in %envreg2
  Immediate,      // `value` holds the bits of `type`; an integer literal keeps all its 64 bits
  Sink,           // _
  Variable,       // the address of Module::variables[index] in its own space, plus `value`
  FrameVariable,  // the same for Function::variables[index]: .local and .param
  Function,       // Module::functions[index]
  Label,          // Function::instructions[index], which may be one past the last
  Targets,        // Function::branch_targets[index]
  // The rest have elements: see Function::elements_of.
  Address,  // [base + `value`], the base being a Register, Variable, FrameVariable or Immediate;
            // in [map, {x, y}] and [texture, sampler, {x, y}] further elements follow the base
  Vector,   // {a, b}, and a vector register named whole
  Pair,     // d|p
  List,     // (a, b) of a call
};

// The suffix of a video instruction's operand: .b3210 is {'b', 4, 0x3210}, and .h1 is {'h', 1, 1}.
struct Selector {
  char unit = 0;
  std::uint8_t count = 0;
  std::uint16_t digits = 0;
};

struct Operand {
  OperandKind kind = OperandKind::Sink;
  Role role = Role::Read;  // elements have their parent's
  Type type = Type::None;  // as the instruction uses it, or each element; a register may be wider
  bool negated = false;    // !p, or -a in vmad
  Selector selector;
  std::uint32_t index = 0;
  std::uint32_t element_count = 0;
  std::uint64_t value = 0;

  SpecialRegister special() const { return static_cast<SpecialRegister>(index); }
};

// .m16n8k16; k is 0 in .m8n8.
struct Shape {
  std::uint16_t m = 0;
  std::uint16_t n = 0;
  std::uint16_t k = 0;

  bool operator==(const Shape&) const = default;
};

// An opcode and its dotted words. Each kind of word keeps the order in which it was written.
struct Mnemonic {
  Opcode opcode = Opcode::Unknown;
  std::uint8_t vector_size = 1;
  std::array<Type, 4> types{};    // cvt.f32.s32 has F32, S32, None, None
  std::array<Space, 2> spaces{};  // a copy has its destination's, then its source's
  Shape shape;
  std::uint8_t modifier_count = 0;
  std::array<Modifier, 9> modifier_storage{};

  Type type() const { return types[0]; }
  Space space() const { return spaces[0]; }
  std::span<const Modifier> modifiers() const { return {modifier_storage.data(), modifier_count}; }
  bool has(Modifier modifier) const { return first_of({modifier}).has_value(); }
  // The first one written that is among `choices`.
  std::optional<Modifier> first_of(std::initializer_list<Modifier> choices) const;
};

// A call always has three operands: a List of results, the callee (a Function or a Register), and
// a List of arguments. Its prototype is dropped.
struct Instruction : Mnemonic {
  std::uint8_t operand_count = 0;
  bool guard_negated = false;
  std::uint32_t guard = kNone;  // the register of @p
  std::uint32_t first_operand = 0;
  std::uint32_t location = kNone;  // in Function::locations
  std::uint32_t line = 0;          // in the unit's text, from 1
  std::string_view text;           // from the guard to before the semicolon: see one_line()
};

// The instruction's text with comments removed and white space reduced to single spaces.
std::string one_line(const Instruction& instruction);

// One .loc directive.
struct Location {
  std::uint32_t file = 0;  // a key of Unit::files
  std::uint32_t line = 0;
  std::uint32_t column = 0;
  std::uint32_t first_instruction = 0;  // the one that follows the directive
  std::uint32_t inlined_at = kNone;     // the call site, in Function::locations
  std::string_view function_name;       // of the inlined function, mangled
};

// Only registers that the code uses are listed. Those of different { } scopes may share a name.
struct Register {
  std::string_view name;  // "%r8"
  Type type = Type::None;
};

enum class Linkage : std::uint8_t { Internal, Visible, Weak, Common, Extern };

// An address inside an initialiser or a debug section: `size` bytes at `offset`, left as zeros,
// stand for the target's address plus `addend`.
struct Relocation {
  enum class Kind : std::uint8_t {
    Variable,       // Module::variables[index]
    Function,       // Module::functions[index]
    FrameVariable,  // Module::functions[function].variables[index]
    Label,          // Module::functions[function].instructions[index], or one past the last
    Section,        // the unit's section `name`; a label inside a section becomes this too
    Unresolved,     // debug sections may name things that the compiler removed
  };

  Kind kind = Kind::Unresolved;
  std::uint8_t size = 0;
  std::uint8_t shift = 0;  // 0xff00(x) takes the address shifted right by 8
  bool generic = false;    // generic(x), as against the address in the variable's own space
  std::uint32_t function = kNone;
  std::uint32_t index = kNone;
  std::uint64_t offset = 0;
  std::int64_t addend = 0;
  std::string_view name;
};

struct Variable {
  std::string_view name;
  Space space = Space::Global;
  Type type = Type::None;
  Linkage linkage = Linkage::Internal;  // dynamic shared memory is Extern, of size 0
  bool managed = false;
  std::uint32_t alignment = 1;
  std::uint64_t size = 0;  // in bytes
  // Of a frame variable: its place in the function's argument, result, call or local area.
  std::uint64_t offset = 0;
  std::uint32_t function = kNone;  // the one in whose body it was declared
  std::uint32_t reg = kNone;       // of a parameter or result passed in Space::Reg
  Bytes initial;                   // may be shorter than `size`: the rest is zero
  std::vector<Relocation> relocations;
};

struct Label {
  std::string_view name;
  std::uint32_t instruction = 0;
};

// A kernel's directives; what is absent is zero.
struct LaunchBounds {
  Dim3 max_threads;       // .maxntid
  Dim3 required_threads;  // .reqntid
  Dim3 required_cluster;  // .reqnctapercluster
  std::uint32_t min_blocks_per_sm = 0;
  std::uint32_t max_registers = 0;
  std::uint32_t max_cluster_rank = 0;
  bool explicit_cluster = false;
};

// The bytes that a group of frame variables needs.
struct Area {
  std::uint64_t size = 0;
  std::uint32_t alignment = 1;
};

struct Function {
  std::string_view name;
  bool is_kernel = false;
  bool is_defined = false;  // false for vprintf, malloc and what another unit must supply
  Linkage linkage = Linkage::Internal;
  std::uint32_t unit = 0;
  std::uint32_t line = 0;
  LaunchBounds bounds;

  // Results, then parameters, then the body's .local and .param variables.
  std::vector<Variable> variables;
  std::uint32_t result_count = 0;
  std::uint32_t parameter_count = 0;
  Area result_area;
  Area parameter_area;  // of a kernel: the launch's argument block
  Area call_area;       // the body's .param variables; those of disjoint scopes overlap
  Area local_area;

  std::vector<Register> registers;
  std::vector<Instruction> instructions;
  std::vector<Operand> operands;
  std::vector<Location> locations;
  std::vector<Label> labels;
  std::vector<std::vector<std::uint32_t>> branch_targets;  // instruction indices

  std::span<const Variable> results() const { return {variables.data(), result_count}; }
  std::span<const Variable> parameters() const {
    return {variables.data() + result_count, parameter_count};
  }
  std::span<const Operand> operands_of(const Instruction& instruction) const {
    return {operands.data() + instruction.first_operand, instruction.operand_count};
  }
  std::span<const Operand> elements_of(const Operand& operand) const {
    if (operand.element_count == 0) return {};
    return {operands.data() + operand.index, operand.element_count};
  }
  // A linear search; kNone if the code never uses it.
  std::uint32_t find_register(std::string_view register_name) const;

  // Calls `visit` with each Register operand, however deeply nested. The guard is not an operand.
  template <typename Visit>
  void for_each_register(std::span<const Operand> list, const Visit& visit) const {
    for (const Operand& operand : list) {
      if (operand.kind == OperandKind::Register) visit(operand);
      for_each_register(elements_of(operand), visit);
    }
  }
};

struct Section {
  std::string_view name;  // ".debug_info"
  Bytes data;
  std::vector<Relocation> relocations;  // by rising offset
};

// One PTX text. A module has several after linking.
struct Unit {
  std::shared_ptr<const std::string> text;
  std::uint32_t version = 0;  // 90 for 9.0
  std::string_view target;    // "sm_90a"
  std::uint32_t sm = 0;       // 90
  bool debug = false;         // built with -G, so ptxas would not optimise it
  std::map<std::uint32_t, std::string> files;
  std::vector<Section> sections;
  // Copies of strings that are not in `text` as such.
  std::shared_ptr<const std::string> debug_strings;

  const Section* find_section(std::string_view name) const;
};

struct Module {
  std::vector<Unit> units;
  std::vector<Function> functions;
  // Everything in .global, .const, .shared and .tex, also what a function's body declares.
  std::vector<Variable> variables;

  // Linear searches; kNone if absent.
  std::uint32_t find_function(std::string_view name) const;
  std::uint32_t find_variable(std::string_view name) const;
};

// Malformed text throws a BadInput error with its line and column. An instruction that the table
// lacks is kept, as Opcode::Unknown with its guard and no operands.
Module parse(std::string text);
// Throws if no text of that size can be parsed, so that it need not be read.
void check_text_size(std::uint64_t bytes);

// Joins separately compiled modules. A strong definition wins over weak ones, and two strong ones
// are a BadInput error. What nothing defines stays a declaration.
Module link(std::vector<Module> modules);

}  // namespace lanestep::ptx
