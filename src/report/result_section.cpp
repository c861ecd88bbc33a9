#include <fmt/core.h>

#include <algorithm>

#include "harness/base/text.hpp"
#include "harness/compile/header_marks.hpp"
#include "harness/evaluation_text.hpp"
#include "harness/number_text.hpp"
#include "src/report/sections.hpp"

namespace warpsmith::report {
namespace {

constexpr std::size_t most_effects = 4;

/// The same one for every candidate, so that their profiles can be compared.
const WorkloadProfile* weightiest(const Candidate& candidate) {
  if (!candidate.evaluation || candidate.evaluation->workloads.empty()) return nullptr;
  return &*std::ranges::max_element(candidate.evaluation->workloads, {}, &WorkloadProfile::weight);
}

const KernelProfile* longest_kernel(const WorkloadProfile& workload) {
  return workload.kernels.empty() ? nullptr : &*std::ranges::max_element(workload.kernels, {}, &KernelProfile::share);
}

int launches_of(const WorkloadProfile& workload) {
  int launches = 0;
  for (const KernelProfile& kernel : workload.kernels) launches += kernel.launches;
  return launches;
}

/// The limits of the longest kernel that fell, with the one that was its bottleneck first.
std::vector<std::string> eased_limits(const KernelProfile& before, const KernelProfile& after) {
  std::vector<std::string> eased;
  for (const auto& [name, old_us] : before.limits_us) {
    const double new_us = value_named(after.limits_us, name).value_or(0);
    if (old_us > 0.5 * before.limits_us.front().second && new_us < 0.9 * old_us) {
      eased.push_back(fmt::format("{} {} → {}", name, describe(Modelled{old_us}), describe(Modelled{new_us})));
    }
  }
  return eased;
}

/// What the profiles say of why a step helped, whatever its plan claimed.
std::string effects_between(const WorkloadProfile& before, const WorkloadProfile& after) {
  std::vector<std::string> effects;
  if (launches_of(after) != launches_of(before)) {
    effects.push_back(fmt::format("launches {} → {}", launches_of(before), launches_of(after)));
  }
  const KernelProfile* old_kernel = longest_kernel(before);
  const KernelProfile* new_kernel = longest_kernel(after);
  if (old_kernel != nullptr && new_kernel != nullptr) {
    if (before.kernels.size() == 1 && after.kernels.size() == 1 && !new_kernel->limits_us.empty()) {
      std::ranges::copy(eased_limits(*old_kernel, *new_kernel), std::back_inserter(effects));
    }
    if (new_kernel->occupancy > old_kernel->occupancy + 0.05) {
      effects.push_back(
          fmt::format("occupancy {} → {}", percent(old_kernel->occupancy), percent(new_kernel->occupancy)));
    }
  }
  for (const char* name :
       {"global_load_sectors", "global_store_sectors", "shared_bank_conflicts", "thread_instructions"}) {
    const double old_count = value_named(before.counters, name).value_or(0);
    const double new_count = value_named(after.counters, name).value_or(old_count);
    if (new_count < 0.9 * old_count) effects.push_back(in_words(name) + ": " + describe_shift(old_count, new_count));
  }
  effects.resize(std::min(effects.size(), most_effects));
  return join(effects, "; ");
}

Rows step_rows(const ReportedRun& run) {
  Rows rows;
  const WorkloadProfile* last_timed = nullptr;
  for (const Candidate* step : run.ancestry()) {
    const WorkloadProfile* timed = weightiest(*step);
    // A rejected file and its repair are one step.
    if (step->parent && !(step->evaluation && step->evaluation->finding)) {
      rows.push_back(
          {{"number", std::to_string(step->number)},
           {"origin", name_of(step->origin)},
           {"change", step->change},
           {"plan", step->plan},
           {"outcome", describe_outcome(*step)},
           {"effects", timed != nullptr && last_timed != nullptr ? effects_between(*last_timed, *timed) : ""}});
    }
    if (timed != nullptr) last_timed = timed;
  }
  return rows;
}

std::vector<std::string> timed_shapes(const ReportedRun& run) {
  std::vector<std::string> shapes;
  if (!run.evidence()) return shapes;
  for (const WorkloadProfile& workload : run.evidence()->workloads) shapes.push_back(describe_shape(workload));
  return shapes;
}

}  // namespace

TemplateFields result_fields(const ReportedRun& run) {
  const std::optional<double> score = run.evidence() ? run.evidence()->sol_score() : std::nullopt;
  return {{"headline", run.headline()},
          {"basis", run.basis()},
          switch_field("faster", run.is_faster()),
          {"best", std::to_string(run.result.best)},
          {"shapes", text_rows(timed_shapes(run))},
          {"sol_score", score && run.is_faster() ? fmt::format("{:.2f}", *score) : ""},
          {"stopped_by", run.record.result ? in_words(name_of(run.result.stopped_by)) : ""},
          {"tried", describe(count_candidates(run.candidates))},
          {"warnings", text_rows(run.warnings())},
          {"steps", step_rows(run)},
          {"diff", diff_rows(run.baseline().source, run.best().source, run.file_name())},
          {"best_source", without_header_marks(plain_text(run.best().source))}};
}

}  // namespace warpsmith::report
