// Watchpoints, as an observer. It asks only for the accesses that some watch needs.
#pragma once

#include <functional>
#include <vector>

#include "debug/simulation.hpp"
#include "sim/observer.hpp"
#include "targets/sim/debuggee.hpp"

namespace lanestep::targets {

class Watcher final : public sim::Observer {
 public:
  Watcher(sim::Engine& engine, const Debuggee& debuggee) : engine_(engine), debuggee_(debuggee) {}

  // Returns the ones before.
  std::vector<debug::Watch> set(std::vector<debug::Watch> watches);
  bool empty() const { return watches_.empty(); }
  // Forgets the hits so far, and takes the variables in registers as they are now.
  void reset();
  // Since the last call. The engine stops after each instruction that may have made one.
  std::vector<debug::event::WatchHit> take_hits();
  // Those that a copy or a memset makes.
  std::vector<debug::event::WatchHit> hits_of(const device::Work& work) const;

  std::uint32_t interests() const override;
  sim::Verdict on_access(const sim::Step& step, const sim::AccessEvent& event) override;
  sim::Verdict before_instruction(const sim::Step& step) override;

 private:
  struct Armed {
    debug::Watch watch;
    ptx::Space space = ptx::Space::Global;
    std::uint64_t start = 0;  // in `space`
    std::optional<Bytes> sampled;

    bool wants(sim::AccessKind kind) const;
    bool overlaps(std::uint64_t address, std::uint64_t size) const {
      return address < start + watch.range.size && start < address + size;
    }
  };

  void add_hits(const wire::Placement& box, const wire::Extent& extent, sim::AccessKind kind,
                std::vector<debug::event::WatchHit>& hits) const;
  // The lanes whose accesses can reach the watched memory.
  LaneMask lanes_reaching(const Armed& armed, const sim::Step& step,
                          const sim::AccessEvent& event) const;

  sim::Engine& engine_;
  const Debuggee& debuggee_;
  std::vector<Armed> watches_;
  std::vector<debug::event::WatchHit> hits_;
};

}  // namespace lanestep::targets
