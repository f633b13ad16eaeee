#include "symbols/read/line_builder.hpp"

#include <algorithm>

#include "symbols/names.hpp"

namespace lanestep::symbols {
namespace {

// Code that the compiler gave no line joins the statement before it. At a jump's target it joins
// the one after it, since the one before did not run.
void attribute_lineless_code(std::vector<LineEntry>& entries) {
  for (std::size_t i = entries.size(); i-- > 1;) {
    LineEntry& entry = entries[i - 1];
    if (entry.position.line != 0 || !(entry.is_jump_target || i == 1)) continue;
    const auto next = std::find_if(entries.begin() + static_cast<std::ptrdiff_t>(i), entries.end(),
                                   [](const LineEntry& later) { return later.position.line != 0; });
    if (next == entries.end()) continue;
    entry.position = next->position;
    entry.calls = next->calls;
  }
  std::erase_if(entries, [](const LineEntry& entry) { return entry.position.line == 0; });
}

void add_inlined_range(Scope& root, std::span<const InlinedCall> calls, CodeRange range,
                       std::unordered_map<std::string, std::string>& names) {
  Scope* scope = &root;
  for (const InlinedCall& call : calls) {
    std::string& name = names[call.symbol];
    if (name.empty()) name = call.symbol.empty() ? "??" : function_name(call.symbol);
    auto child = std::find_if(scope->children.begin(), scope->children.end(), [&](const Scope& s) {
      return s.call_site == call.site && s.inlined_name == name;
    });
    if (child == scope->children.end()) {
      child = scope->children.insert(child, {.inlined_name = name, .call_site = call.site});
    }
    scope = &*child;
    if (!scope->ranges.empty() && scope->ranges.back().end == range.start) {
      scope->ranges.back().end = range.end;
    } else {
      scope->ranges.push_back(range);
    }
  }
}

bool is_site_within(const Scope& scope, CodeAddress address, SourcePosition position) {
  return std::ranges::any_of(scope.children, [&](const Scope& inner) {
    const bool is_site = !inner.inlined_name.empty() && inner.call_site.file == position.file &&
                         inner.call_site.line == position.line;
    return inner.contains(address) && (is_site || is_site_within(inner, address, position));
  });
}

void mend_rows_before(const Scope& scope, std::vector<LineRow>& rows) {
  for (const CodeRange& range : scope.ranges) {
    if (scope.inlined_name.empty()) break;
    auto row = std::ranges::lower_bound(rows, range.start, {}, &LineRow::address);
    while (row != rows.begin() && !scope.contains((--row)->address) &&
           is_site_within(scope, range.start, row->position)) {
      row->position = scope.call_site;
    }
  }
  for (const Scope& inner : scope.children) mend_rows_before(inner, rows);
}

}  // namespace

void mend_inlined_call_rows(FunctionInfo& info) { mend_rows_before(info.scope, info.rows); }

void build_lines(const Function& function, std::vector<LineEntry> entries, FunctionInfo& info) {
  if (entries.empty()) return;
  const SourcePosition opening = entries.front().position;
  attribute_lineless_code(entries);
  if (entries.empty()) return;
  entries.front().address = function.code.start;
  info.declared = entries.front().position;
  const auto statement = std::find_if(entries.begin(), entries.end(), [&](const LineEntry& entry) {
    return entry.position != opening && entry.address < function.code.end;
  });
  if (statement != entries.end()) info.body = statement->address;

  std::unordered_map<std::string, std::string> names;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const LineEntry& entry = entries[i];
    const CodeAddress end = i + 1 < entries.size() ? entries[i + 1].address : function.code.end;
    // The opening line keeps its row even with no code, so that a breakpoint on it stays here.
    if (end == entry.address && i != 0) continue;
    info.rows.push_back({entry.address, entry.position, entry.starts_loop});
    if (end != entry.address)
      add_inlined_range(info.scope, entry.calls, {entry.address, end}, names);
  }
}

FileTable::FileTable(std::vector<SourceFile>& files) : files_(files) {
  for (std::uint32_t i = 0; i < files.size(); ++i) indices_.emplace(files[i].path, i);
}

std::uint32_t FileTable::index_of(const std::string& path) {
  const auto [entry, is_new] = indices_.emplace(path, static_cast<std::uint32_t>(files_.size()));
  if (is_new) files_.push_back({.path = path});
  return entry->second;
}

}  // namespace lanestep::symbols
