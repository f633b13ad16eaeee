// What is read from cubins, against nvdisasm and against ptxas's own register map.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <regex>

#include "support/files.hpp"
#include "targets/gpu/code/cubin.hpp"
#include "targets/gpu/code/route.hpp"

namespace lanestep::gpu {
namespace {

using Kind = Instruction::Kind;

class Sass : public testing::TestWithParam<int> {
 protected:
  static Bytes file() {
    const std::string text =
        read_file(installed_path(fmt::format("tests/unit/gpu/scenes.{}.cubin", GetParam())));
    return {text.begin(), text.end()};
  }

  const symbols::Function& function(const std::string& name) const {
    return *std::ranges::find(module_->functions(), name, &symbols::Function::name);
  }

  std::shared_ptr<const symbols::Module> module_ = symbols::Module::from_cubin(file());
  Cubin cubin_{module_};
};

TEST_P(Sass, AgreesWithNvdisasm) {
  const std::string folder = std::filesystem::path(NVDISASM).parent_path();
  setenv("PATH", fmt::format("{}:{}", std::getenv("PATH"), folder).c_str(), 1);
  const std::regex form(R"((@\S+ )?([A-Z0-9_]+)\S*(?: (?:U?P\w, )?(?:R(\d+)\b)?)?.*)");
  const std::map<std::string, std::set<Kind>> kinds{
      {"BRA", {Kind::Branch}},
      {"RET", {Kind::Return}},
      {"EXIT", {Kind::Exit}},
      {"BAR", {Kind::Barrier}},
      {"WARPSYNC", {Kind::WarpSync}},
      {"BPT", {Kind::Trap}},
      {"UCGABAR_WAIT", {Kind::DistantWait}},
      {"CALL", {Kind::Call, Kind::IndirectCall, Kind::DriverCall}}};
  for (const std::string name : {"barriers", "calls", "clusters", "triangle"}) {
    const symbols::CodeRange code = function(name).code;
    for (CodeAddress pc = code.start; pc < code.end; pc = pc + symbols::kInstructionSize) {
      const std::string text = cubin_.disassemble(pc);
      if (text.starts_with(".quad")) GTEST_SKIP() << "nvdisasm is not installed";
      SCOPED_TRACE(text);
      std::smatch parts;
      ASSERT_TRUE(std::regex_match(text, parts, form));
      const Instruction& instruction = *cubin_.instruction_at(pc);
      if (kinds.contains(parts[2])) {
        EXPECT_TRUE(kinds.at(parts[2]).contains(instruction.kind));
        EXPECT_EQ(instruction.is_conditional, parts[1].matched);
      } else {
        EXPECT_EQ(instruction.kind, Kind::Plain);
        const bool keeps_value = parts[2] == "MOV" && text.ends_with(", R" + parts[3].str());
        if (parts[3].matched && parts[2] != "ISETP" && !keeps_value) {
          EXPECT_TRUE(instruction.may_write(std::stoul(parts[3])));
        }
      }
      if (instruction.kind == Kind::Branch) {
        EXPECT_TRUE(text.ends_with(fmt::format("<+{}>", instruction.target.value() - code.start)));
      }
    }
  }
}

TEST_P(Sass, AResultStaysUntilItsRegisterIsRestored) {
  const symbols::Function& mixed = function("mixed");
  const auto* sum = module_->find_variable("sum", module_->info(mixed).rows.back().address);
  ASSERT_NE(sum, nullptr);
  const std::string name =
      module_->locate(*sum, module_->info(mixed).rows.back().address).at(0).reg.name;
  EXPECT_TRUE(cubin_.homes(name, module_->info(mixed).body).empty());
  EXPECT_EQ(cubin_.homes(name, module_->info(mixed).rows.back().address).size(), 2U);
}

TEST_P(Sass, FramesKeepTheReturnAddress) {
  const symbols::Function& triangle = function("triangle");
  const FrameRules& entry = *cubin_.frame_rules(triangle.code.start);
  const FrameRules& body = *cubin_.frame_rules(module_->info(triangle).body);
  EXPECT_EQ(entry.base_offset, 0);
  EXPECT_EQ(entry.saved.at(20).kind, SavedRegister::Kind::Unchanged);
  EXPECT_EQ(body.base_register, kStackPointer);
  EXPECT_GT(body.base_offset, 0);
  EXPECT_EQ(body.saved.at(20).kind, SavedRegister::Kind::InFrame);
  EXPECT_FALSE(body.saved.contains(4));
}

TEST_P(Sass, ParametersAreWhereTheGenerationPutsThem) {
  const std::map<int, std::uint64_t> starts{{75, 0x160}, {90, 0x210}, {120, 0x380}};
  const auto [start, size] = cubin_.parameters(function("calls"));
  EXPECT_EQ(start, starts.at(GetParam()));
  EXPECT_EQ(size, sizeof(int*) + sizeof(int));
}

TEST_P(Sass, AGuardedRouteStopsInACalleesLoop) {
  RouteRequest request{.starts = {function("loops").code.start},
                       .is_goal = [](CodeAddress) { return false; },
                       .return_addresses = [] { return std::vector<CodeAddress>{}; }};
  const Route guarded = plan_route(cubin_, request);
  ASSERT_EQ(guarded.loops.size(), 1U);
  EXPECT_TRUE(function("sum_below").code.contains(*guarded.loops.begin()));

  request.guarded = false;
  for (const CodeAddress stop : plan_route(cubin_, request).stops) {
    EXPECT_EQ(cubin_.instruction_at(stop)->kind, Kind::Exit);
  }
}

INSTANTIATE_TEST_SUITE_P(Generations, Sass, testing::Values(75, 90, 120));

TEST(LinkedSass, EveryFunctionHasFrameRules) {
  const std::string text = read_file(installed_path("tests/unit/gpu/scenes.linked.cubin"));
  const auto module = symbols::Module::from_cubin({text.begin(), text.end()});
  Cubin cubin(module);
  ASSERT_GT(module->functions().size(), 10U);
  for (const symbols::Function& function : module->functions()) {
    const FrameRules* rules = cubin.frame_rules(function.code.start);
    ASSERT_NE(rules, nullptr) << function.symbol;
    EXPECT_EQ(rules->base_register, kStackPointer) << function.symbol;
  }
}

// A value in R4 that is assigned by instruction 1 and last used by instruction 2.
class RegisterProof : public testing::Test {
 protected:
  static Instruction writing(std::uint32_t reg) {
    return {.first_written = reg, .written_count = 1};
  }
  static Instruction branch_to(std::uint64_t number) {
    return {Kind::Branch, true, CodeAddress{number * symbols::kInstructionSize}, 0, 0};
  }
  bool is_known_at(std::uint32_t instruction) {
    return !RegisterMap({{"%r1", ranges_}}, code_, {}).homes("%r1", instruction).empty();
  }

  std::vector<Instruction> code_{writing(0), writing(4), writing(0), writing(0),
                                 writing(0), writing(0), writing(0)};
  std::vector<RegisterMap::Range> ranges_{{0, {.reg = {.index = 4}}, 1, 2}};
};

TEST_F(RegisterProof, LastsFromTheAssignmentUntilAnOverwrite) {
  code_[5] = writing(4);
  EXPECT_FALSE(is_known_at(1));
  EXPECT_TRUE(is_known_at(2));
  EXPECT_TRUE(is_known_at(5));
  EXPECT_FALSE(is_known_at(6));
}

TEST_F(RegisterProof, FailsIfAPathSkipsTheAssignment) {
  code_[0] = branch_to(4);
  EXPECT_TRUE(is_known_at(3));
  EXPECT_FALSE(is_known_at(4));
}

TEST_F(RegisterProof, FailsIfALoopOverwritesLater) {
  code_[4] = writing(4);
  code_[5] = branch_to(3);
  EXPECT_FALSE(is_known_at(3));
}

TEST_F(RegisterProof, FailsPastAnUnknownInstruction) {
  code_[3] = {};
  EXPECT_FALSE(is_known_at(4));
}

TEST_F(RegisterProof, NeverShowsAnOlderValueOfTheSameName) {
  code_[3] = writing(9);
  code_[4] = writing(9);
  ranges_.push_back({0, {.reg = {.index = 9}}, 3, 4});
  EXPECT_FALSE(is_known_at(5));
}

}  // namespace
}  // namespace lanestep::gpu
