// The operations that only move bytes. Each refuses, with IllegalAddress, memory that has been
// freed since the program's call was checked.
#pragma once

#include <sys/types.h>

#include "device/allocator.hpp"
#include "wire/operations.hpp"

namespace lanestep::device {

// Of a copy or a fill; leaves out boxes that are small, or mostly gaps.
std::vector<ByteView> storage_touched_by(const Allocator& memory, const wire::Operation& operation);

void perform_copy(const Allocator& memory, pid_t pid, const wire::Copy& copy);
void perform_fill(const Allocator& memory, const wire::Fill& fill);
void write_value(const Allocator& memory, const wire::WriteValue& write);
std::uint64_t read_value(const Allocator& memory, DeviceAddress address, std::uint32_t size);
bool is_satisfied(const Allocator& memory, const wire::WaitValue& wait);

}  // namespace lanestep::device
