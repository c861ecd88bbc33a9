#include "harness/verify/sizes/size_checks.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/base/hash.hpp"
#include "harness/verify/shrink.hpp"
#include "harness/verify/sizes/growth.hpp"
#include "harness/verify/sizes/odd_shapes.hpp"
#include "harness/verify/sizes/sample_check.hpp"
#include "harness/verify/sizes/thresholds.hpp"

namespace warpsmith {
namespace {

// Of the device's memory. The first leaves room for a launcher's own, and the second is all that a user could count on.
constexpr double usual_share = 0.5;
constexpr double fullest_share = 0.85;

double memory_bytes(const Bench& bench, double share) { return share * bench.device().spec().memory_gib * 0x1p30; }

bool is_within(const Axes& inner, const Axes& outer) {
  return std::ranges::equal(inner, outer, std::less_equal(), &AxisValue::value, &AxisValue::value);
}

}  // namespace

SizeChecks::SizeChecks(Examination& examination, const Coverage* coverage, std::uint64_t seed)
    : examination_(examination),
      subject_(examination.subject()),
      bench_(subject_.bench),
      coverage_(coverage),
      seed_(seed),
      dry_(bench_.task, subject_.program, bench_.device().spec()) {}

Case SizeChecks::case_at(const Axes& axes, Values values) const {
  return {axes, values, derive_seed(seed_, describe(axes))};
}

bool SizeChecks::can_run_whole(const Axes& axes, CaseSize most) {
  if (!bench_.is_allowed(axes)) return false;
  const auto holds = [&](const Workload& workload) { return is_within(axes, workload.axes); };
  if (bench_.gpu && std::ranges::any_of(bench_.task.workloads, holds)) return true;
  if (work_left_ <= 0 || !bench_.budget.affords(axes, most) || examination_.is_too_padded(axes)) return false;
  work_left_ -= bench_.budget.work(axes);
  return true;
}

bool SizeChecks::has_new_kernel(const Route& route) {
  kernels_seen_.insert(route.kernels.begin(), route.kernels.end());
  return !std::ranges::includes(examination_.kernels_run(), route.kernels);
}

/// Tasks are often declared wider than their own source can go. Its author is told; a file that gives out where the
/// baseline does is still a faithful replacement.
void SizeChecks::run_beyond_workloads(const CallRecord& record) {
  try {
    make_calls(subject_, record);
  } catch (FailedCalls& failed) {
    const Axes& axes = failed.finding.axes;
    if (subject_.is_baseline) {
      if (subject_.acceptor(axes)(failed.finding)) return;
      failed.finding.message += "\nhelp: if the kernel is not meant for sizes this large, lower the axes' `max`";
      throw;
    }
    if (!baseline_fails(subject_, record)) throw;
    add_once(subject_.evaluation.warnings,
             fmt::format("It fails with {}, as the baseline does, so lower the task's maxima. {}: {}", describe(axes),
                         name_of(failed.finding.verdict), failed.finding.message));
  }
}

void SizeChecks::sample(Case test) {
  test.values = Values::normal;
  run_beyond_workloads({.depth = Depth::sampled_blocks, .calls = {{std::move(test)}}});
}

void SizeChecks::examine(const Case& test, CaseSize most) {
  const bool is_small = bench_.budget.is_small(test.axes);
  if (is_small || can_run_whole(test.axes, most)) {
    examination_.run_case(test);
    if (!is_small && !examination_.is_emulated()) check_sample(subject_, case_at(test.axes, Values::normal));
  } else if (bench_.task.footprint(test.axes) <= memory_bytes(bench_, fullest_share)) {
    sample(test);
  }
}

void SizeChecks::examine_large_cases(CaseSize size) {
  // About twice a large case. For so little more, no size of the task is left unchecked.
  constexpr double work_for_the_maxima = 8e6;
  std::vector<Case> cases;
  for (const WantedCase& wanted : wanted_large_cases(bench_.task, seed_)) {
    cases.push_back(bench_.budget.fit_case(wanted, size));
  }
  const Axes maxima = shape_near(bench_.task, INT64_MAX);
  if (bench_.task.footprint(maxima) <= 24 << 20 && bench_.budget.work(maxima) <= work_for_the_maxima) {
    cases.insert(cases.begin() + 1, case_at(maxima, Values::mixed));
  }
  for (const Case& test : cases) {
    const auto holds = [&](const Call& call) { return is_within(test.axes, call.test.axes); };
    if (std::ranges::any_of(examination_.calls(), holds) || !bench_.is_allowed(test.axes)) continue;
    if (examination_.is_too_padded(test.axes)) {
      sample(test);
    } else {
      examination_.run_case(test);
    }
  }
}

void SizeChecks::examine_thresholds() {
  add_once(subject_.evaluation.checks, "launch_thresholds");
  for (const Axes& axes : threshold_shapes(bench_.task, dry_, memory_bytes(bench_, usual_share))) {
    if (examination_.has_run(axes)) continue;
    const bool is_new = has_new_kernel(dry_.call(axes).route);
    if (is_new) work_left_ = std::max(work_left_, 1.0);
    examine(case_at(axes, Values::spiked), is_new ? CaseSize::utmost : CaseSize::workload);
  }
}

void SizeChecks::examine_odd_shapes(const emulator::ptx::Unit& unit) {
  // Reading a longer one at each of thousands of shapes would take more than the rest of the verdict.
  constexpr int most_instructions = 400;
  int instructions = 0;
  for (const KernelInfo& kernel : subject_.program.code.kernels) instructions += kernel.instructions;
  DryRuns dry(bench_.task, subject_.program, bench_.device().spec());
  if (instructions <= most_instructions) dry.follow_kernels(unit);
  for (const Axes& axes : odd_shapes(bench_.task, dry, seed_, subject_.hints.hashes)) {
    if (!examination_.has_run(axes)) examine(case_at(axes, Values::mixed));
  }
}

/// Whether the source compares with a size of this shape, or with one between it and all that has run.
bool SizeChecks::is_singled_out(const Axes& declared) const {
  const auto sizes_of = [&](const Axes& axes) {
    std::vector<double> sizes;
    for (const AxisValue& axis : axes) sizes.push_back(static_cast<double>(axis.value));
    for (const Tensor& tensor : bench_.task.tensors) sizes.push_back(static_cast<double>(tensor.elements(axes)));
    return sizes;
  };
  const std::vector<double> sizes = sizes_of(declared);
  const std::vector<double> scaled = sizes_of(bench_.budget.fit_workload(declared, CaseSize::large));
  double largest_run = 0;
  for (const Call& call : examination_.calls())
    largest_run = std::max(largest_run, std::ranges::max(sizes_of(call.test.axes)));
  return std::ranges::any_of(subject_.source_constants, [&](const ComparedConstant& constant) {
    if (constant.is_float) return false;
    if (constant.value > largest_run) return constant.value <= std::ranges::max(sizes);
    // Every kernel takes remainders by a warp's size, which a batch's may happen to be.
    const bool is_about_a_size =
        constant.value > 256 || std::ranges::count(declared, constant.with, &AxisValue::name) > 0;
    return constant.is_equality && is_about_a_size &&
           std::ranges::count(sizes, constant.value) > std::ranges::count(scaled, constant.value);
  });
}

bool SizeChecks::is_within_reach(const Axes& axes) const {
  return bench_.is_allowed(axes) && bench_.budget.affords(axes, CaseSize::utmost) && !examination_.is_too_padded(axes);
}

void SizeChecks::examine_declared(const Axes& declared, const emulator::ptx::Unit& unit, bool is_final) {
  const auto unreached = [&] { return coverage_ != nullptr ? coverage_->unreached_lines().size() : 0; };
  const std::size_t before = unreached();
  if (examination_.has_run(declared) && examination_.is_emulated()) return;
  const SampleReport report = check_sample(subject_, case_at(declared, Values::normal));
  if (examination_.has_run(declared)) return;
  const Axes scaled = bench_.budget.fit_workload(declared, CaseSize::large);
  const bool has_own_path = has_new_kernel(dry_.call(declared).route) || report == SampleReport::doubtful ||
                            unreached() < before || is_singled_out(declared);
  if (is_within_reach(declared) &&
      (is_final || has_own_path || touches_less(subject_, scaled, case_at(declared, Values::normal)))) {
    examination_.run_case(case_at(declared, Values::mixed));
    return;
  }
  const std::vector<Axes> points = turning_points(subject_, unit, scaled, declared);
  const auto point = std::ranges::find_if(points, [&](const Axes& axes) { return is_within_reach(axes); });
  if (point != points.end() && !examination_.has_run(*point)) examination_.run_case(case_at(*point, Values::mixed));
  if (has_own_path || point != points.begin()) {
    add_once(subject_.evaluation.warnings,
             fmt::format("The file seems to have a path of its own for {}, which is too large to emulate whole, so at "
                         "most a sample of its blocks was checked.",
                         describe(declared)));
  }
}

void SizeChecks::examine_named_blocks() {
  constexpr double most_bytes = 72 << 20;
  double number = 0;
  for (const ComparedConstant& constant : subject_.source_constants) {
    const bool follows_a_dot = constant.with == "x" || constant.with == "y" || constant.with == "z";
    if (is_size(constant) && is_unusual(constant) && (follows_a_dot || constant.is_equality)) {
      number = std::max(number, constant.value);
    }
  }
  std::optional<Axes> least;
  std::optional<Axes> axes = shape_near(bench_.task, INT32_MAX);
  for (; number > 0 && axes && dry_.can_go_on(); axes = smaller_workload(bench_.task, *axes)) {
    if (bench_.task.footprint(*axes) > most_bytes) continue;
    if (static_cast<double>(dry_.call(*axes).largest_grid) <= number) break;
    least = axes;
  }
  const auto is_as_large = [&](const Call& call) {
    return bench_.task.footprint(call.test.axes) >= bench_.task.footprint(*least);
  };
  if (least && std::ranges::none_of(examination_.calls(), is_as_large)) examine(case_at(*least, Values::mixed));
}

void SizeChecks::examine_largest() {
  add_once(subject_.evaluation.checks, "largest_launches");
  DryRuns dry(bench_.task, subject_.program, bench_.device().spec());
  for (const Axes& axes : largest_shapes(bench_.task, memory_bytes(bench_, usual_share))) {
    if (!dry.can_go_on()) break;
    const DryCall call = dry.call(axes);
    if (call.refusal) run_beyond_workloads({.depth = Depth::launches_only, .calls = {{{axes}}}});
    for (const std::string& kernel : call.route.kernels) {
      if (!kernels_seen_.insert(kernel).second || examination_.kernels_run().contains(kernel)) continue;
      work_left_ = std::max(work_left_, 1.0);
      examine(case_at(smallest_shape_for(bench_.task, dry, axes, kernel), Values::mixed), CaseSize::utmost);
    }
  }
  bool is_first = true;
  for (const Axes& axes : fullest_shapes(bench_.task, memory_bytes(bench_, fullest_share))) {
    const bool overflows = may_overflow(bench_.task, axes);
    if (examination_.has_run(axes) || !(std::exchange(is_first, false) || overflows)) continue;
    if (overflows) add_once(subject_.evaluation.checks, "index_overflow");
    sample(case_at(axes, Values::normal));
  }
}

void SizeChecks::note_what_is_left() {
  std::vector<std::string>& warnings = subject_.evaluation.warnings;
  for (const std::string& kernel : kernels_seen_) {
    if (examination_.kernels_run().contains(kernel)) continue;
    warnings.push_back(fmt::format("The kernel {} never ran whole: only shapes too large for that launch it.", kernel));
  }
  const Task& task = bench_.task;
  const std::vector<Call>& calls = examination_.calls();
  const auto bytes = [&](const Call& call) { return task.footprint(call.test.axes); };
  const Axes largest = std::ranges::max(calls, {}, bytes).test.axes;
  const Axes allowed = shape_near(task, INT64_MAX);
  bool has_gap = 2 * task.footprint(largest) < task.footprint(allowed);
  for (std::size_t i = 0; i < allowed.size(); ++i) {
    has_gap |= std::ranges::none_of(calls, [&](const Call& call) { return call.test.axes[i] == allowed[i]; });
  }
  if (!has_gap) return;
  warnings.push_back(fmt::format("Outputs were checked in full only up to {}; the task allows {}.", describe(largest),
                                 describe(allowed)));
}

}  // namespace warpsmith
