#include "check/values/making.hpp"

#include <fmt/format.h>

namespace lanestep::check {

Finding Making::describe(const Scene& scene, Kind kind, unsigned lane) const {
  std::vector<double> values;
  for (const Numbers& operand : operands) values.push_back(operand[lane]);
  const std::string inputs =
      fused && values.size() == 3
          ? fmt::format("{:g} * {:g} + {:g}", values[0], values[1], values[2])
          : fmt::format("{:g}", fmt::join(values, " and "));
  return {.message = fmt::format("'{}'{} makes {} from {}", text,
                                 fused ? ", fused with a multiplication," : "",
                                 kind == Kind::Nan ? "a NaN" : "an infinity", inputs),
          .events = {scene.work->event(action, site, scene.thread(lane))}};
}

}  // namespace lanestep::check
