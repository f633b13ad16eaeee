// What one process's kernels ask of the world outside the engine: printing, and the calls of CUDA's
// device runtime, which launch more kernels and set a graph's conditions.
#pragma once

#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>

#include "sim/launch.hpp"
#include "wire/channel.hpp"
#include "wire/messages.hpp"

namespace lanestep::device {

class DeviceRuntime : public sim::LaunchHost {
 public:
  struct State {
    // Launches whose arguments a thread is writing, by the address of their parameter buffer.
    std::unordered_map<DeviceAddress, wire::Launch> prepared;
    // By launch, block and thread.
    std::map<std::tuple<std::uint64_t, std::uint64_t, std::uint64_t>, int> last_errors;
    std::uint32_t handles = 0;
  };

  explicit DeviceRuntime(wire::Bulletin& bulletin) : bulletin_(bulletin) {}

  void print(const sim::Launch& launch, Stream stream, std::string_view text) override;
  bool call(sim::ExternalCall& call) override;
  std::function<void()> mark_calls(const sim::Launch& launch) override;

  // From any thread.
  wire::FetchOutput::Reply take_output();

 private:
  wire::Bulletin& bulletin_;
  std::mutex output_mutex_;
  wire::FetchOutput::Reply output_;
  State state_;
};

}  // namespace lanestep::device
