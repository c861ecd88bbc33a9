#include "harness/infer/draft_check.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/infer/probing/study.hpp"
#include "harness/task/relations.hpp"
#include "harness/verify/cases/case.hpp"

namespace warpsmith::infer {
namespace {

class DraftChecker {
 public:
  DraftChecker(const Task& task, const DeviceSpec& spec) : task_(task), prober_(task, {}, spec) {}

  std::string check() {
    for (const Axes& axes : {shape_near(0), shape_near(37), shape_near(300), task_.workloads[0].axes}) {
      if (const std::string problem = contradiction_at(axes); !problem.empty())
        return fmt::format("at {} {}", describe(axes), problem);
    }
    for (std::size_t i = 0; i < task_.axes.size(); ++i) {
      const Axis& axis = task_.axes[i];
      Axes axes = shape_near(37);
      axes[i].value += axis.multiple_of / 2;
      if (axis.multiple_of > 1 && !axis.least && contradiction_at(axes).empty())
        return fmt::format("`{}` need not be a multiple of {}: {} works", axis.name, axis.multiple_of, describe(axes));
    }
    return "";
  }

 private:
  /// The sizes differ, so that a shape with the wrong one shows.
  [[nodiscard]] Axes shape_near(std::int64_t size) const {
    Axes axes;
    for (const Axis& axis : task_.axes)
      axes.push_back(
          {axis.name, axis.at_most(std::max(size, size > 0 ? 2 * axis.min : 0) + size / 4 * std::ssize(axes))});
    return legal_shape(task_, axes);
  }

  [[nodiscard]] Trial trial_at(const Axes& axes) const {
    Trial trial{.axes = axes, .scalars = blank_inputs(task_, axes).scalars, .is_sampled = true};
    for (const Tensor& tensor : task_.tensors) {
      const auto [low, high] = tensor.range ? tensor.range->ends(axes) : std::pair(0.0, tensor.structure ? 0.0 : 1.0);
      trial.fillings.push_back({.low = low, .high = high});
    }
    return trial;
  }

  std::string contradiction_at(const Axes& axes) {
    Trial trial = trial_at(axes);
    Probe probe = prober_.run(trial);
    trial.is_sampled = false;
    if (!probe.fault && !probe.is_whole && probe.cost <= Study::usual_budget / 4) probe = prober_.run(trial);
    if (probe.ends_in(Verdict::timeout) || probe.ends_in(Verdict::sync_error)) return "";
    if (probe.fault) return summary_of(*probe.fault);
    if (probe.launches.empty()) return "nothing is launched";
    for (std::size_t i = 0; i < task_.tensors.size(); ++i) {
      const std::string problem = contradiction_of(task_.tensors[i], probe.tensors[i], axes, probe.is_whole);
      if (!problem.empty()) return fmt::format("`{}` {}", task_.tensors[i].name, problem);
    }
    return "";
  }

  [[nodiscard]] std::string contradiction_of(const Tensor& tensor, const Touches& seen, const Axes& axes,
                                             bool is_whole) const {
    const auto stored = static_cast<std::int64_t>(tensor.stored_elements(axes));
    if (seen.end > stored) return fmt::format("has {} elements, but element {} is touched", stored, seen.end - 1);
    if (tensor.role == Role::in && seen.written > 0) return "is written, so it is no mere input";
    // Structured inputs are zeros in a probe, and then lead nowhere.
    if (!is_whole || std::ranges::any_of(task_.tensors, [](const Tensor& each) { return each.structure != nullptr; }))
      return "";
    if (!tensor.is_input() && seen.is_read_first) return "is read before it is written, so it is an input";
    if (tensor.role == Role::out && seen.written < static_cast<std::int64_t>(tensor.elements(axes)))
      return fmt::format("has {} elements, but only {} are written", tensor.elements(axes), seen.written);
    if (tensor.role == Role::scratch && seen.written > 0 && !seen.is_passed_on)
      return "is never read again, so it is a result and no scratch";
    if (tensor.role == Role::inout && seen.is_touched && stored > 64 && 2 * seen.end < stored)
      return fmt::format("has {} elements, but only the first {} are touched", stored, seen.end);
    return "";
  }

  const Task& task_;
  Prober prober_;
};

}  // namespace

std::string check_draft(const Task& task, const DeviceSpec& spec) {
  try {
    return DraftChecker(task, spec).check();
  } catch (const Rejection& rejection) {
    return rejection.finding.message;
  }
}

}  // namespace warpsmith::infer
