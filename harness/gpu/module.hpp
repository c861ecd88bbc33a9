#pragma once

#include <string>
#include <vector>

#include "harness/gpu/card.hpp"
#include "harness/launch/device.hpp"

namespace warpsmith::gpu {

/// A cubin, loaded on a card.
class CubinModule : public Module {
 public:
  CubinModule(Card& card, const std::string& cubin);

  [[nodiscard]] std::optional<Extent> variable(const std::string& symbol) override;

  /// The kernel, opted in to at least this much dynamic shared memory.
  [[nodiscard]] CUfunction function(const KernelInfo& kernel, std::uint32_t dynamic_shared_bytes);

 private:
  Card& card_;
  Owned<CUmodule> module_;
};

/// A launch with everything looked up, so that enqueueing it is one call of the driver.
class ReadyLaunch {
 public:
  /// `launch` must outlive this, and its module must be a CubinModule.
  ReadyLaunch(Card& card, const Launch& launch);

  void enqueue(CUstream stream);

 private:
  Card& card_;
  const Launch& launch_;
  CUfunction function_;
  std::vector<void*> arguments_;
};

}  // namespace warpsmith::gpu
