#include "capture/region_types.hpp"

#include <algorithm>

namespace lanestep::capture {
namespace {

// `value` has the bytes of whatever the fields are part of.
void describe_targets(const std::vector<Field>& fields, ByteView value, std::string_view suffix,
                      Launch& launch) {
  for (const Field& field : fields) {
    if (field.element != nullptr || field.offset + sizeof(void*) > value.size()) continue;
    const auto pointer = ByteReader(value.subspan(field.offset), "a pointer").read<std::uint64_t>();
    const Region* found = launch.region_at(pointer);
    if (found == nullptr || !found->symbol.empty() || !found->name.empty()) continue;
    const Parameter* parameter = launch.parameter_into(*found);
    if (parameter != nullptr && launch.pointer_in(*parameter) != pointer) continue;
    Region& region = launch.memory[found - launch.memory.data()];
    region.name = field.name + std::string(suffix);
    const std::uint64_t size = field.target.size;
    if (size != 0 && region.size % size == 0 && (pointer - region.address) % size == 0) {
      set_layout(region, field.target, {region.size / size});
    }
  }
}

}  // namespace

void set_layout(Region& region, const Layout& layout, std::vector<std::uint64_t> counts) {
  if (layout.dtype.empty())
    region.element = layout.element != nullptr ? layout.element->name : "uint8";
  region.dtype = layout.dtype;
  region.shape = std::move(counts);
  region.shape.insert(region.shape.end(), layout.shape.begin(), layout.shape.end());
}

void describe_regions(const std::vector<TypedParameter>& parameters,
                      const std::map<std::uint64_t, ModuleVariable>& variables, Device& device,
                      Launch& launch) {
  for (const TypedParameter& parameter : parameters) {
    if (!parameter.fields) continue;
    const ByteView value = ByteView(launch.arguments).subspan(parameter.offset, parameter.size);
    describe_targets(*parameter.fields, value, "", launch);
  }
  for (Region& region : launch.memory) {
    const auto found = variables.find(region.address);
    if (found == variables.end()) continue;
    const ModuleVariable& variable = found->second;
    if (variable.layout.size == region.size) set_layout(region, variable.layout, {});
    if (std::ranges::count(variable.fields, nullptr, &Field::element) == 0) continue;
    describe_targets(variable.fields, device.read(region.address, region.size), ".target", launch);
  }
}

}  // namespace lanestep::capture
