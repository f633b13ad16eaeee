// What a module's debug information says, in one form for PTX and for cubins.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "support/types.hpp"
#include "symbols/type.hpp"

namespace lanestep::symbols {

inline constexpr std::uint32_t kNone = ~std::uint32_t{0};

struct CodeRange {
  CodeAddress start;
  CodeAddress end;

  bool contains(CodeAddress address) const { return address >= start && address < end; }
  std::uint64_t size() const { return end - start; }
};

enum class Space : std::uint8_t { Generic, Global, Const, Local, Param, Shared };

// A PTX register: a cubin's debug information names these too.
struct Register {
  std::string name;             // "%r8"
  std::uint32_t index = kNone;  // from PTX: in ptx::Function::registers

  // As DW_OP_regx has it: the name as a big-endian number.
  std::uint64_t number() const;
  bool operator==(const Register&) const = default;
};

// A PTX variable or an ELF symbol: "weights", "__local_depot3", "_Z4fillPi_param_0".
struct Symbol {
  std::string name;
  Space space = Space::Global;
  // From PTX: in ptx::Function::variables if `in_frame`, else in ptx::Module::variables.
  std::uint32_t index = kNone;
  bool in_frame = false;

  bool operator==(const Symbol&) const = default;
};

// The built-in variables, which nvcc does not describe.
enum class Builtin : std::uint8_t {
  ThreadIdx,
  BlockIdx,
  BlockDim,
  GridDim,
  ClusterIdx,
  ClusterDim,
  WarpSize,
};

// Where some bytes of a variable are.
struct Piece {
  enum class Kind : std::uint8_t {
    Missing,
    Constant,    // `value`
    InRegister,  // `reg`
    Builtin,     // `value` is a Builtin
    // The rest are in memory, in `space`, at `value` plus:
    AtAddress,    // nothing
    AtSymbol,     // the address of `symbol`
    AtFrameBase,  // a cubin's canonical frame address
    AtRegister,   // what `reg` holds
  };

  Kind kind = Kind::Missing;
  Space space = Space::Generic;
  bool indirect = false;   // that memory holds the generic address of the bytes
  std::uint32_t size = 0;  // 0 for the whole variable
  std::uint64_t value = 0;
  Register reg;
  Symbol symbol;

  bool in_memory() const { return kind >= Kind::AtAddress; }
  bool operator==(const Piece&) const = default;
};

// Nearly always one piece.
using Location = std::vector<Piece>;

struct LocationRange {
  CodeRange code;
  Location location;
};

struct SourcePosition {
  std::uint32_t file = kNone;  // in DebugInfo::files
  std::uint32_t line = 0;
  std::uint32_t column = 0;

  bool operator==(const SourcePosition&) const = default;
};

struct Variable {
  std::string name;
  std::string scope;  // the namespace or class of a module's variable
  const Type* type = nullptr;
  SourcePosition declared;
  bool is_parameter = false;
  bool is_copy = false;        // kept only for the debugger, so changing it would change nothing
  std::uint32_t index = 0;     // in its function's, or its module's, `variables`
  std::uint32_t unit = kNone;  // in DebugInfo::units; a built-in variable has none
  // As the compiler wrote them, which can be wrong: ask Module::locate.
  Location location;
  std::vector<LocationRange> location_list;
};

// A function's body, a block in it, or an inlined call.
struct Scope {
  std::vector<CodeRange> ranges;
  std::vector<std::uint32_t> variables;  // in FunctionInfo::variables
  std::vector<Scope> children;

  // Only an inlined call has these.
  std::string inlined_name;
  SourcePosition call_site;

  bool contains(CodeAddress address) const;
};

// Holds from `address` to the next row, or to the function's end. Line 0 means none.
struct LineRow {
  CodeAddress address;
  SourcePosition position;
  bool starts_loop = false;
};

struct FunctionInfo {
  CodeAddress body;  // the first statement, after the parameters are loaded
  SourcePosition declared;
  std::uint32_t unit = 0;             // in DebugInfo::units
  const Type* return_type = nullptr;  // null if the module does not say
  std::vector<LineRow> rows;
  Scope scope;
  std::vector<Variable> variables;
};

enum class Detail : std::uint8_t {
  None,       // a PTX module's own text then stands for the source
  Lines,      // -lineinfo
  Variables,  // -G
};

struct SourceFile {
  std::string path;
  // Of a file that exists only here (PTX text), which whoever starts GDB must write out.
  std::string_view text;
};

// What one run of the compiler made. Each has its own static names.
struct SourceUnit {
  std::string main_file;       // as the compiler was given it: "tour.cu"
  std::string directory;       // where the compiler ran
  std::size_t first_type = 0;  // its own in DebugInfo::types end where the next unit's start
};

struct DebugInfo {
  std::vector<SourceUnit> units{1};  // several if the module was linked
  std::vector<SourceFile> files;
  std::deque<Type> types;
  std::vector<Variable> variables;      // the module's own, and the built-in ones
  std::vector<FunctionInfo> functions;  // in the order of Module::functions
};

}  // namespace lanestep::symbols
