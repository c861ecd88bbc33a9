#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "harness/base/files.hpp"
#include "knowledge_base/records.hpp"

namespace warpsmith {

namespace sql {
class Database;
}

/// Where a user's knowledge base lives: a file in the data folder.
[[nodiscard]] Path knowledge_base_file();

/// Every run, and what was learned from it. Safe to use from many threads and processes at once. Each call is on disk
/// when it returns, or throws EnvironmentError; an unknown run is an InputError.
class KnowledgeBase {
 public:
  /// Makes the file or brings it up to date. One that is damaged, newer or another program's is left as it is.
  explicit KnowledgeBase(const Path& file = knowledge_base_file());
  KnowledgeBase(const KnowledgeBase&) = delete;
  KnowledgeBase& operator=(const KnowledgeBase&) = delete;
  ~KnowledgeBase();

  /// Fills in the id, the time and the version.
  [[nodiscard]] RunId start_run(const RunRecord& run);
  void end_run(const RunId& run, RunStatus status, const RunResult& result);
  [[nodiscard]] RunRecord run(const RunId& id) const;
  [[nodiscard]] std::vector<RunRecord> runs() const;  ///< The newest first.

  /// Adds the candidate with its evaluations, or brings it up to date.
  void save_candidate(const RunId& run, const Candidate& candidate);
  [[nodiscard]] std::vector<Candidate> candidates(const RunId& run) const;  ///< By number.

  /// Adds the plan, or brings it up to date.
  void save_plan(const RunId& run, const PlanRecord& plan);
  [[nodiscard]] std::vector<PlanRecord> plans(const RunId& run) const;  ///< By number.

  void add_model_call(const RunId& run, const ModelCall& call);
  [[nodiscard]] std::vector<ModelCall> model_calls(const RunId& run) const;

  /// Counts it toward its lesson, which is made if it is new. The candidate must have been saved.
  void add_trial(const Trial& trial);
  void add_advice(const RunId& run, int candidate, LessonKind kind, std::string_view advice);

  /// Turns a candidate's trials into failures, when a later check has found it wrong.
  void withdraw_trials(const RunId& run, int candidate);

  /// The lessons of other runs that fit best, all of the situation's basis. Notes that `run` was shown them.
  [[nodiscard]] std::vector<Lesson> recall(const RunId& run, LessonKind kind, const Situation& situation, int limit);
  [[nodiscard]] std::vector<Lesson> lessons_recalled(const RunId& run) const;
  [[nodiscard]] std::vector<Lesson> lessons_learned(const RunId& run) const;

 private:
  std::unique_ptr<sql::Database> database_;
};

}  // namespace warpsmith
