#include "harness/worker/frames.hpp"

#include <nlohmann/json.hpp>

namespace warpsmith {

Channel::Status send_frame(const Channel& channel, const Json& frame) {
  const std::vector<std::uint8_t> bytes = Json::to_cbor(frame);
  const auto size = static_cast<std::uint32_t>(bytes.size());
  const auto deadline = deadline_after(Seconds(120));
  const Channel::Status status = channel.send(std::as_bytes(std::span(&size, 1)), deadline);
  return status == Channel::Status::done ? channel.send(std::as_bytes(std::span(bytes)), deadline) : status;
}

Channel::Status receive_frame(const Channel& channel, Json& frame, Clock::time_point deadline,
                              const std::stop_token& stop) {
  std::uint32_t size = 0;
  Channel::Status status = channel.receive(std::as_writable_bytes(std::span(&size, 1)), deadline, stop);
  if (status != Channel::Status::done) return status;
  std::vector<std::uint8_t> bytes(size);
  status = channel.receive(std::as_writable_bytes(std::span(bytes)), deadline, stop);
  if (status == Channel::Status::done) frame = Json::from_cbor(bytes);
  return status;
}

}  // namespace warpsmith
