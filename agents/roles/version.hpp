#pragma once

#include <string>

#include "knowledge_base/records.hpp"

namespace warpsmith::agents {

/// A candidate, with the slice that models and the tuner see in place of its file.
struct Version : Candidate {
  std::string text;
  int family = 0;  ///< The candidate whose constants were tuned to give this one, or itself.
  bool fully_counted = false;
};

/// The baseline's time over the file's, at this workload alone.
[[nodiscard]] inline double workload_speedup(const WorkloadProfile& workload) {
  return time_us(workload.baseline_time) / time_us(workload.time);
}

/// Whether the file is slower than the baseline here by over 1%, and by more than the spread of any samples.
[[nodiscard]] inline bool is_made_slower(const WorkloadProfile& workload) {
  const auto* measured = std::get_if<Measured>(&workload.time);
  const double spread_us = measured != nullptr ? measured->spread_us() : 0;
  return time_us(workload.time) - spread_us > 1.01 * time_us(workload.baseline_time);
}

}  // namespace warpsmith::agents
