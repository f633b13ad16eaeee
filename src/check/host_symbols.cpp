#include "check/host_symbols.hpp"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "support/demangle.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/split.hpp"

namespace lanestep::check {
namespace {

constexpr std::chrono::milliseconds kMappingsLifetime{1};

// libdw's own search for separate debug files may go to the network.
int find_no_debug_file(Dwfl_Module*, void**, const char*, Dwarf_Addr, const char*, const char*,
                       GElf_Word, char**) {
  return -1;
}

constexpr Dwfl_Callbacks kDwflCallbacks{.find_elf = dwfl_linux_proc_find_elf,
                                        .find_debuginfo = find_no_debug_file};

std::uint32_t number_attribute(Dwarf_Die* die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  dwarf_formudata(dwarf_attr(die, name, &attribute), &value);
  return static_cast<std::uint32_t>(value);
}

std::string full_path(Dwarf_Die* unit, const char* file) {
  if (file == nullptr) return {};
  Dwarf_Attribute attribute;
  const char* folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
  return (std::filesystem::path(folder != nullptr ? folder : "") / file).lexically_normal();
}

// "app+0x12f4", which stays the same wherever the file is loaded.
std::string name_of_address(Dwfl_Module* module, std::uint64_t address) {
  if (module == nullptr) return fmt::format("{:#x}", address);
  Dwarf_Addr start = 0;
  const std::filesystem::path file =
      dwfl_module_info(module, nullptr, &start, nullptr, nullptr, nullptr, nullptr, nullptr);
  return fmt::format("{}+{:#x}", file.filename().string(), address - start);
}

// Moves `frame` out through the calls that were inlined at `address`, and lists those.
void append_inlined(Stack& stack, symbols::SourceFrame& frame, Dwarf_Die* unit,
                    Dwarf_Addr address) {
  Dwarf_Die* innermost = nullptr;
  Dwarf_Die* scopes = nullptr;
  Dwarf_Files* files = nullptr;
  if (dwarf_getscopes(unit, address, &innermost) <= 0) return;
  const int count = dwarf_getscopes_die(innermost, &scopes);
  dwarf_getsrcfiles(unit, &files, nullptr);
  for (int i = 0; i < count; ++i) {
    if (dwarf_tag(&scopes[i]) != DW_TAG_inlined_subroutine) continue;
    const char* name = dwarf_diename(&scopes[i]);
    stack.push_back({name != nullptr ? name : "??", frame.file, frame.line});
    const std::uint32_t file = number_attribute(&scopes[i], DW_AT_call_file);
    frame.file = full_path(unit, dwarf_filesrc(files, file, nullptr, nullptr));
    frame.line = number_attribute(&scopes[i], DW_AT_call_line);
  }
  std::free(scopes);
  std::free(innermost);
}

// A launch passes through the kernel's host twin, which calls a stub, perhaps through a wrapper.
void drop_launch_stubs(Stack& stack) {
  const auto stub = std::find_if(stack.rbegin(), stack.rend(), [](const auto& frame) {
    return frame.function.find("__device_stub_") != std::string::npos;
  });
  if (stub == stack.rend() || stub == stack.rbegin()) return;
  // An optimised twin jumps to its stub, and so has no frame.
  const std::string twin = stub.base()->function.substr(0, stub.base()->function.find('<'));
  const bool has_twin = stub->function.find(twin.substr(twin.rfind(':') + 1)) != std::string::npos;
  stack.erase(stack.begin(), stub.base() + (has_twin && twin != "main" ? 1 : 0));
}

bool is_interpreter(const symbols::SourceFrame& frame) {
  return frame.function.starts_with("Py") || frame.function.starts_with("_Py") ||
         frame.file.find("Objects/") != std::string::npos ||
         frame.file.find("Python/") != std::string::npos;
}

// "main at demo.py:12", or only a function's name.
symbols::SourceFrame frame_from_text(const std::string& text) {
  constexpr std::string_view kAt = " at ";
  const std::size_t at = text.find(kAt);
  const std::size_t colon = text.rfind(':');
  if (at == std::string::npos || colon == std::string::npos || colon < at) return {text};
  return {text.substr(0, at), text.substr(at + kAt.size(), colon - at - kAt.size()),
          static_cast<std::uint32_t>(std::atoi(&text[colon + 1]))};
}

}  // namespace

HostSymbols::HostSymbols(pid_t pid) : pid_(pid) { remember_mappings(); }

void HostSymbols::remember_mappings() {
  remembered_at_ = std::chrono::steady_clock::now();
  try {
    std::string mappings = read_file(fmt::format("/proc/{}/maps", pid_));
    if (!mappings.empty()) mappings_ = std::move(mappings);
  } catch (const Error&) {
    // The process is gone, and the last reading stands.
  }
}

void HostSymbols::load_modules() {
  remember_mappings();
  if (mappings_ == loaded_mappings_) return;
  loaded_mappings_ = mappings_;
  if (!modules_) modules_.reset(dwfl_begin(&kDwflCallbacks), dwfl_end);
  FILE* text = ::fmemopen(mappings_.data(), mappings_.size(), "r");
  if (text == nullptr) return;
  dwfl_report_begin(modules_.get());
  dwfl_linux_proc_maps_report(modules_.get(), text);
  dwfl_report_end(modules_.get(), nullptr, nullptr);
  std::fclose(text);
}

void HostSymbols::append_frames(Stack& stack, std::uint64_t address) const {
  Dwfl_Module* module = dwfl_addrmodule(modules_.get(), address);
  const char* symbol = module != nullptr ? dwfl_module_addrname(module, address) : nullptr;
  symbols::SourceFrame frame{symbol != nullptr ? short_function_name(symbol)
                                               : name_of_address(module, address + 1)};
  Dwarf_Addr bias = 0;
  Dwarf_Die* unit = module != nullptr ? dwfl_module_addrdie(module, address, &bias) : nullptr;
  if (Dwarf_Line* row = unit != nullptr ? dwarf_getsrc_die(unit, address - bias) : nullptr) {
    int line = 0;
    dwarf_lineno(row, &line);
    frame.file = full_path(unit, dwarf_linesrc(row, nullptr, nullptr));
    frame.line = line;
    append_inlined(stack, frame, unit, address - bias);
  }
  stack.push_back(std::move(frame));
}

Stack HostSymbols::stack_of(const wire::Origin& origin) {
  Stack stack;
  if (!origin.stack.empty()) load_modules();
  for (const HostAddress return_address : origin.stack) {
    if (!modules_) break;
    append_frames(stack, return_address.value - 1);
    if (stack.back().function == "main") break;
  }
  drop_launch_stubs(stack);
  if (origin.python.empty()) return stack;
  // The interpreter's own frames say nothing that Python's do not.
  stack.erase(std::ranges::find_if(stack, is_interpreter), stack.end());
  std::erase_if(stack, [](const symbols::SourceFrame& frame) {
    return frame.line == 0 || frame.function.starts_with("__pyx_");  // Cython's
  });
  for (const std::string& text : origin.python) stack.push_back(frame_from_text(text));
  return stack;
}

std::string HostSymbols::kind_of_memory(std::uint64_t address) {
  // One bad pointer can fault a million times, so the mappings are not read for each.
  const auto now = std::chrono::steady_clock::now();
  if (now - remembered_at_ > kMappingsLifetime) remember_mappings();
  for (const std::string_view line : split(mappings_, '\n')) {
    if (line.empty()) continue;
    char* rest = nullptr;
    const std::uint64_t start = std::strtoull(line.data(), &rest, 16);
    const std::uint64_t end = std::strtoull(rest + 1, &rest, 16);
    if (address < start || address >= end || rest[1] != 'r') continue;
    if (line.ends_with("[stack]")) return "host stack";
    return line.ends_with("[heap]") ? "host heap" : "host memory";
  }
  return {};
}

}  // namespace lanestep::check
