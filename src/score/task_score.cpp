#include "src/score/task_score.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>

#include "agents/text_template.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/tokens.hpp"
#include "harness/evaluation_text.hpp"
#include "harness/measure/median_interval.hpp"
#include "harness/measure/waste.hpp"
#include "src/score/cause.hpp"

namespace warpsmith::score {
namespace {

double rounded(double value, int digits = 5) {
  const std::string text = fmt::format("{:.{}g}", value, digits);
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

/// The lines of a file that was judged, as its user knows them.
class Listing {
 public:
  Listing(const Task& task, const Job& job)
      : file_(job.file_name), folder_(task.baseline.path.parent_path()), map_(job.source) {
    const std::string text = plain_text(job.source);
    std::size_t end = 0;
    for (const Token& token : tokenize(text)) {
      std::string& code = code_[token.line];
      if (!code.empty() && token.offset > end) code += ' ';
      code += token.text;
      end = token.end();
    }
  }

  [[nodiscard]] SourceLine line(int number) const {
    constexpr std::size_t longest = 160;
    const auto code = code_.find(number);
    const SourcePlace place = map_.place(number);
    return {place.file.empty() ? file_ : (folder_ / place.file).lexically_normal().string(), place.line,
            code == code_.end() ? "" : valid_utf8(code->second.substr(0, longest))};
  }

  [[nodiscard]] Fault fault(const Finding& finding) const {
    return {std::string(name_of(finding.verdict)),
            map_.reworded(trim(finding.message)),
            line(finding.line),
            valid_utf8(finding.place),
            finding.axes,
            finding.replay};
  }

 private:
  std::string file_;
  Path folder_;
  LineMap map_;
  std::map<int, std::string> code_;
};

NamedValues watched_of(const NamedValues& counters) {
  NamedValues kept;
  for (const char* name : watched_counters()) {
    if (const double count = value_named(counters, name).value_or(0); count > 0) kept.emplace_back(name, count);
  }
  return kept;
}

/// `shapes` are of one kernel. Its resources are those of the shape that takes longest.
KernelCounts counts_of(const std::vector<KernelProfile>& shapes, double call_us) {
  const KernelProfile main = std::ranges::max(shapes, {}, &KernelProfile::share);
  KernelCounts counts{.name = main.name};
  for (const KernelProfile& each : shapes) {
    counts.time_us += each.share * call_us;
    add_to(counts.launch, "launches", each.launches);
    add_to(counts.launch, "blocks", each.launches * static_cast<double>(each.shape.grid.count()));
    for (const auto& [name, count] : each.counters) add_to(counts.counters, name, count);
    for (const auto& [resource, us] : each.limits_us) add_to(counts.limits_us, resource, us);
  }
  counts.time_us = rounded(counts.time_us);
  counts.counters = watched_of(counts.counters);
  counts.launch.insert(counts.launch.end(), {{"threads", static_cast<double>(main.shape.block.count())},
                                             {"registers", main.registers},
                                             {"shared_bytes", main.shared_bytes},
                                             {"spill_bytes", main.spill_bytes},
                                             {"occupancy", rounded(main.occupancy, 3)}});
  return counts;
}

std::vector<KernelCounts> kernels_of(const WorkloadProfile& profile) {
  std::vector<KernelCounts> kernels;
  for (const KernelProfile& kernel : profile.kernels) {
    if (std::ranges::count(kernels, kernel.name, &KernelCounts::name) > 0) continue;
    std::vector<KernelProfile> shapes = profile.kernels;
    std::erase_if(shapes, [&](const KernelProfile& other) { return other.name != kernel.name; });
    kernels.push_back(counts_of(shapes, time_us(profile.time)));
  }
  return kernels;
}

WorkloadScore workload_score(const WorkloadProfile& profile, const Listing& listing) {
  WorkloadScore score{.axes = profile.axes,
                      .declared_axes = profile.declared_axes,
                      .weight = profile.weight,
                      .time_us = rounded(time_us(profile.time)),
                      .baseline_time_us = rounded(time_us(profile.baseline_time)),
                      .speed_of_light_us = rounded(profile.speed_of_light_us),
                      .kernels = kernels_of(profile)};
  if (const auto* measured = std::get_if<Measured>(&profile.time)) {
    std::vector<double> logarithms = measured->samples_us;
    for (double& sample : logarithms) sample = std::log(sample);
    // JSON has no infinity.
    score.margin = rounded(std::min(median_interval(std::move(logarithms)).half_width, 10.0), 2);
    score.timer = measured->timer;
  } else {
    score.is_sampled = profile.counter_source == CounterSource::emulator_sampled;
  }
  for (const LineCost& cost : profile.line_costs) {
    score.lines.push_back({listing.line(cost.line), cost.kernel, rounded(cost.share, 3), watched_of(cost.counters)});
  }
  return score;
}

double counted(const Speedup& speedup, bool may_win) {
  return rounded(may_win && speedup.is_gain() ? speedup.ratio : std::min(speedup.ratio, 1.0));
}

/// Empty unless the rival was timed in each of them.
std::optional<Speedup> over_rival(const std::string& name, const std::vector<WorkloadProfile>& workloads) {
  double weights = 0;
  double ratio = 0;
  double low = 0;
  for (const WorkloadProfile& workload : workloads) {
    const auto rival = std::ranges::find(workload.rivals, name, &RivalProfile::name);
    if (rival == workload.rivals.end()) return std::nullopt;
    weights += workload.weight;
    ratio += workload.weight * std::log(rival->ratio.ratio);
    low += workload.weight * std::log(rival->ratio.low);
  }
  return Speedup{std::exp(ratio / weights), std::exp(low / weights)};
}

void add_figures(TaskScore& score, Evaluation evaluation, bool is_baseline) {
  std::erase_if(evaluation.workloads, [](const WorkloadProfile& workload) { return workload.weight == 0; });
  score.over_baseline = evaluation.speedup;
  score.speedup = is_baseline ? 1 : counted(evaluation.speedup.value(), !score.is_weak);
  for (WorkloadProfile& workload : evaluation.workloads) {
    const bool is_idle_gain = score.speedup <= 1 && time_us(workload.time) < time_us(workload.baseline_time);
    if (is_baseline || is_idle_gain) workload.time = workload.baseline_time;
  }
  score.sol_score = rounded(evaluation.sol_score().value());
  for (const RivalProfile& rival : evaluation.workloads.front().rivals) {
    const std::optional<Speedup> speedup = over_rival(rival.name, evaluation.workloads);
    if (!speedup || counted(*speedup, !score.is_weak) >= score.over_rival.value_or(HUGE_VAL)) continue;
    score.over_rival = counted(*speedup, !score.is_weak);
    score.rival = rival.name;
  }
}

}  // namespace

void add_evaluation(TaskScore& score, const Task& task, const Job& job, const Evaluation& evaluation) {
  const Listing listing(task, job);
  for (const Finding& finding : evaluation.accepted) score.accepted.push_back(listing.fault(finding));
  score.is_weak = !evaluation.weakness.empty();
  score.weakness = evaluation.weakness;
  score.warnings = caveats_of(evaluation);
  std::ranges::copy(evaluation.warnings, std::back_inserter(score.warnings));
  if (evaluation.finding) {
    score.fault = listing.fault(*evaluation.finding);
    return;
  }
  for (const WorkloadProfile& profile : evaluation.workloads)
    score.workloads.push_back(workload_score(profile, listing));
  if (!task.has_kernel) score.warnings.emplace_back("The task has no kernel to be faster than, so the speed-up is 1.");
  add_figures(score, evaluation, !task.has_kernel || job.source == task.baseline.text);
}

}  // namespace warpsmith::score
