// XML cannot name a library whose path is not UTF-8, so GDB is given another path to it, through a
// descriptor of ours.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "support/descriptor.hpp"

namespace lanestep::remote {

class LibraryAliases {
 public:
  // `document` is gdbserver's libraries-svr4. The result is well-formed.
  std::string apply(std::string document);

 private:
  // Both are as they stand in XML. What cannot be opened keeps its path.
  std::string alias_of(std::string_view path);

  std::map<std::string, Descriptor> opened_;
};

}  // namespace lanestep::remote
