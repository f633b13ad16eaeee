// Follows NaNs, or infinities, from where optimised code made them. One is reported when it leaves
// the registers, and forgotten if nothing that is not finite comes of it.
#pragma once

#include <memory>
#include <vector>

#include "check/findings.hpp"
#include "check/values/frame_table.hpp"
#include "check/values/making.hpp"

namespace lanestep::check {

class HeldNumbers {
 public:
  HeldNumbers(Findings& findings, Kind kind) : findings_(findings), kind_(kind) {}

  void start_block(const sim::Block& block);
  void before_instruction(const Scene& scene);
  void after_instruction(const Scene& scene);
  // After after_instruction: the instruction's results in `lanes` are new.
  void hold(const Scene& scene, const Making& making, LaneMask lanes);
  void call(const Scene& scene, const sim::Frame& callee);
  void return_from(const Scene& scene, const sim::Frame& caller, const sim::Frame& callee);

 private:
  struct Held {
    LaneMask lanes = 0;
    std::vector<std::shared_ptr<const Making>> makings;  // by lane, once any has one

    void add(const Held& other, LaneMask mask);
    void assign(const Held& other, LaneMask mask);
  };

  struct Warp {
    bool holds_any = false;
    FrameTable<Held> table;
  };

  Warp& warp_of(const Scene& scene) {
    return blocks_[scene.step.block->slot][scene.step.warp->index];
  }
  Held* values_of(const Scene& scene) {
    return warp_of(scene).table.of(*scene.step.warp, scene.frame());
  }
  Held inherited_by_results(const Scene& scene);
  void assign_results(const Scene& scene, const Held& value);
  void release(const Scene& scene, const ptx::Operand& operand);

  Findings& findings_;
  Kind kind_;
  std::vector<std::vector<Warp>> blocks_;  // by slot
  Held inherited_;                         // between before_instruction and after_instruction
};

}  // namespace lanestep::check
