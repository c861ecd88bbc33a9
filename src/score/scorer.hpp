#pragma once

#include <functional>

#include "harness/worker/worker_pool.hpp"
#include "src/score/cache.hpp"
#include "src/score/corpus.hpp"
#include "src/score/memory_share.hpp"
#include "src/score/record.hpp"

namespace warpsmith::score {

struct ScoreRequest {
  Conditions conditions;
  DeviceChoice device;
  PoolOptions pool;  ///< Its `jobs` are for all tasks together.
  double memory_bytes = 0;
  bool run_python = false;
  bool use_cache = true;
  int remote_slots = 0;               ///< If any, tasks are judged on other machines, and that many at once.
  const Scoreboard* saved = nullptr;  ///< Each task is timed at its saved sizes too. May be null.

  // Each of these may be called from several threads at once.
  std::function<std::unique_ptr<Evaluator>(const TaskRequest&, const Task&, const DeviceChoice&, const PoolOptions&)>
      evaluator_for;
  std::function<bool(const Task&)> may_run_rivals;
  std::function<void(Evaluation&, const TaskRequest&, const Task&, const Job&)> save_case;
  std::function<void(const TaskScore&, std::size_t left)> judged;  ///< Not called for what the cache holds.
};

/// Judges and times tasks side by side, each in a worker of its own that ends with it.
class Scorer {
 public:
  explicit Scorer(ScoreRequest request);

  /// A score for each, in order, whatever goes wrong with it. After a stop request, those left are `not_run`.
  [[nodiscard]] std::vector<TaskScore> score(const std::vector<CorpusTask>& tasks, const std::stop_token& stop);

  [[nodiscard]] int from_cache() const { return from_cache_; }
  [[nodiscard]] int damaged_in_cache() const { return cache_ ? cache_->damaged_entries() : 0; }

 private:
  struct Work;

  /// Gives the evaluation, or nothing if there is none to be had in this way.
  using Source = std::function<std::optional<Evaluation>(const Work&)>;

  [[nodiscard]] std::optional<TaskScore> try_to_score(const CorpusTask& found, const Source& source) const;
  [[nodiscard]] Work prepare(const CorpusTask& found, TaskScore& score) const;

  /// Sets `score.beside_saved` if the code is not as it was saved. False if `source` gives no evaluation.
  [[nodiscard]] bool judge_beside_saved(Work work, const Source& source, TaskScore& score) const;

  [[nodiscard]] std::optional<Evaluation> evaluate(const Work& work, int lane, int threads,
                                                   const std::stop_token& stop);
  [[nodiscard]] int most_lanes() const;

  ScoreRequest request_;
  std::optional<ScoreCache> cache_;
  MemoryShare memory_;
  int from_cache_ = 0;
};

/// The score of a task that is `not_run`.
[[nodiscard]] TaskScore unjudged(const CorpusTask& task, std::string reason = "The command was interrupted first.");

}  // namespace warpsmith::score
