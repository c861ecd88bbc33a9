#pragma once

#include "agents/search/recording.hpp"
#include "agents/search/search.hpp"
#include "src/cli/result_files.hpp"
#include "src/cli/run_setup.hpp"

namespace warpsmith::cli {

/// What a run starts from.
struct RunStart {
  Settings settings;
  TaskRequest request;
  Task task;
  std::vector<Candidate> given;
  Clock::time_point time;
  std::optional<agents::Recording> recording;  ///< To replay.
  RunId resumed;
  RunSetup setup;
};

/// Searches, shows how it goes, and writes and prints the result.
Exit make_run(const Invocation& invocation, const RunStart& start);

/// Writes the run's file and its report. If that fails, the EnvironmentError says where the result is kept.
[[nodiscard]] ResultFiles write_result(const SearchResult& result, const KnowledgeBase& knowledge,
                                       const ResultWriter& writer);

}  // namespace warpsmith::cli
