#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "agents/tuner/constants.hpp"
#include "agents/tuner/list_search.hpp"
#include "knowledge_base/records.hpp"

namespace warpsmith::agents {

/// A local search over the constants of one source. Evaluations are few and dear, so it does not sweep: it keeps what
/// each move did last time, and always takes the most promising one. The same seed and reports give the same proposals.
class Tuner {
 public:
  /// A place on each constant's list of values.
  using Point = std::vector<int>;

  struct Proposal {
    std::string text;
    std::string change;     ///< "BLOCK 256 → 512".
    std::string technique;  ///< "raise BLOCK".
    int parent = 0;         ///< The candidate that it differs from by one move.
    Point point;
    std::size_t move = 0;  ///< Or its place among those listed.
  };

  /// `start` is correct, and `text` is its slice. If any configurations are listed, it tries those and no others.
  Tuner(std::string text, const Candidate& start, std::span<const std::string> compile_flags, std::uint64_t seed,
        std::span<const Configuration> listed = {});

  /// Empty if nothing is left to try, unless a report is still due. Never the same point twice.
  [[nodiscard]] std::optional<Proposal> propose();
  void report(const Proposal& proposal, const Candidate& judged);

 private:
  enum class Result { untried, awaited, won, tied, lost, failed, no_effect };

  /// Steps along the lists of one or more constants.
  using Steps = std::map<std::size_t, int>;

  struct Move {
    Steps steps;
    double luck = 0;  ///< Breaks ties, by the seed.
    Result last = Result::untried;
  };

  struct Knob {
    std::vector<std::int64_t> values;
    bool ever_correct = false;
    int wrong_alone = 0;
    int wrong_in_company = 0;
  };

  struct CorrectPoint {
    Point point;
    double speedup;
    std::string code_hash;
  };

  void add_moves(std::uint64_t seed);
  [[nodiscard]] Result last_of(const Steps& steps) const;
  [[nodiscard]] bool is_dropped(const Move& move) const;
  [[nodiscard]] bool are_related(const Steps& steps) const;
  [[nodiscard]] double promise(const Move& move) const;
  [[nodiscard]] double promise_alone(std::size_t constant, int step) const;
  [[nodiscard]] double promise_together(const Steps& steps) const;
  [[nodiscard]] std::optional<Point> destination(const Point& from, const Move& move) const;
  [[nodiscard]] std::optional<Proposal> propose_listed();
  [[nodiscard]] Proposal proposal_for(int parent, std::size_t move, const Point& point) const;

  std::string text_;
  std::vector<Constant> constants_;
  std::vector<Knob> knobs_;  ///< One for each constant.
  std::vector<Move> moves_;
  std::map<Steps, std::size_t> move_with_;
  std::set<Point> seen_;
  std::map<int, CorrectPoint> correct_;  ///< By candidate.
  int best_;
  std::optional<ListSearch> list_;
  std::vector<std::string> compile_flags_;
};

}  // namespace warpsmith::agents
