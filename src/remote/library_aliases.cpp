#include "remote/library_aliases.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <utility>

#include "remote/io.hpp"
#include "remote/protocol/xml_text.hpp"

namespace lanestep::remote {

std::string LibraryAliases::apply(std::string document) {
  constexpr std::string_view kBeforePath = "<library name=\"";
  for (std::size_t at = 0; (at = document.find(kBeforePath, at)) != std::string::npos;) {
    at += kBeforePath.size();
    const std::string path = document.substr(at, document.find('"', at) - at);
    if (!is_well_formed(path)) document.replace(at, path.size(), alias_of(path));
  }
  return well_formed(document);
}

std::string LibraryAliases::alias_of(std::string_view path) {
  // The file's own name is kept if it can be, since people and scripts know a library by it.
  const std::size_t slash = path.rfind('/');
  const bool keeps_name = slash != std::string_view::npos && is_well_formed(path.substr(slash));
  const std::size_t hidden = keeps_name ? slash : path.size();
  const std::string target = unescape_xml(path.substr(0, hidden));
  Descriptor current(open(target.c_str(), O_PATH | O_CLOEXEC));
  if (!current) return std::string(path);
  // GDB takes a new path for a new library, so the number stays when the file is rebuilt.
  Descriptor& kept = opened_[target];
  if (kept) {
    dup3(current.get(), kept.get(), O_CLOEXEC);
  } else {
    kept = std::move(current);
  }
  return path_of(kept).append(path.substr(hidden));
}

}  // namespace lanestep::remote
