#include "check/values/undefined_reads.hpp"

#include <fmt/format.h>

namespace lanestep::check {

template <typename Describe>
Taint UndefinedReads::note(const Scene& scene, Site site, const Describe& describe) {
  const auto [entry, is_new] = by_site_and_origin_.try_emplace(
      {scene.work->kernel->key_of(site), scene.work->origin_key}, reads_.size());
  if (is_new) reads_.emplace_back();
  Read& read = reads_[entry->second];
  if (is_new || (!read.work->checked && scene.work->checked)) read = describe();
  return {entry->second};
}

Taint UndefinedReads::note_read(const Scene& scene, ptx::Space space, std::uint64_t address,
                                std::uint32_t size, unsigned lane) {
  return note(scene, scene.site(), [&] {
    return Read{scene.work, scene.site(), scene.thread(lane),
                address,    size,         objects_.near(scene, space, address),
                space};
  });
}

Taint UndefinedReads::note_unassigned(const Scene& scene, std::uint32_t reg, unsigned lane) {
  return note(scene, scene.site(), [&] {
    return Read{.work = scene.work,
                .site = scene.site(),
                .thread = scene.thread(lane),
                .register_name = scene.function().registers[reg].name};
  });
}

Taint UndefinedReads::note_absent_lane(const Scene& scene, const sim::Party& party, unsigned lane,
                                       unsigned source) {
  const sim::Warp& warp = *scene.step.warp;
  const Site site = scene.work->kernel->site_of(warp, warp.frames[party.frame], party.op->index);
  return note(scene, site, [&] {
    return Read{
        .work = scene.work, .site = site, .thread = scene.thread(lane), .absent_lane = source};
  });
}

// Thrust and CUB run whole tiles of which only a part is valid, and drop the rest's results. What
// the user gives them comes from global memory.
bool UndefinedReads::is_excused(Taint taint) {
  Read& read = reads_[taint.read];
  if (!read.excused) {
    read.excused =
        read.space != ptx::Space::Global && read.work->kernel->is_in_thrust_or_cub(read.site);
  }
  return !read.work->checked || *read.excused;
}

Signature UndefinedReads::signature_of(Taint taint) const {
  const Read& read = reads_[taint.read];
  return {Kind::Uninitialised, read.work->kernel->key_of(read.site), 0, read.work->origin_key};
}

Finding UndefinedReads::describe(Taint taint, std::string_view consequence) const {
  const Read& read = reads_[taint.read];
  if (read.absent_lane) {
    return {.message = fmt::format(
                "a shuffle reads lane {}, which is outside its mask or has exited; the value {}",
                *read.absent_lane, consequence),
            .events = {read.work->event("shuffle", read.site, read.thread)}};
  }
  if (!read.register_name.empty()) {
    const std::string name = read.work->kernel->variable_in(read.register_name, read.site);
    return {
        .message = fmt::format("read of {}, which nothing has assigned; the value {}",
                               name.empty() ? "a variable" : "the variable " + name, consequence),
        .events = {read.work->event("read", read.site, read.thread)}};
  }
  const std::string access = access_text(sim::AccessKind::Read, read.size);
  const std::string position = read.object ? position_text(*read.object, read.address)
                                           : fmt::format("at {:#x}", read.address);
  return {.message = fmt::format("{} that nothing has written, {}; the value {}", access, position,
                                 consequence),
          .events = {read.work->event(access, read.site, read.thread)},
          .object = read.object};
}

void UndefinedReads::report_use(Taint taint, const Scene& scene, LaneMask lanes,
                                std::string_view consequence) {
  if (is_excused(taint)) return;
  findings_.add(signature_of(taint), lanes, [&] {
    Finding finding = describe(taint, consequence);
    finding.events.push_back(scene.event("use", first_lane(lanes)));
    return finding;
  });
}

void UndefinedReads::report_result(Taint taint, const WorkRecord* work,
                                   std::string_view consequence) {
  // A read that lost a race with its write has been reported as that.
  if (is_excused(taint) || findings_.involves(Kind::Race, signature_of(taint).first)) return;
  findings_.add(signature_of(taint), lane_bit(0), [&] {
    Finding finding = describe(taint, consequence);
    if (work != nullptr) finding.events.push_back(work->event("copy to the host"));
    return finding;
  });
}

void UndefinedReads::report_operand(const WorkRecord& call, const std::string& operand,
                                    std::uint64_t address) {
  const std::optional<Object> object = objects_.near_global(address);
  findings_.add({.kind = Kind::Uninitialised,
                 .message = fmt::format(
                     "{} reads a part of {} that nothing has written, {}", call.name, operand,
                     object ? position_text(*object, address) : fmt::format("at {:#x}", address)),
                 .events = {call.event(call.name)},
                 .object = object});
}

}  // namespace lanestep::check
