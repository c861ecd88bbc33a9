#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "agents/llm/provider.hpp"
#include "agents/search/settings.hpp"
#include "harness/evaluator.hpp"
#include "harness/task/task.hpp"
#include "knowledge_base/knowledge_base.hpp"

namespace warpsmith {

namespace agents {
class Recording;
}

struct SearchProgress {
  std::string activity;  ///< What began last: "asking the coder", "judging #5".
  int proposals = 0;     ///< Of SearchSettings::max_candidates.
  int tunings = 0;       ///< Of SearchSettings::max_tunings.
  double best_speedup = 1;
  std::optional<double> cost_usd;  ///< Empty if unknown.
};

/// Told of a search as it goes: from any thread, but one call at a time.
class SearchListener {
 public:
  virtual ~SearchListener() = default;

  /// The task has no kernel, and the coder's proposal of this number for the first has been judged.
  virtual void drafted(int /*number*/, const Evaluation& /*evaluation*/) {}

  /// The run is stored under this name, and nothing has been paid for yet.
  virtual void opened(const RunId& /*run*/) {}

  /// The baseline is correct, and the search begins.
  virtual void started(const RunId& /*run*/, const Evaluation& /*baseline*/) {}

  /// A candidate's outcome is known (see `describe_outcome`). `is_best`: a gain, and the largest so far.
  virtual void settled(const Candidate& /*candidate*/, bool /*is_best*/) {}

  /// A finalist has had Finish, whose outcome is in `finalist.finish`.
  virtual void finished(const Candidate& /*finalist*/) {}

  virtual void progressed(const SearchProgress& /*progress*/) {}

  /// A refusal, a provider's failure and the like. Each is also in RunResult::warnings.
  virtual void warned(const std::string& /*message*/) {}
};

struct SearchRequest {
  const Task& task;
  Evaluator& evaluator;
  KnowledgeBase& knowledge;
  SearchSettings settings;
  std::uint64_t seed = 1;
  std::vector<llm::Seat> models;             ///< None to tune only.
  std::string command;                       ///< For the record: what to type to run this again.
  SearchListener* listener = nullptr;        ///< May be null.
  Clock::time_point started = Clock::now();  ///< `max_time` counts from here.
  TaskRequest task_request;                  ///< What `task` was loaded from, for the record.

  /// If there are any, these are judged and given Finish, and nothing is searched. See `finalists_to_retime`.
  std::vector<Candidate> given;
  bool rivals = false;  ///< Whether Finish times the task's rivals.

  /// Whether a model's code may be built and run on a machine that cannot confine it. Only a flag may set it.
  bool allow_unconfined = false;

  /// For a task with no kernel: makes the evaluator of the same task with a model's first kernel as its baseline.
  std::function<std::unique_ptr<Evaluator>(const Task&)> evaluator_for;

  /// Where `evaluator` measures: one that takes Job::sample_only for the same task and GPU, such as itself. May be
  /// null.
  Evaluator* twin = nullptr;

  const agents::Recording* recording = nullptr;  ///< Whose plans are carried out again, in place of a strategy's.

  /// If set, this run goes on from what it has stored, and every limit counts what it has used. The task, the seed and
  /// the device must be its own: see `task_of`.
  RunId resumed;
  bool pauses = false;                  ///< Whether it ends before Finish, to be resumed.
  std::optional<StopReason> ends_with;  ///< If set, nothing new is tried, and this is given as the reason.
  std::string setup;                    ///< As RunRecord's.
};

struct SearchResult : RunResult {
  RunId run;           ///< Empty if the user's baseline is not correct; nothing is stored then.
  std::string source;  ///< The file to deliver: the baseline's own bytes if nothing faster was found.

  std::optional<Evaluation> baseline;    ///< Empty if the run was stopped before it was judged.
  std::optional<Evaluation> evaluation;  ///< Of `source`; Finish's if `had_finish`.
  std::vector<std::string> changes;      ///< From the baseline to `source`.
  CandidateCounts counts;
  std::string first_kernel;  ///< The baseline, if the task had no kernel and a model wrote it.

  [[nodiscard]] bool baseline_rejected() const { return baseline && baseline->finding; }
  [[nodiscard]] bool found_faster() const { return best != 0; }
};

/// What to keep back from a time limit for Finish, which judges the baseline and a finalist anew.
[[nodiscard]] Seconds time_for_finish(Seconds baseline_took);
constexpr double largest_share_for_finish = 0.5;

/// Throws what `run_search` would before it began: for bad settings, an unknown price, or no way to confine a model.
void check_request(const SearchRequest& request);

/// Has a model write the baseline if the task has none. Judges the baseline, searches until a limit is met, and gives
/// the finalists Finish. After a stop request it returns at once with the best so far. A provider that refuses or
/// fails only ends the asking: see `stopped_by`.
/// Throws InputError for bad settings, and passes on what the evaluator and the knowledge base throw.
[[nodiscard]] SearchResult run_search(const SearchRequest& request, const std::stop_token& stop = {});

/// A stored run's task, with the baseline as it was then: the user may have merged the result since.
/// Throws InputError if its task file is gone or has changed.
[[nodiscard]] Task task_of(const KnowledgeBase& knowledge, const RunRecord& run, bool may_run_python);

/// An earlier run's result and its next fastest candidates, `limit` in all, as drafts for `SearchRequest::given`.
/// Ties are among them, since a gain that the model misses may be real.
[[nodiscard]] std::vector<Candidate> finalists_to_retime(std::span<const Candidate> candidates, int result, int limit);

}  // namespace warpsmith
