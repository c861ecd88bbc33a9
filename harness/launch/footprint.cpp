#include "harness/launch/footprint.hpp"

namespace warpsmith {

std::vector<Footprint> footprints_of(const Operation& operation) {
  if (const auto* fill = std::get_if<Fill>(&operation)) return {{fill->to, true}};
  if (const auto* copy = std::get_if<Copy>(&operation)) return {{{copy->from, copy->to.bytes}}, {copy->to, true}};
  if (const auto* upload = std::get_if<Upload>(&operation)) return {{{upload->to, upload->data.size()}, true}};
  if (const auto* download = std::get_if<Download>(&operation)) return {{download->from}};
  if (const auto* lifetime = std::get_if<Lifetime>(&operation)) return {{lifetime->buffer, true}};
  const auto* rows = std::get_if<Rows>(&operation);
  if (rows == nullptr) return {};
  std::vector<Footprint> all = std::visit([](const auto& row) { return footprints_of(row); }, rows->first);
  for (Footprint& each : all) {
    each.rows = rows->count;
    each.pitch = each.is_written ? rows->to_pitch : rows->from_pitch;
  }
  return all;
}

}  // namespace warpsmith
