#include "harness/verify/budget.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace warpsmith {
namespace {

// Instructions are per warp. They bound the time of a verdict without making it depend on the machine.
constexpr double mib = 1 << 20;
constexpr double case_bytes = 1 * mib;
constexpr double case_instructions = 300e3;
constexpr double large_case_bytes = 20 * mib;
constexpr double large_case_instructions = 4e6;
constexpr double emulated_workload_bytes = 72 * mib;
constexpr double emulated_workload_instructions = 48e6;
constexpr double most_emulated_bytes = 2048 * mib;
constexpr double most_emulated_instructions = 10e9;
constexpr std::uint64_t probe_instructions = 100'000'000;

/// A reference runs once for all candidates, so it may cost more than the baseline.
constexpr double reference_allowance = 4;

}  // namespace

bool Budget::affords(const Axes& axes, double bytes, double instructions) {
  const auto within = [&](TrustedProgram* program, double allowed) {
    if (program == nullptr) return true;
    const std::optional<Cost> cost = program->cost(axes, static_cast<std::uint64_t>(allowed));
    return !cost || cost->warp_instructions <= allowed;
  };
  return task_.footprint(axes) <= bytes && within(&baseline_, instructions) &&
         within(reference_, reference_allowance * instructions);
}

Case Budget::fit_case(const WantedCase& wanted, CaseSize size) {
  constexpr std::array bytes{case_bytes, large_case_bytes, emulated_workload_bytes};
  constexpr std::array instructions{case_instructions, large_case_instructions, emulated_workload_instructions};
  const auto rank = static_cast<std::size_t>(size);
  Case test = wanted.test;
  while (const std::optional<Axes> smaller = smaller_case(task_, test.axes, wanted.focus)) {
    if (affords(test.axes, bytes.at(rank), instructions.at(rank))) break;
    test.axes = *smaller;
  }
  return test;
}

bool Budget::is_small(const Axes& axes) {
  constexpr double leeway = 8;
  return affords(axes, leeway * case_bytes, leeway * case_instructions);
}

Axes Budget::fit_workload(const Axes& declared, bool on_gpu) {
  Axes axes = declared;
  while (const std::optional<Axes> smaller = smaller_workload(task_, axes)) {
    if (on_gpu || affords(axes, emulated_workload_bytes, emulated_workload_instructions)) break;
    axes = *smaller;
  }
  return axes;
}

std::vector<Cost> Budget::known_costs(const Axes& axes) {
  std::vector<Cost> costs;
  for (TrustedProgram* program : {reference_, &baseline_}) {
    const std::optional<Cost> cost = program != nullptr ? program->cost(axes, probe_instructions) : std::nullopt;
    if (cost && std::isfinite(cost->warp_instructions)) costs.push_back(*cost);
  }
  return costs;
}

std::uint64_t Budget::instruction_limit(const Axes& axes) {
  const auto refuse = [] {
    throw Rejection(Verdict::unsupported,
                    "the smallest shape that the task allows is too large to emulate; let an axis "
                    "go lower, or use a GPU");
  };
  if (task_.footprint(axes) > most_emulated_bytes) refuse();
  double needed = 0;
  for (const Cost& cost : known_costs(axes)) needed = std::max(needed, cost.warp_instructions);
  if (needed > most_emulated_instructions) refuse();
  // The constant covers a persistent grid at a tiny shape; the tensors, work that the probe's zeros did not cause.
  return static_cast<std::uint64_t>(32 * needed + 16 * task_.footprint(axes) + 40e6);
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
    demand.longest_reduction = std::clamp(terms, 1.0, largest_input);
  }
  const auto stated = [&](const std::optional<Expression>& expression, double counted) {
    return expression ? std::max(static_cast<double>(expression->value(axes)), 0.0) : counted;
  };
  return {stated(task_.bytes, demand.bytes), stated(task_.flops, demand.flops),
          stated(task_.longest_reduction, demand.longest_reduction)};
}

}  // namespace warpsmith
