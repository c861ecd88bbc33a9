#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "harness/base/finding.hpp"
#include "harness/base/launch_shape.hpp"
#include "harness/compile/line_map.hpp"
#include "harness/measure/timing.hpp"

namespace warpsmith {

using NamedValues = std::vector<std::pair<std::string, double>>;

struct DeviceName {
  std::string kind;          ///< "gpu" or "emulator".
  std::string name;          ///< "NVIDIA H100 SXM".
  std::string architecture;  ///< "sm_90a".
};

/// What nvdisasm finds in a kernel's machine code. Instructions are counted as they stand, not as they run.
struct MachineCode {
  int instructions = 0;
  NamedValues opcodes;  ///< Those that move data or use tensor cores, with their widths: "LDG.128", "HMMA".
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

  double share = 0;                         ///< Of the call's modelled time; 0 where the emulator could not count.
  std::string bound;                        ///< "memory", "compute" or "latency". The first limit is the bottleneck.
  std::optional<MachineCode> machine_code;  ///< If Job::disassemble asked, and nvdisasm is installed.
  NamedValues counters;                     ///< Its part of WorkloadProfile::counters.
};

/// One kind of waste in one kernel, and what mending it would gain.
struct Hotspot {
  int line = 0;  ///< Where most of it is; 0 if no line is at fault.
  std::string message;
  std::string kind;  ///< "uncoalesced", "bank_conflicts" and so on: docs/profile.md has the list.
  std::string remedy;
  double gain = 1;               ///< Modelled: the workload's time over its time with this alone mended.
  std::string kernel;            ///< Empty if it is the whole call's.
  std::vector<int> other_lines;  ///< With the same waste, which the gain takes to be mended too.
};

/// A source line's part in a workload's modelled time.
struct LineCost {
  int line = 0;
  double share = 0;
  std::string kernel;    ///< In which it costs most.
  NamedValues counters;  ///< Its part of WorkloadProfile::counters, less those that are zero.
};

/// The ceilings behind the speed of light. They depend on the task and the device, never on the candidate.
struct Roofline {
  std::string unit;  ///< That needs longest, and does WorkloadProfile::flops: "fp32", "fp64", "tensor fp16" and so on.
  double peak_tflops = 0;
  std::string memory;  ///< "DRAM", or "L2" for a warm cache that holds the tensors.
  double peak_gb_per_s = 0;
  double launch_us = 0;
  std::string counted_from;  ///< "task", "reference" or "baseline".

  /// If it is lower: the speed of light for code that splits fp32 products over tensor cores, as 3xTF32 does.
  std::optional<double> split_precision_us;
  NamedValues flops_by_unit;

  /// In FLOPs a byte: the intensity at which the two ceilings meet.
  [[nodiscard]] double ridge() const { return 1e3 * peak_tflops / peak_gb_per_s; }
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
  std::vector<Hotspot> hotspots;                           ///< The largest gain first.
  CounterSource counter_source = CounterSource::emulator;  ///< Of `counters` and `hotspots`.
  NamedValues card_counters;                               ///< Read from the GPU; docs/gpu.md has the names.
  bool is_bound_measured = false;                          ///< `bound` follows from those, and not from the model.
  std::vector<RivalProfile> rivals;
  Roofline roofline;
  std::vector<LineCost> line_costs;    ///< Every line that costs anything, in order. The shares add up to 1 at most.
  std::optional<Timing> prepare_time;  ///< Of the task's `prepare`, which is no part of `time`.

  [[nodiscard]] double intensity() const { return bytes > 0 ? flops / bytes : 0; }  ///< In FLOPs a byte.
  [[nodiscard]] double tflops() const { return flops / time_us(time) / 1e6; }       ///< Reached, as is the next.
  [[nodiscard]] double gb_per_s() const { return bytes / time_us(time) / 1e3; }
  [[nodiscard]] double speed_of_light_share() const { return speed_of_light_us / time_us(time); }

  /// SOL-ExecBench's: 0.5 at the baseline's time, 1 at the speed of light, and towards 0 for slower code.
  [[nodiscard]] double sol_score() const;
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
  std::string oracle;    ///< "reference", "shadow" or "baseline".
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

  /// If Job::declared_size asked: the workloads that were scaled down, modelled at their declared sizes from a sample
  /// of blocks. No output was checked at those sizes, so they claim no speed-up.
  std::vector<WorkloadProfile> sampled_workloads;

  LineMap lines;  ///< Where each line number in here lies, if the file has editable headers.

  std::string program_hash;  ///< Equal for two files that compile to the same kernels and launcher.
  std::string toolchain;     ///< The compiler's version, such as "13.0.88".

  [[nodiscard]] Verdict verdict() const { return finding ? finding->verdict : Verdict::correct; }

  /// The weighted mean of the workloads'. Empty if nothing was timed.
  [[nodiscard]] std::optional<double> sol_score() const;

  /// Whether every workload has reached this share of the speed of light, so that a search may stop.
  [[nodiscard]] bool is_near_speed_of_light(double share) const;
};

}  // namespace warpsmith
