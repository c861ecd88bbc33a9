#include "src/cli/search_view.hpp"

#include <fmt/core.h>

#include "harness/base/text.hpp"
#include "harness/evaluation_text.hpp"
#include "src/cli/verdict_view.hpp"

namespace warpsmith::cli {
namespace {

constexpr std::size_t label_width = 44;

std::string row(std::string_view label, const Evaluation& evaluation, std::string_view outcome) {
  const std::string time = evaluation.workloads.size() == 1 ? column(describe(evaluation.workloads[0].time),
                                                                     10 + (evaluation.device.kind == "gpu" ? 8 : 0))
                                                            : "";
  return fmt::format("{}  {}{}", column(label, label_width), time, outcome);
}

std::string describe_cost(const std::optional<double>& cost) {
  return cost ? fmt::format("${:.2f}", *cost) : "cost unknown";
}

std::string headline(const SearchResult& result, const std::string& baseline_name) {
  const bool measured = result.basis == "measured";
  const std::string basis = measured ? "measured" : "modelled; not run on a GPU";
  if (!result.found_faster()) return fmt::format("Nothing faster than {} was found ({})", baseline_name, basis);
  const Speedup& gain = result.speedup;
  const std::string ratio = measured ? fmt::format("{:.2f} ± {:.2f}", gain.ratio, (gain.high - gain.low) / 2)
                                     : fmt::format("About {:.{}f}", gain.ratio, gain.ratio < 1.2 ? 2 : 1);
  return fmt::format("{}× faster than {} ({})", ratio, baseline_name, basis);
}

std::string times_of(const WorkloadProfile& workload, int best) {
  const auto line = [](const std::string& label, const Timing& time) {
    const auto* measured = std::get_if<Measured>(&time);
    return fmt::format("  {:<15}{}{}{}\n", label, column(describe(time), measured != nullptr ? 18 : 10), basis_of(time),
                       measured != nullptr ? fmt::format(", {} samples", measured->samples_us.size()) : "");
  };
  std::string text = "  " + describe_shape(workload);
  text += "\n" + line("baseline", workload.baseline_time);
  if (best != 0) text += line(fmt::format("best (#{})", best), workload.time);
  for (const RivalProfile& rival : workload.rivals) {
    text += line(rival.name, rival.time);
    text.insert(text.size() - 1, fmt::format("; ours runs at {:.2f}× its speed", rival.ratio.ratio));
  }
  return text + line("speed of light", Modelled{workload.speed_of_light_us});
}

}  // namespace

void SearchView::drafted(int number, const Evaluation& evaluation) {
  console_.progress(row(fmt::format("first kernel, try {}", number), evaluation,
                        evaluation.finding ? describe_outcome(evaluation) : "correct"));
}

void SearchView::started(const RunId& run, const Evaluation& baseline) {
  console_.progress(fmt::format("{} on {}, seed {}", run, describe_device(baseline.device), baseline.seed));
  // What the machine lacks, such as permission to read counters, is said only here.
  for (const std::string& warning : baseline.warnings) console_.progress(warning);
  for (const std::string& caveat : caveats_of(baseline)) console_.progress(caveat);
  console_.progress(row("baseline", baseline, basis_of(baseline)));
}

void SearchView::settled(const Candidate& candidate, bool is_best) {
  console_.progress(row(fmt::format("#{:<3} {}", candidate.number, candidate.change),
                        candidate.evaluation.value_or(Evaluation()),
                        describe_outcome(candidate) + (is_best ? "  best" : "")));
}

void SearchView::finished(const Candidate& finalist) {
  if (!finalist.finish) return;
  console_.progress(row(fmt::format("#{:<3} again, by nvcc and on new inputs", finalist.number), *finalist.finish,
                        describe_outcome(*finalist.finish)));
}

void SearchView::progressed(const SearchProgress& progress) {
  std::vector<std::string> parts;
  if (has_model_) parts.push_back(fmt::format("candidate {}/{}", progress.proposals, settings_.max_candidates));
  parts.push_back(fmt::format("tuning {}/{}", progress.tunings, settings_.max_tunings));
  parts.push_back(progress.activity);
  if (has_model_) parts.push_back(describe_cost(progress.cost_usd));
  if (has_model_ && settings_.max_cost_usd) parts.back() += " of " + describe_cost(settings_.max_cost_usd);
  console_.status(join(parts, " · "));
}

void SearchView::warned(const std::string& message) { console_.warn(message); }

std::string describe_result(const SearchResult& result, const Task& task, const ResultFiles& files,
                            const Path& report) {
  std::string text = headline(result, task.baseline.path.string()) + "\n";
  const auto field = [&](const char* name, const std::string& value) {
    text += fmt::format("  {:<9}{}\n", name, value);
  };
  const Evaluation evaluation = result.evaluation.value_or(Evaluation());
  for (const WorkloadProfile& workload : evaluation.workloads) text += "\n" + times_of(workload, result.best);
  text += result.basis == "measured" ? "  (median ± median absolute deviation)\n\n" : "\n";

  if (result.found_faster()) field("Changes", join(result.changes, "; "));
  field("Checked", describe_checks(evaluation, std::string(11, ' ')));
  const int tried = result.counts.proposals + result.counts.tunings + result.counts.recalled;
  field("Tried", fmt::format("{}; {}; stopped by: {}",
                             tried > 0 ? fmt::format("{}: {}", tried, describe(result.counts)) : "nothing",
                             describe_cost(result.cost_usd), replace_all(name_of(result.stopped_by), "_", " ")));
  for (const std::string& warning : result.warnings) field("Warning", warning);
  for (const std::string& caveat : caveats_of(evaluation)) field("Note", caveat);
  for (const std::string& warning : evaluation.warnings) field("Note", warning);
  if (files.output != files.patch)
    field("Kernel", files.output.string() + (result.found_faster() ? "" : " (unchanged)"));
  if (!files.patch.empty()) {
    field("Patch",
          files.patch.string() + (result.found_faster() ? "; `git apply` takes it in " + files.patch_root.string()
                                                        : " (empty: nothing to apply)"));
  }
  field("Report", report);
  return text;
}

}  // namespace warpsmith::cli
