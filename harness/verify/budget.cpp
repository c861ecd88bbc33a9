#include "harness/verify/budget.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "harness/task/relations.hpp"
#include "harness/task/structure.hpp"

namespace warpsmith {
namespace {

// Instructions are per warp. They bound the time of a verdict without making it depend on the machine.
constexpr double mib = 1 << 20;
constexpr std::array case_bytes{mib / 8, 1 * mib, 10 * mib, 72 * mib, 320 * mib};  // By CaseSize, as is the next.
constexpr std::array case_instructions{40e3, 300e3, 1.5e6, 48e6, 400e6};
constexpr auto large_size = static_cast<std::size_t>(CaseSize::large);

/// A reference runs once for all candidates, so it may cost more than the baseline.
constexpr double reference_allowance = 4;

/// A task of large fixed tiles must still meet shapes of several.
constexpr double least_tiles = 6;

/// What starting a case and drawing, copying and comparing one byte cost, in warp instructions.
constexpr double work_for_a_case = 20e3;
constexpr double work_for_a_byte = 0.25;

double instructions_of(TrustedProgram* program, const Axes& axes, double most) {
  const std::optional<Cost> cost =
      program != nullptr ? program->cost(axes, static_cast<std::uint64_t>(most)) : std::nullopt;
  return cost ? cost->warp_instructions : 0;
}

[[noreturn]] void refuse_to_emulate(const Axes& axes, const std::string& need) {
  Rejection rejection(Verdict::unsupported, fmt::format("a shape that cannot be made smaller is too large to emulate: "
                                                        "it takes {}\nhelp: let an axis go lower, or use a GPU",
                                                        need));
  rejection.finding.axes = axes;
  throw Rejection(rejection);
}

}  // namespace

Budget::Limits Budget::limits_of(CaseSize size) {
  if (!least_) {
    const Axes axes = shape_near(task_, 0);
    const double most = case_instructions[large_size];
    least_ = {task_.footprint(axes)};
    if (least_->bytes <= case_bytes[large_size]) {
      least_->baseline_instructions = instructions_of(&baseline_, axes, most);
      least_->reference_instructions = instructions_of(reference_, axes, most);
    }
  }
  const auto rank = static_cast<std::size_t>(size);
  const auto raised = [&](const auto& limits, double least, double factor) {
    return std::max(factor * limits.at(rank),
                    std::min((size == CaseSize::tiny ? 2 : least_tiles) * least, factor * limits[large_size]));
  };
  return {raised(case_bytes, least_->bytes, 1), raised(case_instructions, least_->baseline_instructions, 1),
          raised(case_instructions, least_->reference_instructions, reference_allowance)};
}

bool Budget::is_within(const Axes& axes, const Limits& limits) {
  const auto within = [&](TrustedProgram* program, double most) {
    return instructions_of(program, axes, most) <= most;
  };
  return task_.footprint(axes) <= limits.bytes && within(&baseline_, limits.baseline_instructions) &&
         within(reference_, limits.reference_instructions);
}

bool Budget::affords(const Axes& axes, CaseSize size) { return is_within(axes, limits_of(size)); }

Case Budget::fit_case(const WantedCase& wanted, CaseSize size) {
  Case test = wanted.test;
  test.axes = legal_shape(task_, test.axes, wanted.focus);
  while (const std::optional<Axes> smaller = smaller_case(task_, test.axes, wanted.focus)) {
    if (affords(test.axes, size)) break;
    test.axes = *smaller;
  }
  return test;
}

Axes Budget::fit_around(Axes axes, const std::vector<bool>& fixed) {
  while (const std::optional<Axes> smaller = smaller_around(task_, axes, fixed)) {
    if (affords(axes, CaseSize::small)) break;
    axes = *smaller;
  }
  return axes;
}

bool Budget::is_small(const Axes& axes) {
  constexpr double leeway = 8;
  const auto [bytes, baseline, reference] = limits_of(CaseSize::small);
  return is_within(axes, {leeway * bytes, leeway * baseline, leeway * reference});
}

Axes Budget::fit_workload(const Axes& declared, CaseSize size) {
  Axes axes = declared;
  while (const std::optional<Axes> smaller = smaller_workload(task_, axes)) {
    if (affords(axes, size)) break;
    axes = *smaller;
  }
  return axes;
}

double Budget::work(const Axes& axes) {
  const double bytes = task_.footprint(axes);
  if (bytes > case_bytes.back()) return HUGE_VAL;
  return work_for_a_case + work_for_a_byte * bytes + instructions_of(&baseline_, axes, no_limit) +
         instructions_of(reference_, axes, no_limit);
}

std::vector<Cost> Budget::known_costs(const Axes& axes) {
  std::vector<Cost> costs;
  for (TrustedProgram* program : {reference_, &baseline_}) {
    const std::optional<Cost> cost = program != nullptr ? program->cost(axes, no_limit) : std::nullopt;
    if (cost && std::isfinite(cost->warp_instructions)) costs.push_back(*cost);
  }
  return costs;
}

double Budget::instructions_needed(const Axes& axes) {
  double needed = 0;
  for (const Cost& cost : known_costs(axes)) needed = std::max(needed, cost.warp_instructions);
  return needed;
}

void Budget::require_emulable_tensors(const Axes& axes) const {
  const double bytes = task_.footprint(axes);
  if (bytes <= most_bytes) return;
  refuse_to_emulate(axes,
                    fmt::format("{:.3g} GiB of tensors, and the limit is {} GiB", bytes / 0x1p30, most_bytes / 0x1p30));
}

std::uint64_t Budget::instruction_limit(const Axes& axes) {
  require_emulable_tensors(axes);
  const double needed = instructions_needed(axes);
  if (needed > most_instructions) {
    refuse_to_emulate(axes, fmt::format("{:.0f} billion warp instructions, and the limit is {:.0f} billion",
                                        needed / 1e9, most_instructions / 1e9));
  }
  // The constant covers a persistent grid at a tiny shape; the tensors, work that a sample's zeros did not cause.
  return static_cast<std::uint64_t>(timeout_factor * needed + 16 * task_.footprint(axes) + 40e6);
}

Demand Budget::demand(const Axes& axes) {
  const std::string key = describe(axes);
  if (!demands_.contains(key)) demands_.emplace(key, count_demand(axes));
  return demands_.at(key);
}

Demand Budget::count_demand(const Axes& axes) {
  Demand demand;
  double outputs = 0;
  double largest_input = 1;
  for (const Tensor& tensor : task_.tensors) {
    const auto elements = static_cast<double>(tensor.elements(axes));
    const int passes = static_cast<int>(tensor.is_input()) + static_cast<int>(tensor.is_output());
    demand.bytes += passes * elements * static_cast<double>(info(tensor.dtype).bytes);
    if (tensor.is_output()) outputs += elements;
    if (tensor.is_input()) largest_input = std::max(largest_input, elements);
  }
  demand.longest_reduction = largest_input;
  if (const std::vector<Cost> costs = known_costs(axes); !costs.empty()) {
    // A plain reference may well do more than it must, and a baseline less than the reference.
    demand.flops = std::ranges::min(costs, {}, &Cost::flops).flops;
    const double terms = std::max(costs[0].longest_float_chain, costs[0].flops / std::max(outputs, 1.0));
    demand.longest_reduction = std::clamp(std::max(terms, longest_segment(task_, axes)), 1.0, largest_input);
  }
  const auto stated = [&](const std::optional<Expression>& expression, double counted) {
    return expression ? std::max(static_cast<double>(expression->value(axes)), 0.0) : counted;
  };
  return {stated(task_.bytes, demand.bytes), stated(task_.flops, demand.flops),
          stated(task_.longest_reduction, demand.longest_reduction)};
}

}  // namespace warpsmith
