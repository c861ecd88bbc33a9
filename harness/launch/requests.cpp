#include "harness/launch/requests.hpp"

#include <algorithm>
#include <cstring>

namespace warpsmith {
namespace {

using protocol::Request;

// Blackwell's packed types and further swizzles end at these numbers.
constexpr std::uint32_t last_packed_type = 15;
constexpr std::uint32_t last_atom_swizzle = 6;

template <class Small>
Small narrow(std::uint32_t value) {
  return static_cast<Small>(std::min<std::uint32_t>(value, UINT8_MAX));
}

std::uint32_t event_of(const protocol::Message& message) {
  const std::uint64_t event = message.words[0];
  if (event < protocol::first_handle || event > UINT32_MAX) {
    throw Rejection(Verdict::launch_error, "a CUDA call was given an event that was not created");
  }
  return static_cast<std::uint32_t>(event);
}

}  // namespace

protocol::DeviceFacts facts_of(const DeviceSpec& device) {
  protocol::DeviceFacts facts{.memory_bytes = static_cast<std::int64_t>(device.memory_gib * (1 << 30)),
                              .compute_capability = device.compute_capability,
                              .sms = device.sms,
                              .clock_khz = static_cast<int>(device.clock_mhz * 1000),
                              .l2_bytes = static_cast<int>(device.l2_mib * (1 << 20)),
                              .shared_per_sm = device.shared_per_sm_kib * 1024,
                              .shared_per_block = device.shared_per_block_kib * 1024,
                              .shared_reserved = device.shared_reserved_kib * 1024,
                              .registers_per_sm = device.registers_per_sm,
                              .max_warps_per_sm = device.max_warps_per_sm,
                              .max_blocks_per_sm = device.max_blocks_per_sm};
  device.name.copy(facts.name.data(), facts.name.size() - 1);
  return facts;
}

TensorMap requested_map(const Bytes& payload, const DeviceSpec& device) {
  protocol::TiledTensor asked{};
  if (payload.size() == sizeof asked) std::memcpy(&asked, payload.data(), sizeof asked);
  TensorMap map{.address = asked.address,
                .extents = asked.extents,
                .strides = asked.strides,
                .box = asked.box,
                .rank = narrow<std::uint8_t>(asked.rank),
                .type = narrow<TensorMap::Type>(asked.type),
                .interleave = narrow<TensorMap::Interleave>(asked.interleave),
                .swizzle = narrow<TensorMap::Swizzle>(asked.swizzle),
                .l2_promotion = narrow<std::uint8_t>(asked.l2_promotion),
                .fills_with_nan = narrow<std::uint8_t>(asked.fill)};
  std::ranges::transform(asked.steps, map.steps.begin(), narrow<std::uint8_t>);
  if ((map.type > TensorMap::Type::tf32_ftz && asked.type <= last_packed_type) ||
      (map.swizzle > TensorMap::Swizzle::bytes_128 && asked.swizzle <= last_atom_swizzle)) {
    throw Rejection(Verdict::unsupported, "the harness does not provide Blackwell's packed types and swizzles for TMA");
  }
  const std::string fault = device.compute_capability < 90 ? "the " + device.name + " has no TMA" : fault_of(map);
  if (!fault.empty()) throw Rejection(Verdict::launch_error, "cuTensorMapEncodeTiled fails: " + fault);
  return map;
}

std::optional<Operation> requested_transfer(const protocol::Message& message) {
  const protocol::Words& words = message.words;
  const bool is_fill = message.request == Request::fill;
  Extent to{words[0], words[1]};
  Rows rows{.count = words[2], .to_pitch = words[3], .from_pitch = is_fill ? words[3] : words[5]};
  if (to.bytes == 0 || rows.count == 0) return std::nullopt;
  if (to.bytes == rows.to_pitch && to.bytes == rows.from_pitch && rows.count <= SIZE_MAX / to.bytes) {
    to.bytes *= std::exchange(rows.count, 1);
  }
  rows.first = Copy{to, words[4]};
  if (is_fill) rows.first = Fill{to, static_cast<std::byte>(words[4])};
  if (rows.count > 1) return rows;
  return std::visit([](const auto& row) { return Operation(row); }, rows.first);
}

Operation requested_order(const protocol::Message& message) {
  switch (message.request) {
    case Request::record_event:
      return RecordEvent{event_of(message)};
    case Request::wait_for_event:
      return WaitForEvent{event_of(message)};
    case Request::synchronize_event:
      return Synchronize{Synchronize::Scope::event, event_of(message)};
    case Request::synchronize_stream:
      return Synchronize{Synchronize::Scope::stream};
    default:
      return Synchronize{};
  }
}

}  // namespace warpsmith
