#include "knowledge_base/steering.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "harness/base/hash.hpp"
#include "harness/base/random.hpp"
#include "harness/base/text.hpp"
#include "knowledge_base/words.hpp"

namespace warpsmith {
namespace {

// An untried technique counts as this many tries of this reward.
constexpr double prior_tries = 2;
constexpr double prior_reward = 0.3;

struct Feature {
  std::string_view mark;
  int since;
  int until = 0;
};

constexpr std::array features{Feature{"ldmatrix", 75},       Feature{"m16n8k8", 75},      Feature{"m16n8k16", 80},
                              Feature{"m16n8k32", 80},       Feature{".tf32", 80},        Feature{"::tf32", 80},
                              Feature{"cp.async", 80},       Feature{"mbarrier", 80},     Feature{"__reduce_", 80},
                              Feature{"redux.sync", 80},     Feature{".e4m3", 89},        Feature{".e5m2", 89},
                              Feature{"cp.async.bulk", 90},  Feature{"CUtensorMap", 90},  Feature{"stmatrix", 90},
                              Feature{"__cluster", 90},      Feature{"this_cluster", 90}, Feature{"griddepcontrol", 90},
                              Feature{"GridDependency", 90}, Feature{"setmaxnreg", 90},   Feature{"wgmma.", 90, 90},
                              Feature{"tcgen05", 100, 110}};

bool lies_within(std::string_view architecture, int since, int until) {
  const int capability = compute_capability_of(architecture);
  return capability >= since && (until == 0 || capability <= until);
}

bool overlap(const std::vector<std::string>& some, const std::vector<std::string>& others) {
  return std::ranges::find_first_of(some, others) != some.end();
}

/// How well it suits the profile and the kind of operator.
double relevance_of(const Technique& technique, const KernelTraits& traits, const Playbook& playbook) {
  double kinship = 0;
  for (const std::string& kind : technique.operators) {
    for (const std::string& own : traits.operators) kinship = std::max(kinship, playbook.kinship(kind, own));
  }
  double waste = 0;
  for (const Hotspot& hotspot : traits.hotspots) {
    if (is_among(hotspot.kind, technique.hotspots)) waste = std::max(waste, 0.1 + reward_for(hotspot.gain));
  }
  const bool is_there_already =
      std::ranges::any_of(technique.marks, [&](const std::string& mark) { return contains(traits.code, mark); });
  // The kind of operator says what its best code does; a hotspot says so more surely only where the kind agrees.
  const double fit = technique.operators.empty() ? 1 : 0.4 + 2.1 * kinship * kinship;
  return technique.weight * fit * (1 + 4 * waste) * (is_among(traits.bound, technique.bounds) ? 1 : 0.5) *
         (is_there_already ? 0.3 : 1);
}

}  // namespace

int compute_capability_of(std::string_view architecture) {
  architecture.remove_prefix(std::min(architecture.find_first_of("0123456789"), architecture.size()));
  int capability = 0;
  std::from_chars(architecture.data(), architecture.data() + architecture.size(), capability);
  return capability;
}

std::vector<std::string> formats_of(const Task& task) {
  std::vector<std::string> formats;
  for (const Tensor& tensor : task.tensors) {
    if (tensor.is_input()) formats.emplace_back(info(tensor.dtype).name);
  }
  for (auto format = static_cast<int>(FloatFormat::f32); task.precision && format <= static_cast<int>(*task.precision);
       ++format) {
    formats.emplace_back(name_of(static_cast<FloatFormat>(format)));
  }
  return formats;
}

bool is_possible(const Technique& technique, const KernelTraits& traits) {
  return lies_within(traits.architecture, technique.min_compute_capability, technique.max_compute_capability) &&
         (technique.formats.empty() || overlap(technique.formats, traits.formats));
}

bool can_run(std::string_view code, std::string_view architecture) {
  return std::ranges::all_of(features, [&](const Feature& feature) {
    return lies_within(architecture, feature.since, feature.until) || !contains(code, feature.mark);
  });
}

double draw_reward(double mean, double tries, std::uint64_t seed) {
  return mean * std::exp(0.3 * Random(seed).bell() / std::sqrt(1 + tries));
}

std::vector<RankedTechnique> rank_techniques(const Playbook& playbook, const KernelTraits& traits,
                                             std::span<const TechniqueRecord> records, std::uint64_t seed) {
  std::vector<const Technique*> tried;
  for (const std::string& words : traits.tried) {
    std::ranges::copy(playbook.mentioned_in(words), std::back_inserter(tried));
  }
  std::vector<RankedTechnique> ranked;
  for (const Technique& technique : playbook.techniques()) {
    if (!is_possible(technique, traits) || technique.weight == 0) continue;
    if (technique.needs_measuring && traits.is_modelled) continue;
    if (technique.only_those_operators && !overlap(technique.operators, traits.operators)) continue;
    const auto found =
        std::ranges::find_if(records, [&](const TechniqueRecord& one) { return one.sums.technique == technique.name; });
    const TechniqueRecord record = found != records.end() ? *found : TechniqueRecord();
    const double mean = (record.recent_reward + prior_tries * prior_reward) / (record.recent_tries + prior_tries);
    const double reward = draw_reward(mean, record.recent_tries, derive_seed(seed, technique.name));
    const double repeat_penalty = std::pow(0.25, static_cast<double>(std::ranges::count(tried, &technique)));
    ranked.push_back({&technique, record.sums, relevance_of(technique, traits, playbook) * reward * repeat_penalty});
  }
  std::ranges::stable_sort(ranked, std::greater(), &RankedTechnique::score);
  return ranked;
}

}  // namespace warpsmith
