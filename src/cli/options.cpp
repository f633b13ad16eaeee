#include "cli/options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <limits>

#include "cli/standard_streams.hpp"
#include "support/error.hpp"

namespace lanestep::cli {
namespace {

// "-5" and "-.5" are values.
bool looks_like_option(const std::string& word) {
  return word.size() > 1 && word[0] == '-' && std::isdigit(word[1]) == 0 && word[1] != '.';
}

[[noreturn]] void throw_unknown_option(const std::string& word) {
  throw_bad_input("unknown option " + word, "Add --help to see the options.");
}

}  // namespace

void OptionParser::add_flag(std::string name, std::string help, std::function<void()> set) {
  add_value(std::move(name), "", std::move(help), [set](const std::string&) { set(); });
}

void OptionParser::add_value(std::string name, std::string placeholder, std::string help,
                             std::function<void(const std::string&)> set) {
  options_.push_back({std::move(name), std::move(placeholder), std::move(help), std::move(set)});
}

bool OptionParser::take(const Arguments& words, std::size_t& index) const {
  const std::string& word = words[index];
  if (word == "--help" || word == "-h") {
    print_output(help());
    throw Exit{0};
  }
  const std::size_t equals = word.find('=');
  const std::string name = word.substr(0, equals);
  const auto option = std::find_if(options_.begin(), options_.end(),
                                   [&](const Option& known) { return known.name == name; });
  if (option == options_.end()) return false;

  ++index;
  std::string value;
  if (equals != std::string::npos) {
    if (option->placeholder.empty()) throw_bad_input(name + " takes no value");
    value = word.substr(equals + 1);
  } else if (!option->placeholder.empty()) {
    if (index == words.size()) throw_bad_input(name + " needs a value: " + option->placeholder);
    value = words[index++];
  }
  try {
    option->set(value);
  } catch (const Error& error) {
    throw Error(error.kind(), name + ": " + error.what());
  }
  return true;
}

Arguments OptionParser::parse_leading(const Arguments& words) const {
  std::size_t index = 0;
  while (index < words.size() && looks_like_option(words[index])) {
    if (words[index] == "--") {
      ++index;
      break;
    }
    if (!take(words, index)) throw_unknown_option(words[index]);
  }
  return {words.begin() + index, words.end()};
}

Arguments OptionParser::parse_all(const Arguments& words) const {
  Arguments rest = parse_known(words);
  const auto end = std::find(rest.begin(), rest.end(), "--");
  const auto unknown = std::find_if(rest.begin(), end, looks_like_option);
  if (unknown != end) throw_unknown_option(*unknown);
  if (end != rest.end()) rest.erase(end);
  return rest;
}

Arguments OptionParser::parse_known(const Arguments& words) const {
  Arguments rest;
  std::size_t index = 0;
  while (index < words.size()) {
    const std::string& word = words[index];
    if (word == "--" || word == "--args" || word == "-args") break;
    if (!take(words, index)) rest.push_back(words[index++]);
  }
  rest.insert(rest.end(), words.begin() + index, words.end());
  return rest;
}

std::string OptionParser::help() const {
  std::string text = usage_ + "\n\nOptions:\n";
  for (const Option& option : options_) {
    text += fmt::format("  {:<24} {}\n", option.name + " " + option.placeholder, option.help);
  }
  return text + fmt::format("  {:<24} {}\n", "--help", "show this text");
}

std::uint64_t parse_number(std::string_view text, std::uint64_t least, std::uint64_t most) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end() || value < least || value > most) {
    throw_bad_input(fmt::format("'{}' is not a whole number from {} to {}", text, least, most));
  }
  return value;
}

std::string parse_path(const std::string& text) {
  if (text.empty()) throw_bad_input("the name is empty");
  return text;
}

std::uint64_t parse_size(std::string_view text) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  std::string_view unit(end, text.end());
  const std::size_t power =
      unit.empty() ? 0 : std::string_view("KMGT").find(char(std::toupper(unit[0]))) + 1;
  if (power != 0) unit.remove_prefix(1);
  const bool known_unit = unit.empty() || unit == "B" || (power != 0 && unit == "iB");
  if (error != std::errc() || !known_unit ||
      value > std::numeric_limits<std::uint64_t>::max() >> (10 * power)) {
    throw_bad_input(fmt::format("'{}' is not a size", text), "Write it like 4096, 512M or 16GiB.");
  }
  return value << (10 * power);
}

}  // namespace lanestep::cli
