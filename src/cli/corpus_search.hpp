#pragma once

#include "agents/search/search.hpp"
#include "src/cli/judging.hpp"
#include "src/score/scorer.hpp"

namespace warpsmith::cli {

/// `score --optimize`: searches each task in turn, and scores the result as any solution is scored. The limits on cost
/// and time are the whole command's, and each task gets an equal share of what is left.
class CorpusSearch {
 public:
  /// Each result is also written under `output`, unless that is empty. Throws InputError.
  CorpusSearch(const Invocation& invocation, Settings settings, DeviceChoice device, Path output);

  [[nodiscard]] std::vector<score::TaskScore> search(const std::vector<score::CorpusTask>& tasks,
                                                     score::Scorer& scorer);

  [[nodiscard]] bool has_provider_failed() const { return has_provider_failed_; }

 private:
  struct Found {
    std::optional<Path> solution;  ///< Empty if the task's own kernel stands.
    std::optional<score::SearchOutcome> outcome;
    std::vector<std::string> warnings;
  };

  void require_room_for(const std::vector<score::CorpusTask>& tasks) const;
  [[nodiscard]] SearchSettings share_of_limits(int tasks_left) const;
  [[nodiscard]] Found search(const score::CorpusTask& found, const SearchSettings& limits);
  [[nodiscard]] Found keep(const score::CorpusTask& found, const Task& task, const SearchResult& result);

  const Invocation& invocation_;
  Settings settings_;
  DeviceChoice device_;
  Path output_;
  std::vector<llm::Seat> models_;
  KnowledgeBase knowledge_;
  Clock::time_point started_ = Clock::now();
  bool has_provider_failed_ = false;
};

}  // namespace warpsmith::cli
