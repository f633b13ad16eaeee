#include "targets/gpu/code/cubin.hpp"

#include <fmt/format.h>

#include "support/error.hpp"
#include "support/notice.hpp"

namespace lanestep::gpu {

using symbols::kInstructionSize;

namespace {

constexpr std::string_view kFailedAssert = "__assert_fail";

}  // namespace

std::optional<CodeAddress> failed_assert_entry(const symbols::Module& module) {
  if (module.detail() != symbols::Detail::Variables) return std::nullopt;
  const symbols::Function* function = module.find_function(kFailedAssert);
  return function != nullptr ? std::optional(function->code.start) : std::nullopt;
}

Cubin::Cubin(std::shared_ptr<const symbols::Module> module)
    : module_(std::move(module)), elf_(module_->cubin()), symbols_(elf_.symbols()) {}

Cubin::Section& Cubin::section_of(const symbols::Function& function) {
  const auto known = sections_.find(function.origin);
  if (known != sections_.end()) return known->second;

  const symbols::CodeSection& laid_out = module_->sections()[function.origin];
  const image::ElfSection* stored = elf_.find_section(".text." + laid_out.name);
  if (stored == nullptr) throw_internal("a cubin lacks the code of " + laid_out.name);
  Section section{static_cast<std::size_t>(stored - elf_.sections().data()), laid_out.code.start};
  const unsigned sm = elf_.cubin_sm();
  for (std::size_t at = 0; at + kInstructionSize <= stored->data.size(); at += kInstructionSize) {
    section.code.push_back(decode(stored->data.subspan(at), section.start + at, sm));
  }
  resolve_calls(section);
  return sections_.emplace(function.origin, std::move(section)).first->second;
}

void Cubin::resolve_calls(Section& section) const {
  for (const image::ElfRelocation& relocation : elf_.relocations_of(section.index)) {
    const std::uint64_t number = relocation.offset / kInstructionSize;
    if (number >= section.code.size() || relocation.symbol >= symbols_.size()) continue;
    Instruction& instruction = section.code[number];
    if (instruction.kind != Instruction::Kind::DriverCall) continue;
    if (const auto* callee = module_->find_function(symbols_[relocation.symbol].name)) {
      instruction.kind = Instruction::Kind::Call;
      instruction.target = callee->code.start;
    }
  }
}

const Instruction* Cubin::instruction_at(CodeAddress pc) {
  const symbols::Function* function = module_->function_at(pc);
  if (function == nullptr) return nullptr;
  const Section& section = section_of(*function);
  const std::uint64_t number = (pc - section.start) / kInstructionSize;
  return number < section.code.size() ? &section.code[number] : nullptr;
}

std::optional<CodeAddress> Cubin::past_barrier_at(CodeAddress pc) {
  const Instruction* instruction = instruction_at(pc);
  if (instruction != nullptr && instruction->kind == Instruction::Kind::WarpSync) {
    pc = pc + kInstructionSize;
    instruction = instruction_at(pc);
  }
  if (instruction == nullptr || instruction->kind != Instruction::Kind::Barrier)
    return std::nullopt;
  return pc + kInstructionSize;
}

bool Cubin::is_fatal_trap(CodeAddress pc) {
  const Instruction* instruction = instruction_at(pc);
  return instruction != nullptr && instruction->kind == Instruction::Kind::Trap &&
         module_->function_at(pc)->symbol != "__brkpt";
}

bool Cubin::must_fail_at(CodeAddress pc) {
  const symbols::Function* function = module_->function_at(pc);
  const bool is_entry = function != nullptr && function->code.start == pc;
  return (is_entry && pc == failed_assert_entry(*module_)) ||
         (is_fatal_trap(pc) && !instruction_at(pc)->is_conditional);
}

bool Cubin::has_failed_in_helper(CodeAddress pc) const {
  const symbols::Function& function = *module_->function_at(pc);
  if (function.symbol == kFailedAssert || function.symbol == "__trap") return true;
  return function.symbol == "__brkpt" && pc != function.code.start;
}

bool Cubin::waits_for_other_blocks(CodeAddress pc) {
  const Instruction* instruction = instruction_at(pc);
  if (instruction != nullptr && instruction->kind == Instruction::Kind::WarpSync) {
    instruction = instruction_at(pc + kInstructionSize);
  }
  return instruction != nullptr && instruction->kind == Instruction::Kind::DistantWait;
}

RegisterMap& Cubin::register_map(const symbols::Function& function) {
  const auto known = register_maps_.find(function.index);
  if (known != register_maps_.end()) return known->second;

  if (!register_ranges_) {
    register_ranges_.emplace();
    try {
      *register_ranges_ = read_register_ranges(elf_.section_data(".nv_debug_info_reg_sass"));
    } catch (const Error& error) {
      notice_once(error.what());
    }
  }
  const Section& section = section_of(function);
  const std::size_t first = (function.code.start - section.start) / kInstructionSize;
  RegisterMap map(std::move((*register_ranges_)[function.symbol]),
                  std::span(section.code).subspan(first), function.code.start);
  return register_maps_.emplace(function.index, std::move(map)).first->second;
}

const Homes& Cubin::homes(std::string_view ptx_register, CodeAddress pc) {
  static const Homes nowhere;
  const symbols::Function* function = module_->function_at(pc);
  if (function == nullptr) return nowhere;
  return register_map(*function).homes(ptx_register, function->instruction_at(pc));
}

const FrameRules* Cubin::frame_rules(CodeAddress pc) {
  if (!call_frames_) call_frames_.emplace(module_->relocated_section(".debug_frame"));
  return call_frames_->rules_at(pc);
}

std::uint64_t Cubin::reserved_shared_bytes() const { return elf_.cubin_sm() >= 90 ? 1024 : 0; }

std::uint64_t Cubin::grid_size_field() const { return elf_.cubin_sm() >= 100 ? 0x370 : 0xc; }

std::uint64_t Cubin::static_shared_end(const symbols::Function& kernel) const {
  const image::ElfSection* section = elf_.find_section(".nv.shared." + kernel.symbol);
  return std::max(section != nullptr ? section->size : 0, reserved_shared_bytes());
}

// Each attribute is a format, a name and two bytes, which in one format count the bytes after.
address_map::Range Cubin::parameters(const symbols::Function& kernel) const {
  constexpr std::uint8_t kSizedFormat = 4;
  constexpr std::uint8_t kParameterBank = 0x0a;
  ByteReader attributes(elf_.section_data(".nv.info." + kernel.symbol), "a kernel's attributes");
  while (!attributes.at_end()) {
    const auto format = attributes.read<std::uint8_t>();
    const auto name = attributes.read<std::uint8_t>();
    const auto size = attributes.read<std::uint16_t>();
    ByteReader value(attributes.take(format == kSizedFormat ? size : 0), "a kernel's attribute");
    if (name != kParameterBank) continue;
    value.read<std::uint32_t>();  // the bank's symbol
    return {value.read<std::uint16_t>(), value.read<std::uint16_t>()};
  }
  return {};
}

std::string Cubin::disassemble(CodeAddress pc) {
  const symbols::Function* function = module_->function_at(pc);
  if (function == nullptr) return {};
  Section& section = section_of(*function);
  if (!section.listing) {
    // A code section's `info` holds the number of its function's symbol.
    const image::ElfSection& stored = elf_.sections()[section.index];
    section.listing = run_nvdisasm(elf_.bytes(), stored.name, stored.info & 0xffffff);
  }
  const std::uint64_t offset = (pc - section.start) / kInstructionSize * kInstructionSize;
  const auto line = section.listing->find(offset);
  if (line != section.listing->end()) return line->second;

  ByteReader words(elf_.sections()[section.index].data, "a cubin's code");
  words.seek(offset);
  const auto low = words.read<std::uint64_t>();
  return fmt::format(".quad {:#018x}, {:#018x}", low, words.read<std::uint64_t>());
}

}  // namespace lanestep::gpu
