#pragma once

#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>

#include "agents/roles/prompts.hpp"
#include "agents/roles/replies.hpp"
#include "agents/search/screen.hpp"
#include "harness/base/json_fwd.hpp"
#include "harness/evaluator.hpp"

namespace warpsmith::training {

struct EpisodeRules {
  std::uint64_t seed = 1;
  int max_steps = 8;
  double speed_of_light_share = 1;  ///< A gain that reaches it ends the episode.
};

/// What a policy hands in.
struct Move {
  std::string text;
  bool is_reply = false;  ///< A model's words with a file or edits in them, and not the file itself.
};

/// Tries at one task, for a reinforcement learner.
///
/// A step earns log2 of its gain over the best file so far. It must be correct and faster beyond noise twice: in the
/// usual way, and again built by nvcc on a seed that no observation shows. Everything else earns 0, so that neither a
/// slow correct file nor a repeat is worth more than a failure, and the rewards add up to log2 of the final speed-up.
class Episode {
 public:
  /// `baseline` is correct and timed. The task and the evaluator must outlive the episode.
  Episode(const Task& task, Evaluator& evaluator, const Evaluation& baseline, EpisodeRules rules);

  /// The answer to `reset`.
  [[nodiscard]] Json start() const;

  /// Empty after a stop request. A step that throws does not count. Throws InputError if the episode is over.
  [[nodiscard]] std::optional<Json> step(const Move& move, const std::stop_token& stop);

 private:
  struct Tried {
    agents::Version version;  ///< With Finish's evaluation if it had one.
    bool is_gain = false;
  };

  [[nodiscard]] std::optional<Tried> judge(const std::string& text, const std::stop_token& stop) const;
  [[nodiscard]] bool beats_the_best(const Evaluation& evaluation) const;
  [[nodiscard]] const agents::Version& shown() const { return attempt_.broken ? *attempt_.broken : attempt_.parent; }
  [[nodiscard]] Json observation() const;
  [[nodiscard]] Json info() const;

  const Task& task_;
  Evaluator& evaluator_;
  EpisodeRules rules_;
  DeviceName device_;
  Slice slice_;
  agents::Screen screen_;
  agents::PromptWriter prompts_;
  agents::ReplyReader reader_;

  agents::Attempt attempt_;  ///< The fastest correct file, and the last one if that was rejected.
  double best_speedup_ = 1;  ///< That has been rewarded.
  int steps_ = 0;
  bool is_solved_ = false;
};

}  // namespace warpsmith::training
