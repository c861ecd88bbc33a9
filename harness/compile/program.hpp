#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "harness/base/files.hpp"
#include "harness/base/launch_shape.hpp"

namespace warpsmith {

struct KernelInfo {
  std::string symbol;  ///< Its name in the PTX and the cubin.
  std::string name;    ///< As a person writes it: `scale<float, 4>`.
  std::vector<std::uint32_t> parameter_sizes;
  int registers = 0;
  int static_shared_bytes = 0;
  int stack_bytes = 0;
  int spill_bytes = 0;     ///< Stores and loads, as ptxas counts them: in the code, not as executed.
  int max_threads = 1024;  ///< From __launch_bounds__.
  Dim3 cluster{0, 0, 0};   ///< From __cluster_dims__; zeros if the launch decides.
  int instructions = 0;    ///< In its PTX.
};

struct DeviceCode {
  std::string ptx;
  std::string cubin;
  std::vector<KernelInfo> kernels;
  std::vector<std::string> warnings;  ///< ptxas's.
};

/// Where the launcher holds its handle for a kernel or a device variable.
struct HostHandle {
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  std::string symbol;  ///< In the device code.
};

/// A compiled file: its kernels, and an executable that holds its launcher.
struct Program {
  DeviceCode code;
  std::string launcher;             ///< The executable's bytes.
  std::vector<HostHandle> handles;  ///< Empty after nvcc, whose launchers announce their own.
  std::string compiler;             ///< "nvrtc" or "nvcc".
};

}  // namespace warpsmith
