#pragma once

#include <memory>

#include "harness/base/channel.hpp"
#include "harness/launch/launcher_link.hpp"

namespace warpsmith {

/// A launcher running in its sandbox. Its crash or silence is a Rejection.
class LauncherProcess final : public LauncherLink {
 public:
  explicit LauncherProcess(std::string_view executable);

 private:
  LauncherProcess(std::string_view executable, std::pair<Channel, Descriptor> ends);
  void read(std::span<std::byte> data) override;
  void write(std::span<const std::byte> data) override;
  void require(Channel::Status status);

  Channel channel_;
  Descriptor output_;
  std::unique_ptr<Child> child_;
  bool has_spoken_ = false;
};

}  // namespace warpsmith
