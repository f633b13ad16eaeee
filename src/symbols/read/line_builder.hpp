// Turns a compiler's line entries into a function's rows, first statement and inlined calls.
#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "symbols/module.hpp"

namespace lanestep::symbols {

struct InlinedCall {
  std::string symbol;
  SourcePosition site;
};

struct LineEntry {
  CodeAddress address;
  SourcePosition position;
  std::vector<InlinedCall> calls;  // the outermost first
  bool is_jump_target = false;
  bool starts_loop = false;
};

// `entries` are by rising address; of several at one address the last holds.
void build_lines(const Function& function, std::vector<LineEntry> entries, FunctionInfo& info);

// nvcc marks the way into an inlined call with a row of the call's line. Where that call begins
// with another, the row has the inner call's line instead, in another function; this puts it right.
void mend_inlined_call_rows(FunctionInfo& info);

// Gives each path one index in DebugInfo::files.
class FileTable {
 public:
  explicit FileTable(std::vector<SourceFile>& files);

  std::uint32_t index_of(const std::string& path);

 private:
  std::vector<SourceFile>& files_;
  std::unordered_map<std::string, std::uint32_t> indices_;
};

}  // namespace lanestep::symbols
