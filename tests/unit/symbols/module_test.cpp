#include "symbols/module.hpp"

#include <gtest/gtest.h>

#include "image/elf.hpp"
#include "ptx/module.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/notice.hpp"
#include "support/split.hpp"
#include "symbols/breakpoint_filter.hpp"
#include "symbols/module_set.hpp"
#include "symbols/symbol_file.hpp"

namespace lanestep::symbols {
namespace {

std::string sample_file(const std::string& name) { return read_file(SAMPLE_FOLDER "/" + name); }

std::shared_ptr<const Module> load(const std::string& name, ModuleSet&& set = {}) {
  const std::string data = sample_file(name);
  if (name.ends_with(".cubin")) return set.add_cubin(bytes_of(data));
  return set.add_ptx(std::make_shared<ptx::Module>(ptx::parse(data)));
}

std::uint32_t line_marked(const std::string& marker) {
  const std::string source = read_file(SAMPLE_SOURCE);
  const auto lines = split(source, '\n');
  const auto found = std::ranges::find_if(
      lines, [&](std::string_view line) { return line.ends_with("// " + marker); });
  return static_cast<std::uint32_t>(found - lines.begin()) + 1;
}

CodeAddress address_marked(const Module& module, const std::string& marker) {
  const std::vector<LineRow>& rows = module.info(*module.find_function("_Z6samplePii")).rows;
  const auto row = std::ranges::find(rows, line_marked(marker),
                                     [](const LineRow& each) { return each.position.line; });
  return row == rows.end() ? CodeAddress{} : row->address;
}

std::string register_of_x(const Module& module, const std::string& marker) {
  const CodeAddress address = address_marked(module, marker);
  const Location location = module.locate(*module.find_variable("x", address), address);
  return location.empty() ? "" : location.front().reg.name;
}

class DebugModule : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(Symbols, DebugModule,
                         testing::Values("debug.ptx", "debug.cubin", "newer_debug.ptx",
                                         "newer_debug.cubin"));

TEST_P(DebugModule, FollowsAVariableAlongControlFlow) {
  const auto module = load(GetParam());
  const std::string first = register_of_x(*module, "tests x");
  EXPECT_TRUE(first.starts_with("%r"));
  EXPECT_EQ(register_of_x(*module, "declares x"), "");
  EXPECT_NE(register_of_x(*module, "changed x"), first);
  EXPECT_EQ(register_of_x(*module, "kept x"), first);
  EXPECT_EQ(module->variable_in_register(first, address_marked(*module, "kept x"))->name, "x");
}

TEST_P(DebugModule, FindsNamesInTheirScopesAndSpaces) {
  const auto module = load(GetParam());
  const CodeAddress address = address_marked(*module, "kept x");
  const auto space_of = [&](const char* name) {
    return module->locate(*module->find_variable(name, address), address).at(0).space;
  };
  EXPECT_EQ(space_of("tile"), Space::Shared);
  EXPECT_EQ(space_of("after"), Space::Local);
  EXPECT_EQ(space_of("tools::limits"), Space::Const);
  EXPECT_EQ(module->find_variable("limits", address), nullptr);
  EXPECT_EQ(module->find_variable("after", address)->type->spelling(), "short [3]");
  EXPECT_EQ(module->find_variable("x", address_marked(*module, "inlined")), nullptr);
}

TEST_P(DebugModule, StartsALabelsLineWhereJumpsArrive) {
  const auto module = load(GetParam());
  const Function& function = *module->find_function("_Z6choosePi");
  const std::vector<LineRow>& rows = module->info(function).rows;
  const auto row = std::ranges::find(rows, line_marked("label"),
                                     [](const LineRow& each) { return each.position.line; });
  ASSERT_NE(row, rows.end());
  // Only those who fall through from the case above run the jump that comes just before.
  const CodeAddress before{row->address.value - kInstructionSize};
  if (module->ptx() != nullptr) {
    EXPECT_TRUE(module->instruction_text(before).starts_with("bra"));
  } else {
    constexpr unsigned kBranch = 0x147;
    const ByteView code = image::ElfFile(module->cubin()).section_data(".text._Z6choosePi");
    const std::size_t offset = before - function.code.start;
    EXPECT_EQ((code[offset] | code[offset + 1] << 8) & 0x1ff, kBranch);
  }
}

class LineModule : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(Symbols, LineModule,
                         testing::Values("debug.ptx", "debug.cubin", "newer_debug.ptx", "lines.ptx",
                                         "lines.cubin"));

TEST_P(LineModule, GivesTheChainOfInlinedCalls) {
  const auto module = load(GetParam());
  const std::vector<SourceFrame> frames = module->source_frames(address_marked(*module, "inlined"));
  ASSERT_EQ(frames.size(), 2U);
  EXPECT_EQ(frames[0].function, "tools::scaled");
  EXPECT_EQ(frames[1].function, "sample");
  EXPECT_EQ(frames[1].line, line_marked("calls"));
  EXPECT_TRUE(frames[1].file.ends_with("/sample.cu"));
}

TEST_P(LineModule, KnowsWhichBreakpointsCannotBeInIt) {
  const auto module = load(GetParam());
  for (const char* location :
       {"sample", "tools::scaled(int const*)", "sample.cu:12", "/a/sample.cu:f",
        "-source sample.cu -line 3", "-qualified sample", "*0x10", "12", "+1"}) {
    EXPECT_TRUE(may_hold_breakpoint(*module, location)) << location;
  }
  for (const char* location :
       {"other", "ns::other<int>", "other.cu:12", "-function other", "-source other.cu -line 3"}) {
    EXPECT_FALSE(may_hold_breakpoint(*module, location)) << location;
  }
}

TEST(Symbols, EveryKernelOfALinkedCubinHasItsOwnInlinedCalls) {
  for (const char* file : {"linked_G.cubin", "linked_lineinfo.cubin"}) {
    const auto module = load(file);
    for (const auto& [kernel, line] : {std::pair{"_Z5earlyPi", 4U}, {"_Z4latePi", 8U}}) {
      SCOPED_TRACE(std::string(file) + " " + kernel);
      const CodeRange code = module->find_function(kernel)->code;
      int inlined = 0;
      for (CodeAddress pc = code.start; pc < code.end; pc = pc + kInstructionSize) {
        const std::vector<SourceFrame> frames = module->source_frames(pc);
        if (frames.size() != 2) continue;
        ++inlined;
        EXPECT_EQ(frames[0].function, "tripled");
        EXPECT_EQ(frames[1].line, line);
        EXPECT_TRUE(frames[1].file.ends_with("/second.cu"));
      }
      EXPECT_GT(inlined, 0);
    }
  }
}

TEST(Symbols, AModuleKeepsItsAddresses) {
  ModuleSet set;
  const auto first = set.add_cubin(bytes_of(sample_file("debug.cubin")));
  const auto second = set.add_cubin(bytes_of(sample_file("lines.cubin")));
  EXPECT_EQ(set.add_cubin(bytes_of(sample_file("debug.cubin"))), first);
  EXPECT_EQ(set.find(second->functions().front().code.start), second.get());
  EXPECT_EQ(set.find(second->code().end), nullptr);
}

TEST(Symbols, DamagedDebugInformationStillGivesASymbolFile) {
  const std::string original = sample_file("debug.cubin");
  redirect_notices([](std::string_view) {});
  for (const char* name : {".debug_info", ".debug_abbrev", ".debug_loc", ".debug_line"}) {
    const ByteView section = image::ElfFile(bytes_of(original)).section_data(name);
    const auto start = static_cast<std::size_t>(section.data() - bytes_of(original).data());
    for (std::size_t i = 0; i < section.size(); i += 2) {
      Bytes cubin(original.begin(), original.end());
      cubin[start + i] ^= static_cast<std::uint8_t>(1 + i * 37 % 255);
      const auto module = Module::from_cubin(cubin);
      const Module* modules[] = {module.get()};
      const Bytes file = write_symbol_file(modules);
      ASSERT_EQ(image::ElfFile(file).symbols().at(1).name, "_Z6samplePii");
      module->variable_in_register("%r1", module->functions().front().address_of(90));
    }
  }
  redirect_notices({});
}

}  // namespace
}  // namespace lanestep::symbols
