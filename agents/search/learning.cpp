#include "agents/search/learning.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "agents/roles/replies.hpp"
#include "harness/base/confinement.hpp"
#include "harness/base/folders.hpp"
#include "harness/base/hash.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/tokens.hpp"
#include "knowledge_base/diff.hpp"
#include "knowledge_base/operator_kind.hpp"
#include "knowledge_base/sketch.hpp"
#include "knowledge_base/words.hpp"

namespace warpsmith::agents {
namespace {

constexpr std::size_t longest_symptom = 300;

/// That of the first tensor that is read as floats, or else of the first.
std::string main_dtype(const Task& task) {
  if (task.tensors.empty()) return {};
  const auto found = std::ranges::find_if(
      task.tensors, [](const Tensor& tensor) { return tensor.is_input() && info(tensor.dtype).is_float(); });
  return std::string(info((found != task.tensors.end() ? *found : task.tensors.front()).dtype).name);
}

std::string symptom_of(const Task& task, const Evaluation& evaluation) {
  std::string symptom = task.name;
  if (evaluation.finding) {
    const std::string& message = evaluation.finding->message;
    symptom += ": " + message.substr(0, message.find('\n'));
  } else if (const WorkloadProfile* workload = main_workload(evaluation)) {
    symptom += fmt::format(" ({}), {}-bound at {:.0f}% of the speed of light", describe(workload->axes),
                           workload->bound, 100 * workload->speed_of_light_share());
    if (!workload->hotspots.empty()) symptom += "; " + workload->hotspots.front().message;
  }
  return shortened(symptom, longest_symptom);
}

std::vector<std::string> signs_of(const Evaluation& evaluation) {
  constexpr std::size_t most_hotspots = 3;
  constexpr std::size_t most_words = 16;
  std::vector<std::string> signs;
  const auto add = [&](const std::string& sign, std::size_t most) {
    if (signs.size() < most && !sign.empty() && !is_among(sign, signs)) signs.push_back(sign);
  };
  if (evaluation.finding) {
    const std::string& message = evaluation.finding->message;
    for (const std::string& stem : stems_of(shortened(message.substr(0, message.find('\n')), longest_symptom))) {
      if (stem.find_first_of("0123456789") == std::string::npos) add(stem, most_words);
    }
  } else if (const WorkloadProfile* workload = main_workload(evaluation)) {
    for (const Hotspot& hotspot : workload->hotspots) add(hotspot.kind, most_hotspots);
  }
  return signs;
}

/// A search must never see a solution that ships with the corpus, so a run that starts from one leaves nothing.
bool starts_from_a_solution(const Task& task) {
  std::error_code missing;
  const Path file = std::filesystem::weakly_canonical(task.baseline.path, missing);
  const Path root = std::filesystem::weakly_canonical(shipped_folder() / "tasks", missing).parent_path();
  const Path inside = file.lexically_relative(root);
  return is_within(file, root) && std::ranges::count(inside, Path("solutions")) > 0;
}

std::optional<Trial> trial_of(const Ledger& ledger, const Version& before, const Version& after) {
  if (!before.evaluation || !after.evaluation || after.evaluation->verdict() == Verdict::unsupported) return {};
  if (starts_from_a_solution(ledger.request().task)) return {};
  return Trial{.situation = situation_of(ledger, before),
               .symptom = symptom_of(ledger.request().task, *before.evaluation),
               .run = ledger.run(),
               .candidate = after.number,
               .diff = unified_diff(before.text, after.text),
               .verdict = std::string(name_of(after.evaluation->verdict()))};
}

/// The weighted geometric mean over the workloads, as is a speed-up.
double share_of_light(const Evaluation& evaluation) {
  double logs = 0;
  double weights = 0;
  for (const WorkloadProfile& workload : evaluation.workloads) {
    logs += workload.weight * std::log(workload.speed_of_light_share());
    weights += workload.weight;
  }
  const double share = std::exp(logs / weights);
  return std::isfinite(share) ? share : 0;
}

/// Adds the steps from the baseline to this candidate. A repair is part of the step that it mends, and a starting point
/// brings the steps that led to it.
void add_steps(const Ledger& ledger, const Version& version, Winner& winner) {
  if (!version.parent) return;
  add_steps(ledger, ledger.version(*version.parent), winner);
  std::vector<WinnerStep>& steps = winner.steps;
  if (version.origin == Origin::recalled) {
    const std::vector<Winner> earlier = earlier_winners(ledger);
    const auto source = std::ranges::find(earlier, hash_of_code(version.text),
                                          [](const Winner& one) { return hash_of_code(one.code); });
    winner.by_model = source == earlier.end() || source->by_model;
    // Figures from another device or basis would not fit with this run's.
    steps.push_back({source == earlier.end() ? version.change : list_changes(*source)});
  } else if (version.origin == Origin::tuner) {
    constexpr std::string_view tuned = "tuned constants";
    if (steps.empty() || steps.back().change != tuned) steps.push_back({std::string(tuned)});
  } else {
    winner.by_model = true;
    if (version.origin != Origin::repair || steps.empty()) steps.push_back({version.change});
  }
  steps.back().speedup = version.speedup().value_or(Speedup{}).ratio;
}

}  // namespace

const WorkloadProfile* main_workload(const Evaluation& evaluation) {
  const auto found = std::ranges::max_element(evaluation.workloads, {}, [](const WorkloadProfile& workload) {
    return workload.weight * (1 - workload.speed_of_light_share());
  });
  return found == evaluation.workloads.end() ? nullptr : &*found;
}

std::vector<std::string> operators_of(const Ledger& ledger) {
  const Version baseline = ledger.version(0);
  // The first workload, since the one with the most to gain depends on the device.
  const bool is_timed = baseline.evaluation && !baseline.evaluation->workloads.empty();
  return operator_kinds(ledger.request().knowledge.playbook(), ledger.request().task, baseline.text,
                        is_timed ? &baseline.evaluation->workloads.front() : nullptr);
}

Situation situation_of(const Ledger& ledger, const Version& version) {
  const Evaluation baseline = ledger.version(0).evaluation.value_or(Evaluation{});
  const Evaluation& evaluation = version.evaluation ? *version.evaluation : baseline;
  const WorkloadProfile* workload = main_workload(evaluation);
  return {.architecture = baseline.device.architecture,
          .category = operators_of(ledger).front(),
          .dtype = main_dtype(ledger.request().task),
          .bottleneck =
              evaluation.finding || workload == nullptr ? std::string(name_of(evaluation.verdict())) : workload->bound,
          .basis = basis_of(baseline),
          .signs = signs_of(evaluation),
          .sketch = sketch_of_code(version.text)};
}

void learn_from_change(const Ledger& ledger, const std::string& technique, const Version& parent,
                       const Version& child) {
  std::optional<Trial> trial = trial_of(ledger, parent, child);
  if (!trial || child.origin == Origin::recalled) return;
  trial->kind = child.origin == Origin::tuner ? LessonKind::tuning : LessonKind::speed;
  trial->technique = technique;
  if (const auto before = parent.speedup(), after = child.speedup(); before && after) {
    trial->gain = after->ratio / before->ratio;
    trial->won = after->low > before->ratio;
  }
  ledger.request().knowledge.add_trial(*trial);
}

void learn_from_repair(const Ledger& ledger, const Version& broken, const Version& repair) {
  std::optional<Trial> trial = trial_of(ledger, broken, repair);
  if (!trial) return;
  trial->kind = LessonKind::repair;
  trial->technique = fmt::format("{} after {}", trial->situation.bottleneck, broken.change);
  trial->won = repair.speedup().has_value();
  trial->advice = ledger.version(broken.number).note;
  ledger.request().knowledge.add_trial(*trial);
}

void learn_from_result(const Ledger& ledger, const RunResult& result) {
  const Task& task = ledger.request().task;
  if (result.best == 0 || starts_from_a_solution(task)) return;
  const Version baseline = ledger.version(0);
  const Version best = ledger.version(result.best);
  const Evaluation& evaluation = best.finish ? *best.finish : best.evaluation.value();
  Winner winner{.run = ledger.run(),
                .task = task.name,
                .description = task.description,
                .situation = situation_of(ledger, baseline),
                .device = evaluation.device.name,
                .baseline = hash_of_code(baseline.text),
                .signature = signature_of(task),
                .speedup = result.speedup.ratio,
                .share = share_of_light(evaluation),
                .precision = evaluation.precision,
                .had_finish = result.had_finish,
                .code = best.text};
  add_steps(ledger, best, winner);
  ledger.request().knowledge.add_winner(winner);
}

std::vector<Winner> earlier_winners(const Ledger& ledger) {
  using enum Selection::Field;
  constexpr int most = 64;
  const SearchRequest& request = ledger.request();
  const Version start = ledger.version(0);
  const Situation here = situation_of(ledger, start);
  const std::string own = hash_of_code(start.text);
  std::vector<Winner> winners = request.knowledge.winners({{{baseline, {own}}}}, most);
  std::ranges::move(
      request.knowledge.winners({{{signature, {signature_of(request.task)}}, {baseline, {own}, true}}}, most),
      std::back_inserter(winners));
  // Within one basis they are in order already, and figures of two bases are never compared.
  std::ranges::stable_sort(winners, std::greater(), [&](const Winner& winner) {
    return std::tuple(winner.baseline == own, winner.task == request.task.name,
                      winner.situation.architecture == here.architecture, winner.situation.basis == here.basis);
  });
  return winners;
}

std::string hash_of_code(std::string_view source) { return content_hash({without_layout(tokenize(source))}); }

std::string signature_of(const Task& task) {
  std::string tensors;
  for (const Tensor& tensor : task.tensors) {
    tensors += fmt::format("{} {} {} {};", tensor.name, info(tensor.dtype).name, static_cast<int>(tensor.role),
                           tensor.shape.size());
  }
  return content_hash({without_layout(tokenize(task.call)), tensors});
}

}  // namespace warpsmith::agents
