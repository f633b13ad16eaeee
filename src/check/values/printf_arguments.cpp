#include "check/values/printf_arguments.hpp"

#include "sim/inspect.hpp"
#include "sim/ops/builtins.hpp"
#include "sim/spaces.hpp"

namespace lanestep::check {

void for_each_printed(const Scene& scene, const PrintedVisitor& visit) {
  const ptx::Operand& callee = scene.operands()[1];
  const auto passed = scene.function().elements_of(scene.operands()[2]);
  if (callee.kind != ptx::OperandKind::Function ||
      scene.work->kernel->module().functions[callee.index].name != "vprintf" || passed.size() != 2)
    return;
  for (const unsigned lane : LanesOf{scene.step.lanes}) {
    const sim::MemoryReader read = [&](std::uint64_t address, MutableByteView out) {
      return sim::read_memory(*scene.step.warp, lane, address, out);
    };
    const auto pointer_in = [&](const ptx::Operand& operand) {
      std::uint64_t pointer = 0;
      if (operand.kind == ptx::OperandKind::FrameVariable) {
        read(sim::frame_variable_address(scene.frame(), operand.index),
             {reinterpret_cast<std::uint8_t*>(&pointer), sizeof pointer});
      }
      return pointer;
    };
    sim::format_device_printf(read, pointer_in(passed[0]), pointer_in(passed[1]),
                              [&](std::uint64_t generic, std::uint32_t size) {
                                const auto [space, address] =
                                    sim::resolve_space(ptx::Space::Generic, generic);
                                if (space == ptx::Space::Local) visit(lane, address, size);
                              });
  }
}

}  // namespace lanestep::check
