#include "client/driver/code/module.hpp"

#include <fmt/format.h>

#include <chrono>
#include <thread>

#include "support/notice.hpp"

namespace lanestep::driver {
namespace {

// A GPU does not wait for its kernels when the program exits. A short one gets to finish here, and
// the debugger and the checkers must see every one.
bool is_abandoned_at_exit(const Context& context) {
  using namespace std::chrono_literals;
  if (!Connection::is_exiting() || server().is_listened_to()) return false;
  static const auto deadline = std::chrono::steady_clock::now() + 2s;
  const wire::Synchronise query{context.wire_id(), context.wire_id(), /*wait=*/false};
  while (server().await(query).status == wire::Status::NotReady) {
    if (std::chrono::steady_clock::now() > deadline) {
      notice_once("the program exits while a kernel is running, which is abandoned, as on a GPU");
      return true;
    }
    std::this_thread::sleep_for(1ms);
  }
  return false;
}

void forget_module(const Module& module) {
  for (const auto& [name, function] : module.functions) Registry<Function>::remove(*function);
  for (const auto& [name, variable] : module.variables) {
    if (variable->kind != wire::MemoryKind::Managed) forget(*variable);
  }
  if (module.library != nullptr) {
    for (const auto& [name, kernel] : module.library->kernels) {
      kernel->functions.erase(module.context.get());
    }
    module.library->modules.erase(module.context.get());
  }
  Registry<Module>::remove(module);
}

}  // namespace

std::shared_ptr<Module> load_module(std::shared_ptr<Image> image, Context& context,
                                    const std::vector<wire::VariablePlace>& places) {
  auto module = std::make_shared<Module>();
  module->context = context.shared_from_this();
  for (const wire::VariableGrant& variable : server().ask(
           wire::LoadModule{context.wire_id(), module->wire_id(), image->wire_id(), places})) {
    std::shared_ptr<Allocation> memory;
    if (variable.managed) {
      std::shared_ptr<Allocation>& shared = image->managed[variable.name];
      if (!shared)
        shared = adopt(variable.grant, wire::MemoryKind::Managed, nullptr, context.device);
      memory = shared;
    } else {
      memory = adopt(variable.grant, wire::MemoryKind::Variable, &context, context.device);
    }
    memory->is_variable = true;
    module->variables.emplace(variable.name, memory);
  }
  module->image = std::move(image);
  Registry<Module>::add(module);
  return module;
}

void unload_module(const std::shared_ptr<Module>& module) {
  if (is_abandoned_at_exit(*module->context)) return forget_module(*module);
  if (!this_thread().is_in_callback) {
    server().await(wire::Synchronise{module->context->wire_id(), module->context->wire_id()});
    server().flush_output();
  }
  if (!Registry<Module>::find(module->handle())) return;
  server().send(wire::UnloadModule{module->wire_id()});
  forget_module(*module);
}

void forget_modules_of(const Context& context) {
  Registry<Module>::for_each([&](const Module& module) {
    if (module.context.get() == &context) forget_module(module);
  });
}

std::shared_ptr<Function> function_of(Module& module, const char* name) {
  require(name != nullptr);
  if (const auto known = module.functions.find(name); known != module.functions.end()) {
    return known->second;
  }
  const auto found = module.image->kernels().find(name);
  if (found == module.image->kernels().end()) {
    fail(CUDA_ERROR_NOT_FOUND, fmt::format("the module has no kernel {}", name));
  }
  auto description = server().ask(wire::DescribeKernel{module.wire_id(), found->second});
  const std::shared_ptr<Function> function = Registry<Function>::make();
  function->context = module.context;
  function->module = module.handle();
  function->module_id = module.wire_id();
  function->name = name;
  function->index = found->second;
  function->facts = description.facts;
  function->parameters = std::move(description.parameters);
  return module.functions[name] = function;
}

namespace api {

void cuModuleLoadDataEx(CUmodule* handle, const void* code, unsigned count, CUjit_option* options,
                        void** values) {
  Context& context = current_context();
  require(handle != nullptr);
  JitOptions(count, options, values).logging_failure([&] {
    *handle = load_module(Image::from_memory(code), context)->handle();
  });
}

void cuModuleLoadData(CUmodule* handle, const void* code) {
  api::cuModuleLoadDataEx(handle, code, 0, nullptr, nullptr);
}

void cuModuleLoadFatBinary(CUmodule* handle, const void* code) {
  api::cuModuleLoadData(handle, code);
}

void cuModuleLoad(CUmodule* handle, const char* path) {
  Context& context = current_context();
  require(handle != nullptr);
  *handle = load_module(Image::from_file(path), context)->handle();
}

void cuModuleUnload(CUmodule handle) {
  const std::shared_ptr<Module> module = Registry<Module>::get(handle);
  require(module->library == nullptr, CUDA_ERROR_NOT_PERMITTED);
  usable(*module->context);
  unload_module(module);
}

void cuModuleGetLoadingMode(CUmoduleLoadingMode* mode) { given(mode) = CU_MODULE_LAZY_LOADING; }

void cuModuleGetFunction(CUfunction* function, CUmodule handle, const char* name) {
  const std::shared_ptr<Module> module = Registry<Module>::get(handle);
  usable(*module->context);
  given(function) = function_of(*module, name)->handle();
}

void cuModuleGetFunctionCount(unsigned* count, CUmodule handle) {
  given(count) = Registry<Module>::get(handle)->image->kernels().size();
}

void cuModuleEnumerateFunctions(CUfunction* functions, unsigned count, CUmodule handle) {
  const std::shared_ptr<Module> module = Registry<Module>::get(handle);
  for (const auto& [name, index] : module->image->kernels()) {
    if (count-- == 0) break;
    api::cuModuleGetFunction(functions++, handle, name.c_str());
  }
}

void cuModuleGetGlobal_v2(CUdeviceptr* address, std::size_t* size, CUmodule handle,
                          const char* name) {
  const std::shared_ptr<Module> module = Registry<Module>::get(handle);
  require(name != nullptr && (address != nullptr || size != nullptr));
  const auto found = module->variables.find(name);
  if (found == module->variables.end()) {
    fail(CUDA_ERROR_NOT_FOUND, fmt::format("the module has no variable {}", name));
  }
  store_if_wanted(address, found->second->address());
  store_if_wanted(size, found->second->grant.size);
}

}  // namespace api
}  // namespace lanestep::driver
