#pragma once

#include <span>
#include <stop_token>
#include <utility>

#include "harness/base/process.hpp"

namespace warpsmith {

/// One end of a two-way connection to another process.
class Channel {
 public:
  enum class Status { done, closed, late, stopped };

  explicit Channel(Descriptor end) : end_(std::move(end)) {}

  /// Our end, and the one to hand to a child.
  [[nodiscard]] static std::pair<Channel, Descriptor> open();

  [[nodiscard]] Status send(std::span<const std::byte> data, Clock::time_point deadline) const;
  [[nodiscard]] Status receive(std::span<std::byte> data, Clock::time_point deadline,
                               const std::stop_token& stop = {}) const;

 private:
  Descriptor end_;
};

/// An anonymous file in memory.
[[nodiscard]] Descriptor memory_file(std::string_view content = {});

/// The last `bytes` of such a file: what a child wrote before it died.
[[nodiscard]] std::string tail_of(const Descriptor& file, std::size_t bytes);

}  // namespace warpsmith
