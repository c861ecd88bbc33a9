#include "harness/launch/call_budget.hpp"

#include <fmt/core.h>

#include "harness/launch/launcher_link.hpp"

namespace warpsmith {
namespace {

constexpr int max_requests = 1'000'000;
constexpr Seconds max_host_time{60};

// A solver may copy its tensors at every step, and scratch may be filled a few times over.
constexpr double passes_over_tensors = 4096;
constexpr double passes_over_scratch = 4;
constexpr double row_overhead_bytes = 256;

}  // namespace

CallBudget::CallBudget(std::span<const Extent> tensors, std::uint64_t scratch_bytes)
    : transfer_bytes_left_(passes_over_scratch * static_cast<double>(scratch_bytes)) {
  for (const Extent& tensor : tensors) transfer_bytes_left_ += passes_over_tensors * static_cast<double>(tensor.bytes);
}

void CallBudget::spend_request(Seconds waited, std::size_t payload_bytes) {
  if (++requests_ > max_requests) {
    throw Rejection(Verdict::timeout, "the launcher made a million CUDA calls without returning");
  }
  if ((waited_ += waited) > max_host_time) {
    throw Rejection(Verdict::timeout, fmt::format("the launcher's host code ran for {} s", max_host_time.count()));
  }
  if ((payload_bytes_ += payload_bytes) > max_payload_bytes) {
    throw Rejection(Verdict::unsupported, "the launcher copies more than 1 GiB from the host in one call");
  }
}

void CallBudget::spend_transfer(const Footprint& footprint) {
  transfer_bytes_left_ -=
      static_cast<double>(footprint.rows) * (static_cast<double>(footprint.first_row.bytes) + row_overhead_bytes);
  if (transfer_bytes_left_ < 0) {
    throw Rejection(Verdict::timeout, "the launcher's memsets, copies and allocations go on far beyond any need");
  }
}

}  // namespace warpsmith
