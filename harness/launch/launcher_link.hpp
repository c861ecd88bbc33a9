#pragma once

#include <span>

#include "harness/base/launch_shape.hpp"
#include "harness/launch/stand_in/protocol.hpp"

namespace warpsmith {

/// The most that a launcher may send in one call, and ask for at once.
inline constexpr std::size_t max_payload_bytes = std::size_t{1} << 30;

struct Packet {
  protocol::Message message;
  Bytes payload;
};

/// The bytes to and from a launcher. Nothing that it sends is trusted.
class LauncherLink {
 public:
  virtual ~LauncherLink() = default;

  [[nodiscard]] Packet receive();
  void reply(const protocol::Words& words, std::span<const std::byte> payload);

 private:
  /// Each throws a Rejection unless all the bytes pass.
  virtual void read(std::span<std::byte> data) = 0;
  virtual void write(std::span<const std::byte> data) = 0;
};

}  // namespace warpsmith
