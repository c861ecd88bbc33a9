#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/measure/device_spec.hpp"
#include "harness/task/task_request.hpp"

namespace warpsmith::gpu_check {

/// A file to check, and the task that says how to call it.
struct Subject {
  enum class Kind {
    task,      ///< A shipped task's own source.
    resized,   ///< The same, at a shape that takes a millisecond on this card.
    family,    ///< Many instructions of one kind, on edge values and random bits.
    innocent,  ///< Looks like its guilty twin, and is right.
    guilty,
  };

  std::string name;
  Kind kind = Kind::task;
  Path task_file;
  Path source;
  std::string tool;  ///< For a twin: the tool of compute-sanitizer that tells the two apart.
};

/// The shipped `tasks`, then the test kernels, each of which is made a task under `scratch`.
[[nodiscard]] std::vector<Subject> all_subjects(const Path& scratch, const std::vector<std::string>& tasks);

/// Why this card cannot run a file that starts with "// Needs sm_80." (or later) or "// Needs sm_90a." (alone).
[[nodiscard]] std::optional<std::string> unmet_need(std::string_view source, const DeviceSpec& card);

/// The subject's task with its first workload only, scaled down until its tensors fit in `max_bytes`.
[[nodiscard]] TaskRequest sized(const Subject& subject, double max_bytes);

}  // namespace warpsmith::gpu_check
