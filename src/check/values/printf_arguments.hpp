// Where the values that a device printf is about to print lie.
#pragma once

#include <cstdint>
#include <functional>

#include "check/kernel_record.hpp"

namespace lanestep::check {

using PrintedVisitor =
    std::function<void(unsigned lane, std::uint64_t local_address, std::uint32_t size)>;

// The instruction is a call. Nothing is visited unless it calls printf.
void for_each_printed(const Scene& scene, const PrintedVisitor& visit);

}  // namespace lanestep::check
