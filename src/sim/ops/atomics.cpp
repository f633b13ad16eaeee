#include "sim/ops/atomics.hpp"

#include <atomic>
#include <mutex>

#include "sim/decoder.hpp"
#include "sim/ops/floats.hpp"
#include "sim/ops/loads.hpp"

namespace lanestep::sim {
namespace {

using ptx::Modifier;

std::uint32_t combine_narrow_floats(Modifier operation, Format format, std::uint32_t a,
                                    std::uint32_t b) {
  const double x = widen(format, a);
  const double y = widen(format, b);
  return narrow(format, operation == Modifier::Add   ? sum_for_narrowing(x, y)
                        : operation == Modifier::Min ? float_min(x, y)
                                                     : float_max(x, y));
}

template <typename Word>
Word combine(Update update, bool is_global, Word old, Word operand, Word second) {
  if (update.operation == Modifier::Exch) return operand;
  if (update.operation == Modifier::Cas) return old == operand ? second : old;
  if (ptx::is_float(update.type)) return combine_floats(update, is_global, old, operand);
  const Word bias = ptx::is_signed(update.type) ? Word{1} << (8 * sizeof(Word) - 1) : 0;
  switch (update.operation) {
    case Modifier::Add:
      return old + operand;
    case Modifier::Min:
      return (old ^ bias) < (operand ^ bias) ? old : operand;
    case Modifier::Max:
      return (old ^ bias) > (operand ^ bias) ? old : operand;
    case Modifier::Inc:
      return old >= operand ? 0 : old + 1;
    case Modifier::Dec:
      return old == 0 || old > operand ? operand : old - 1;
    case Modifier::And:
      return old & operand;
    case Modifier::Or:
      return old | operand;
    default:
      return old ^ operand;
  }
}

template <typename Word>
Word word_at(const std::uint8_t* bytes) {
  Word word;
  std::memcpy(&word, bytes, sizeof(word));
  return word;
}

// True if memory changed. Only one host thread ever reaches a cluster's shared memory.
template <typename Word>
bool update_word(std::uint8_t* memory, Update update, bool is_global, bool is_exclusive,
                 const std::uint8_t* operand, const std::uint8_t* second, std::uint8_t* result) {
  const auto next = [&](Word old) {
    return combine(update, is_global, old, word_at<Word>(operand), word_at<Word>(second));
  };
  Word old = word_at<Word>(memory);
  Word value = next(old);
  if constexpr (sizeof(Word) <= 8) {
    if (!is_exclusive) {
      const std::atomic_ref<Word> word(*reinterpret_cast<Word*>(memory));
      while (!word.compare_exchange_weak(old, value)) value = next(old);
    }
  }
  if (is_exclusive) std::memcpy(memory, &value, sizeof(value));
  if (result != nullptr) std::memcpy(result, &old, sizeof(old));
  return value != old;
}

bool update_words(std::uint8_t* memory, unsigned size, Update update, bool is_global,
                  bool is_exclusive, const std::uint8_t* operands, const std::uint8_t* seconds,
                  std::uint8_t* old) {
  const unsigned width = ptx::size_of(update.type);
  const auto update_one = width == 2   ? update_word<std::uint16_t>
                          : width == 4 ? update_word<std::uint32_t>
                          : width == 8 ? update_word<std::uint64_t>
                                       : update_word<unsigned __int128>;
  bool changed = false;
  for (unsigned at = 0; at < size; at += width) {
    changed |= update_one(memory + at, update, is_global, is_exclusive, operands + at, seconds + at,
                          old ? old + at : nullptr);
  }
  return changed;
}

struct AtomicMode {
  Transfer transfer;
  Update update;
  bool returns;
};

// `apply` is as apply_update.
template <typename Apply>
void for_each_update(Step& step, const Op& op, const Apply& apply) {
  const auto [transfer, update, returns] = mode_of<AtomicMode>(op);
  const unsigned size = transfer.size();
  const Slot* inputs = op.slots + (returns ? transfer.elements : 0) + 1;
  alignas(16) std::uint8_t operands[kWarpSize * 16];
  alignas(16) std::uint8_t seconds[kWarpSize * 16];
  const bool compares = update.operation == Modifier::Cas;
  pack_lanes(step, inputs, transfer, operands);
  if (compares) pack_lanes(step, inputs + 1, transfer, seconds);
  const Access access(step, {transfer.space, AccessKind::Atomic, size, size, step.lanes},
                      addresses_of(step, op.addresses[0]));
  for (unsigned lane : LanesOf{step.lanes}) {
    std::uint8_t old[16] = {};
    apply(step, access, lane, update, size, operands + lane * size,
          (compares ? seconds : operands) + lane * size, old);
    if (returns) unpack_lane(step, op.slots, transfer, lane, old);
  }
}

void run_atomic(Step& step, const Op& op) { for_each_update(step, op, apply_update); }

}  // namespace

bool rehearse_atomic(Step& step, const Op& op) {
  if (op.general != run_atomic) return false;
  bool changes = false;
  for_each_update(step, op,
                  [&](Step&, const Access& access, unsigned lane, Update update, unsigned size,
                      const std::uint8_t* operands, const std::uint8_t* second, std::uint8_t* old) {
                    std::uint8_t copy[16];
                    access.read(lane, copy);
                    changes |=
                        update_words(copy, size, update, access.space(lane) == ptx::Space::Global,
                                     true, operands, second, old);
                  });
  return !changes;
}

// Global memory's adder for f32 flushes subnormals, and shared memory's does not.
std::uint64_t combine_floats(Update update, bool is_global, std::uint64_t a, std::uint64_t b) {
  if (update.type == ptx::Type::F64) {
    const auto [x, y] = std::pair(std::bit_cast<double>(a), std::bit_cast<double>(b));
    // Global memory's adder passes a NaN on as it is, the operand's first.
    if (is_global && std::isunordered(x, y)) return std::isnan(y) ? b : a;
    return std::bit_cast<std::uint64_t>(std::isnan(x) ? quieted(x) : x + y);
  }
  if (update.type == ptx::Type::F32) {
    const auto flush = [&](std::uint32_t bits) { return is_global ? kF32.flushed(bits) : bits; };
    const float sum = std::bit_cast<float>(flush(a)) + std::bit_cast<float>(flush(b));
    return std::isnan(sum) ? kF32.nan() : flush(std::bit_cast<std::uint32_t>(sum));
  }
  const Format format = format_of(update.type);
  std::uint32_t result = 0;
  for (unsigned shift = 0; shift < ptx::bits_of(update.type); shift += format.bits()) {
    result |= combine_narrow_floats(update.operation, format, a >> shift, b >> shift) << shift;
  }
  return result;
}

Update update_of(const ptx::Instruction& instruction) {
  using enum ptx::Modifier;
  return {*instruction.first_of({Add, Min, Max, Inc, Dec, And, Or, Xor, Cas, Exch}),
          instruction.type()};
}

void apply_update(Step& step, const Access& access, unsigned lane, Update update, unsigned size,
                  const std::uint8_t* operands, const std::uint8_t* second, std::uint8_t* old) {
  if (!has_lane(access.lanes(), lane)) return;
  const unsigned width = ptx::size_of(update.type);
  const bool is_global = access.space(lane) == ptx::Space::Global;
  std::uint8_t* memory = access.pointer(lane);
  // The host's atomics cannot reach another process's memory, nor all CPUs do 16 bytes.
  static std::mutex stand_in;
  std::unique_lock lock(stand_in, std::defer_lock);
  if (is_global && (memory == nullptr || width > 8)) lock.lock();
  Bytes copy(memory == nullptr ? size : 0);
  if (memory == nullptr) access.read(lane, memory = copy.data());
  const bool changed = update_words(memory, size, update, is_global, !is_global || lock.owns_lock(),
                                    operands, second ? second : operands, old);
  if (changed && !copy.empty()) access.write(lane, memory);
  (changed ? step.wrote : step.polled) = true;
}

Handler decode_atomics(Decoder& decoder) {
  const ptx::Instruction& instruction = decoder.instruction();
  if (instruction.opcode != ptx::Opcode::Atom && instruction.opcode != ptx::Opcode::Red)
    return nullptr;
  const Transfer transfer = transfer_of(instruction);
  if (transfer.size() > 16) return nullptr;
  decoder.set_mode(
      AtomicMode{transfer, update_of(instruction), instruction.opcode == ptx::Opcode::Atom});
  return run_atomic;
}

}  // namespace lanestep::sim
