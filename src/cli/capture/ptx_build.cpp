#include "cli/capture/ptx_build.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>

#include "cli/build/nvcc.hpp"
#include "cli/capture/nameless_file.hpp"
#include "cli/child_process.hpp"
#include "ptx/module.hpp"
#include "support/demangle.hpp"
#include "support/error.hpp"
#include "support/files.hpp"

namespace lanestep::cli {
namespace {

std::string compile_to_ptx(const std::string& path, const PtxBuild& build,
                           const Arguments& inputs) {
  const std::optional<std::string> nvcc = find_nvcc();
  if (!nvcc) {
    throw Error(ErrorKind::System, "cannot compile " + path + ": nvcc was not found",
                "Install the CUDA toolkit, or give a .ptx file.");
  }
  const NamelessFile output("");
  Arguments command{*nvcc,
                    "--ptx",
                    "-arch=" + build.target,
                    build.debug ? "-G" : "-lineinfo",
                    "--extended-lambda",
                    "--expt-relaxed-constexpr",
                    "--x=cu",
                    "--output-file=" + output.path()};
  command.insert(command.end(), inputs.begin(), inputs.end());
  const CapturedRun run = run_nvcc(command, path);
  write_all(STDERR_FILENO, run.output);
  if (!run.end.succeeded()) {
    throw_bad_input("nvcc could not compile " + path,
                    "If it needs flags, such as -I or -D, put them in NVCC_APPEND_FLAGS. Name a "
                    "template with its namespace.");
  }
  return read_file(output.path());
}

capture::KernelCode kernel_in_ptx(std::string text, const std::string& kernel,
                                  const std::string& path) {
  std::shared_ptr<const ptx::Module> module;
  try {
    module = std::make_shared<const ptx::Module>(ptx::parse(std::move(text)));
  } catch (const Error& error) {
    throw Error(error.kind(), fmt::format("{}: {}", path, error.what()));
  }
  return {module, kernel, path};
}

// A launch file's kernel name goes into source code, where it must be no more than a name.
bool names_template_instance(const std::string& name) {
  return name.ends_with('>') && std::ranges::all_of(name, [](unsigned char letter) {
           return std::isalnum(letter) != 0 ||
                  std::string_view("_:<>,*&-() ").find(letter) != std::string_view::npos;
         });
}

}  // namespace

capture::KernelCode kernel_in_file(const std::string& path, const std::string& kernel,
                                   const PtxBuild& build) {
  std::error_code unknown;
  if (const auto size = std::filesystem::file_size(path, unknown); !unknown) {
    ptx::check_text_size(size);
  }
  std::string text = read_file(path);
  if (path.ends_with(".ptx")) return kernel_in_ptx(std::move(text), kernel, path);
  if (!path.ends_with(".cu") && !path.ends_with(".cuh")) {
    throw_bad_input(path + " is neither a .cu nor a .ptx file",
                    "For a kernel in another language, give the PTX that its compiler makes.");
  }
  const std::string file = std::filesystem::absolute(path).lexically_normal();
  const std::string name = short_function_name(kernel);
  if (!names_template_instance(name)) {
    return kernel_in_ptx(compile_to_ptx(path, build, {file}), kernel, path);
  }
  const NamelessFile user(fmt::format("auto* lanestep_instance = &{};\n", name));
  return kernel_in_ptx(compile_to_ptx(path, build, {"--pre-include=" + file, user.path()}), kernel,
                       path);
}

}  // namespace lanestep::cli
