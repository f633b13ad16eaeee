// Who wrote to global memory, over all launches and copies, for as far back as there is room.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "history/warp_key.hpp"
#include "sim/observer.hpp"

namespace lanestep::history {

class WriteLog final : public sim::Observer {
 public:
  // Neighbouring lanes' writes at even distances, or the rows of a copy.
  struct Record {
    Time time = 0;
    std::uint64_t address = 0;
    std::uint64_t size = 0;
    std::int64_t stride = 0;
    std::uint64_t writer = 0;  // the caller's number for the launch or the copy
    std::uint64_t block = 0;
    sim::CodePlace place;
    std::uint32_t count = 0;
    std::uint16_t thread = 0;
    std::uint16_t calls = 0;  // see calls_of()
  };

  explicit WriteLog(const sim::Engine& engine) : engine_(engine) {}

  void set_limit(std::size_t bytes) { most_records_ = bytes / sizeof(Record); }
  // Only launches in this memory are recorded, each under its LaunchId.
  void follow(const sim::AddressSpace* memory) { memory_ = memory; }
  void clear();
  void add(const Record& record);
  // Forgets the instructions from `time` on.
  void truncate(Time time);

  // The last that overlaps the range, of those that had happened at `time`, cut down to its writer.
  std::optional<Record> find(std::uint64_t address, std::uint64_t size, Time time) const;
  // The innermost calls that led to a record's instruction, as far as they are kept.
  std::span<const sim::CodePlace> calls_of(const Record& record) const {
    return call_chains_[record.calls];
  }
  bool is_complete() const { return complete_; }

  std::uint32_t interests() const override { return sim::interest::kGlobalWrites; }
  sim::Verdict on_access(const sim::Step& step, const sim::AccessEvent& event) override;
  void on_runtime_write(const sim::Step& step, unsigned lane, DeviceAddress address,
                        std::uint32_t size) override;

 private:
  using CallChain = std::vector<sim::CodePlace>;
  struct ChainOrder {
    bool operator()(const CallChain& a, const CallChain& b) const;
  };

  std::uint16_t number_calls(const sim::Step& step);
  // All but the addresses and the threads.
  Record record_of(const sim::Step& step, std::uint32_t size);

  const sim::Engine& engine_;
  const sim::AddressSpace* memory_ = nullptr;
  std::deque<Record> records_;             // each with the time just after it
  std::vector<CallChain> call_chains_{1};  // the first is empty
  std::map<CallChain, std::uint16_t, ChainOrder> chain_numbers_;
  CallChain chain_;  // kept for its storage
  std::size_t most_records_ = 0;
  bool complete_ = true;
};

}  // namespace lanestep::history
