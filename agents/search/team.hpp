#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>

#include "agents/search/ledger.hpp"
#include "agents/search/model_line.hpp"
#include "agents/search/strategy.hpp"

namespace warpsmith::agents {

/// The planner, the coder and the verifier.
class Team {
 public:
  Team(Ledger& ledger, ModelLine& line, const Evaluation& baseline);

  /// Carries out one plan after another until no more may be asked for. Several threads may do so at once.
  void work(const std::stop_token& stop);

  [[nodiscard]] std::optional<StopReason> closed_by();

 private:
  [[nodiscard]] Version choose_parent();
  [[nodiscard]] Plan make_plan(const Version& parent, const std::stop_token& stop);
  [[nodiscard]] bool is_satisfied(const Attempt& attempt);
  void attempt_plan(const std::stop_token& stop);

  /// The last file that was judged, if there was one.
  [[nodiscard]] std::optional<Version> write_until_correct(Attempt& attempt, const std::stop_token& stop);
  [[nodiscard]] std::optional<Version> propose(const Attempt& attempt, const std::stop_token& stop);
  void prepare_repair(Attempt& attempt, const Version& broken, const std::stop_token& stop);
  [[nodiscard]] std::string ask_verifier(const Attempt& attempt, const Version& judged, const std::stop_token& stop);

  [[nodiscard]] std::vector<Lesson> recall(LessonKind kind, const Version& version, int limit) const;

  // A planner or verifier sometimes writes the whole file. That is paid for, so it stands in when the coder has
  // nothing.
  void keep_spare_file(const llm::Reply& reply, const Version& shown);
  [[nodiscard]] std::optional<std::string> take_spare_file();
  [[nodiscard]] bool can_go_on(const std::stop_token& stop);

  Ledger& ledger_;
  ModelLine& line_;
  PromptWriter prompts_;
  ReplyReader reader_;
  std::vector<Technique> playbook_;

  std::mutex mutex_;  ///< For all below.
  std::unique_ptr<Strategy> strategy_;
  Random random_;
  std::map<int, int> children_;         ///< By family.
  std::map<int, std::mutex> planning_;  ///< By family: plans take turns, so that each sees the one before.
  std::vector<Tried> tried_;
  int times_satisfied_ = 0;  ///< How often in a row the planner has seen nothing to gain on the fastest file.
  std::deque<std::string> spare_files_;
};

}  // namespace warpsmith::agents
