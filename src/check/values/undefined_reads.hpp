// The reads of memory that was never written. Each is described when it happens, and reported only
// if its value goes on to matter.
#pragma once

#include <map>
#include <vector>

#include "check/findings.hpp"
#include "check/objects.hpp"
#include "check/values/defined_bytes.hpp"
#include "sim/observer.hpp"

namespace lanestep::check {

class UndefinedReads {
 public:
  UndefinedReads(Findings& findings, const Objects& objects)
      : findings_(findings), objects_(objects) {}

  // All reads of one site, in launches from one host stack, share the description of the first.
  Taint note_read(const Scene& scene, ptx::Space space, std::uint64_t address, std::uint32_t size,
                  unsigned lane);
  Taint note_unassigned(const Scene& scene, std::uint32_t reg, unsigned lane);
  // A shuffle gives `lane` the value of `source`, which takes no part in it.
  Taint note_absent_lane(const Scene& scene, const sim::Party& party, unsigned lane,
                         unsigned source);

  // `consequence` is as "decides a branch".
  void report_use(Taint taint, const Scene& scene, LaneMask lanes, std::string_view consequence);
  // `work` is the operation that takes the value, if there is one.
  void report_result(Taint taint, const WorkRecord* work, std::string_view consequence);
  // What a library reads always goes into its results.
  void report_operand(const WorkRecord& call, const std::string& operand, std::uint64_t address);

 private:
  struct Read {
    std::shared_ptr<WorkRecord> work;
    Site site = 0;
    ThreadName thread;
    std::uint64_t address = 0;
    std::uint32_t size = 0;
    std::optional<Object> object;
    ptx::Space space = ptx::Space::Reg;
    std::string_view register_name;       // in place of an address
    std::optional<unsigned> absent_lane;  // likewise
    std::optional<bool> excused;
  };

  template <typename Describe>
  Taint note(const Scene& scene, Site site, const Describe& describe);
  bool is_excused(Taint taint);
  Signature signature_of(Taint taint) const;
  Finding describe(Taint taint, std::string_view consequence) const;

  Findings& findings_;
  const Objects& objects_;
  std::vector<Read> reads_{1};
  std::map<std::pair<std::uint64_t, std::uint64_t>, std::uint32_t> by_site_and_origin_;
};

}  // namespace lanestep::check
