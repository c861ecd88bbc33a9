#pragma once

#include <memory>
#include <span>

#include "harness/base/channel.hpp"
#include "harness/base/launch_shape.hpp"
#include "harness/launch/stand_in/protocol.hpp"

namespace warpsmith {

struct Packet {
  protocol::Request request{};
  protocol::Words words{};
  Bytes payload;
};

/// A launcher running in its sandbox. Nothing that it sends is trusted, and its crash or silence is a Rejection.
class LauncherProcess {
 public:
  explicit LauncherProcess(std::string_view executable);

  [[nodiscard]] Packet receive();
  void reply(const Packet& packet);

 private:
  LauncherProcess(std::string_view executable, std::pair<Channel, Descriptor> ends);
  void require(Channel::Status status);

  Channel channel_;
  Descriptor output_;
  std::unique_ptr<Child> child_;
  bool has_spoken_ = false;
};

}  // namespace warpsmith
