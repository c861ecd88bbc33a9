#pragma once

#include <memory>
#include <optional>

#include "agents/tuner/configurations.hpp"
#include "agents/tuner/find_knobs.hpp"
#include "knowledge_base/records.hpp"

namespace warpsmith::agents {

/// Proposes variants of one correct file. The same seed, forecasts and reports give the same proposals.
class Tuner {
 public:
  struct Proposal {
    std::string text;
    std::string change;     ///< "BLOCK 256 → 512".
    std::string technique;  ///< "raise BLOCK".
    int parent = 0;         ///< The candidate that `change` is made to.
    std::size_t point = 0;
    std::size_t from = 0;                  ///< The parent's point.
    std::vector<KnobChange> knob_changes;  ///< As a Candidate's.
  };

  /// Given the texts of some variants, a modelled time for each: infinite if it cannot run, empty if unknown.
  using Prior = std::function<std::vector<std::optional<double>>(const std::vector<std::string>&)>;

  virtual ~Tuner() = default;

  /// Empty if nothing is left to try, unless a report is still due. Never the same point twice. `prior` may be null.
  [[nodiscard]] virtual std::optional<Proposal> propose(const Prior& prior) = 0;
  [[nodiscard]] virtual bool may_look_ahead() const = 0;

  /// `judged` has no evaluation if it is the code, or compiles to the program, of an earlier candidate.
  virtual void report(const Proposal& proposal, const Candidate& judged) = 0;

  /// The knobs that have given wrong results, and never a correct one.
  [[nodiscard]] virtual std::set<std::string> fixed_names() const { return {}; }
};

/// Over the knobs of `text`, which is the slice of `start`.
[[nodiscard]] std::unique_ptr<Tuner> make_knob_tuner(const std::string& text, const Candidate& start,
                                                     const KnobContext& context, std::uint64_t seed);

/// Over configurations of the baseline, which must outlive it. It asks its prior about `most_modelled` of them, once.
[[nodiscard]] std::unique_ptr<Tuner> make_list_tuner(const std::string& baseline,
                                                     std::span<const std::string> compile_flags,
                                                     std::span<const Configuration> listed, std::size_t most_modelled,
                                                     std::uint64_t seed);

/// Over several workloads, the weighted geometric mean of their times, by which a search ranks too.
[[nodiscard]] double overall_time_us(const Evaluation& evaluation);

}  // namespace warpsmith::agents
