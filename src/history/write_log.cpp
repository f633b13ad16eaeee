#include "history/write_log.hpp"

#include <algorithm>
#include <limits>

namespace lanestep::history {

void WriteLog::clear() {
  records_.clear();
  call_chains_.resize(1);
  chain_numbers_.clear();
  complete_ = true;
}

void WriteLog::add(const Record& record) {
  records_.push_back(record);
  for (; records_.size() > most_records_; complete_ = false) records_.pop_front();
}

void WriteLog::truncate(Time time) {
  while (!records_.empty() && records_.back().time > time) records_.pop_back();
}

std::optional<WriteLog::Record> WriteLog::find(std::uint64_t address, std::uint64_t size,
                                               Time time) const {
  for (auto record = records_.rbegin(); record != records_.rend(); ++record) {
    if (record->time > time) continue;
    for (std::uint32_t index = record->count; index-- > 0;) {
      const std::uint64_t start = record->address + index * record->stride;
      if (start >= address + size || address >= start + record->size) continue;
      Record one = *record;
      one.address = start;
      one.thread += index;
      one.count = 1;
      return one;
    }
  }
  return std::nullopt;
}

bool WriteLog::ChainOrder::operator()(const CallChain& a, const CallChain& b) const {
  const auto key = [](sim::CodePlace place) {
    return std::pair(place.function, place.instruction);
  };
  return std::ranges::lexicographical_compare(a, b, {}, key, key);
}

std::uint16_t WriteLog::number_calls(const sim::Step& step) {
  constexpr std::size_t kMostCalls = 16;
  chain_.clear();
  for (const sim::Frame* frame = &step.frame(); frame->depth != 0 && chain_.size() < kMostCalls;) {
    const std::uint32_t call = frame->call;
    frame = &step.warp->frames[frame->parent];
    chain_.push_back({frame->code->function_index, call});
  }
  if (chain_.empty()) return 0;
  if (const auto known = chain_numbers_.find(chain_); known != chain_numbers_.end()) {
    return known->second;
  }
  if (call_chains_.size() > std::numeric_limits<std::uint16_t>::max()) return 0;
  call_chains_.push_back(chain_);
  return chain_numbers_[chain_] = call_chains_.size() - 1;
}

inline WriteLog::Record WriteLog::record_of(const sim::Step& step, std::uint32_t size) {
  return {.time = engine_.instructions() + 1,
          .size = size,
          .writer = step.launch->id.value,
          .block = key_of(*step.block).block,
          .place = {step.frame().code->function_index, step.op->index},
          .calls = number_calls(step)};
}

void WriteLog::on_runtime_write(const sim::Step& step, unsigned lane, DeviceAddress address,
                                std::uint32_t size) {
  if (step.launch->memory != memory_) return;
  Record record = record_of(step, size);
  record.address = address.value;
  record.thread = step.warp->index * kWarpSize + lane;
  record.count = 1;
  add(record);
}

sim::Verdict WriteLog::on_access(const sim::Step& step, const sim::AccessEvent& event) {
  if (event.space != ptx::Space::Global || event.kind == sim::AccessKind::Read ||
      step.launch->memory != memory_) {
    return sim::Verdict::Continue;
  }
  Record record = record_of(step, event.size);
  for (LaneMask left = event.lanes; left != 0;) {
    const unsigned first = first_lane(left);
    const unsigned end = first + std::countr_one(left >> first);
    record.address = event.addresses[first];
    record.stride = end - first > 1
                        ? static_cast<std::int64_t>(event.addresses[first + 1] - record.address)
                        : 0;
    unsigned next = first + 1;
    while (next < end && event.addresses[next] == event.addresses[next - 1] + record.stride) ++next;
    record.count = next - first;
    record.thread = step.warp->index * kWarpSize + first;
    add(record);
    left = next < kWarpSize ? left & kAllLanes << next : 0;
  }
  return sim::Verdict::Continue;
}

}  // namespace lanestep::history
