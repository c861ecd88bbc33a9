#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>

#include "agents/search/journal.hpp"

namespace warpsmith::agents {

/// A run's one way to its model. It stores every call, keeps within the cost limit, and closes for good at that limit,
/// at a refusal, or when the provider fails.
class ModelLine {
 public:
  explicit ModelLine(Journal& journal);

  /// Empty if the line is or becomes closed, or after a stop request. `about` is the candidate in the prompt.
  [[nodiscard]] std::optional<llm::Reply> ask(const llm::Prompt& prompt, int about, const std::stop_token& stop);

  [[nodiscard]] std::optional<StopReason> closed_by() const;

 private:
  [[nodiscard]] bool reserve(double worst_usd, const std::stop_token& stop);
  void account_for(const ModelCall& call, double worst_usd);
  void close(StopReason reason, const std::string& warning);

  Journal& journal_;
  llm::Provider& provider_;

  mutable std::mutex mutex_;
  std::condition_variable_any call_ended_;
  std::optional<StopReason> closed_by_;
  int in_flight_ = 0;
  double reserved_usd_ = 0;
  double charged_usd_ = 0;  ///< Against the limit: a call of unknown cost counts at its worst.
};

/// Throws InputError if the request has a cost limit, and a model whose price is unknown.
void check_prices(const SearchRequest& request);

}  // namespace warpsmith::agents
