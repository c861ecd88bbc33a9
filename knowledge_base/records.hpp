#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harness/base/files.hpp"
#include "harness/evaluation.hpp"
#include "harness/task/task_request.hpp"

namespace warpsmith {

/// The task's name and a serial number: "softmax-7".
using RunId = std::string;

enum class RunStatus {
  running,
  finished,
  interrupted,
  failed,
  paused,  ///< Between two of a campaign's turns.
  killed,  ///< Stored as running, but no process has it.
};

enum class StopReason {
  candidates,
  tunings,
  time,
  cost,
  speed_of_light,
  exhausted,  ///< The tuner has nothing left to try, and there is no model.
  planner,    ///< It sees nothing more to gain.
  refused,
  provider_failed,
  interrupted,
  error,
  plateau,
  calls,
  stopped,  ///< By `campaign stop`.
};

/// How a run ended.
struct RunResult {
  int best = 0;             ///< A candidate's number; 0, the baseline's, if nothing faster was found.
  Speedup speedup;          ///< Finish's figure, or the search's if `had_finish` is false. 1 for the baseline.
  std::string basis;        ///< "measured" or "modelled"; empty if the run ended before the baseline was timed.
  bool had_finish = false;  ///< Whether `best` was rebuilt with nvcc and judged again on an unseen seed.
  StopReason stopped_by = StopReason::error;
  std::optional<double> cost_usd;     ///< Empty if unknown; 0 without a model.
  std::vector<std::string> warnings;  ///< Whole sentences for the user: a refusal, a provider's error, no Finish.
};

/// Over all the processes that have had a run.
struct RunTime {
  double used_seconds = 0;
  double baseline_seconds = 0;  ///< What judging the baseline took, from which Finish is foreseen.
};

struct RunRecord {
  RunId id;
  std::string started_at;  ///< UTC: "2026-12-25T12:00:00Z".
  std::string ended_at;
  std::string version;  ///< The program's.
  std::string command;  ///< As typed.
  std::string task_name;
  TaskRequest task;             ///< Its file, and what the command line changed in it.
  std::string task_definition;  ///< The text of its task.toml.
  std::string contract;         ///< The task in words.
  Path source_file;             ///< The baseline's; its text is candidate 0.
  std::uint64_t seed = 0;
  std::string model;
  std::string settings;  ///< In the form of configs/search.toml.
  DeviceName device;
  RunStatus status = RunStatus::running;
  std::optional<RunResult> result;
  std::string setup;  ///< What else its command needs in order to resume it. May be empty.
  RunTime time;
};

enum class Origin {
  baseline,
  coder,
  repair,
  tuner,
  recalled,  ///< The result of an earlier run, judged again as a starting point.
};

enum class CandidateState {
  pending,  ///< Not judged yet, or the run ended first.
  judged,
  repeated,  ///< The same code as an earlier candidate, so not judged again.
  unusable,  ///< The reply held no file.
  screened,  ///< Modelled as so slow that it was given no time on the GPU.
};

/// One number of a file that the tuner changed.
struct KnobChange {
  std::string knob;
  std::string from;
  std::string to;
};

struct Candidate {
  int number = 0;             ///< In its run. The baseline is 0.
  std::optional<int> parent;  ///< A repair's is the candidate that it mends.
  Origin origin = Origin::baseline;
  CandidateState state = CandidateState::pending;
  std::string change;  ///< In a few words: "warp-shuffle reduction", "BLOCK 256 → 512".
  std::string plan;
  std::string source;  ///< The whole file.
  std::string note;    ///< Why it was not judged, or what the verifier made of it.
  std::optional<Evaluation> evaluation;
  std::optional<Evaluation> finish;      ///< Only for a finalist.
  int plan_number = 0;                   ///< Of the PlanRecord that it carries out; 0 if there is none.
  std::vector<KnobChange> knob_changes;  ///< What `change` puts in words, if the tuner moved the file's own knobs.

  /// The search's figure; empty unless it is correct and was timed. 1 for the baseline.
  [[nodiscard]] std::optional<Speedup> speedup() const;
};

enum class PlanState { waiting, begun, ended };

/// One change that is to be made to one file.
struct PlanRecord {
  int number = 0;  ///< In its run, from 1.
  int parent = 0;
  std::optional<int> mate;  ///< A second parent, whose idea it brings in.
  std::string technique;    ///< A few words, under which the lesson is kept.
  std::string text;
  double expected_gain = 0;  ///< Over the parent, by the planner's own guess; 0 if it made none.
  PlanState state = PlanState::waiting;
  std::optional<int> result;  ///< The last candidate that was judged for it.
  std::string note;           ///< Why it has none, or what the verifier made of it.
};

struct ModelCall {
  std::string role;
  std::string model;
  int about = 0;  ///< The candidate that the prompt shows.
  std::string system_prompt;
  std::string user_prompt;
  std::string outcome;  ///< "done", "truncated", "refused", "failed" or "cut".
  std::string reply;
  std::optional<std::int64_t> input_tokens;  ///< Cached ones included.
  std::optional<std::int64_t> output_tokens;
  std::optional<double> cost_usd;
  int plan_number = 0;                        ///< Of the PlanRecord that it serves; 0 if there is none.
  std::optional<std::int64_t> cached_tokens;  ///< Of the input, read from the provider's cache.
  double charged_usd = 0;                     ///< Against a cost limit: the cost, or its worst where that is unknown.

  [[nodiscard]] bool was_answered() const { return outcome != "cut" && outcome != "failed"; }
};

/// Sums over a run's model calls.
struct CallTotals {
  int calls = 0;
  int drafts = 0;                      ///< The answered ones that served no plan: tries at a first kernel.
  std::optional<double> cost_usd = 0;  ///< Empty if that of an answered call is unknown.
  double charged_usd = 0;
  bool has_cut_call = false;  ///< One that was sent, may be billed, and was never answered.
};

/// Where a lesson was learned, or where lessons are wanted. The first five are its key.
struct Situation {
  std::string architecture;
  std::string category;  ///< The kind of operator.
  std::string dtype;
  std::string bottleneck;  ///< The parent's bound; for a repair, the verdict that was mended.
  std::string basis;
  std::vector<std::string> signs;  ///< The kinds of the parent's hotspots; for a repair, the finding's words.
  std::string sketch;              ///< Of the parent's code: see sketch.hpp.
};

enum class LessonKind { speed, repair, tuning };

/// One try of a technique: the evidence for a lesson.
struct Trial {
  LessonKind kind = LessonKind::speed;
  Situation situation;
  std::string technique;
  std::string symptom;
  RunId run;
  int candidate = 0;
  bool won = false;            ///< Faster than its parent beyond noise; for a repair, correct.
  std::optional<double> gain;  ///< Over its parent. Empty if it was rejected, and for a repair.
  std::string diff;
  std::string verdict;
  std::string advice;  ///< A model's words; may be empty.

  // Filled in when it is stored.
  std::string id;  ///< The same on every machine.
  std::string task;
  std::string made_at;  ///< UTC: "2026-12-25T12:00:00.000Z".

  [[nodiscard]] bool failed() const { return !won && !gain; }
};

/// All trials of one technique in one situation.
struct Lesson {
  std::int64_t id = 0;
  LessonKind kind = LessonKind::speed;
  Situation situation;
  std::string technique;
  int tries = 0;
  int wins = 0;
  int failures = 0;                 ///< Tries that gave no correct file.
  std::optional<double> mean_gain;  ///< Geometric, over the trials that were correct.
  double worth = 0;                 ///< From 0 to 1: what the next try is expected to bring, by the latest ones most.

  // Of one trial: the best, or one that helped on code like that in question.
  std::string symptom;
  std::string advice;
  std::string diff;  ///< Empty if no trial helped.
  std::optional<double> gain;
};

struct RecallOptions {
  std::uint64_t seed = 0;                        ///< For the place that is left to chance.
  std::vector<std::string> techniques;           ///< If there are any, only lessons on these.
  std::function<bool(const Lesson&)> is_usable;  ///< May be empty.
};

/// Of a run's candidates, less the baseline.
struct CandidateCounts {
  int proposals = 0;  ///< The coder's, which --max-candidates limits.
  int tunings = 0;
  int recalled = 0;

  // Each of the above is one of these.
  int timed = 0;
  int rejected = 0;
  int unsupported = 0;
  int repeated = 0;
  int unusable = 0;
  int screened = 0;
  int pending = 0;
};

// These take all of a run's candidates, in order.
[[nodiscard]] bool has_correct_baseline(std::span<const Candidate> candidates);
[[nodiscard]] CandidateCounts count_candidates(std::span<const Candidate> candidates);

/// The changes that lead from the baseline to a candidate, first to last. A repaired change appears once, and so
/// do several steps in a row of one knob.
[[nodiscard]] std::vector<std::string> changes_up_to(std::span<const Candidate> candidates, int number);

/// "BLOCK 256 → 512, TILE 16 → 8".
[[nodiscard]] std::string describe(std::span<const KnobChange> changes);

/// "1.32× (modelled)" or "rejected: race, line 21".
[[nodiscard]] std::string describe_outcome(const Evaluation& evaluation);

/// As above, or why the candidate was not judged.
[[nodiscard]] std::string describe_outcome(const Candidate& candidate);

/// "24 timed, 7 rejected, 1 repeated".
[[nodiscard]] std::string describe(const CandidateCounts& counts);

/// "won 2 of 4 tries, mean 1.41× (modelled), 1 rejected".
[[nodiscard]] std::string describe_evidence(const Lesson& lesson);

/// "measured" or "modelled"; empty if nothing was timed.
[[nodiscard]] std::string basis_of(const Evaluation& evaluation);

// As stored, and as printed in JSON: the enumerator's own name.
[[nodiscard]] std::string_view name_of(RunStatus status);
[[nodiscard]] std::string_view name_of(StopReason reason);
[[nodiscard]] std::string_view name_of(Origin origin);
[[nodiscard]] std::string_view name_of(CandidateState state);
[[nodiscard]] std::string_view name_of(LessonKind kind);
[[nodiscard]] std::string_view name_of(PlanState state);

/// The reverse, for each of those. Throws sql::BadValue, an EnvironmentError.
template <class Enum>
[[nodiscard]] Enum stored_as(std::string_view name);

}  // namespace warpsmith
