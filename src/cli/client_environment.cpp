#include "cli/client_environment.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>

#include "cli/jit/environment.hpp"
#include "image/static_tls.hpp"
#include "support/error.hpp"
#include "support/files.hpp"

namespace lanestep::cli {
namespace {

std::string client_library(std::string_view name) {
  std::string path = installed_path(fmt::format("lib/lanestep/{}", name));
  if (!std::filesystem::exists(path)) {
    throw Error(ErrorKind::System, path + " is missing", "Build or install lanestep again.");
  }
  return path;
}

// Ours comes first, so that a setting of the user's own wins.
void extend(EnvironmentChanges& changes, const std::string& variable, const std::string& item) {
  const char* present = std::getenv(variable.c_str());
  const std::string_view list = present != nullptr ? present : "";
  if (list.find(item) != std::string_view::npos) {
    changes[variable] = list;
  } else {
    changes[variable] = list.empty() ? item : fmt::format("{}:{}", item, list);
  }
}

}  // namespace

void require_loadable_installation() {
  const std::string folder = installed_path("lib/lanestep");
  for (const std::string_view syntax :
       {":", "$ORIGIN", "${ORIGIN}", "$LIB", "${LIB}", "$PLATFORM", "${PLATFORM}"}) {
    if (folder.find(syntax) == std::string::npos) continue;
    throw_unsupported(
        fmt::format("the dynamic loader would interpret the '{}' in {}", syntax, folder),
        "Move lanestep to a folder whose path does not have it.");
  }
}

EnvironmentChanges loader_environment(const std::string& program) {
  // The loader would find the size out too, but only by starting the program a second time.
  const std::uint64_t tls = program.empty() ? 0 : image::startup_tls_size(program);
  EnvironmentChanges changes = audit_environment("liblanestep-loader.so", tls);
  changes.merge(jit_environment(DeviceKind::Simulator));
  return changes;
}

EnvironmentChanges audit_environment(const std::string& library, std::uint64_t tls_size) {
  EnvironmentChanges changes;
  extend(changes, "LD_AUDIT", client_library(library));
  extend(changes, image::kTunablesVariable, image::tls_room_setting(tls_size));
  return changes;
}

}  // namespace lanestep::cli
