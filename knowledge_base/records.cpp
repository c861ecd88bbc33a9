#include "knowledge_base/records.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "harness/base/text.hpp"
#include "knowledge_base/sql.hpp"

namespace warpsmith {
namespace {

// In the order of the enumerators.
constexpr auto names(RunStatus /*tag*/) {
  return std::array{"running", "finished", "interrupted", "failed", "paused", "killed"};
}
constexpr auto names(Origin /*tag*/) { return std::array{"baseline", "coder", "repair", "tuner", "recalled"}; }
constexpr auto names(CandidateState /*tag*/) {
  return std::array{"pending", "judged", "repeated", "unusable", "screened"};
}
constexpr auto names(PlanState /*tag*/) { return std::array{"waiting", "begun", "ended"}; }
constexpr auto names(LessonKind /*tag*/) { return std::array{"speed", "repair", "tuning"}; }
constexpr auto names(StopReason /*tag*/) {
  return std::array{"candidates", "tunings",         "time",        "cost",  "speed_of_light", "exhausted", "planner",
                    "refused",    "provider_failed", "interrupted", "error", "plateau",        "calls",     "stopped"};
}

template <class Enum>
std::string_view name_in_table(Enum value) {
  return names(value).at(static_cast<std::size_t>(value));
}

int& count_for(const Candidate& candidate, CandidateCounts& counts) {
  if (candidate.state == CandidateState::repeated) return counts.repeated;
  if (candidate.state == CandidateState::unusable) return counts.unusable;
  if (candidate.state == CandidateState::screened) return counts.screened;
  if (!candidate.evaluation) return counts.pending;
  if (candidate.evaluation->verdict() == Verdict::unsupported) return counts.unsupported;
  return candidate.evaluation->finding ? counts.rejected : counts.timed;
}

}  // namespace

std::optional<Speedup> Candidate::speedup() const {
  if (!evaluation || evaluation->finding) return std::nullopt;
  return origin == Origin::baseline ? Speedup{} : evaluation->speedup;
}

bool has_correct_baseline(std::span<const Candidate> candidates) {
  return !candidates.empty() && candidates[0].speedup();
}

CandidateCounts count_candidates(std::span<const Candidate> candidates) {
  CandidateCounts counts;
  for (const Candidate& candidate : candidates) {
    if (candidate.origin == Origin::baseline) continue;
    if (candidate.origin == Origin::recalled) {
      ++counts.recalled;
    } else {
      ++(candidate.origin == Origin::tuner ? counts.tunings : counts.proposals);
    }
    ++count_for(candidate, counts);
  }
  return counts;
}

std::vector<std::string> changes_up_to(std::span<const Candidate> candidates, int number) {
  std::vector<std::string> changes;
  std::optional<KnobChange> next;  // The following change, if that is of one knob alone.
  for (const Candidate* step = &candidates[number]; step->parent; step = &candidates[*step->parent]) {
    if (step->origin == Origin::repair) continue;
    const KnobChange* own = step->knob_changes.size() == 1 ? step->knob_changes.data() : nullptr;
    if (own != nullptr && next && next->knob == own->knob) {
      next->from = own->from;
      changes.back() = describe(std::span(&*next, 1));
    } else {
      next = own != nullptr ? std::optional(*own) : std::nullopt;
      changes.push_back(step->change);
    }
  }
  std::ranges::reverse(changes);
  return changes;
}

std::string describe(std::span<const KnobChange> changes) {
  std::vector<std::string> parts;
  parts.reserve(changes.size());
  for (const auto& [knob, from, to] : changes) parts.push_back(fmt::format("{} {} → {}", knob, from, to));
  return join(parts, ", ");
}

std::string describe_outcome(const Evaluation& evaluation) {
  if (const auto& finding = evaluation.finding) {
    const std::string place = finding->line > 0 ? fmt::format(", line {}", finding->line) : "";
    return fmt::format("{}: {}{}", finding->verdict == Verdict::unsupported ? "not judged" : "rejected",
                       name_of(finding->verdict), evaluation.lines.reworded(place));
  }
  if (!evaluation.speedup) return "correct";
  return fmt::format("{:.2f}× ({})", evaluation.speedup->ratio, basis_of(evaluation));
}

std::string describe_outcome(const Candidate& candidate) {
  if (candidate.evaluation) return describe_outcome(*candidate.evaluation);
  return candidate.state == CandidateState::pending ? "not judged" : candidate.note;
}

std::string describe(const CandidateCounts& counts) {
  std::vector<std::string> parts;
  for (const auto& [count, name] : {std::pair{counts.timed, "timed"},
                                    {counts.rejected, "rejected"},
                                    {counts.unsupported, "unsupported"},
                                    {counts.repeated, "repeated"},
                                    {counts.unusable, "unusable"},
                                    {counts.screened, "screened out"},
                                    {counts.pending, "not judged"}}) {
    if (count > 0) parts.push_back(fmt::format("{} {}", count, name));
  }
  return parts.empty() ? "none" : join(parts, ", ");
}

std::string describe_evidence(const Lesson& lesson) {
  const std::string gain =
      lesson.mean_gain ? fmt::format(", mean {:.2f}× ({})", *lesson.mean_gain, lesson.situation.basis) : "";
  const bool is_repair = lesson.kind == LessonKind::repair;
  const std::string failures = lesson.failures > 0 && !is_repair ? fmt::format(", {} rejected", lesson.failures) : "";
  return fmt::format("{} {} of {} {}{}{}", is_repair ? "mended" : "won", lesson.wins, lesson.tries,
                     lesson.tries == 1 ? "try" : "tries", gain, failures);
}

std::string basis_of(const Evaluation& evaluation) {
  return evaluation.workloads.empty() ? "" : std::string(basis_of(evaluation.workloads.front().time));
}

std::string_view name_of(RunStatus status) { return name_in_table(status); }
std::string_view name_of(StopReason reason) { return name_in_table(reason); }
std::string_view name_of(Origin origin) { return name_in_table(origin); }
std::string_view name_of(CandidateState state) { return name_in_table(state); }
std::string_view name_of(LessonKind kind) { return name_in_table(kind); }
std::string_view name_of(PlanState state) { return name_in_table(state); }

template <class Enum>
Enum stored_as(std::string_view name) {
  constexpr auto known = names(Enum{});
  const auto found = std::ranges::find(known, name);
  if (found == known.end()) throw sql::BadValue(fmt::format("it holds the unknown word `{}`", name));
  return static_cast<Enum>(found - known.begin());
}

template RunStatus stored_as(std::string_view);
template StopReason stored_as(std::string_view);
template Origin stored_as(std::string_view);
template CandidateState stored_as(std::string_view);
template LessonKind stored_as(std::string_view);
template PlanState stored_as(std::string_view);

}  // namespace warpsmith
