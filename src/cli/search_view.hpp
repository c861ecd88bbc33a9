#pragma once

#include "agents/search/search.hpp"
#include "src/cli/console.hpp"
#include "src/cli/result_files.hpp"

namespace warpsmith::cli {

/// Shows a search as it goes.
class SearchView : public SearchListener {
 public:
  SearchView(const SearchSettings& settings, bool has_model, Console& console)
      : settings_(settings), has_model_(has_model), console_(console) {}

  void drafted(int number, const Evaluation& evaluation) override;
  void started(const RunId& run, const Evaluation& baseline) override;
  void settled(const Candidate& candidate, bool is_best) override;
  void finished(const Candidate& finalist) override;
  void progressed(const SearchProgress& progress) override;
  void warned(const std::string& message) override;

 private:
  const SearchSettings& settings_;
  bool has_model_;
  Console& console_;
};

/// The closing summary.
[[nodiscard]] std::string describe_result(const SearchResult& result, const Task& task, const ResultFiles& files,
                                          const Path& report);

}  // namespace warpsmith::cli
