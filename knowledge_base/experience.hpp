#pragma once

#include <string>
#include <vector>

#include "knowledge_base/records.hpp"

namespace warpsmith {

/// One change on the way from a baseline to a run's result.
struct WinnerStep {
  std::string change;
  double speedup = 1;  ///< Over the baseline, once it was made.
};

/// A run's result, with all that another run needs to learn from it or to start from it.
struct Winner {
  std::string id;  ///< The same on every machine.
  RunId run;
  std::string task;
  std::string description;
  std::string made_at;
  Situation situation;    ///< The baseline's.
  std::string device;     ///< Its name.
  std::string baseline;   ///< A hash of the baseline's code.
  std::string signature;  ///< A hash of the call and the tensors.
  double speedup = 1;
  double share = 0;       ///< Of the speed of light.
  std::string precision;  ///< A lower one that it uses, if any.
  bool had_finish = false;
  bool by_model = false;  ///< False if it was only tuned.
  std::vector<WinnerStep> steps;
  std::string code;  ///< The slice, so nothing of the user's file that the call does not reach.
};

/// "warp per row; vector loads".
[[nodiscard]] std::string list_changes(const Winner& winner);

/// "warp per row (1.80×), then vector loads (2.31×)".
[[nodiscard]] std::string describe_steps(const Winner& winner);

/// "2.31× (modelled), at 84% of the speed of light on NVIDIA H100 SXM".
[[nodiscard]] std::string describe_figures(const Winner& winner);

/// What travels between knowledge bases.
struct Experience {
  std::vector<Trial> trials;
  std::vector<Winner> winners;

  /// Keeps the figures, and drops the code with every text that may quote it.
  void leave_out_code();
};

struct MergeCounts {
  int new_trials = 0;
  int updated_trials = 0;  ///< Known, but now with their code or advice, or since found wrong.
  int known_trials = 0;
  int new_winners = 0;
  int known_winners = 0;
};

/// A technique's lessons, summed over situations.
struct TechniqueRecord {
  Lesson sums;               ///< Only its technique and the counts.
  double recent_tries = 0;   ///< Each counted by how recent it is and how well its situation fits.
  double recent_reward = 0;  ///< Likewise.
};

/// From 0, for no gain, towards 1: 0.16 for 1.05×, 0.42 for 1.2× and 0.73 for 2×. So a step that is too small to be a
/// win still counts for something, and one lucky 50× does not count for everything.
[[nodiscard]] double reward_for(double gain);

/// Which lessons, trials or winners are meant: those that meet every condition. A winner's kind is "winner". It
/// has no lesson or technique, and it alone has a baseline and a signature.
struct Selection {
  enum class Field {
    lesson,
    kind,
    technique,
    architecture,
    category,
    dtype,
    bottleneck,
    basis,
    task,
    run,
    baseline,
    signature,
    words,  ///< Any text that holds the value, in any letter case.
  };

  struct Condition {
    Field field;
    std::vector<std::string> values;  ///< Any of these.
    bool excludes = false;
  };

  std::vector<Condition> conditions;
};

}  // namespace warpsmith
