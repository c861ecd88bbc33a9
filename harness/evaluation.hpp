#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "harness/base/finding.hpp"
#include "harness/base/launch_shape.hpp"
#include "harness/measure/timing.hpp"

namespace warpsmith {

using NamedValues = std::vector<std::pair<std::string, double>>;

struct DeviceName {
  std::string kind;          ///< "gpu" or "emulator".
  std::string name;          ///< "NVIDIA H100 SXM".
  std::string architecture;  ///< "sm_90a".
};

/// All launches of one kernel with one shape, in one call of the launcher.
struct KernelProfile {
  std::string name;
  LaunchShape shape;
  int launches = 1;
  int registers = 0;
  int shared_bytes = 0;  ///< Static and dynamic.
  int spill_bytes = 0;
  double occupancy = 0;         ///< Resident warps over the most that an SM holds.
  std::string occupancy_limit;  ///< "registers", "shared memory", "warps", "blocks" or "grid size".
  double waves = 0;

  /// Modelled: the least time that each resource allows, largest first. Empty where the emulator could not count.
  NamedValues limits_us;
};

/// A source line that wastes something.
struct Hotspot {
  int line = 0;
  std::string message;
};

/// Library code that the task names, timed in turn with ours on one card.
struct RivalProfile {
  std::string name;
  Measured time;
  Speedup ratio;  ///< Its time over ours, so above 1 where ours is faster.
};

enum class CounterSource {
  emulator,          ///< Exact.
  emulator_sampled,  ///< Scaled up from a few blocks of each launch.
  card,              ///< The emulator cannot run the code, so only those that the card also counts, if any.
};

struct WorkloadProfile {
  Axes axes;           ///< As run and checked.
  Axes declared_axes;  ///< The task's; larger if the workload was scaled down for the emulator.
  double weight = 1;
  Timing time;
  Timing baseline_time;  ///< Of the same basis; on a GPU, interleaved with `time`.
  double speed_of_light_us = 0;
  double bytes = 0;  ///< The least that the task must move and compute.
  double flops = 0;
  std::string bound;     ///< What holds this code back: "memory", "compute" or "latency".
  NamedValues counters;  ///< Totals over all launches, under the emulator's names.
  std::vector<KernelProfile> kernels;
  std::vector<Hotspot> hotspots;
  CounterSource counter_source = CounterSource::emulator;  ///< Of `counters` and `hotspots`.
  NamedValues card_counters;                               ///< Read from the GPU; docs/gpu.md has the names.
  bool is_bound_measured = false;                          ///< `bound` follows from those, and not from the model.
  std::vector<RivalProfile> rivals;
};

/// Empty if there is none of that name.
[[nodiscard]] inline std::optional<double> value_named(const NamedValues& values, std::string_view name) {
  for (const auto& [key, value] : values) {
    if (key == name) return value;
  }
  return std::nullopt;
}

/// The error against the oracle, in the case that came closest to its limit. In units of roundoff of the result's
/// scale; docs/verdict.md has the rule.
struct Accuracy {
  double error = 0;
  double limit = 0;
  std::optional<double> baseline_error;  ///< In the same case.
};

/// All that the harness found out about one file on one device.
struct Evaluation {
  std::optional<Finding> finding;  ///< Empty if the file is correct.
  DeviceName device;
  std::string oracle;    ///< "reference" or "baseline".
  std::string compiler;  ///< "nvrtc" or "nvcc".
  std::uint64_t seed = 0;
  int cases = 0;
  std::vector<std::string> checks;  ///< Those that ran.
  Accuracy accuracy;
  std::string precision;  ///< A lower one that the file uses and the task allows, such as "tf32"; else empty.
  std::vector<int> unreached_lines;  ///< Of device code that no case ran.
  std::vector<Finding> accepted;     ///< Findings that the baseline has too, and the task allows.
  std::string printed;               ///< The start of what its kernels printed.
  std::vector<std::string> warnings;
  std::string weakness;       ///< How the task passes a trivial answer, if it does and Job::check_task asked.
  std::string code_hash;      ///< Equal for two files that run the same device code with the same launches.
  std::string source_hash;    ///< Of the file's bytes, which ties the verdict and the times to them.
  std::string failing_calls;  ///< What meets the finding again, for Job::only_calls. Empty if no call was at fault.

  // Only if it is correct and was to be measured.
  std::vector<WorkloadProfile> workloads;
  std::optional<Speedup> speedup;  ///< Over the task's baseline.

  [[nodiscard]] Verdict verdict() const { return finding ? finding->verdict : Verdict::correct; }
};

}  // namespace warpsmith
