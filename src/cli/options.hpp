// Command-line options. Ours stand among words that belong to GDB or to the user's program, and
// those must pass through untouched, so only exact long names are recognised.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace lanestep::cli {

using Arguments = std::vector<std::string>;

// Thrown to end lanestep with this status and no further message.
struct Exit {
  int status;
};

class OptionParser {
 public:
  // `usage` is the text that --help prints above the options.
  explicit OptionParser(std::string usage) : usage_(std::move(usage)) {}

  // `name` includes its dashes. A value follows as the next word or after '='. `set` may throw.
  void add_flag(std::string name, std::string help, std::function<void()> set);
  void add_value(std::string name, std::string placeholder, std::string help,
                 std::function<void(const std::string&)> set);

  // Each of these handles --help and returns the words that it did not take.
  // Takes options up to the first other word or "--"; an unknown option there is an error.
  Arguments parse_leading(const Arguments& words) const;
  // Takes options wherever they stand; an unknown option is an error.
  Arguments parse_all(const Arguments& words) const;
  // Takes known options up to "--args" or "--", and keeps all else in order.
  Arguments parse_known(const Arguments& words) const;

  std::string help() const;

 private:
  struct Option {
    std::string name;
    std::string placeholder;  // empty for a flag
    std::string help;
    std::function<void(const std::string&)> set;
  };

  // Moves `index` past the option there, if it is one of ours.
  bool take(const Arguments& words, std::size_t& index) const;

  std::string usage_;
  std::vector<Option> options_;
};

// These throw a BadInput error, to which the parser adds the option's name.
std::uint64_t parse_number(std::string_view text, std::uint64_t least, std::uint64_t most);
// "4096", "512M", "16GiB": powers of 1,024.
std::uint64_t parse_size(std::string_view text);
// An empty one, as from a variable that is not set, would pass for the option's absence.
std::string parse_path(const std::string& text);

}  // namespace lanestep::cli
