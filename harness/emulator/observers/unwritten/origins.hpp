#pragma once

#include <compare>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "harness/base/launch_shape.hpp"

namespace warpsmith::emulator {

/// A line that met something never written, and the memory that it was in.
struct Site {
  std::string kernel;  ///< Empty for a copy by the host.
  int line = 0;
  std::string place;              ///< "`x`", "shared `tile`".
  std::size_t element_bytes = 0;  ///< 0 if offsets mean nothing there.

  auto operator<=>(const Site&) const = default;
};

/// Where an unwritten value came from.
struct Origin {
  static constexpr std::uint64_t offset_mask = (std::uint64_t{1} << 38) - 1;

  std::uint64_t packed = 0;

  [[nodiscard]] static Origin at(std::uint32_t site, std::uint64_t offset) {
    return {site * (offset_mask + 1) + (offset & offset_mask)};
  }
  [[nodiscard]] std::uint32_t site() const { return static_cast<std::uint32_t>(packed / (offset_mask + 1)); }
  [[nodiscard]] std::uint64_t offset() const { return packed & offset_mask; }
};

/// Numbers the sites, for any host thread.
class Sites {
 public:
  [[nodiscard]] std::uint32_t number_of(const Site& site);
  [[nodiscard]] Site operator[](std::uint32_t number) const;

  /// "a value that was never written: it comes from element 3 of `x`, read at line 12", as seen from a kernel.
  [[nodiscard]] std::string describe(Origin origin, const std::string& kernel) const;

 private:
  mutable std::mutex mutex_;
  std::map<Site, std::uint32_t> numbers_;
  std::vector<const Site*> sites_;
};

/// "element 3 of `x`"
[[nodiscard]] std::string describe_offset(const Site& site, std::uint64_t offset);

}  // namespace warpsmith::emulator
