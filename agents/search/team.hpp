#pragma once

#include <deque>
#include <mutex>

#include "agents/roles/replies.hpp"
#include "agents/search/adviser.hpp"
#include "agents/search/forecaster.hpp"
#include "agents/search/model_line.hpp"
#include "agents/search/plan_book.hpp"

namespace warpsmith::agents {

/// The planner, the coder and the verifier. Several threads may set them to work at once.
class Team {
 public:
  Team(Ledger& ledger, PlanBook& book, ModelLine& line, Adviser& adviser, Forecaster& forecaster);

  /// Carries out one plan after another until no more may be asked for.
  void work(const std::stop_token& stop);

  /// Takes a step from its words to its lesson, with one proposal that has been claimed. A step that has no words
  /// gets them first. One that is cut short stays open, for `resume`.
  void carry_out(Step step, const std::stop_token& stop);

  [[nodiscard]] std::optional<StopReason> closed_by() const;

 private:
  [[nodiscard]] bool can_go_on(const std::stop_token& stop);
  [[nodiscard]] std::optional<llm::Reply> ask(llm::Prompt prompt, const Attempt& attempt, int about,
                                              const std::stop_token& stop);

  /// Empty if no planner could be asked.
  [[nodiscard]] std::optional<Plan> plan_for(const Step& step, const Attempt& attempt, const std::stop_token& stop);
  [[nodiscard]] std::vector<Plan> ask_planner(const Attempt& attempt, int count, const std::stop_token& stop);

  /// The last file that was judged, if there was one.
  [[nodiscard]] std::optional<Version> write_until_correct(const Step& step, Attempt& attempt,
                                                           const std::stop_token& stop);
  [[nodiscard]] std::optional<Version> propose(const Attempt& attempt, const std::stop_token& stop);
  void prepare_repair(Attempt& attempt, const Version& broken, const std::stop_token& stop);

  /// Gives what is worth telling the next planner.
  [[nodiscard]] std::string learn(const Attempt& attempt, const Version& last, const std::stop_token& stop);
  [[nodiscard]] std::string ask_verifier(const Attempt& attempt, const Version& judged, const std::stop_token& stop);

  // A planner or verifier sometimes writes the whole file. That is paid for, so it stands in when the coder has
  // nothing.
  void keep_spare_file(const llm::Reply& reply, const Version& shown);
  [[nodiscard]] std::optional<std::string> take_spare_file();

  Ledger& ledger_;
  const SearchRequest& request_;
  PlanBook& book_;
  ModelLine& line_;
  Adviser& adviser_;
  Forecaster& forecaster_;
  PromptWriter prompts_;
  ReplyReader reader_;

  std::mutex mutex_;
  std::deque<std::string> spare_files_;
};

}  // namespace warpsmith::agents
