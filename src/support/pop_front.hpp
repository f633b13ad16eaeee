#pragma once

#include <deque>
#include <utility>

namespace lanestep {

template <typename T>
T pop_front(std::deque<T>& queue) {
  T first = std::move(queue.front());
  queue.pop_front();
  return first;
}

}  // namespace lanestep
