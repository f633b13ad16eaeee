#include "check/values/maths_calls.hpp"

#include <map>

#include "ptx/instruction_facts.hpp"

namespace lanestep::check {
namespace {

bool is_library(const sim::Code& code) { return code.function.locations.empty(); }

bool is_called_from_source(const sim::Warp& warp, const sim::Frame& frame) {
  return frame.depth != 0 && is_as_written(*warp.frames[frame.parent].code);
}

// By variable. Parameters are declared as bits, so their loads tell their types. An atomic
// function has none here, since its result comes from memory.
std::map<std::uint32_t, ptx::Type> float_parameters(const ptx::Function& function) {
  std::map<std::uint32_t, ptx::Type> types;
  for (const ptx::Instruction& instruction : function.instructions) {
    if (instruction.opcode == ptx::Opcode::Atom) return {};
    if (instruction.opcode != ptx::Opcode::Ld || !ptx::is_float(instruction.type())) continue;
    const std::uint32_t variable =
        ptx::frame_variable_at(function, function.operands_of(instruction)[1]);
    if (variable - function.result_count < function.parameter_count)
      types[variable] = instruction.type();
  }
  return types;
}

}  // namespace

bool is_as_written(const sim::Code& code) {
  return !is_library(code) && code.kernel.program().module().units[code.function.unit].debug;
}

bool is_in_maths_call(const Scene& scene) {
  const sim::Warp& warp = *scene.step.warp;
  for (const sim::Frame* frame = &scene.frame(); frame->depth != 0 && is_library(*frame->code);
       frame = &warp.frames[frame->parent]) {
    if (is_called_from_source(warp, *frame))
      return !float_parameters(frame->code->function).empty();
  }
  return false;
}

bool stores_maths_result(const Scene& scene) {
  if (scene.instruction().opcode != ptx::Opcode::St || !is_library(*scene.frame().code) ||
      !is_called_from_source(*scene.step.warp, scene.frame()))
    return false;
  return scene.instruction().space() == ptx::Space::Generic ||
         ptx::frame_variable_at(scene.function(), scene.operands()[0]) <
             scene.function().result_count;
}

std::vector<Numbers> maths_arguments(const Scene& scene) {
  const sim::Frame& frame = scene.frame();
  std::vector<Numbers> arguments;
  for (const auto& [variable, type] : float_parameters(scene.function())) {
    const std::uint32_t address =
        frame.local_base + frame.code->layout.offset_of(scene.function(), variable);
    Numbers& argument = arguments.emplace_back();
    for (const unsigned lane : LanesOf{scene.step.lanes}) {
      std::uint64_t bits = 0;
      sim::read_lane(scene.step.local, lane, address, &bits, ptx::size_of(type));
      argument[lane] = number_in(bits, type, 0);
    }
  }
  return arguments;
}

}  // namespace lanestep::check
