#pragma once

#include <functional>
#include <thread>

namespace lanestep {

// As std::thread's constructor, but a failure is an Error that names the limits to raise.
std::thread start_thread(std::function<void()> work);

}  // namespace lanestep
