#pragma once

#include <map>
#include <memory>

#include "harness/launch/launch_limits.hpp"
#include "harness/launch/launcher_link.hpp"

namespace warpsmith {

/// A program's code on a device, by the handles that its launcher has for kernels and variables. Words are as
/// protocol.hpp lists them, and what CUDA would refuse is a `launch_error`.
class KernelTable {
 public:
  /// Both must outlive it.
  KernelTable(const Program& program, Device& device);

  void announce(const HostHandle& handle);
  [[nodiscard]] Extent variable(std::uint64_t handle);
  [[nodiscard]] const KernelInfo& kernel(std::uint64_t handle) const;

  [[nodiscard]] protocol::Words describe(const KernelInfo& kernel);
  void allow_shared(const KernelInfo& kernel, std::uint64_t bytes);
  void allow_large_clusters(const KernelInfo& kernel, bool allowed) { allowance(kernel).has_large_clusters = allowed; }
  [[nodiscard]] std::uint64_t resident_blocks(const KernelInfo& kernel, std::uint64_t threads, std::uint64_t shared);
  [[nodiscard]] std::uint64_t resident_clusters(const protocol::Words& shape);
  [[nodiscard]] Launch launch(const protocol::Words& shape, const Bytes& arguments);

 private:
  [[nodiscard]] const std::string& symbol_at(std::uint64_t handle) const;
  [[nodiscard]] KernelAllowance& allowance(const KernelInfo& kernel);
  [[nodiscard]] Launch unchecked_launch(const protocol::Words& shape) const;

  const DeviceCode& code_;
  Device& device_;
  std::unique_ptr<Module> module_;
  std::map<std::uint64_t, HostHandle> handles_;  ///< By address.
  std::size_t announced_bytes_ = 0;
  std::map<const KernelInfo*, KernelAllowance> allowances_;
};

}  // namespace warpsmith
