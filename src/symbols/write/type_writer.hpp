// Writes one unit's types, and the namespaces around its names.
#pragma once

#include <deque>
#include <functional>
#include <unordered_set>

#include "symbols/debug_info.hpp"
#include "symbols/write/die_writer.hpp"

namespace lanestep::symbols {

class TypeWriter {
 public:
  TypeWriter(DieWriter& dies, const DebugInfo& info, std::uint32_t unit);

  // For Die::type: null for void. The type is written by write_all().
  const void* label(const Type* type);
  // The same for an array of unknown length, made as long as dynamic shared memory is.
  const void* dynamic_array_label(const Type& array);
  void write_all();

  // Calls `write` inside the namespaces of `scope`, with the part of it that is classes.
  void in_namespaces(std::string_view scope, const std::function<void(std::string_view)>& write);

 private:
  void write(const Type& type, std::string_view name);
  void write_array(const Type& type);
  void write_enum(const Type& type, Die& die);
  void write_members(const Type& type, Die& die);

  DieWriter& dies_;
  std::unordered_set<std::string_view> classes_;
  std::unordered_set<const Type*> seen_;
  std::deque<const Type*> pending_;
  std::deque<Type> dynamic_arrays_;
};

}  // namespace lanestep::symbols
