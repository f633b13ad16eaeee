// A checker's own value for each register of each frame of a warp.
#pragma once

#include <cstddef>
#include <vector>

#include "sim/inspect.hpp"

namespace lanestep::check {

// T has a member `lanes`, and says nothing of the other lanes.
template <typename T>
class FrameTable {
 public:
  // One for each of the function's registers, then one for each of its variables.
  T* of(const sim::Warp& warp, const sim::Frame& frame) {
    const auto index = static_cast<std::size_t>(&frame - warp.frames.data());
    if (frames_.size() <= index) frames_.resize(index + 1);
    const ptx::Function& function = frame.code->function;
    std::vector<T>& values = frames_[index];
    const std::size_t count = function.registers.size() + function.variables.size();
    if (values.size() < count) values.resize(count);
    return values.data();
  }

  void forget(const sim::Warp& warp, const sim::Frame& frame, LaneMask lanes) {
    const auto index = static_cast<std::size_t>(&frame - warp.frames.data());
    if (index >= frames_.size()) return;
    if (lanes == frame.lanes) frames_[index].clear();
    for (T& value : frames_[index]) value.lanes &= ~lanes;
  }

  void clear() {
    for (std::vector<T>& values : frames_) values.clear();
  }

 private:
  std::vector<std::vector<T>> frames_;
};

}  // namespace lanestep::check
