#include "agents/search/variants.hpp"

#include <algorithm>

#include "harness/base/text.hpp"

namespace warpsmith::agents {
namespace {

constexpr std::size_t most_variants = 4;
constexpr std::size_t most_tunings_shown = 12;

/// The candidate with the highest figure so far, above a floor.
struct Leader {
  double figure = 0;
  std::optional<int> number;

  void offer(int candidate, double its_figure) {
    if (its_figure <= figure) return;
    figure = its_figure;
    number = candidate;
  }
};

}  // namespace

std::vector<Version> variants_of(const Ledger& ledger, const Version& parent) {
  const double parent_speedup = parent.speedup().value_or(Speedup{}).ratio;
  std::vector<Leader> by_workload;
  for (const WorkloadProfile& workload : parent.evaluation.value_or(Evaluation()).workloads) {
    by_workload.push_back({workload_speedup(workload) * tie_ratio});
  }
  Leader fastest;
  std::optional<int> lost;
  std::vector<std::optional<int>> origins;  // For each, the nearest correct ancestor of another family.
  std::vector<int> families;
  std::vector<bool> are_correct;
  ledger.visit([&](const Version& version) {
    std::optional<int> origin = version.parent;
    if (origin && (!are_correct[*origin] || families[*origin] == version.family)) origin = origins[*origin];
    origins.push_back(origin);
    families.push_back(version.family);
    const std::optional<Speedup> speedup = version.speedup();
    are_correct.push_back(speedup.has_value());
    if (!speedup || !version.evaluation || version.family == parent.family) return;

    fastest.offer(version.number, speedup->ratio);
    const std::vector<WorkloadProfile>& workloads = version.evaluation->workloads;
    for (std::size_t i = 0; i < std::min(workloads.size(), by_workload.size()); ++i) {
      by_workload[i].offer(version.number, workload_speedup(workloads[i]));
    }
    const bool is_child = origin && families[*origin] == parent.family && version.origin != Origin::tuner;
    if (is_child && speedup->ratio < parent_speedup) lost = version.number;
  });

  std::vector<std::optional<int>> numbers{fastest.number, lost, origins.at(parent.number)};
  for (const Leader& leader : by_workload) numbers.insert(numbers.begin() + 1, leader.number);
  std::vector<Version> variants;
  for (const std::optional<int>& number : numbers) {
    const bool is_new = number && std::ranges::count(variants, *number, &Version::number) == 0;
    if (is_new && variants.size() < most_variants) variants.push_back(ledger.version(*number));
  }
  return variants;
}

std::string tunings_of(const Ledger& ledger, const Version& parent) {
  std::vector<std::string> tunings;
  ledger.visit([&](const Version& version) {
    if (version.origin == Origin::tuner && version.family == parent.family && version.evaluation) {
      tunings.push_back(version.change + ": " + describe_outcome(version));
    }
  });
  tunings.erase(tunings.begin(), tunings.end() - std::min(tunings.size(), most_tunings_shown));
  return join(tunings, "; ");
}

}  // namespace warpsmith::agents
