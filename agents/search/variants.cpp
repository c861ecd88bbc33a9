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

/// The nearest correct ancestor of another family.
std::optional<int> ancestor_of(const Ledger& ledger, int number) {
  const Lineage own = ledger.lineage(number);
  for (std::optional<int> at = own.parent; at;) {
    const Lineage lineage = ledger.lineage(*at);
    if (lineage.is_correct && lineage.family != own.family) return at;
    at = lineage.parent;
  }
  return std::nullopt;
}

}  // namespace

std::vector<Version> variants_of(const Ledger& ledger, const Version& parent) {
  const double parent_speedup = parent.speedup().value_or(Speedup{}).ratio;
  std::vector<Leader> by_workload;
  for (const WorkloadProfile& workload : parent.evaluation.value_or(Evaluation()).workloads) {
    by_workload.push_back({workload_speedup(workload) * tie_ratio});
  }
  Leader fastest;
  std::vector<int> slower;
  ledger.visit([&](const Version& version) {
    const std::optional<Speedup> speedup = version.speedup();
    if (!speedup || !version.evaluation || version.family == parent.family) return;

    fastest.offer(version.number, speedup->ratio);
    const std::vector<WorkloadProfile>& workloads = version.evaluation->workloads;
    for (std::size_t i = 0; i < std::min(workloads.size(), by_workload.size()); ++i) {
      by_workload[i].offer(version.number, workload_speedup(workloads[i]));
    }
    if (version.origin != Origin::tuner && speedup->ratio < parent_speedup) slower.push_back(version.number);
  });
  std::ranges::reverse(slower);
  const auto lost = std::ranges::find_if(slower, [&](int number) {
    const std::optional<int> ancestor = ancestor_of(ledger, number);
    return ancestor && ledger.lineage(*ancestor).family == parent.family;
  });

  std::vector<std::optional<int>> numbers{fastest.number, lost == slower.end() ? std::nullopt : std::optional(*lost),
                                          ancestor_of(ledger, parent.number)};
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
