#pragma once

#include <memory>
#include <stop_token>

#include "agents/search/search.hpp"
#include "src/campaign/plan.hpp"
#include "src/campaign/store.hpp"

namespace warpsmith::campaign {

/// What a campaign needs of the program around it. Tasks are numbered as in the plan. Threads call it at once, but
/// never for one task.
class Workshop {
 public:
  virtual ~Workshop() = default;

  struct Loaded {
    TaskRequest request;
    Task task;
  };

  /// Reads the task and finds its device. `run` is the one that it has begun, or empty. Throws what is wrong.
  [[nodiscard]] virtual Loaded load(std::size_t task, const RunId& run) = 0;

  [[nodiscard]] virtual std::unique_ptr<Evaluator> evaluator(std::size_t task, const Loaded& loaded) = 0;

  /// Fresh ones, which remember no failure. They share one purse, which holds the campaign's limit on cost.
  [[nodiscard]] virtual std::vector<llm::Seat> seats() = 0;

  /// Makes one small call with each key, and gives what that cost. Throws what is wrong.
  [[nodiscard]] virtual double try_keys(const std::stop_token& stop) = 0;

  /// Fills in what only the command knows, such as `seed`, `command` and `setup`.
  virtual void complete(std::size_t task, SearchRequest& request) = 0;

  /// Writes a run's file and its report, and gives the path of the file or patch.
  [[nodiscard]] virtual Path deliver(std::size_t task, const SearchResult& result) = 0;

  virtual void tell(const std::string& news) = 0;
};

struct RunnerOptions {
  int lanes = 1;            ///< Tasks under way at once.
  bool only_check = false;  ///< Ends before the first turn.
};

/// Checks every task, gives them turns until a limit is met, then gives each its Finish. It goes on from whatever
/// `record` holds, and saves that as it changes. Throws InputError for a bad profile, and what `try_keys` throws.
void run_campaign(const Plan& plan, Record& record, KnowledgeBase& knowledge, Workshop& workshop,
                  const RunnerOptions& options, const std::stop_token& interrupt);

/// What its runs and its checks count against its limit on cost.
[[nodiscard]] double charged_usd(const Record& record, const KnowledgeBase& knowledge);

}  // namespace warpsmith::campaign
