#include "sim/ops/builtins.hpp"

#include <fmt/format.h>

#include "sim/heap.hpp"
#include "sim/inspect.hpp"
#include "sim/observers.hpp"
#include "sim/region_cache.hpp"
#include "sim/spaces.hpp"
#include "support/demangle.hpp"

namespace lanestep::sim {
namespace {

// One call, by the lanes of a step.
class BuiltinCall {
 public:
  BuiltinCall(Step& step, std::span<const CallValue> arguments, const CallValue* result)
      : step_(step), launch_(*step.launch), arguments_(arguments), result_(result) {}

  void print() const {
    PerLane<Printed> printed;
    for (unsigned lane : LanesOf{step_.lanes}) {
      printed[lane] = format_device_printf(reader(lane), number(0, lane), number(1, lane));
      if (!printed[lane].failed) continue;
      raise_fault(step_, FaultKind::IllegalAddress, lane_bit(lane),
                  fmt::format("printf cannot read its format or arguments at {:#x}",
                              printed[lane].bad_address));
    }
    for (unsigned lane : LanesOf{step_.lanes}) {
      send(LaunchHost::Stream::Output, printed[lane].text);
      give(lane, printed[lane].arguments);
    }
  }

  void fail_assertion() const {
    for (unsigned lane : LanesOf{step_.repeated ? 0 : step_.lanes}) {
      const Dim3 block = step_.block->index;
      const Dim3 thread = step_.warp->thread_index(lane);
      send(LaunchHost::Stream::Error,
           fmt::format("{}:{}: {}: block: [{},{},{}], thread: [{},{},{}] Assertion `{}` failed.\n",
                       text(1, lane), number(2, lane), text(3, lane), block.x, block.y, block.z,
                       thread.x, thread.y, thread.z, text(0, lane)));
    }
    raise_fault(step_, FaultKind::Assert, step_.lanes,
                fmt::format("assertion `{}` failed", text(0, first_lane(step_.lanes))));
  }

  void allocate() const {
    for (unsigned lane : LanesOf{step_.lanes}) {
      const std::uint64_t size = number(0, lane);
      const DeviceAddress address =
          launch_.heap ? launch_.heap->allocate(size, number(1, lane)) : DeviceAddress{};
      give(lane, address.value);
      if (address.value != 0) tell_heap(lane, address, size, true);
    }
  }

  void release() const {
    LaneMask lanes = 0;
    for (unsigned lane : LanesOf{step_.lanes}) {
      const DeviceAddress address{number(0, lane)};
      if (address.value == 0) continue;
      bool is_valid = launch_.heap != nullptr && launch_.heap->owns(address);
      for (unsigned earlier : LanesOf{lanes})
        is_valid = is_valid && number(0, earlier) != address.value;
      if (is_valid) {
        lanes |= lane_bit(lane);
        continue;
      }
      Fault fault{FaultKind::InvalidFree, lane_bit(lane),
                  fmt::format("free of {:#x}, which is not a live allocation of the device heap",
                              address.value)};
      fault.addresses[lane] = address.value;
      raise_skippable_fault(step_, std::move(fault));
    }
    for (unsigned lane : LanesOf{lanes}) {
      const DeviceAddress address{number(0, lane)};
      tell_heap(lane, address, 0, false);
      launch_.heap->release(address);
    }
    step_.regions->use(*launch_.memory, launch_.device);
  }

  void ask_host(const ptx::Function& callee) const {
    // Work that the call queues sees what these threads have done.
    report_sync(step_, {SyncEvent::Kind::Fence, step_.lanes});
    for (unsigned lane : LanesOf{step_.lanes}) {
      ExternalCall call{launch_, callee.name, step_.block->index, step_.warp->thread_index(lane)};
      for (const CallValue& argument : arguments_) {
        Bytes& bytes = call.arguments.emplace_back(argument.size);
        read_lane(argument.rows, lane, argument.offset, bytes.data(), bytes.size());
      }
      call.result.resize(result_ ? result_->size : 0);
      call.read = reader(lane);
      call.write = [&](std::uint64_t address, ByteView in) {
        tell_write(lane, address, in.size());
        return write_memory(*step_.warp, lane, address, in);
      };
      std::unique_lock lock(step_.observers->callback_mutex);
      const bool is_known = launch_.host != nullptr && launch_.host->call(call);
      lock.unlock();
      if (!is_known) {
        raise_fault(
            step_, FaultKind::Unsupported, step_.lanes,
            fmt::format(
                "the device function `{}` is not in the program's PTX, and the simulator lacks it",
                demangle(std::string(callee.name))));
      }
      if (result_)
        write_lane(result_->rows, lane, result_->offset, call.result.data(),
                   std::min<std::size_t>(result_->size, call.result.size()));
    }
    step_.wrote = true;
  }

 private:
  MemoryReader reader(unsigned lane) const {
    return [warp = step_.warp, lane](std::uint64_t address, MutableByteView out) {
      return read_memory(*warp, lane, address, out);
    };
  }

  // Zero for an argument that was not passed.
  std::uint64_t number(std::size_t index, unsigned lane) const {
    std::uint64_t value = 0;
    if (index >= arguments_.size()) return value;
    const CallValue& argument = arguments_[index];
    read_lane(argument.rows, lane, argument.offset, &value, std::min(argument.size, 8U));
    return value;
  }

  std::string text(std::size_t index, unsigned lane) const {
    std::string value;
    read_c_string(reader(lane), number(index, lane), value);
    return value;
  }

  void give(unsigned lane, std::uint64_t value) const {
    if (result_)
      write_lane(result_->rows, lane, result_->offset, &value, std::min(result_->size, 8U));
  }

  void send(LaunchHost::Stream stream, std::string_view message) const {
    const std::lock_guard lock(step_.observers->callback_mutex);
    if (launch_.host != nullptr && !step_.observers->muted)
      launch_.host->print(launch_, stream, message);
    step_.wrote = true;
  }

  void tell_heap(unsigned lane, DeviceAddress address, std::uint64_t size, bool allocated) const {
    step_.observers->tell(
        [&](Observer& observer) { observer.on_heap(step_, lane, address, size, allocated); });
  }

  void tell_write(unsigned lane, std::uint64_t address, std::uint32_t size) const {
    if (resolve_space(ptx::Space::Generic, address).space != ptx::Space::Global) return;
    step_.observers->tell(
        [&](Observer& observer) { observer.on_runtime_write(step_, lane, {address}, size); });
  }

  Step& step_;
  const Launch& launch_;
  std::span<const CallValue> arguments_;
  const CallValue* result_;
};

}  // namespace

void call_builtin(Step& step, const ptx::Function& callee, std::span<const CallValue> arguments,
                  const CallValue* result) {
  const BuiltinCall call(step, arguments, result);
  const std::string_view name = callee.name;
  if (name == "vprintf") return call.print();
  if (name == "__assertfail") return call.fail_assertion();
  if (name == "malloc" || name == "__nv_aligned_device_malloc" ||
      name == "__cuda_syscall_aligned_malloc")
    return call.allocate();
  if (name == "free") return call.release();
  if (name == "__cxa_pure_virtual" || name == "__cxa_deleted_virtual") {
    raise_fault(step, FaultKind::InvalidPc, step.lanes, "a call of a pure virtual function");
  }
  call.ask_host(callee);
}

}  // namespace lanestep::sim
