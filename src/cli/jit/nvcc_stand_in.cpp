#include "cli/jit/nvcc_stand_in.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "cli/build/rewriting.hpp"
#include "cli/child_process.hpp"
#include "support/descriptor.hpp"
#include "support/files.hpp"
#include "support/jit_settings.hpp"
#include "support/nvcc_paths.hpp"
#include "support/temporary_folder.hpp"

namespace lanestep::cli {
namespace {

using std::filesystem::path;

bool is_kernel_source(const std::string& word) {
  return word.ends_with(".cu") && !word.starts_with('-') && ::access(word.c_str(), R_OK) == 0;
}

bool names_output(const std::string& word) {
  return word == "-o" || word.starts_with("-o=") || word.starts_with("--output-file");
}

// The file to compile in place of `source`, which is about to be deleted. PyCUDA wraps the user's
// text in extern "C" on lines of their own, which the kept copy leaves out.
std::string kept_twin(const path& source) {
  constexpr std::string_view kOpening = "extern \"C\" {\n";
  constexpr std::string_view kClosing = "\n}\n";
  const std::string whole = read_file(source);
  std::string_view text = whole;
  const bool is_wrapped =
      source == "kernel.cu" && text.starts_with(kOpening) && text.ends_with(kClosing);
  if (is_wrapped) {
    text.remove_prefix(kOpening.size());
    text.remove_suffix(std::min(kClosing.size(), text.size()));
  }
  const std::string name = source.filename();
  std::string kept = jit::keep_source(name, text);
  if (!kept.empty() && is_wrapped) {
    kept = jit::keep_source(
        name, fmt::format("{}{}{}", kOpening, jit::attributed_to(kept, text), kClosing));
  }
  return kept.empty() ? source.string() : kept;
}

bool is_temporary(const path& source) {
  std::error_code ignored;
  const std::string folder = std::filesystem::canonical(temporary_folder(), ignored);
  return std::filesystem::canonical(source, ignored).string().starts_with(folder);
}

Arguments rewrite_for_jit(Arguments words) {
  if (std::ranges::count_if(words, is_kernel_source) != 1) return words;
  const auto source = std::ranges::find_if(words, is_kernel_source);
  const path original = *source;
  const path folder = std::filesystem::absolute(original).parent_path();
  if (jit::wants_lines() && is_temporary(original) && suits_nvcc(folder)) {
    *source = kept_twin(original);
    words.push_back("-I" + folder.string());
  }
  const auto cubin = std::ranges::find_if(
      words, [](const auto& word) { return word == "--cubin" || word == "-cubin"; });
  if (jit::wants_ptx() && cubin != words.end()) {
    *cubin = "--ptx";
    if (std::ranges::none_of(words, names_output)) {
      words.insert(words.end(), {"-o", original.stem().string() + ".cubin"});
    }
  }
  if (jit::wants_lines() && !jit::wants_debug() && std::ranges::count(words, "-G") == 0) {
    words.emplace_back("-lineinfo");
  }
  if (!jit::wants_debug()) return words;
  return rewrite_for_nvcc(words, {.cap_registers = !jit::wants_ptx()}).arguments;
}

// PyCUDA's cache keys include nvcc's version, so this keeps our builds apart even in a cache
// folder that the script names. PyCUDA does not make the one that the environment names.
void prepare_pycuda_cache() {
  write_all(STDOUT_FILENO, fmt::format("lanestep adds:{}{}\n",
                                       jit::wants_debug()   ? " debug"
                                       : jit::wants_lines() ? " lines"
                                                            : "",
                                       jit::wants_ptx() ? " ptx" : ""));
  std::error_code ignored;
  if (const char* folder = std::getenv("PYCUDA_CACHE_DIR")) {
    std::filesystem::create_directories(folder, ignored);
  }
}

}  // namespace

int run_in_place_of_nvcc(const Arguments& command) {
  if (command.size() < 2) return EXIT_FAILURE;
  Arguments words = rewrite_for_jit({command.begin() + 1, command.end()});
  words.insert(words.begin(), command.front());
  const ProgramEnd end = run_in_foreground(
      command.front(), words, {{jit::kProgramVariable, ""}, {"TMPDIR", temporary_folder()}});
  if (command[1] == "--version") prepare_pycuda_cache();
  return end_like(end);
}

}  // namespace lanestep::cli
