#include "remote/symbol_files.hpp"

#include <fmt/format.h>
#include <sys/random.h>

#include <algorithm>
#include <filesystem>

#include "image/device_code.hpp"
#include "image/fatbin.hpp"
#include "image/mapped_file.hpp"
#include "remote/io.hpp"
#include "remote/jit_announcer.hpp"
#include "support/error.hpp"
#include "support/temporary_folder.hpp"
#include "symbols/symbol_file.hpp"

namespace lanestep::remote {
namespace {

// Optimised libraries hold up to gigabytes of device code, most of which is never loaded.
constexpr std::uint64_t kMostOptimisedCode = 1 << 20;
constexpr std::uint64_t kMostDebugCode = 64 << 20;

bool is_debug_build(ByteView image) {
  for (const ByteView fatbin : image::split_fatbins(image)) {
    if (std::ranges::any_of(image::fatbin_entries(fatbin), &image::FatbinEntry::debug)) return true;
  }
  return false;
}

std::vector<Bytes> images_worth_preloading(const image::ElfFile& file) {
  const std::uint64_t size = file.section_data(".nv_fatbin").size();
  if (size == 0 || size > kMostDebugCode) return {};
  std::vector<Bytes> images = image::embedded_images(file);
  if (size > kMostOptimisedCode) std::erase_if(images, std::not_fn(is_debug_build));
  return images;
}

}  // namespace

SourceFolder::SourceFolder() {
  std::uint64_t random = 0;
  if (getrandom(&random, sizeof random, 0) != sizeof random) throw_errno("name a folder");
  path_ = temporary_folder() / fmt::format("lanestep-{:016x}", random);
}

SourceFolder::~SourceFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

SymbolFiles::SymbolFiles(Device& device, debug::Session& session, std::string source_folder)
    : device_(device),
      session_(session),
      source_folder_(std::move(source_folder)),
      anchor_(make_memory_file("jit-anchor", text_of(JitAnnouncer::anchor()))) {}

std::string SymbolFiles::anchor() const { return path_of(anchor_); }

// What cannot be read is passed over: if the program loads it, that is when the user is told.
std::vector<const symbols::Module*> SymbolFiles::read_modules(const std::string& path) {
  std::vector<const symbols::Module*> modules;
  try {
    const image::MappedFile file(path);
    std::vector<Bytes> images = images_worth_preloading(image::ElfFile(file.bytes()));
    if (Bytes coming = device_.image_to_come(path); !coming.empty())
      images.push_back(std::move(coming));
    for (const Bytes& image : images) {
      if (std::shared_ptr<const symbols::Module> module = device_.read_module(image)) {
        modules.push_back(module.get());
        session_.preload(std::move(module));
      }
    }
  } catch (const Error&) {
  }
  return modules;
}

std::string SymbolFiles::preload(const std::string& path) { return file_of(read_modules(path)); }

std::string SymbolFiles::keep_announced() { return file_of(session_.withdraw_symbol_files()); }

std::string SymbolFiles::file_of(const std::vector<const symbols::Module*>& modules) {
  if (modules.empty()) return {};
  Descriptor& file = preloaded_[modules];
  if (!file) {
    const Bytes contents = symbols::write_symbol_file(modules, source_folder_);
    file = make_memory_file("device-symbols", text_of(contents));
  }
  return path_of(file);
}

}  // namespace lanestep::remote
