#include "agents/search/learning.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "knowledge_base/diff.hpp"

namespace warpsmith::agents {
namespace {

/// That of the first tensor that is read as floats, or else of the first.
std::string main_dtype(const Task& task) {
  if (task.tensors.empty()) return {};
  const auto found = std::ranges::find_if(
      task.tensors, [](const Tensor& tensor) { return tensor.is_input() && info(tensor.dtype).is_float(); });
  return std::string(info((found != task.tensors.end() ? *found : task.tensors.front()).dtype).name);
}

/// The workload with the most to gain.
const WorkloadProfile* main_workload(const Evaluation& evaluation) {
  const auto found = std::ranges::max_element(evaluation.workloads, {}, [](const WorkloadProfile& workload) {
    return workload.weight * (1 - workload.speed_of_light_share());
  });
  return found == evaluation.workloads.end() ? nullptr : &*found;
}

std::string symptom_of(const Task& task, const Evaluation& evaluation) {
  constexpr std::size_t longest = 300;
  std::string symptom = task.name;
  if (evaluation.finding) {
    const std::string& message = evaluation.finding->message;
    symptom += ": " + message.substr(0, message.find('\n'));
  } else if (const WorkloadProfile* workload = main_workload(evaluation)) {
    symptom += fmt::format(" ({}), {}-bound at {:.0f}% of the speed of light", describe(workload->axes),
                           workload->bound, 100 * workload->speed_of_light_share());
    if (!workload->hotspots.empty()) symptom += "; " + workload->hotspots.front().message;
  }
  return shortened(symptom, longest);
}

std::optional<Trial> trial_of(const Ledger& ledger, const Version& before, const Version& after) {
  if (!before.evaluation || !after.evaluation || after.evaluation->verdict() == Verdict::unsupported) return {};
  return Trial{.situation = situation_of(ledger, before),
               .symptom = symptom_of(ledger.request().task, *before.evaluation),
               .run = ledger.run(),
               .candidate = after.number,
               .diff = unified_diff(before.text, after.text)};
}

}  // namespace

Situation situation_of(const Ledger& ledger, const Version& version) {
  const Task& task = ledger.request().task;
  const Evaluation baseline = ledger.version(0).evaluation.value_or(Evaluation{});
  const Evaluation& evaluation = version.evaluation ? *version.evaluation : baseline;
  const WorkloadProfile* workload = main_workload(evaluation);
  return {.architecture = baseline.device.architecture,
          .category = task.category,
          .dtype = main_dtype(task),
          .bottleneck =
              evaluation.finding || workload == nullptr ? std::string(name_of(evaluation.verdict())) : workload->bound,
          .basis = basis_of(baseline)};
}

void learn_from_change(const Ledger& ledger, const std::string& technique, const Version& parent,
                       const Version& child) {
  std::optional<Trial> trial = trial_of(ledger, parent, child);
  if (!trial) return;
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
  KnowledgeBase& knowledge = ledger.request().knowledge;
  knowledge.add_trial(*trial);
  knowledge.add_advice(ledger.run(), repair.number, LessonKind::repair, ledger.version(broken.number).note);
}

}  // namespace warpsmith::agents
