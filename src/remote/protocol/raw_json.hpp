// JSON whose strings are plain bytes, since paths and source text need not be UTF-8.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

namespace lanestep::remote {

using Json = nlohmann::ordered_json;

Json parse_raw_json(std::string_view text);
std::string dump_raw_json(Json value);

}  // namespace lanestep::remote
