#pragma once

#include <map>
#include <string>
#include <vector>

#include "harness/base/files.hpp"

namespace warpsmith::campaign {

/// Each kernel's share of the time that a whole program spends in kernels, by its name as the profiler gives it.
using KernelShares = std::map<std::string, double>;

/// Reads a PyTorch profiler's trace, gzipped or not, or Nsight Systems' summary of kernels as CSV or as a table.
/// Throws InputError.
[[nodiscard]] KernelShares read_kernel_shares(const Path& file);

/// "scale" for "void lib::scale<float, 4>(float const*, int)".
[[nodiscard]] std::string function_in(const std::string& kernel);

/// Whether a shell's pattern fits the kernel's whole name, or its function's.
[[nodiscard]] bool fits_any(const std::string& kernel, const std::vector<std::string>& patterns);

}  // namespace warpsmith::campaign
