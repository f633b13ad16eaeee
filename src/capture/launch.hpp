// One launch, as a launch file describes it: see docs/capture.md. Bulk data stays in the file.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "support/bytes.hpp"
#include "wire/device_objects.hpp"

namespace lanestep::capture {

// Compressed bytes in the file.
struct Blob {
  std::uint64_t offset = 0;
  std::uint64_t stored_size = 0;
  std::uint64_t size = 0;
};

// Memory is stored, and handled, a piece at a time.
inline constexpr std::uint64_t kPieceSize = std::uint64_t{1} << 20;

struct Piece {
  Blob before;
  Blob after;  // empty if the kernel left it as it was

  const Blob& last() const { return after.size != 0 ? after : before; }
};

struct Span {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

struct Region : wire::Range {
  std::string symbol;  // of a variable
  std::string name;    // of the member or variable that points into it, if that is known
  std::vector<Piece> pieces;
  // Bytes whose form is the device's own, which are neither loaded nor compared: tensor maps, and
  // the pointers to functions that a variable starts with.
  std::vector<Span> opaque;

  // What it holds, if that is known.
  std::string element;
  std::string dtype;  // if `element` does not say it all: see NpyArray
  std::vector<std::uint64_t> shape;
  bool column_major = false;
  bool is_output = false;  // it is saved even if it stays as it was
};

struct SavedArray {
  wire::ArrayShape shape;
  std::vector<Region> levels;
};

struct SavedTensorMap {
  bool in_arguments = false;
  std::uint64_t place = 0;  // an address, or an offset in the arguments
  TensorMap map;
};

struct Parameter {
  std::string name;  // empty if it is not known; so are the next two
  std::string type;
  std::string element;  // what it is, or points to: see element.hpp
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

struct Source {
  std::string path;
  Blob text;
};

enum class Outcome : std::uint8_t { Unknown, Finished, Failed };

struct Launch {
  std::string device;  // empty if it has not run anywhere
  std::uint32_t arch = 0;
  std::uint32_t sms = 0;
  std::uint64_t heap_size = 0;

  std::string kernel;  // its symbol
  wire::LaunchShape shape;
  std::vector<Parameter> parameters;
  Bytes arguments;
  std::vector<Blob> ptx;  // units, to be linked
  std::vector<Source> sources;

  std::vector<Region> memory;  // by address
  std::vector<SavedArray> arrays;
  std::vector<wire::Texture> textures;
  std::vector<SavedTensorMap> tensor_maps;

  std::vector<std::string> stack;  // "main at train.py:12", innermost first
  std::vector<std::string> notes;  // what a user of the replay should know

  Outcome outcome = Outcome::Unknown;
  std::string error;  // of a failed launch, as CUDA names it

  // The value of a parameter that could be a pointer, else 0.
  std::uint64_t pointer_in(const Parameter& parameter) const;
  // The one that it points into, or else just past; null if there is none.
  const Region* region_at(std::uint64_t pointer) const;
  // The first that points into the region, or else one just past it; null if none does.
  const Parameter* parameter_into(const Region& region) const;
  // "scale<float><<<(4,1,1),(256,1,1)>>>"
  std::string title() const;
  std::uint64_t memory_size() const;
};

// As reports call it: "tensor".
const char* description_of(wire::RangeKind kind);

// What is wrong with a description that came from a file; empty if nothing is.
std::string inconsistency_in(const Launch& launch);

}  // namespace lanestep::capture
