// A module's PTX, and what it says about a kernel that is to be saved or launched.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "capture/launch.hpp"
#include "capture/layout.hpp"

namespace lanestep::ptx {
struct Function;
struct Module;
}  // namespace lanestep::ptx

namespace lanestep::capture {

struct TypedParameter : Parameter {
  enum class Form { Unknown, Number, Pointer, Aggregate };

  Form form = Form::Unknown;
  bool is_untyped = false;  // PTX calls it bits, which may be a float's
  bool points_to_const = false;
  // Only debug information tells these.
  Layout target;
  std::optional<std::vector<Field>> fields;
};

struct ModuleVariable {
  std::string symbol;
  std::uint64_t size = 0;
  Bytes initial;
  std::vector<Span> function_pointers;  // among those
  Layout layout;
  std::vector<Field> fields;  // if they are known
};

class KernelCode {
 public:
  // As find_kernel() takes `name` and `where`.
  KernelCode(std::shared_ptr<const ptx::Module> module, const std::string& name,
             const std::string& where);

  std::string symbol() const;
  std::vector<TypedParameter> parameters() const;
  std::vector<std::string_view> ptx() const;
  std::string target() const;  // "sm_90a"
  bool is_debug_build() const;
  // Without the toolkit's own headers.
  std::vector<std::string> source_paths() const;
  std::vector<ModuleVariable> variables() const;

  // Of the kernel and what it may call.
  bool uses_textures() const { return uses_textures_; }
  bool uses_tensor_maps() const { return uses_tensor_maps_; }
  bool calls_through_pointers() const { return calls_through_pointers_; }
  bool calls_malloc() const { return calls_malloc_; }

 private:
  void examine(const ptx::Function& function, std::vector<bool>& seen);

  std::shared_ptr<const ptx::Module> module_;
  const ptx::Function* kernel_;
  bool uses_textures_ = false;
  bool uses_tensor_maps_ = false;
  bool calls_through_pointers_ = false;
  bool calls_malloc_ = false;
};

// From what only the PTX and its debug information tell.
std::vector<TypedParameter> parameters_of(const std::shared_ptr<const ptx::Module>& module,
                                          const ptx::Function& kernel);
std::vector<ModuleVariable> variables_of(const std::shared_ptr<const ptx::Module>& module);

}  // namespace lanestep::capture
