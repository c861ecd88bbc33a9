#include "harness/launch/launcher_link.hpp"

#include <algorithm>

#include "harness/base/finding.hpp"

namespace warpsmith {

Packet LauncherLink::receive() {
  Packet packet;
  const protocol::Message& message = packet.message;
  read(std::as_writable_bytes(std::span(&packet.message, 1)));
  if (message.request > protocol::Request::unsupported) {
    throw Rejection(Verdict::rule_violation, "the launcher wrote to the harness's own channel");
  }
  if (message.payload_bytes > max_payload_bytes) {
    throw Rejection(Verdict::unsupported, "the launcher copies more than 1 GiB from the host at once");
  }
  // Memory is taken as the bytes arrive, not as they are promised.
  constexpr std::size_t first_piece = 64 << 10;
  for (std::size_t held = 0; held < message.payload_bytes; held = packet.payload.size()) {
    packet.payload.resize(std::min(message.payload_bytes, std::max(2 * held, first_piece)));
    read(std::span(packet.payload).subspan(held));
  }
  return packet;
}

void LauncherLink::reply(const protocol::Words& words, std::span<const std::byte> payload) {
  const protocol::Message message{.words = words, .payload_bytes = payload.size()};
  write(std::as_bytes(std::span(&message, 1)));
  write(payload);
}

}  // namespace warpsmith
