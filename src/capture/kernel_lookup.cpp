#include "capture/kernel_lookup.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <optional>

#include "support/demangle.hpp"
#include "support/error.hpp"
#include "support/split.hpp"

namespace lanestep::capture {
namespace {

using Kernels = std::vector<const ptx::Function*>;

std::string without_spaces(std::string text) {
  std::erase(text, ' ');
  return text;
}

std::string signature_of(const ptx::Function* kernel) {
  return demangle(std::string(kernel->name));
}

std::string full_name_of(const ptx::Function* kernel) {
  return without_spaces(short_function_name(std::string(kernel->name)));
}

// "scale<float>" and "scale" both name ns::scale<float>(float*).
bool is_called(const ptx::Function* kernel, const std::string& name) {
  const std::string own = "::" + full_name_of(kernel);
  const std::string wanted = "::" + without_spaces(name);
  return own.ends_with(wanted) || own.substr(0, own.find('<')).ends_with(wanted);
}

// The same for "f(const float *, const int)" and "f(float const*, int)". Nothing if it has no list.
std::optional<std::string> parameter_key(const std::string& signature) {
  constexpr std::string_view kConst = "const";
  const std::string text = without_spaces(signature);
  if (!text.ends_with(')')) return std::nullopt;
  std::size_t open = text.size() - 1;
  for (int depth = 1; depth > 0 && open > 0;) {
    --open;
    depth += static_cast<int>(text[open] == ')') - static_cast<int>(text[open] == '(');
  }
  const std::string list = text.substr(open + 1, text.size() - open - 2);
  std::string key;
  for (const std::string_view part : split(list, ',')) {
    std::string type(part);
    if (type.starts_with(kConst)) {
      type.erase(0, kConst.size());
      if (const std::size_t star = type.find('*'); star != std::string::npos) {
        type.insert(star, kConst);
      }
    }
    key += type + ',';
  }
  return key;
}

Kernels those_that(Kernels kernels, const auto& test) {
  std::erase_if(kernels, std::not_fn(test));
  return kernels;
}

std::string listed(const Kernels& kernels, const auto& describe) {
  std::vector<std::string> texts;
  for (const ptx::Function* kernel : kernels) texts.push_back(describe(kernel));
  return texts.empty() ? "none" : fmt::to_string(fmt::join(texts, "; "));
}

}  // namespace

const ptx::Function& find_kernel(const ptx::Module& module, const std::string& name,
                                 const std::string& where) {
  Kernels all;
  for (const ptx::Function& function : module.functions) {
    if (!function.is_kernel || !function.is_defined) continue;
    if (function.name == name) return function;
    all.push_back(&function);
  }
  const std::string short_name = short_function_name(name);
  Kernels found = those_that(all, [&](const ptx::Function* kernel) {
    return is_called(kernel, short_name) || is_called(kernel, name);
  });
  if (found.empty()) {
    throw_bad_input(
        fmt::format("{} has no kernel {}", where, short_name),
        fmt::format("It has: {}. A template is named with its arguments, as in 'fill<float>'.",
                    listed(all, signature_of)));
  }

  // A symbol is that of a saved kernel, whose parameters an edit may have spelled anew.
  const std::string signature = demangle(name);
  const auto wanted = parameter_key(signature);
  if (wanted && (signature == name || found.size() > 1)) {
    Kernels overloads = those_that(found, [&](const ptx::Function* kernel) {
      return parameter_key(signature_of(kernel)).value_or(*wanted) == *wanted;
    });
    if (overloads.empty()) {
      throw_bad_input(fmt::format("{} has no kernel {}", where, signature),
                      fmt::format("It has: {}.", listed(found, signature_of)));
    }
    found = std::move(overloads);
  }
  if (found.size() == 1) return *found.front();
  const Kernels exact = those_that(found, [&](const ptx::Function* kernel) {
    return full_name_of(kernel) == without_spaces(short_name);
  });
  if (exact.size() == 1) return *exact.front();
  const auto with_symbol = [](const ptx::Function* kernel) {
    return fmt::format("'{}' or {}", signature_of(kernel), kernel->name);
  };
  throw_bad_input(
      fmt::format("{} has several kernels called {}", where, name),
      fmt::format("Name one in full or by its symbol: {}.", listed(found, with_symbol)));
}

}  // namespace lanestep::capture
