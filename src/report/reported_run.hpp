#pragma once

#include "knowledge_base/knowledge_base.hpp"

namespace warpsmith::report {

/// All that a report shows of one run, which may still be going on.
struct ReportedRun {
  ReportedRun(const KnowledgeBase& knowledge, const RunId& id);

  [[nodiscard]] bool is_faster() const { return result.best != 0; }
  [[nodiscard]] const Candidate& baseline() const { return candidates.at(0); }
  [[nodiscard]] const Candidate& best() const { return candidates.at(result.best); }

  /// The last word on the best file: Finish's, if it had one.
  [[nodiscard]] const std::optional<Evaluation>& evidence() const;

  /// From the baseline to the best.
  [[nodiscard]] std::vector<const Candidate*> ancestry() const;

  /// "About 1.41× faster" or "Nothing faster found".
  [[nodiscard]] std::string headline() const;

  /// "modelled; not run on a GPU", or "measured" with the interval.
  [[nodiscard]] std::string basis() const;

  /// Whether a model wrote any of the best file's changes in this run.
  [[nodiscard]] bool is_model_written() const;

  /// The editable headers that the best file changes.
  [[nodiscard]] std::vector<std::string> changed_headers() const;

  [[nodiscard]] std::vector<std::string> warnings() const;
  [[nodiscard]] std::string file_name() const { return record.source_file.filename().string(); }

  RunRecord record;
  std::vector<Candidate> candidates;
  RunResult result;  ///< The best so far, if the run has not ended.
};

}  // namespace warpsmith::report
