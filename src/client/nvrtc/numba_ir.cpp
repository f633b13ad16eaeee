#include "client/nvrtc/numba_ir.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "client/nvrtc/exports.hpp"
#include "client/nvrtc/ir_text.hpp"
#include "client/nvrtc/numba_unions.hpp"
#include "support/split.hpp"

namespace lanestep::jit {
namespace {

constexpr Text kValueCall = R"(  call void @"llvm.dbg.value"(metadata )";

// call void @"llvm.dbg.value"(metadata OPERAND, metadata VARIABLE, metadata ...), !dbg PLACE
struct DebugCall {
  bool is_declaration = false;
  Text operand;
  Text variable;
  Text place;

  // A declaration's operand is a pointer, and a value's is a scalar.
  Text type() const {
    return operand.substr(0, is_declaration ? operand.rfind("* %") : operand.find(' '));
  }
};

std::optional<DebugCall> parse_debug_call(Text line) {
  const bool is_declaration = line.starts_with(kDeclareCall);
  if (!is_declaration && !line.starts_with(kValueCall)) return std::nullopt;
  const std::size_t place = line.rfind(", !dbg !");
  if (place == Text::npos) return std::nullopt;
  return DebugCall{is_declaration, between(line, "(metadata ", ", metadata !"),
                   between(line, ", metadata ", ","), line.substr(place)};
}

// "  store TYPE %value, TYPE* %slot, !dbg !7". Numba deletes a variable by storing a constant.
struct Store {
  Text value;  // with its type, like `slot`
  Text slot;
  Text place;
};

std::optional<Store> parse_assignment(Text line) {
  constexpr Text kStore = "  store ";
  if (!line.starts_with(kStore)) return std::nullopt;
  const std::size_t end = std::min(line.rfind(", !dbg !"), line.size());
  const Text operands = line.substr(kStore.size(), end - kStore.size());
  const std::size_t comma = operands.find("\", ");
  if (comma == Text::npos) return std::nullopt;
  return Store{operands.substr(0, comma + 1), operands.substr(comma + 3), line.substr(end)};
}

class FunctionRewriter {
 public:
  FunctionRewriter(std::span<const Text> body, const std::map<Text, Text>& names)
      : body_(body), names_(names) {
    for (const Text line : body) {
      if (const auto store = parse_assignment(line)) assigned_slots_[store->slot] = kNoCopy;
    }
    for (const Text line : body) {
      const std::optional<DebugCall> call = parse_debug_call(line);
      if (call && is_replaced(*call)) add_copy(*call);
    }
    // Each later assignment of an argument `a` has an undeclared slot, a.1 and so on.
    for (auto& [slot, copy] : assigned_slots_) {
      const Text name = last_value(slot);
      const auto first =
          copies_.find({name.substr(0, name.find('.')), slot.substr(0, slot.rfind("* %"))});
      if (copy == kNoCopy && first != copies_.end() && declared_.contains(first->second))
        copy = first->second;
    }
  }

  // The first line is the entry block's label.
  void write(std::string& out) const {
    out.append(body_.front()).append("\n").append(declarations_);
    for (const Text line : body_.subspan(1)) {
      const std::optional<DebugCall> call = parse_debug_call(line);
      if (!call || !is_replaced(*call)) {
        out.append(line).append("\n");
      } else if (!call->is_declaration) {
        out += store_to(copies_.at(key_of(*call)), call->operand, call->place);
      }
      const std::optional<Store> store = parse_assignment(line);
      if (store && assigned_slots_.at(store->slot) != kNoCopy) {
        out += store_to(assigned_slots_.at(store->slot), store->value, store->place);
      }
    }
  }

 private:
  static constexpr std::size_t kNoCopy = ~std::size_t{0};
  using Key = std::pair<Text, Text>;  // the name and the type

  // A variable of several types is written through casts, and stays as it is.
  bool is_replaced(const DebugCall& call) const {
    return names_.contains(call.variable) &&
           (!call.is_declaration || assigned_slots_.contains(call.operand));
  }

  Key key_of(const DebugCall& call) const { return {names_.at(call.variable), call.type()}; }

  void add_copy(const DebugCall& call) {
    const auto [copy, is_new] = copies_.emplace(key_of(call), slots_.size());
    if (call.is_declaration) {
      assigned_slots_[call.operand] = copy->second;
      declared_.insert(copy->second);
    }
    if (!is_new) return;
    slots_.push_back(fmt::format("{}* %lanestep.{}", call.type(), copy->second));
    declarations_ += fmt::format(
        "  %lanestep.{} = alloca {}\n{}{}, metadata {}, metadata !DIExpression()){}\n",
        copy->second, call.type(), kDeclareCall, slots_.back(), call.variable, call.place);
    // NVVM keeps in memory only what has had its address taken.
    declarations_ += fmt::format("  call void asm sideeffect \"\", \"l\"({})\n", slots_.back());
  }

  std::string store_to(std::size_t copy, Text value, Text place) const {
    return fmt::format("  store volatile {}, {}{}\n", value, slots_[copy], place);
  }

  std::span<const Text> body_;
  const std::map<Text, Text>& names_;
  std::map<Text, std::size_t> assigned_slots_;  // to their copies
  std::map<Key, std::size_t> copies_;
  std::set<std::size_t> declared_;  // the copies that follow slots, not values
  std::vector<std::string> slots_;
  std::string declarations_;
};

// Numba returns a value through a pointer, and declares that pointer as the result.
std::string without_return_type(Text line) {
  constexpr Text kFunctionType = " = !DISubroutineType(";
  const std::size_t at = line.find(kFunctionType);
  if (at == Text::npos) return std::string(line);
  return fmt::format("{}{}types: !{{null}})", line.substr(0, at), kFunctionType);
}

template <unsigned kCopy>
void install_nvvm_hook(Exports exports) {
  static int (*add_module)(void*, const char*, std::size_t, const char*) = nullptr;
  exports.replace(
      "nvvmAddModuleToProgram", add_module,
      +[](void* program, const char* ir, std::size_t size, const char* name) {
        const auto changed = ir != nullptr ? with_variable_copies({ir, size}) : std::nullopt;
        return changed ? add_module(program, changed->c_str(), changed->size(), name)
                       : add_module(program, ir, size, name);
      });
}

}  // namespace

void hook_nvvm(const link_map& library) {
  hook_copy(library, {install_nvvm_hook<0>, install_nvvm_hook<1>, install_nvvm_hook<2>});
}

std::optional<std::string> with_variable_copies(std::string_view ir) {
  if (ir.find(R"ir(producer: "clang (Numba)")ir") == Text::npos) return std::nullopt;
  const std::vector<Text> lines = split(ir, '\n');
  std::map<Text, Text> names;
  VariableDescriptions variables;
  for (const Text line : lines) {
    if (line.find(" = !DILocalVariable(") == Text::npos) continue;
    const Text id = line.substr(0, line.find(' '));
    names[id] = between(line, "name: \"", "\"");
    variables[id] = line;
  }
  if (names.empty()) return std::nullopt;

  std::string out;
  for (auto line = lines.begin(); line != lines.end(); ++line) {
    // Descriptions come after all the functions, whose rewriting may change them.
    const auto variable = variables.find(line->substr(0, line->find(' ')));
    out.append(variable != variables.end() ? variable->second : without_return_type(*line));
    out.append("\n");
    const auto end = *line == "{" ? std::find(line, lines.end(), "}") : line;
    if (end == lines.end() || end - line < 2) continue;
    std::string body = with_unions_unread({line + 1, end}, variables);
    body.pop_back();
    const std::vector<Text> body_lines = split(body, '\n');
    FunctionRewriter(body_lines, names).write(out);
    line = end - 1;
  }
  if (ir.find(R"(declare void @"llvm.dbg.declare")") == Text::npos) {
    out += "declare void @\"llvm.dbg.declare\"(metadata, metadata, metadata)\n";
  }
  return out;
}

}  // namespace lanestep::jit
