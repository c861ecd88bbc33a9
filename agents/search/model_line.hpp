#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "agents/llm/purse.hpp"
#include "agents/llm/seating.hpp"
#include "agents/search/journal.hpp"

namespace warpsmith::agents {

/// All of a run's calls go through this. It picks a model for each, stores the call, and keeps within the limits on
/// cost and calls. It closes for good at those, at a refusal, or when no seat is left to write code.
class ModelLine {
 public:
  /// The calls that the journal's run has stored count against the limits.
  explicit ModelLine(Journal& journal);

  /// Empty if the line is or becomes closed, after a stop request, or if this one call failed, as when its prompt is
  /// too long. `about` is the candidate in the prompt.
  [[nodiscard]] std::optional<llm::Reply> ask(const llm::Prompt& prompt, int about, const std::stop_token& stop);

  /// Each of these answers the next call of its role and plan about its candidate, at no cost, even if the line is
  /// closed.
  void reuse(const std::vector<ModelCall>& answered);

  /// Tells the bandit how a plan ended. `gain` is the ratio over its parent: 1 or less for a failure.
  void reward(int plan_number, double gain);

  [[nodiscard]] std::optional<StopReason> closed_by() const;

 private:
  enum class Ending { answered, refused, too_long, lost, seat_failed, too_dear, withheld };

  struct Exchange {
    Ending ending = Ending::withheld;
    std::optional<llm::Reply> reply;
    std::string problem;
  };

  ModelLine(Journal& journal, const CallTotals& earlier);

  [[nodiscard]] std::optional<llm::Reply> take_stored(const llm::Prompt& prompt, int about);
  [[nodiscard]] const llm::Seat* choose(const llm::Prompt& prompt);
  [[nodiscard]] bool may_send(const llm::Seat& seat, int attempts);
  [[nodiscard]] Exchange exchange(const llm::Seat& seat, const llm::Prompt& prompt, int about,
                                  const std::stop_token& stop);
  void account_for(const ModelCall& call, const llm::Seat& seat, double doubtful_usd);
  void act_on(const Exchange& exchange, const llm::Seat& seat, const std::string& role);

  // These need the mutex held.
  [[nodiscard]] bool is_out_of_calls() const;
  void retire(const llm::Seat& seat, StopReason reason, const std::string& problem);

  Journal& journal_;
  llm::Purse purse_;

  mutable std::mutex mutex_;  ///< For all below.
  llm::Seating seating_;
  std::optional<StopReason> closed_by_;
  int calls_;
  std::vector<ModelCall> stored_;
  std::map<const llm::Seat*, std::map<std::string, int>> lost_in_a_row_;  ///< By seat, then role.
  std::set<std::string> roles_warned_of_;
};

/// Throws InputError if the request has a cost limit, and a model whose price is unknown.
void check_prices(const SearchRequest& request);

}  // namespace warpsmith::agents
