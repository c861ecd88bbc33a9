#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/evaluation.hpp"

// The one record that every printer draws, that `--save` keeps a part of, and that the gate compares.

namespace warpsmith::score {

/// What times depend on, beside the files that were judged.
struct Conditions {
  std::string device_kind;  ///< "gpu" or "emulator".
  std::string device;
  std::string compiler;  ///< "nvrtc" or "nvcc".
  std::string toolchain;
  int time_model = 0;          ///< Only on the emulator, as is the next.
  std::string device_figures;  ///< A hash of the device's description.
  std::uint64_t seed = 1;

  [[nodiscard]] bool is_measured() const { return device_kind == "gpu"; }
  [[nodiscard]] const char* basis() const { return is_measured() ? "measured" : "modelled"; }
};

/// Only `code` is saved, so that an edit which shifts the line changes nothing.
struct SourceLine {
  std::string file;
  int number = 0;    ///< 0 if it is the whole file that is meant.
  std::string code;  ///< Without comments.
};

// The kinds of Fault that are not verdicts. Such a task's verdict is `unsupported`.
inline constexpr const char* broken_task = "broken_task";
inline constexpr const char* no_solution = "no_solution";
inline constexpr const char* not_run = "not_run";

struct Fault {
  std::string kind;  ///< A verdict's name, or one of the above.
  std::string message;
  SourceLine line;
  std::string place;  ///< The tensor or variable.
  Axes axes;
  std::string replay;
};

struct LineCounts {
  SourceLine line;
  std::string kernel;
  double share = 0;
  NamedValues counters;
};

/// All launches of one kernel, whatever their shapes.
struct KernelCounts {
  std::string name;
  double time_us = 0;  ///< Its modelled share of the call's time.
  NamedValues launch;  ///< "launches", "blocks", "threads", "registers" and so on.
  NamedValues counters;
  NamedValues limits_us;
};

struct WorkloadScore {
  Axes axes;  ///< As run.
  Axes declared_axes;
  double weight = 1;  ///< 0 if it was timed only to be compared with a saved time.
  double time_us = 0;
  double margin = 0;  ///< Measured: half of the 95% interval of the time's logarithm.
  std::string timer;
  bool is_sampled = false;  ///< Modelled from a few blocks, being too much to run whole.
  double baseline_time_us = 0;
  double speed_of_light_us = 0;
  std::vector<KernelCounts> kernels;
  std::vector<LineCounts> lines;
};

/// How `--optimize` came by a task's file.
struct SearchOutcome {
  std::string run;
  std::string stopped_by;
  std::optional<double> cost_usd;
};

struct TaskScore {
  std::string name;  ///< Its folder's.
  std::string path;  ///< From the corpus's folder, so that no two tasks share it.
  std::string category;
  std::string file;  ///< That was judged.
  std::optional<Fault> fault;
  std::vector<Fault> accepted;  ///< By the task's `allow`.
  bool is_weak = false;
  std::string weakness;

  // As they count: 0 for a failure, and no more than the baseline's for a tie or a weak task.
  double speedup = 0;
  double sol_score = 0;
  std::optional<double> over_rival;  ///< The fastest rival's time over ours. Empty if none was to be timed.

  std::optional<Speedup> over_baseline;  ///< As it came out.
  std::string rival;
  std::vector<WorkloadScore> workloads;
  std::vector<std::string> warnings;
  std::optional<SearchOutcome> search;
  std::optional<double> over_saved;  ///< The time over the saved one, in the workload that fared worst.

  // Only for a task's own, correct kernel where it has no reference. See kept_source.hpp.
  std::string source;
  std::optional<Fault>
      beside_saved;  ///< The verdict, `correct` too, with the saved source as the truth, if it differs.

  [[nodiscard]] std::string verdict() const;
};

struct CounterShift {
  std::string name;
  double before = 0;
  double after = 0;
};

/// Why a workload takes longer than it did.
struct Cause {
  std::string kernel;                   ///< Empty if it is the memsets and copies between kernels.
  std::optional<CounterShift> counter;  ///< Over the kernel. Empty if nothing that is counted has moved.
  SourceLine line;
  std::optional<CounterShift> on_line;  ///< Empty if no line's count grew, and `line` is only the costliest.
  std::vector<CounterShift> others;
  std::string bottleneck;
};

enum class Level { error, warning, note };

/// Something that a reader should know of one task. An error fails the command.
struct Remark {
  Level level = Level::note;
  std::string task;  ///< Its path.
  std::string kind;  ///< A fault's, or "slower", "added" and so on: docs/gate.md has the list.
  std::string message;
  SourceLine line;
  std::string replay;
  std::optional<Cause> cause;
};

struct GateSettings {
  std::vector<std::string> files;
  double threshold = 0.05;
  bool is_strict = false;  ///< It also fails where the saved file is out of date.
};

struct Scoreboard {
  Conditions conditions;
  std::vector<TaskScore> tasks;  ///< By path.
  std::optional<GateSettings> gate;
  std::vector<Remark> remarks;  ///< Errors first.
  int from_cache = 0;
  bool was_interrupted = false;

  [[nodiscard]] bool has_passed() const;
  [[nodiscard]] const TaskScore* find(std::string_view path) const;
};

[[nodiscard]] const char* name_of(Level level);

/// Whether each axis has the same size in both, in whatever order they come.
[[nodiscard]] bool is_same_shape(const Axes& one, const Axes& other);

}  // namespace warpsmith::score
