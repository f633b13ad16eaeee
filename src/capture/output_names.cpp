#include "capture/output_names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "support/demangle.hpp"

namespace lanestep::capture {
namespace {

// Those of a pack share one name, and so go by their places too.
std::string name_of(const Launch& launch, const Parameter& parameter, std::string_view unnamed) {
  const bool has_own_name =
      !parameter.name.empty() &&
      std::ranges::count(launch.parameters, parameter.name, &Parameter::name) == 1;
  return has_own_name ? parameter.name
                      : fmt::format("{}{}", unnamed, &parameter - launch.parameters.data() + 1);
}

// "ns::rows[2]" becomes "ns.rows.2".
std::string dotted(std::string name) {
  for (std::size_t at = 0; (at = name.find("::", at)) != std::string::npos;)
    name.replace(at, 2, ".");
  std::ranges::replace(name, '[', '.');
  std::erase(name, ']');
  return name;
}

}  // namespace

std::string name_in_source(const std::string& symbol) {
  // The brackets are those of "(anonymous namespace)::", and of "f(int)::" before a static.
  std::string name;
  int depth = 0;
  for (const char letter : demangle(symbol)) {
    depth += static_cast<int>(letter == '(');
    if (depth == 0) name += letter;
    depth -= static_cast<int>(letter == ')');
  }
  if (name.starts_with("_INTERNAL_") && name.find("::") != std::string::npos) {
    name.erase(0, name.find("::"));
  }
  for (std::size_t at = 0; (at = name.find("::::")) != std::string::npos;) name.erase(at, 2);
  return name.starts_with("::") ? name.substr(2) : name;
}

std::string name_of(const Launch& launch, const Region& region) {
  if (const Parameter* parameter = launch.parameter_into(region)) {
    return name_of(launch, *parameter, "argument ");
  }
  if (!region.symbol.empty()) return "variable " + name_in_source(region.symbol);
  if (!region.name.empty()) return region.name;
  return fmt::format("the {} at {:#x}", description_of(region.kind), region.address);
}

std::vector<std::string> output_files_of(const Launch& launch) {
  std::vector<std::string> names;
  unsigned nameless = 0;
  for (const Region& region : launch.memory) {
    if (const Parameter* parameter = launch.parameter_into(region)) {
      names.push_back(name_of(launch, *parameter, "argument"));
    } else if (!region.symbol.empty()) {
      names.push_back(name_in_source(region.symbol));
    } else {
      names.push_back(!region.name.empty() ? region.name : fmt::format("memory{}", ++nameless));
    }
  }
  for (const Parameter& parameter : launch.parameters) {
    if (parameter.size == sizeof(void*) && launch.pointer_in(parameter) == 0) {
      names.push_back(name_of(launch, parameter, "argument"));
    }
  }

  const std::string function = name_in_source(short_function_name(launch.kernel));
  const std::string kernel = dotted(function.substr(0, function.find('<')));
  std::set<std::string> taken;
  std::vector<std::string> files(names.size());
  const auto choose_file = [&](std::size_t index) {
    const std::string stem =
        plain_file_name(fmt::format("{:.100}.{:.100}", kernel, dotted(names[index])));
    files[index] = stem + ".npy";
    for (unsigned copy = 2; !taken.insert(files[index]).second; ++copy) {
      files[index] = fmt::format("{}-{}.npy", stem, copy);
    }
  };
  // Parameters choose first, so that a variable of the same name never takes their file.
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (index >= launch.memory.size() || launch.parameter_into(launch.memory[index]) != nullptr) {
      choose_file(index);
    }
  }
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (files[index].empty()) choose_file(index);
  }
  return files;
}

std::string plain_file_name(std::string name) {
  std::ranges::replace_if(
      name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '.' && c != '-'; }, '_');
  return name.empty() || name[0] == '.' || name[0] == '-' ? '_' + name : name;
}

}  // namespace lanestep::capture
