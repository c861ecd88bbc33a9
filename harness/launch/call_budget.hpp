#pragma once

#include <span>

#include "harness/base/process.hpp"
#include "harness/launch/footprint.hpp"

namespace warpsmith {

/// What one call of a launcher may cost the harness, kernels apart. Each spending throws a Rejection past its limit.
class CallBudget {
 public:
  CallBudget(std::span<const Extent> tensors, std::uint64_t scratch_bytes);

  /// The harness waited that long for a request, which it must then hold.
  void spend_request(Seconds waited, std::size_t payload_bytes);
  void spend_transfer(const Footprint& footprint);

 private:
  int requests_ = 0;
  Seconds waited_{0};
  std::size_t payload_bytes_ = 0;
  double transfer_bytes_left_;
};

}  // namespace warpsmith
