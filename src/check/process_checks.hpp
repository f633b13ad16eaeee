// Every checker's state for one process, and what the host's calls do to it.
#pragma once

#include <map>
#include <memory>

#include "check/races/race_checker.hpp"
#include "check/values/bounds_checker.hpp"
#include "check/values/uninitialised_checker.hpp"
#include "device/listener.hpp"

namespace lanestep::check {

class ProcessChecks {
 public:
  // What the process has allocated so far counts as written.
  ProcessChecks(Findings& findings, device::Process& process);

  void allocate(const device::Allocation& allocation, bool defined);
  void free(std::uint64_t address, const wire::Origin& origin);
  void use_device_heap(const Scene& scene, std::uint64_t address, std::uint64_t size,
                       bool allocated);
  void annotate(const device::Annotation& annotation);
  void unload(const device::Module& module);

  void queue(const device::Work& work);
  void start(const device::Work& work, bool checked);
  void finish(const device::Work& work);
  // Null if the work started before checking did. A launch's record learns its kernel here.
  std::shared_ptr<WorkRecord> record_of(const sim::Launch& launch);

  std::optional<ProcessCommand> command;
  bool has_fatal_bug = false;  // one that ended a launch
  HostSymbols host;
  Objects objects;
  RaceChecker races;
  UninitialisedChecker uninitialised;
  BoundsChecker bounds;

 private:
  struct ModuleRecord {
    KernelRecord::SharedSymbols symbols =
        std::make_shared<std::shared_ptr<const symbols::Module>>();
    std::map<const sim::Kernel*, std::shared_ptr<KernelRecord>> kernels;
  };

  std::shared_ptr<WorkRecord> new_record(const device::Work& work);
  void add_region(Region region, bool defined, bool host_visible);

  Findings& findings_;
  std::map<device::WorkId, std::shared_ptr<WorkRecord>> running_;
  std::map<const sim::Program*, ModuleRecord> modules_;
};

}  // namespace lanestep::check
