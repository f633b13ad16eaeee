#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "capture/element.hpp"
#include "capture/output_names.hpp"
#include "client/replay/outputs.hpp"
#include "support/notice.hpp"

namespace lanestep::replay {
namespace {

using capture::Element;

// Takes one region's bytes, a piece at a time.
class Comparison {
 public:
  // `origin` is the offset of element 0.
  Comparison(std::string name, const Element* element, std::uint64_t origin)
      : name_(std::move(name)),
        element_(element != nullptr && origin % element->size == 0 ? element : nullptr),
        width_(element_ != nullptr ? element_->size : sizeof(std::uint32_t)),
        origin_(origin) {}

  void add(Bytes here, Bytes saved) {
    here.resize(align_up(here.size(), width_));
    saved.resize(here.size());
    for (std::size_t at = here == saved ? here.size() : 0; at < here.size(); at += width_) {
      if (std::memcmp(&here[at], &saved[at], width_) != 0) note(done_ + at, &here[at], &saved[at]);
    }
    done_ += here.size();
  }

  // Empty if nothing differs.
  std::string report() const {
    if (differing_ == 0) return {};
    std::string text = fmt::format("\n  {}\n    {} of {} {} differ", first_, differing_,
                                   done_ / width_, element_ != nullptr ? "elements" : "words");
    if (element_ != nullptr && differing_ > 1) text += fmt::format(", by at most {:.6g}", largest_);
    return text;
  }

 private:
  void note(std::uint64_t offset, const std::uint8_t* here, const std::uint8_t* saved) {
    if (element_ != nullptr) {
      const double distance = std::abs(element_->number_of(here) - element_->number_of(saved));
      if (std::isnan(distance) || distance > largest_) largest_ = distance;
    }
    if (differing_++ != 0) return;
    const auto from_origin = static_cast<std::int64_t>(offset - origin_);
    first_ = fmt::format("{} is {}, and was {}",
                         element_ != nullptr
                             ? fmt::format("element {} of {}", from_origin / width_, name_)
                             : fmt::format("the word at byte {} of {}", from_origin, name_),
                         text_of(here), text_of(saved));
  }

  std::string text_of(const std::uint8_t* value) const {
    if (element_ != nullptr) return element_->text_of(value);
    std::uint32_t word = 0;
    std::memcpy(&word, value, sizeof word);
    return fmt::format("{:#010x} ({} as a float)", word,
                       capture::find_element("float32")->text_of(value));
  }

  std::string name_;
  const Element* element_;  // null if it is not known
  unsigned width_;
  std::uint64_t origin_;
  std::uint64_t done_ = 0;
  std::uint64_t differing_ = 0;
  double largest_ = 0;
  std::string first_;
};

std::string compare_region(const capture::LaunchReader& file, const Stage& stage,
                           const capture::Region& region) {
  const capture::Launch& launch = file.launch();
  const capture::Parameter* parameter = launch.parameter_into(region);
  const bool parameter_tells = parameter != nullptr && !parameter->element.empty();
  Comparison comparison(
      capture::name_of(launch, region),
      capture::find_element(parameter_tells ? parameter->element : region.element),
      parameter != nullptr ? launch.pointer_in(*parameter) - region.address : 0);
  std::uint64_t offset = 0;
  for (const capture::Piece& piece : region.pieces) {
    Bytes saved = file.read(piece.last());
    Bytes here = stage.read(region.address + offset, saved.size());
    copy_opaque(region, offset, saved, here);
    comparison.add(std::move(here), std::move(saved));
    offset += capture::kPieceSize;
  }
  return comparison.report();
}

std::string compare_level(const capture::LaunchReader& file, const Stage& stage, std::size_t array,
                          unsigned level) {
  Comparison comparison(fmt::format("level {} of array {}", level, array), nullptr, 0);
  const Bytes here = stage.read_level(array, level);
  auto next = here.begin();
  for (const capture::Piece& piece : file.launch().arrays[array].levels[level].pieces) {
    const auto start = std::exchange(next, next + static_cast<std::ptrdiff_t>(piece.before.size));
    comparison.add({start, next}, file.read(piece.last()));
  }
  return comparison.report();
}

}  // namespace

bool compare_outputs(const capture::LaunchReader& file, const Stage& stage) {
  constexpr std::size_t kMostShown = 10;
  const capture::Launch& launch = file.launch();
  std::vector<std::string> reports;
  for (const capture::Region& region : launch.memory) {
    if (stage.is_in_use(region)) reports.push_back(compare_region(file, stage, region));
  }
  for (std::size_t array = 0; array < launch.arrays.size(); ++array) {
    for (unsigned level = 0; level < launch.arrays[array].levels.size(); ++level) {
      reports.push_back(compare_level(file, stage, array, level));
    }
  }
  std::erase(reports, "");
  if (reports.empty()) {
    notice(fmt::format("the outputs match those of the {}, bit for bit", launch.device));
    return true;
  }
  if (const std::size_t count = reports.size(); count > kMostShown) {
    reports.resize(kMostShown);
    reports.push_back(fmt::format("\n  and {} more", count - kMostShown));
  }
  notice(fmt::format("the outputs differ from those of the {}:{}", launch.device,
                     fmt::join(reports, "")));
  return false;
}

}  // namespace lanestep::replay
