#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "agents/roles/prompts.hpp"
#include "agents/search/journal.hpp"
#include "agents/search/screen.hpp"
#include "harness/compile/slice.hpp"

namespace warpsmith::agents {

/// Two files whose speeds are within this ratio are as good as each other.
constexpr double tie_ratio = 1.005;

/// What is remembered of every candidate, however long the run.
struct Lineage {
  int family = 0;
  std::optional<int> parent;
  int plan_number = 0;
  bool is_correct = false;
};

/// What the threads of one run share: its candidates. Each change goes to the knowledge base, then to the listener.
class Ledger {
 public:
  /// Stores the baseline, which is correct, or was not judged before the run was stopped.
  Ledger(const SearchRequest& request, Journal& journal, const std::optional<Evaluation>& baseline);

  /// Takes in the candidates that a run has stored, whose baseline is correct.
  Ledger(const SearchRequest& request, Journal& journal, std::vector<Candidate> stored);

  /// Judges those that an earlier process left pending.
  void judge_pending(const std::stop_token& stop);

  [[nodiscard]] const SearchRequest& request() const { return request_; }
  [[nodiscard]] Journal& journal() const { return journal_; }
  [[nodiscard]] const RunId& run() const { return journal_.run(); }
  [[nodiscard]] const DeviceName& device() const { return device_; }
  [[nodiscard]] const Slice& slice() const { return slice_; }
  [[nodiscard]] const Screen& screen() const { return screen_; }

  /// Numbers the draft, screens a model's `text` and splices it into the user's file. It is `repeated` if its code is
  /// not new.
  [[nodiscard]] Version add(Candidate draft, const std::string& text);
  [[nodiscard]] std::optional<int> number_with(std::string_view text) const;
  [[nodiscard]] bool has_seen(std::string_view text) const { return number_with(text).has_value(); }
  [[nodiscard]] std::string slice_of(std::string_view file) const;

  /// Asks the evaluator, and stores nothing, so that the caller decides the order in which results count.
  [[nodiscard]] std::optional<Evaluation> evaluate(const Version& version, const std::stop_token& stop);

  /// It comes back `repeated`, with no evaluation, if it compiles to the program of one that was settled before.
  Version settle(int number, const Evaluation& evaluation);

  /// Evaluates and settles. Empty after a stop request.
  std::optional<Version> judge(const Version& version, const std::stop_token& stop);

  /// Adds and judges a draft whose `source` is a whole file from outside the run. It is screened, whatever its origin.
  std::optional<Version> judge_draft(const Candidate& draft, const std::stop_token& stop);

  /// Settles a candidate that is not worth judging on the GPU, as `screened`.
  Version screen_out(int number, const std::string& reason);
  void settle_finish(int number, const Evaluation& evaluation);

  /// A parent's profile is read closely, so on a GPU it gets all of the card's counters, once.
  [[nodiscard]] Version with_full_counters(int number, const std::stop_token& stop);
  void set_note(int number, const std::string& note);

  [[nodiscard]] Version version(int number) const;
  [[nodiscard]] Lineage lineage(int number) const;
  [[nodiscard]] std::vector<Candidate> candidates() const;  ///< Reads them all from the knowledge base.

  /// Shows each of the working set in order, without a copy. `look` may not call the ledger.
  void visit(const std::function<void(const Version&)>& look) const;

  /// The correct candidates, fastest first: at most `limit`, `per_family` of a family, and one of any compiled code.
  [[nodiscard]] std::vector<Version> fastest(int limit, int per_family) const;
  [[nodiscard]] bool at_speed_of_light() const;

  /// Takes one of the coder's proposals from the budget. False if none is left, or none is needed.
  [[nodiscard]] bool claim_proposal();
  void end_asking();

  [[nodiscard]] bool has_asking_ended() const;

  /// How many of the candidates that are not the tuner's have been settled.
  [[nodiscard]] int files_settled() const;

  /// Returns once `files_settled` has reached `count` or the asking has ended, or at the time given.
  void await_files(int count, std::optional<Clock::time_point> until, const std::stop_token& stop);

 private:
  [[nodiscard]] Version enter(Candidate draft, Screen::Result screened);

  // The caller of these holds the lock.

  /// Puts a new candidate in the working set. Gives the first with its code.
  int hold(Version& version);
  [[nodiscard]] Version copy_of(int number) const;
  [[nodiscard]] Version& held(int number);
  [[nodiscard]] bool is_best(const Version& version) const;
  void note_best(const Version& version);

  /// Stores a candidate whose outcome is known, and tells of it.
  void publish(const Version& version, bool is_new_best = false);

  const SearchRequest& request_;
  Journal& journal_;
  Slice slice_;
  DeviceName device_;
  Screen screen_;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::map<int, Version> held_;    ///< See working_set.hpp.
  std::vector<Lineage> lineages_;  ///< By number.
  std::map<std::size_t, int> number_by_code_;
  std::map<std::size_t, int> number_by_program_;
  std::map<int, Finding> screen_findings_;
  int files_settled_ = 0;
  bool asking_ended_ = false;
  bool at_speed_of_light_ = false;
  bool owes_a_proposal_ = false;  ///< A model that was named gets one, however good a starting point is.
};

/// Drops each file that an earlier, and so most likely simpler, one ties with. The fastest comes first.
[[nodiscard]] std::vector<Version> without_ties(std::vector<Version> versions);

/// The job that judges a file in the search, or in Finish.
[[nodiscard]] Job search_job(const SearchRequest& request, std::string source);
[[nodiscard]] Job finish_job(const SearchRequest& request, std::string source);

}  // namespace warpsmith::agents
