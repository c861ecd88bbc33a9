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

  /// The kernel, opted in to the dynamic shared memory and the cluster of this shape.
  [[nodiscard]] CUfunction function(const KernelInfo& kernel, const LaunchShape& shape);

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
  [[nodiscard]] std::uint64_t resident_clusters();

 private:
  [[nodiscard]] CUlaunchConfig configuration(CUstream stream);
  void check(CUresult result, std::string_view doing);

  Card& card_;
  const Launch& launch_;
  CUfunction function_;
  std::vector<void*> arguments_;
  std::vector<CUlaunchAttribute> attributes_;
};

/// The driver's own bytes for it.
[[nodiscard]] TensorMapBytes encode_tensor_map(Card& card, const TensorMap& map);

}  // namespace warpsmith::gpu
