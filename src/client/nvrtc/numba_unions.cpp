#include "client/nvrtc/numba_unions.hpp"

#include <fmt/format.h>

#include <map>
#include <set>

#include "client/nvrtc/ir_text.hpp"

namespace lanestep::jit {
namespace {

// In unions, which is more than an array of NumPy's 64 dimensions takes.
constexpr int kUnionRoom = 160;

bool is_store(Text line) { return line.starts_with("  store "); }

bool stores_zeros(Text line) {
  return is_store(line) && line.find(" zeroinitializer, ") != Text::npos;
}

// A union is declared as an array, and is only ever written through casts.
std::set<Text> find_unions(std::span<const Text> body) {
  std::set<Text> unions;
  for (const Text line : body) {
    if (line.starts_with(kDeclareCall) && line.substr(kDeclareCall.size()).starts_with('[')) {
      unions.insert(last_value(line));
    }
  }
  for (const Text line : body) {
    if (is_store(line) && !stores_zeros(line)) unions.erase(last_value(line));
  }
  return unions;
}

class UnionSplitter {
 public:
  explicit UnionSplitter(std::span<const Text> body) : unions_(find_unions(body)) {}

  std::string rewrite(Text line) {
    const Text pointer = last_value(line);
    const Text result = line.starts_with("  %") ? between(line, "%\"", "\"") : Text{};
    const Text operation = between(line, "\" = ", " ");
    if (operation == "alloca" && unions_.contains(result)) {
      return fmt::format("{}, i32 {}\n", line, kUnionRoom);
    }
    if (stores_zeros(line) && unions_.contains(pointer)) return {};
    if (operation == "bitcast" || operation == "getelementptr") note_cast(line, result, pointer);

    const auto cast = casts_.find(pointer);
    if (cast == casts_.end() || (operation != "load" && !is_store(line)))
      return std::string(line) + '\n';
    const std::size_t name = line.rfind("%\"");
    const std::string redirected =
        fmt::format("{}{}{}\n", line.substr(0, name), slot_for(cast->second),
                    line.substr(name + pointer.size() + 3));
    return is_store(line) ? fmt::format("{}\n{}", line, redirected) : redirected;
  }

  const std::string& declarations() const { return declarations_; }

 private:
  using Member = std::pair<Text, Text>;  // the union, and the type

  // Newer toolkits get a tag before the value, and so a second cast after an offset.
  void note_cast(Text line, Text result, Text source) {
    const auto earlier = casts_.find(source);
    if (earlier == casts_.end() && !unions_.contains(source)) return;
    const Text type = between(line, "\" to ", "* ,");
    casts_[result] = {earlier != casts_.end() ? earlier->second.first : source, type};
  }

  std::string slot_for(const Member& member) {
    const auto [slot, is_new] = slots_.emplace(member, slots_.size());
    std::string name = fmt::format("%lanestep.member.{}", slot->second);
    if (is_new) declarations_ += fmt::format("  {} = alloca {}\n", name, member.second);
    return name;
  }

  std::set<Text> unions_;
  std::map<Text, Member> casts_;
  std::map<Member, std::size_t> slots_;
  std::string declarations_;
};

}  // namespace

std::string with_unions_unread(std::span<const Text> body) {
  UnionSplitter splitter(body);
  std::string rest;
  for (const Text line : body.subspan(1)) rest += splitter.rewrite(line);
  return fmt::format("{}\n{}{}", body.front(), splitter.declarations(), rest);
}

}  // namespace lanestep::jit
