#pragma once

#include <span>
#include <string>

#include "harness/base/launch_shape.hpp"

namespace warpsmith::speed {

/// One kind of kernel over `a` and `b`, which are n by n floats in [0, 1), into `c`.
struct Job {
  const char* name;
  LaunchShape (*shape)(std::uint32_t n);
  std::size_t (*outputs)(std::size_t n);
  void (*loop)(const float* a, const float* b, float* c, int n);
  int usual_n = 1024;
  int oclgrind_n = 256;  ///< At which Oclgrind takes a second or a few.
  bool reads_b = false;
  bool has_atomics = false;  ///< Its `c` holds counts, and starts as zeros.
};

[[nodiscard]] std::span<const Job> jobs();

/// Every job's kernel. The two differ only in a few macros, so the algorithms are the same.
[[nodiscard]] std::string cuda_source();
[[nodiscard]] std::string opencl_source();

}  // namespace warpsmith::speed
