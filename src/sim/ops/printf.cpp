// The device's printf. Its arguments lie in a buffer, each aligned to its size, and a GPU leaves
// the formatting of each conversion to the host's C library, as this does.
#include <cstdio>
#include <cstring>

#include "sim/ops/builtins.hpp"

namespace lanestep::sim {
namespace {

class PrintfFormatter {
 public:
  PrintfFormatter(const MemoryReader& read, std::uint64_t arguments, const ArgumentVisitor& visit)
      : read_(read), visit_(visit), start_(arguments) {}

  Printed format(std::string_view format) {
    while (!format.empty() && !printed_.failed) {
      const std::size_t percent = std::min(format.find('%'), format.size());
      printed_.text += format.substr(0, percent);
      format.remove_prefix(percent);
      const std::size_t end = format.find_first_not_of("#0- +'123456789.*hlLjzt", 1);
      if (end == std::string_view::npos) {
        printed_.text += format;
        break;
      }
      convert(format.substr(0, end + 1));
      format.remove_prefix(end + 1);
    }
    return std::move(printed_);
  }

 private:
  template <typename T>
  T next() {
    T value{};
    offset_ = align_up(offset_, sizeof(T));
    if (!read_(start_ + offset_, {reinterpret_cast<std::uint8_t*>(&value), sizeof(T)})) {
      printed_.failed = true;
      printed_.bad_address = start_ + offset_;
    }
    if (visit_) visit_(start_ + offset_, sizeof(T));
    offset_ += sizeof(T);
    ++printed_.arguments;
    return value;
  }

  template <typename T>
  void append(const std::string& conversion, T value) {
    constexpr int kLongest = 1 << 20;
    const int length = std::snprintf(nullptr, 0, conversion.c_str(), value);
    if (length <= 0 || length > kLongest) return;
    const std::size_t before = printed_.text.size();
    printed_.text.resize(before + length);
    std::snprintf(&printed_.text[before], length + 1, conversion.c_str(), value);
  }

  // The flags, width and precision, with each * replaced by its argument.
  std::string layout_of(std::string_view conversion) {
    std::string layout;
    for (const char letter : conversion.substr(0, conversion.find_first_of("hlLjzt"))) {
      if (letter != '*') {
        layout += letter;
      } else {
        layout += std::to_string(next<int>());
      }
    }
    return layout;
  }

  void convert(std::string_view conversion) {
    const char kind = conversion.back();
    const auto is_one_of = [&](std::string_view kinds) {
      return kinds.find(kind) != std::string_view::npos;
    };
    // A GPU takes a width from the arguments, but not a precision.
    if (!is_one_of("diouxXcspeEfFgGaA") || conversion.find(".*") != std::string_view::npos) {
      printed_.text += kind == '%' ? "%" : conversion;
      return;
    }
    conversion.remove_suffix(1);
    const std::string layout = layout_of(conversion);
    if (kind == 's') return append_string(layout);
    if (kind == 'p') return append(layout + kind, next<void*>());
    if (kind == 'c') return append(layout + kind, next<int>());
    if (!is_one_of("diouxX")) return append(layout + kind, next<double>());
    if (conversion.find_first_of("lLjzt") != std::string_view::npos) {
      return append(layout + "ll" + kind, next<long long>());
    }
    const char* length = conversion.ends_with("hh") ? "hh" : conversion.ends_with('h') ? "h" : "";
    append(layout + length + kind, next<int>());
  }

  void append_string(const std::string& layout) {
    const auto address = next<std::uint64_t>();
    const std::size_t dot = layout.find('.');
    const std::size_t longest =
        dot == std::string::npos ? dot : std::strtoull(&layout[dot + 1], nullptr, 10);
    std::string text;
    // What precedes the end of its allocation is printed, as a string need not be terminated there.
    const bool is_whole = read_c_string(read_, address, text, longest);
    append(layout + 's', !is_whole && text.empty() ? "(null)" : text.c_str());
  }

  const MemoryReader& read_;
  const ArgumentVisitor& visit_;
  std::uint64_t start_;
  std::uint64_t offset_ = 0;
  Printed printed_;
};

}  // namespace

bool read_c_string(const MemoryReader& read, std::uint64_t address, std::string& text,
                   std::size_t longest) {
  std::uint8_t chunk[64];
  for (std::size_t size = sizeof(chunk); text.size() < longest;) {
    if (!read(address + text.size(), {chunk, size})) {
      if (size == 1) return false;
      size /= 2;
      continue;
    }
    const std::size_t length = strnlen(reinterpret_cast<const char*>(chunk), size);
    text += text_of({chunk, length});
    if (length < size) break;
  }
  return true;
}

Printed format_device_printf(const MemoryReader& read, std::uint64_t format,
                             std::uint64_t arguments, const ArgumentVisitor& visit) {
  if (format == 0) return {.arguments = -1};
  std::string text;
  if (!read_c_string(read, format, text))
    return {.bad_address = format + text.size(), .failed = true};
  return PrintfFormatter(read, arguments, visit).format(text);
}

}  // namespace lanestep::sim
