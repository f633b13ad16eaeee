// The environment variables that bring lanestep's libraries into a program and its descendants.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace lanestep::cli {

// To be set on top of lanestep's own environment; a list that the user had set is extended.
using EnvironmentChanges = std::map<std::string, std::string>;

// Throws if no variable can name our libraries, because of the path at which they are installed.
void require_loadable_installation();

// What steers a program to the simulator, apart from the server's own variables (simulator.hpp has
// both). `program` is the executable's path, if known.
EnvironmentChanges loader_environment(const std::string& program);

// Loads an audit library of ours, given by its file name, into programs with up to this much
// thread-local storage in their libraries.
EnvironmentChanges audit_environment(const std::string& library, std::uint64_t tls_size);

}  // namespace lanestep::cli
