#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "gpu_check/schedule.hpp"

namespace warpsmith::gpu_check {

struct Options {
  int gpu = 0;
  int jobs = 1;
  double max_bytes = HUGE_VAL;        ///< Of a task's tensors.
  std::vector<std::string> checks;    ///< Empty for all.
  std::vector<std::string> subjects;  ///< Empty for the starter tasks and all test kernels.
  int max_tunings = 0;                ///< 0 leaves it to the time.
  std::string ncu = "ncu";
  std::string sanitizer = "compute-sanitizer";
  Path scratch;
};

/// Opens the card, and names it in the report. `options` and `report` must outlive it.
[[nodiscard]] Phase card_phase(const Options& options, Report& report);

/// All other checks. `options` must outlive them. Throws InputError if it names an unknown check or subject.
[[nodiscard]] std::vector<Phase> check_phases(const Options& options);

}  // namespace warpsmith::gpu_check
