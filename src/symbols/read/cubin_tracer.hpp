// A cubin's location lists are wrong in the same way as PTX's. It keeps its PTX and a table from
// SASS to PTX lines, so the same analysis serves.
#pragma once

#include <map>

#include "image/elf.hpp"
#include "symbols/read/line_builder.hpp"
#include "symbols/read/module_reader.hpp"
#include "symbols/read/ptx_tracer.hpp"

namespace lanestep::symbols {

class CubinTracer {
 public:
  CubinTracer(const image::ElfFile& cubin, const ModuleReader& module);

  std::vector<Stretch> trace(const Function& function, const Variable& variable,
                             const std::string& path);
  // Does to the function's entries what misplaced_lines.hpp asks for.
  void mend_lines(const Function& function, std::vector<LineEntry>& entries) const;

 private:
  // Nulls if the PTX is not there.
  std::pair<const ptx::Unit*, const ptx::Function*> find_source(const Function& function) const;

  std::vector<ptx::Module> units_;
  // For each function: as ptxas placed the PTX lines, and as threads come to them.
  std::vector<std::vector<LineEntry>> ptx_lines_;
  std::vector<std::vector<LineEntry>> running_lines_;
  std::map<std::uint32_t, PtxTracer> tracers_;
};

}  // namespace lanestep::symbols
