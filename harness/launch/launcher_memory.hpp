#pragma once

#include <map>
#include <vector>

#include "harness/launch/buffer.hpp"
#include "harness/launch/footprint.hpp"

namespace warpsmith {

[[nodiscard]] bool lies_in(const Extent& range, const Extent& whole);

/// The device memory that a launcher may name: the call's tensors, its variables and what it has allocated.
class LauncherMemory {
 public:
  explicit LauncherMemory(Device& device) : device_(device) {}

  /// With `keeps_freed`, what the call frees stays on the device until the next call.
  void begin_call(std::vector<Extent> tensors, bool keeps_freed);
  void add_variable(const Extent& variable) { variables_[variable.address] = variable; }

  [[nodiscard]] Extent allocate(std::uint64_t bytes);

  /// The launcher may no longer name the buffer. It stays on the device, for steps yet to run, until `release`.
  [[nodiscard]] Extent retire(Address address);
  void release(Address retired);
  [[nodiscard]] bool has_retired() const { return !retired_.empty(); }

  [[nodiscard]] std::uint64_t most_bytes() const;
  [[nodiscard]] std::uint64_t free_bytes() const;
  [[nodiscard]] bool holds(const Extent& range) const;

  /// Throws unless one buffer holds all its rows.
  void require(const Footprint& footprint, const std::string& of) const;

 private:
  Device& device_;
  std::vector<Extent> tensors_;
  std::map<Address, Extent> variables_;
  std::map<Address, Buffer> allocations_;
  std::map<Address, Buffer> retired_;
  std::vector<Buffer> kept_;
  bool keeps_freed_ = false;
  std::uint64_t held_bytes_ = 0;  ///< By all three.
};

}  // namespace warpsmith
