#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "harness/base/files.hpp"
#include "knowledge_base/records.hpp"
#include "knowledge_base/run_claims.hpp"

namespace warpsmith {

namespace sql {
class Database;
enum class Access;
}  // namespace sql
class Playbook;  // playbook.hpp

// experience.hpp
struct Experience;
struct MergeCounts;
struct Selection;
struct TechniqueRecord;
struct Winner;

/// Where a user's knowledge base lives: a file in the data folder.
[[nodiscard]] Path knowledge_base_file();

/// Every run, and what was learned from it. Safe to use from many threads and processes at once. Each call is on disk
/// when it returns, or throws EnvironmentError; an unknown run is an InputError.
class KnowledgeBase {
 public:
  /// Makes the file or brings it up to date. One that is damaged, newer or another program's is left as it is.
  explicit KnowledgeBase(const Path& file = knowledge_base_file());

  /// Stores nothing, and works in a read-only folder. A missing file reads as an empty one.
  [[nodiscard]] static KnowledgeBase for_reading(const Path& file = knowledge_base_file());

  KnowledgeBase(const KnowledgeBase&) = delete;
  KnowledgeBase& operator=(const KnowledgeBase&) = delete;
  ~KnowledgeBase();

  /// Stores all that `writes` does, or none of it, with one wait for the disk.
  void transaction(const std::function<void()>& writes);

  /// Fills in the id, the time and the version.
  [[nodiscard]] RunId start_run(const RunRecord& run);

  /// Makes the run the caller's until the descriptor is closed. Throws EnvironmentError if it is someone else's.
  [[nodiscard]] Descriptor claim_run(const RunId& run) const;

  /// Makes a claimed run `running` again, with the model, settings and setup of `run`.
  void reopen_run(const RunRecord& run);
  void save_time(const RunId& run, const RunTime& time);
  void end_run(const RunId& run, RunStatus status, const RunResult& result);
  [[nodiscard]] RunRecord run(const RunId& id) const;
  [[nodiscard]] std::vector<RunRecord> runs() const;  ///< The newest first.

  /// Adds the candidate with its evaluations, or brings it up to date.
  void save_candidate(const RunId& run, const Candidate& candidate);
  [[nodiscard]] std::vector<Candidate> candidates(const RunId& run) const;  ///< By number.
  [[nodiscard]] Candidate candidate(const RunId& run, int number) const;

  /// Adds the plan, or brings it up to date.
  void save_plan(const RunId& run, const PlanRecord& plan);
  [[nodiscard]] std::vector<PlanRecord> plans(const RunId& run) const;  ///< By number.

  /// Gives the id by which its outcome, reply, tokens and cost can be brought up to date.
  std::int64_t add_model_call(const RunId& run, const ModelCall& call);
  void update_model_call(std::int64_t id, const ModelCall& call);
  [[nodiscard]] CallTotals call_totals(const RunId& run) const;

  // The oldest first. Prompts are most of a run's bytes, so only the first of these reads them.
  [[nodiscard]] std::vector<ModelCall> model_calls(const RunId& run) const;
  [[nodiscard]] std::vector<ModelCall> answered_calls(const RunId& run, int plan_number) const;
  [[nodiscard]] std::vector<ModelCall> calls_with_outcome(const RunId& run, std::string_view outcome) const;

  /// Counts it toward its lesson, which is made if it is new. A trial counts once, however often it is added.
  void add_trial(const Trial& trial);
  void add_advice(const RunId& run, int candidate, LessonKind kind, std::string_view advice);

  /// Turns a candidate's trials into failures, when a later check has found it wrong.
  void withdraw_trials(const RunId& run, int candidate);

  /// The lessons of other runs that fit best, all of the situation's basis. Notes that `run` was shown them.
  [[nodiscard]] std::vector<Lesson> recall(const RunId& run, LessonKind kind, const Situation& situation, int limit,
                                           const RecallOptions& options = {});
  [[nodiscard]] std::vector<Lesson> lessons_recalled(const RunId& run) const;
  [[nodiscard]] std::vector<Lesson> lessons_learned(const RunId& run) const;

  /// How each of the playbook's techniques has fared in other runs, in situations like this one.
  [[nodiscard]] std::vector<TechniqueRecord> technique_records(const RunId& run, const Situation& situation) const;

  /// Keeps a run's result, as an example and a starting point. Fills in its id and its time.
  void add_winner(const Winner& winner);

  /// Within each basis, the nearest to the speed of light first. A negative limit is none, as with the next.
  [[nodiscard]] std::vector<Winner> winners(const Selection& selection, int limit) const;

  /// Those with a trial that is selected: within each kind and basis, the most worth first.
  [[nodiscard]] std::vector<Lesson> lessons(const Selection& selection, int limit) const;
  [[nodiscard]] std::vector<Trial> trials(const Selection& selection) const;  ///< By lesson, the oldest first.

  /// The lessons that helped on code like that of the sketch, the most alike first.
  [[nodiscard]] std::vector<Lesson> lessons_near(const std::string& sketch) const;

  /// What is here already does not count again, so a merge that was cut short can be repeated.
  MergeCounts merge(const Experience& experience);

  /// Read on first use. Throws InputError.
  [[nodiscard]] const Playbook& playbook() const;

 private:
  KnowledgeBase(const Path& file, sql::Access access);

  [[nodiscard]] std::vector<RunRecord> select_runs(const std::optional<RunId>& id) const;  ///< All, if it is empty.

  std::unique_ptr<sql::Database> database_;
  RunClaims claims_;
  mutable std::mutex playbook_mutex_;
  mutable std::unique_ptr<const Playbook> playbook_;
};

}  // namespace warpsmith
