#pragma once

#include <optional>
#include <string>
#include <vector>

#include "knowledge_base/knowledge_base.hpp"

namespace warpsmith::campaign {

/// How far a task's run has got, by what it has stored.
struct Standing {
  bool has_baseline = false;
  CandidateCounts counts;
  int drafts = 0;                        ///< Tries at a first kernel, which count as proposals and are no candidates.
  double speedup = 1;                    ///< The search's best.
  int since_gain = 0;                    ///< Candidates since the last that gained 2%.
  std::optional<double> share_of_light;  ///< Of the best.
  std::string basis;
  std::vector<std::string> kernels;  ///< The baseline's.
  std::optional<double> cost_usd = 0;
  double charged_usd = 0;  ///< As a ModelCall's.
  RunTime time;

  /// The part of the baseline's time that is still to be gained.
  [[nodiscard]] double headroom() const;
};

/// `run` may be empty.
[[nodiscard]] Standing standing_of(const KnowledgeBase& knowledge, const RunId& run);

}  // namespace warpsmith::campaign
