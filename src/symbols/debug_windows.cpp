#include "symbols/debug_windows.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <set>
#include <tuple>

#include "symbols/return_value.hpp"
#include "symbols/variable_access.hpp"
#include "symbols/window_layout.hpp"

namespace lanestep::symbols {

using namespace window_layout;

namespace {

// Memory from `base` in `space`, or, with a module, variables that are not in memory: those of
// `function`'s frame at depth `base`, or with no function the module's own.
struct View {
  ThreadName thread;
  Space space = Space::Generic;
  std::uint64_t base = 0;
  const Module* module = nullptr;
  const Function* function = nullptr;

  auto key() const {
    return std::tuple(thread.grid, thread.block.x, thread.block.y, thread.block.z, thread.thread.x,
                      thread.thread.y, thread.thread.z, space, base, module, function);
  }
  bool operator<(const View& other) const { return key() < other.key(); }
};

// An address inside the instruction that a frame is running.
CodeAddress running_at(std::span<const CodeAddress> stack, std::size_t level) {
  return {stack[level].value - (level == 0 ? 0 : 1)};
}

bool is_module_memory(const Variable& variable) {
  if (variable.location.size() != 1) return false;
  const Piece& piece = variable.location.front();
  return piece.kind == Piece::Kind::AtSymbol && !piece.indirect &&
         (piece.space == Space::Global || piece.space == Space::Const);
}

}  // namespace

class DebugWindows::Server {
 public:
  Server(const ModuleSet& modules, StoppedDevice& device) : modules_(modules), device_(device) {}

  bool read(std::uint64_t address, MutableByteView bytes) {
    if (kReturnValue.contains(address)) return read_result(address - kReturnValue.start, bytes);
    if (const auto target = target_of(address)) {
      return device_.read_memory(target->thread, target->space, target->address, bytes);
    }
    if (!kViews.contains(address)) return read_words(address, bytes);
    const std::optional<VariableAccess> variable = variable_at(address);
    return variable && variable->read(address % kValueSize, bytes);
  }

  bool write(std::uint64_t address, ByteView bytes) {
    if (address == kWatchSwitch && bytes.size() == 1) {
      is_holding_ = bytes.front() == kHold;
      if (bytes.front() == kRelease) held_.clear();
      return true;
    }
    if (const auto target = target_of(address)) {
      return device_.write_memory(target->thread, target->space, target->address, bytes);
    }
    const std::optional<VariableAccess> variable = variable_at(address);
    return variable && variable->write(address % kValueSize, bytes);
  }

  std::optional<WindowTarget> target_of(std::uint64_t address) const {
    const View* view = view_at(address);
    if (view == nullptr || view->module != nullptr) return std::nullopt;
    return WindowTarget{view->thread, view->space, view->base + address % kViewSize};
  }

  std::uint64_t address_of(WindowTarget target) {
    if (target.space == Space::Generic || target.space == Space::Global) return target.address;
    if (target.space == Space::Shared) target.thread.thread = {};
    const std::uint64_t offset = target.address % kViewSize;
    return open({target.thread, target.space, target.address - offset}, offset);
  }

  const View* view_at(std::uint64_t address) const {
    const std::uint64_t number = (address - kViews.start) / kViewSize;
    return number < views_.size() ? &views_[number] : nullptr;
  }

  FrameRegisters returning;
  Bytes result;

 private:
  // The address of `offset` in the view; 0 once there is no room for another.
  std::uint64_t open(const View& view, std::uint64_t offset) {
    auto known = numbers_.find(view);
    if (known == numbers_.end()) {
      if (views_.size() == kViews.size / kViewSize) return 0;
      known = numbers_.emplace(view, views_.size()).first;
      views_.push_back(view);
    }
    return kViews.start + known->second * kViewSize + offset;
  }

  static const Variable* variable_of(const View& view, std::uint64_t index) {
    const std::vector<Variable>& variables = view.function != nullptr
                                                 ? view.module->info(*view.function).variables
                                                 : view.module->info().variables;
    return index < variables.size() && index < kMostVariables ? &variables[index] : nullptr;
  }

  std::optional<VariableAccess> access(const View& view, const Variable& variable) {
    const std::vector<CodeAddress> stack = device_.call_stack(view.thread);
    if (view.base >= stack.size()) return std::nullopt;
    const std::size_t level = view.function != nullptr ? stack.size() - 1 - view.base : 0;
    const CodeAddress at = running_at(stack, level);
    const bool is_builtin =
        !variable.location.empty() && variable.location.front().kind == Piece::Kind::Builtin;
    const CodeRange code = view.function != nullptr ? view.function->code : view.module->code();
    if (!is_builtin && !code.contains(at)) return std::nullopt;
    return VariableAccess(device_, view.thread, static_cast<unsigned>(level), *view.module,
                          variable, at);
  }

  std::optional<VariableAccess> variable_at(std::uint64_t address) {
    const View* view = view_at(address);
    if (view == nullptr) return std::nullopt;
    const Variable* variable = variable_of(*view, address % kViewSize / kValueSize);
    return variable != nullptr ? access(*view, *variable) : std::nullopt;
  }

  std::uint64_t variable_word(const View& view, std::uint64_t index) {
    const Variable* variable = variable_of(view, index);
    if (variable == nullptr) return 0;
    if (is_module_memory(*variable)) {
      const Piece& piece = variable->location.front();
      const std::optional<DeviceAddress> start =
          device_.module_variable(*view.module, piece.symbol);
      return start ? start->value + piece.value : 0;
    }
    const std::optional<VariableAccess> found =
        device_.focus() ? access(view, *variable) : std::nullopt;
    if (!found) return 0;
    if (found->in_memory() != nullptr) {
      const std::optional<WindowTarget> target = found->target();
      if (!target) return 0;
      const auto pointer = is_holding_ ? std::nullopt : found->pointer_to(*target);
      return pointer ? *pointer : address_of(*target);
    }
    if (variable->type->size > kValueSize) return 0;
    const bool has_location = !variable->location.empty() || !variable->location_list.empty();
    if (is_holding_ && has_location) held_.emplace(view, index);
    Bytes value(variable->type->size);
    return held_.contains({view, index}) || found->read(0, value) ? open(view, index * kValueSize)
                                                                  : 0;
  }

  std::optional<std::uint64_t> frame_word(std::uint64_t address) {
    const std::optional<ThreadName> focus = device_.focus();
    if (!focus) return std::nullopt;
    const std::vector<CodeAddress> stack = device_.call_stack(*focus);
    const std::uint64_t depth = (kFrames.end() - 1 - address) / kFrameSize;
    if (depth >= stack.size()) return 0;
    const std::size_t level = stack.size() - 1 - depth;
    const std::uint64_t offset = address % kFrameSize;
    if (offset < kFirstVariableWord) {
      if (depth == 0 || offset > kWordSize) return 0;
      return offset == 0 ? frame_at_depth(depth - 1) : stack[level + 1].value;
    }
    const CodeAddress at = running_at(stack, level);
    const Module* module = modules_.find(at);
    const Function* function = module != nullptr ? module->function_at(at) : nullptr;
    if (function == nullptr) return 0;
    return variable_word({.thread = *focus, .base = depth, .module = module, .function = function},
                         (offset - kFirstVariableWord) / kWordSize);
  }

  std::optional<std::uint64_t> word_at(std::uint64_t address) {
    if (kFrames.contains(address)) return frame_word(address);
    const std::optional<ThreadName> focus = device_.focus();
    if (kDynamicSharedSize.contains(address)) {
      const StoppedDevice::Frame frame = focus ? device_.frame(*focus, 0) : StoppedDevice::Frame{};
      return frame.reader ? frame.reader->coordinates().dynamic_shared_bytes : 0;
    }
    if (!kModuleWords.contains(address)) return std::nullopt;
    const CodeAddress mirror{address - kModuleWords.start + address_map::kCode.start};
    const Module* module = modules_.find(mirror);
    if (module == nullptr) return std::nullopt;
    return variable_word({.thread = focus.value_or(ThreadName{}), .module = module},
                         (mirror - module->code().start) / kWordSize);
  }

  bool read_words(std::uint64_t address, MutableByteView bytes) {
    while (!bytes.empty()) {
      const std::uint64_t skipped = address % kWordSize;
      const std::optional<std::uint64_t> word = word_at(address - skipped);
      if (!word) return false;
      const std::size_t size = std::min(bytes.size(), kWordSize - skipped);
      std::memcpy(bytes.data(), reinterpret_cast<const std::uint8_t*>(&*word) + skipped, size);
      bytes = bytes.subspan(size);
      address += size;
    }
    return true;
  }

  bool read_result(std::uint64_t offset, MutableByteView bytes) const {
    if (offset + bytes.size() > result.size()) return false;
    std::copy_n(result.data() + offset, bytes.size(), bytes.begin());
    return true;
  }

  const ModuleSet& modules_;
  StoppedDevice& device_;
  std::vector<View> views_;
  std::map<View, std::uint64_t> numbers_;
  bool is_holding_ = false;
  std::set<std::pair<View, std::uint64_t>> held_;
};

DebugWindows::DebugWindows(const ModuleSet& modules, StoppedDevice& device)
    : server_(std::make_unique<Server>(modules, device)) {}

DebugWindows::~DebugWindows() = default;

bool DebugWindows::read(std::uint64_t address, MutableByteView bytes) {
  return server_->read(address, bytes);
}

bool DebugWindows::write(std::uint64_t address, ByteView bytes) {
  return server_->write(address, bytes);
}

FrameRegisters DebugWindows::registers(std::span<const CodeAddress> call_stack) const {
  if (call_stack.empty()) return {};
  FrameRegisters registers = server_->returning;
  registers.rip = call_stack.front().value;
  registers.rbp = registers.rsp = frame_at_depth(call_stack.size() - 1);
  return registers;
}

void DebugWindows::set_return_value(const Type& type, ByteView value) {
  server_->returning = registers_returning(type, value, kReturnValue.start);
  server_->result.assign(value.begin(), value.end());
}

bool DebugWindows::is_view(std::uint64_t address) const {
  return server_->view_at(address) != nullptr;
}

std::optional<WindowTarget> DebugWindows::target_of(std::uint64_t address) const {
  return server_->target_of(address);
}

std::uint64_t DebugWindows::address_of(const WindowTarget& target) {
  return server_->address_of(target);
}

}  // namespace lanestep::symbols
