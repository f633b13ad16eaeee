// The GPU architectures that an nvcc command asks for.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "cli/build/rewriting.hpp"
#include "cli/child_process.hpp"

namespace lanestep::cli {

// Ascending; empty if this nvcc does not say.
std::vector<unsigned> architectures_of(const std::string& nvcc,
                                       const EnvironmentChanges& environment);

class GpuTargets {
 public:
  explicit GpuTargets(std::vector<unsigned> known) : known_(std::move(known)) {}

  // The values of -arch, -code and -gencode.
  void set_architecture(std::string_view value) { architecture_ = value; }
  void add_code(std::string_view value) { code_ += std::string(value) + ","; }
  void add_gencode(std::string_view value) { gencodes_.emplace_back(value); }

  // Appends the options for the same targets, with those that nvcc has dropped replaced, and with
  // PTX for each unless the output is a bare cubin or PTX file.
  void write(bool embed_ptx, Rewritten& result) const;

 private:
  using Codes = std::map<std::string, std::set<std::string>>;  // by virtual architecture

  std::string retarget(std::string_view name, Rewritten& result) const;
  void collect(std::string_view architecture, std::string_view codes, Codes& all,
               Rewritten& result) const;

  std::vector<unsigned> known_;
  std::string architecture_;
  std::string code_;
  Arguments gencodes_;
};

}  // namespace lanestep::cli
