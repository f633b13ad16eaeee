#include "client/nvrtc/numba_unions.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <optional>
#include <set>
#include <vector>

#include "client/nvrtc/ir_text.hpp"

namespace lanestep::jit {
namespace {

// In unions, which is more than an array of NumPy's 64 dimensions takes.
constexpr int kUnionRoom = 160;

bool is_store(Text line) { return line.starts_with("  store "); }

bool stores_zeros(Text line) {
  return is_store(line) && line.find(" zeroinitializer, ") != Text::npos;
}

Text result_of(Text line) { return line.starts_with("  %") ? between(line, "%\"", "\"") : Text{}; }

Text operation_of(Text line) { return between(line, "\" = ", " "); }

// A union is an array with a variable's name, and is only ever written through casts.
std::set<Text> find_unions(std::span<const Text> body) {
  std::set<Text> arrays;
  std::map<Text, Text> casts;
  std::set<Text> unions;
  for (const Text line : body) {
    const Text pointer = last_value(line);
    if (line.find("\" = alloca [") != Text::npos && pointer.find_first_of(".$") != 0) {
      arrays.insert(pointer);
    } else if (operation_of(line) == "bitcast" && arrays.contains(pointer)) {
      casts[result_of(line)] = pointer;
    } else if (is_store(line) && casts.contains(pointer)) {
      unions.insert(casts.at(pointer));
    }
  }
  for (const Text line : body) {
    if (is_store(line) && !stores_zeros(line)) unions.erase(last_value(line));
  }
  return unions;
}

// Named as in the unions that Numba describes. Nothing unless `type` is a number's.
std::optional<std::string> describe_member(Text type) {
  const bool is_float = type == "float" || type == "double";
  if (!is_float && type != "i32" && type != "i64") return std::nullopt;
  return fmt::format(
      "!DIDerivedType(tag: DW_TAG_member, name: \"_{0}{1}\", size: {1}, "
      "baseType: !DIBasicType(name: \"{0}{1}\", size: {1}, encoding: DW_ATE_{2}))",
      is_float ? "float" : "int", type == "float" || type == "i32" ? 32 : 64,
      is_float ? "float" : "signed");
}

class UnionSplitter {
 public:
  explicit UnionSplitter(std::span<const Text> body) : unions_(find_unions(body)) {}

  std::string rewrite(Text line) {
    const Text pointer = last_value(line);
    const Text result = result_of(line);
    const Text operation = operation_of(line);
    if (operation == "alloca" && unions_.contains(result)) {
      union_types_[result] = line.substr(line.find('['));
      return fmt::format("{}, i32 {}, align 16\n", line, kUnionRoom);
    }
    if (stores_zeros(line) && unions_.contains(pointer)) return {};
    if (operation == "bitcast" || operation == "getelementptr") note_cast(line, result, pointer);

    const auto cast = casts_.find(pointer);
    if (cast != casts_.end() && line.starts_with(kDeclareCall)) {
      arguments_.push_back({cast->second.first, between(line, ", metadata ", ","),
                            line.substr(line.rfind(", metadata "))});
    }
    if (cast == casts_.end() || (operation != "load" && !is_store(line)))
      return std::string(line) + '\n';
    const std::size_t name = line.rfind("%\"");
    const std::string redirected =
        fmt::format("{}{}{}\n", line.substr(0, name), slot_for(cast->second),
                    line.substr(name + pointer.size() + 3));
    return is_store(line) ? fmt::format("{}\n{}", line, redirected) : redirected;
  }

  // After all lines are rewritten, since only then are the members known.
  std::string describe_arguments(VariableDescriptions& variables) const {
    std::string calls;
    for (const Argument& argument : arguments_) {
      const auto found = variables.find(argument.variable);
      if (found == variables.end()) continue;
      std::string& description = found->second;
      const std::string name(between(description, "name: \"", "\""));
      const Text file = between(description, "file: ", ",");
      if (const std::optional<std::string> type = describe_union(argument.slot, file)) {
        calls += fmt::format(
            "{}{}* %\"{}\", metadata !DILocalVariable(name: \"{}\", scope: {}, type: {}){}\n",
            kDeclareCall, union_types_.at(argument.slot), argument.slot, name,
            between(description, "scope: ", ","), *type, argument.rest_of_call);
      }
      description.insert(description.find('"') + 1 + name.size(), "_at_entry");
    }
    return calls;
  }

  const std::string& declarations() const { return declarations_; }

 private:
  struct Argument {
    Text slot;
    Text variable;
    Text rest_of_call;
  };
  using Member = std::pair<Text, Text>;  // the union, and the type

  // Newer toolkits get a tag before the value, and so a second cast after an offset.
  void note_cast(Text line, Text result, Text source) {
    const auto earlier = casts_.find(source);
    if (earlier == casts_.end() && !unions_.contains(source)) return;
    const Text type = between(line, "\" to ", "* ,");
    casts_[result] = {earlier != casts_.end() ? earlier->second.first : source, type};
  }

  std::optional<std::string> describe_union(Text slot, Text file) const {
    std::vector<std::string> members;
    for (const auto& [member, number] : slots_) {
      if (member.first != slot) continue;
      const std::optional<std::string> description = describe_member(member.second);
      if (!description) return std::nullopt;
      members.push_back(*description);
    }
    return fmt::format(
        "!DICompositeType(tag: DW_TAG_union_type, file: {}, size: 64, elements: !{{{}}})", file,
        fmt::join(members, ", "));
  }

  std::string slot_for(const Member& member) {
    const auto [slot, is_new] = slots_.emplace(member, slots_.size());
    std::string name = fmt::format("%lanestep.member.{}", slot->second);
    if (is_new) declarations_ += fmt::format("  {} = alloca {}\n", name, member.second);
    return name;
  }

  std::set<Text> unions_;
  std::map<Text, Text> union_types_;
  std::vector<Argument> arguments_;
  std::map<Text, Member> casts_;
  std::map<Member, std::size_t> slots_;
  std::string declarations_;
};

}  // namespace

std::string with_unions_unread(std::span<const Text> body, VariableDescriptions& variables) {
  UnionSplitter splitter(body);
  std::string rest;
  for (const Text line : body.subspan(1)) rest += splitter.rewrite(line);
  // The entry block has the slots, and ends with a branch.
  const std::size_t branch = rest.find("\n  br ");
  if (branch != Text::npos) rest.insert(branch + 1, splitter.describe_arguments(variables));
  return fmt::format("{}\n{}{}", body.front(), splitter.declarations(), rest);
}

}  // namespace lanestep::jit
