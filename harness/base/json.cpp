#include <nlohmann/json.hpp>

#include "harness/base/json_fwd.hpp"

namespace warpsmith {

std::string json_text(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace warpsmith
