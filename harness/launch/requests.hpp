#pragma once

#include "harness/launch/device.hpp"
#include "harness/launch/launcher_link.hpp"

/// Between the protocol's words and the harness's types. What CUDA would refuse is a `launch_error`.
namespace warpsmith {

[[nodiscard]] protocol::DeviceFacts facts_of(const DeviceSpec& device);

/// A valid map, from a TiledTensor.
[[nodiscard]] TensorMap requested_map(const Bytes& payload, const DeviceSpec& device);

/// For a `fill` or a `copy`. Its memory is not checked. Nothing if it is empty.
[[nodiscard]] std::optional<Operation> requested_transfer(const protocol::Message& message);

/// For a request about an event, or a wait of the host's.
[[nodiscard]] Operation requested_order(const protocol::Message& message);

}  // namespace warpsmith
