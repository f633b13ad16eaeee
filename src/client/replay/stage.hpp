// Sets the simulated GPU up as the device was just before a saved launch.
#pragma once

#include <cuda.h>

#include <map>
#include <set>
#include <string>
#include <vector>

#include "capture/launch_file.hpp"

namespace lanestep::replay {

struct Code {
  std::string image;
  std::string kernel;
  std::set<std::string, std::less<>>
      own_variables;                               // which keep the values that the code gives them
  std::map<std::string, std::string> new_symbols;  // of saved variables, by the old
};

// Throws an Error: "cannot ACTION: CUDA_ERROR_...".
void require_success(CUresult result, std::string_view action);
std::string error_name(CUresult result);

class Stage {
 public:
  Stage(const capture::LaunchReader& file, const Code& code);

  // Waits for the kernel.
  CUresult launch();

  Bytes read(std::uint64_t address, std::uint64_t size) const;
  // A whole level of an array.
  Bytes read_level(std::size_t array, unsigned level) const;
  // False for a variable that the code no longer has.
  bool is_in_use(const capture::Region& region) const;

 private:
  struct Array {
    CUmipmappedArray mipmap = nullptr;
    std::vector<CUarray> levels;
  };

  void reserve_addresses() const;
  void load_module();
  void place(const capture::Region& region) const;
  void make_array(const capture::SavedArray& saved);
  void make_texture(const wire::Texture& texture) const;
  void place_tensor_map(const capture::SavedTensorMap& saved);

  const capture::LaunchReader& file_;
  const capture::Launch& launch_;
  const Code& code_;
  Bytes arguments_;
  CUfunction function_ = nullptr;
  std::vector<Array> arrays_;
};

// Gives `bytes`, which lie at `offset` in the region, the opaque bytes that `from` has.
void copy_opaque(const capture::Region& region, std::uint64_t offset, ByteView from, Bytes& bytes);

}  // namespace lanestep::replay
