// Saves a launch from any device: the kernel, all the memory that it can reach, and later what it
// wrote. It holds one piece of that memory at a time.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <unordered_map>

#include "capture/kernel_code.hpp"
#include "capture/launch_file.hpp"
#include "capture/memory_map.hpp"

namespace lanestep::capture {

// A device that stands still.
class Device {
 public:
  virtual ~Device() = default;

  virtual wire::DeviceObjects objects() = 0;
  // These give an empty range if there is none. The second may know more than objects() does.
  virtual wire::Range find_variable(const std::string& symbol) = 0;
  virtual wire::Range find_allocation(std::uint64_t address) = 0;
  virtual Bytes read(std::uint64_t address, std::uint64_t size) = 0;
};

// Fills in the kernel, its parameters, its PTX and the text of its sources, whose paths may be
// relative to `folder`.
void save_code(const KernelCode& code, const std::string& folder, Launch& launch,
               LaunchWriter& file);

class Recorder {
 public:
  // `launch` has the device, the shape, the arguments and the stack.
  Recorder(const std::string& path, Launch launch) : file_(path), launch_(std::move(launch)) {}

  void save_inputs(const KernelCode& code, const std::string& folder, Device& device);
  void save_outputs(Device& device);
  void note_failure(std::string error);
  // Writes the file as it is so far, and returns what to tell the user.
  std::string commit();

  const std::string& path() const { return file_.path(); }

 private:
  void survey(const KernelCode& code, Device& device);
  void reach(std::uint64_t address);
  void reach_from_arguments(Device& device);
  void save_textures(wire::DeviceObjects& objects, Device& device);
  // With `follow`, the pointers and tensor maps in it are reached too.
  void save_region(Region& region, Device& device, bool follow);
  // In `bytes`, which lie at `place`, before `end`. Returns their places.
  std::vector<std::uint64_t> find_tensor_maps(ByteView bytes, std::uint64_t place,
                                              std::uint64_t end, bool in_arguments);
  std::optional<TensorMap> tensor_map_in(ByteView bytes) const;
  void note_limits(const KernelCode& code);

  LaunchWriter file_;
  Launch launch_;
  MemoryMap map_{{}};
  std::map<std::uint64_t, ModuleVariable> variables_;  // by address
  std::set<std::uint64_t> handles_;                    // of textures and surfaces
  std::set<std::uint64_t> reached_;
  std::vector<wire::Range> waiting_;
  bool wants_tensor_maps_ = false;
  std::unordered_map<std::string, TensorMap> encoded_maps_;
  std::unordered_map<std::uint64_t, std::size_t> hashes_;  // of pieces, by their offset in the file
};

}  // namespace lanestep::capture
