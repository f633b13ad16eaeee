#include "targets/gpu/code/call_frames.hpp"

#include <dwarf.h>

#include <vector>

#include "support/error.hpp"
#include "support/notice.hpp"
#include "targets/gpu/code/register_map.hpp"

namespace lanestep::gpu {
namespace {

constexpr std::string_view kFrameSubject = "a cubin's call frame information";
constexpr std::uint32_t kDwarf64Escape = 0xffffffff;
constexpr std::uint8_t kOperandBits = 0x3f;

struct FrameEntry {
  bool is_common = false;  // a CIE
  ByteReader body;
};

FrameEntry read_frame_entry(ByteReader& section) {
  std::uint64_t length = section.read<std::uint32_t>();
  const std::size_t width = length == kDwarf64Escape ? 8 : 4;
  if (width == 8) length = section.read<std::uint64_t>();
  FrameEntry entry{.body = {section.take(length), kFrameSubject}};
  const std::uint64_t id = entry.body.read_unsigned(width);
  entry.is_common = id == ~std::uint64_t{0} >> (64 - 8 * width);
  return entry;
}

std::optional<std::uint32_t> general_register(std::uint64_t number) {
  const auto home = decode_home(number);
  if (!home || home->kind != Home::Kind::Register || home->reg.file != RegisterFile::General) {
    return std::nullopt;
  }
  return home->reg.index;
}

// DWARF 3, section 6.4.2.
class FrameMachine {
 public:
  FrameMachine(ByteReader common, CodeAddress start, CodeAddress pc) : location_(start), pc_(pc) {
    const auto version = common.read<std::uint8_t>();
    if (version != 3 || !common.read_c_string().empty()) throw_unknown();
    code_alignment_ = common.read_uleb();
    data_alignment_ = common.read_sleb();
    common.read_uleb();  // the return address's register: the driver gives us those addresses
    run(common);
    initial_ = rules_;
  }

  const FrameRules& run(ByteReader program) {
    while (!program.at_end() && location_ <= pc_) execute(program.read<std::uint8_t>(), program);
    return rules_;
  }

 private:
  [[noreturn]] static void throw_unknown() {
    throw_unsupported(std::string(kFrameSubject) + " is in an unknown form");
  }

  void execute(std::uint8_t code, ByteReader& operands) {
    switch (code & ~kOperandBits) {
      case DW_CFA_advance_loc:
        return advance(code & kOperandBits);
      case DW_CFA_offset:
        return set_in_frame(code & kOperandBits, static_cast<std::int64_t>(operands.read_uleb()));
      case DW_CFA_restore:
        return restore(code & kOperandBits);
      default:
        if (!execute_on_frame(code, operands)) execute_on_register(code, operands);
    }
  }

  bool execute_on_frame(std::uint8_t code, ByteReader& operands) {
    switch (code) {
      case DW_CFA_nop:
        break;
      case DW_CFA_advance_loc1:
      case DW_CFA_advance_loc2:
      case DW_CFA_advance_loc4:
        advance(operands.read_unsigned(1U << (code - DW_CFA_advance_loc1)));
        break;
      case DW_CFA_def_cfa:
        rules_.base_register = general_register(operands.read_uleb());
        [[fallthrough]];
      case DW_CFA_def_cfa_offset:
        rules_.base_offset = static_cast<std::int64_t>(operands.read_uleb());
        break;
      case DW_CFA_def_cfa_register:
        rules_.base_register = general_register(operands.read_uleb());
        break;
      case DW_CFA_remember_state:
        remembered_.push_back(rules_);
        break;
      case DW_CFA_restore_state:
        if (remembered_.empty()) throw_unknown();
        rules_ = std::move(remembered_.back());
        remembered_.pop_back();
        break;
      default:
        return false;
    }
    return true;
  }

  void execute_on_register(std::uint8_t code, ByteReader& operands) {
    const std::uint64_t number = operands.read_uleb();
    switch (code) {
      case DW_CFA_same_value:
        return set(number, SavedRegister{});
      case DW_CFA_offset_extended:
        return set_in_frame(number, static_cast<std::int64_t>(operands.read_uleb()));
      case DW_CFA_offset_extended_sf:
        return set_in_frame(number, operands.read_sleb());
      case DW_CFA_restore_extended:
        return restore(number);
      case DW_CFA_register:
        if (const auto other = general_register(operands.read_uleb())) {
          return set(number, SavedRegister{SavedRegister::Kind::InRegister, *other});
        }
        return set(number, std::nullopt);
      case DW_CFA_expression:
      case DW_CFA_val_expression:
        operands.take(operands.read_uleb());
        [[fallthrough]];
      case DW_CFA_undefined:
        return set(number, std::nullopt);
      default:
        throw_unknown();
    }
  }

  void advance(std::uint64_t units) { location_ = location_ + units * code_alignment_; }

  void set(std::uint64_t number, std::optional<SavedRegister> rule) {
    const auto index = general_register(number);
    if (index && rule) rules_.saved[*index] = *rule;
    if (index && !rule) rules_.saved.erase(*index);
  }

  void set_in_frame(std::uint64_t number, std::int64_t units) {
    set(number, SavedRegister{SavedRegister::Kind::InFrame, units * data_alignment_});
  }

  void restore(std::uint64_t number) {
    const auto rule = initial_.saved.find(general_register(number).value_or(kGeneralRegisters));
    set(number, rule == initial_.saved.end() ? std::nullopt : std::optional(rule->second));
  }

  CodeAddress location_;
  CodeAddress pc_;
  std::uint64_t code_alignment_ = 0;
  std::int64_t data_alignment_ = 0;
  FrameRules rules_;
  FrameRules initial_;
  std::vector<FrameRules> remembered_;
};

}  // namespace

CallFrames::CallFrames(Bytes section) : section_(std::move(section)) {
  try {
    index();
  } catch (const Error& error) {
    notice_once(error.what());
  }
}

// A description's pointer to its common entry is wrong in a linked cubin, but that entry is always
// the one before it.
void CallFrames::index() {
  ByteReader reader(section_, kFrameSubject);
  ByteView common;
  while (!reader.at_end()) {
    auto [is_common, body] = read_frame_entry(reader);
    if (is_common) {
      common = body.take(body.remaining());
      continue;
    }
    const CodeAddress start{body.read<std::uint64_t>()};
    const CodeAddress end = start + body.read<std::uint64_t>();
    descriptions_[start] = {end, common, body.take(body.remaining())};
  }
}

const FrameRules* CallFrames::rules_at(CodeAddress pc) {
  const auto [answer, is_new] = answers_.try_emplace(pc);
  std::optional<FrameRules>& rules = answer->second;
  try {
    if (is_new) rules = evaluate(pc);
  } catch (const Error& error) {
    notice_once(error.what());
  }
  return rules ? &*rules : nullptr;
}

std::optional<FrameRules> CallFrames::evaluate(CodeAddress pc) const {
  const auto after = descriptions_.upper_bound(pc);
  if (after == descriptions_.begin()) return std::nullopt;
  const auto& [start, description] = *std::prev(after);
  if (pc >= description.end) return std::nullopt;

  FrameMachine machine({description.common, kFrameSubject}, start, pc);
  return machine.run({description.program, kFrameSubject});
}

}  // namespace lanestep::gpu
