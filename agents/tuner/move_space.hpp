#pragma once

#include <map>

#include "agents/tuner/knobs.hpp"
#include "agents/tuner/space.hpp"
#include "knowledge_base/records.hpp"

namespace warpsmith::agents {

/// The settings of a file's own knobs. Most of them give wrong results, so a point is reached only by a move from a
/// correct one, and what each move did last time says how promising it is. Point 0 is the file as it is.
class MoveSpace : public Space {
 public:
  /// What a move led to.
  enum class Result { untried, awaited, won, tied, lost, refused, wrong, no_effect };

  /// Steps along the lists of one or more knobs.
  using Move = std::map<std::size_t, int>;

  MoveSpace(Knobs knobs, std::uint64_t seed);

  [[nodiscard]] const std::vector<Dimension>& dimensions() const override { return dimensions_; }
  [[nodiscard]] const Point& point(std::size_t number) const override { return *points_[number]; }
  [[nodiscard]] std::vector<Offer> around(std::size_t number) override;
  [[nodiscard]] std::vector<std::size_t> sample(std::size_t /*count*/, Random& /*random*/) const override { return {}; }

  [[nodiscard]] std::string source_at(std::size_t number) const;
  [[nodiscard]] std::vector<KnobChange> changes(std::size_t from, std::size_t to) const;
  [[nodiscard]] std::string technique(std::size_t from, std::size_t to) const;  ///< "raise BLOCK".

  /// `gain` is over point 0, and counts only if the result is `won`, `tied` or `lost`.
  void record(std::size_t from, std::size_t to, Result result, double gain = 0);

  /// The knobs that have given wrong results, and never a correct one.
  [[nodiscard]] std::set<std::string> fixed_names() const;

 private:
  struct History {
    double luck = 0;  ///< Breaks ties, by the seed.
    Result last = Result::untried;
  };

  /// A knob that is being tuned.
  struct Axis {
    std::size_t knob;
    bool ever_correct = false;
    int wrong_alone = 0;
    int wrong_in_company = 0;
  };

  [[nodiscard]] const Knob& knob(std::size_t axis) const { return knobs_.list[axes_[axis].knob]; }
  void add_moves(std::uint64_t seed);
  [[nodiscard]] std::size_t number_of(const Point& point);
  [[nodiscard]] Knobs::Values values_at(const Point& point) const;
  [[nodiscard]] std::optional<Point> destination(Point point, const Move& move) const;
  [[nodiscard]] Move move_between(std::size_t from, std::size_t to) const;
  [[nodiscard]] Result last_of(const Move& move) const { return moves_.at(move).last; }
  [[nodiscard]] bool is_dropped(const Move& move) const;
  [[nodiscard]] bool are_related(const Move& move) const;
  [[nodiscard]] double promise(const Move& move) const;
  [[nodiscard]] double promise_alone(std::size_t axis, int step) const;
  [[nodiscard]] double promise_together(const Move& move) const;

  Knobs knobs_;
  std::vector<Axis> axes_;
  std::vector<Dimension> dimensions_;
  std::map<Move, History> moves_;
  std::map<Point, std::size_t> numbers_;
  std::vector<const Point*> points_;
  std::map<std::size_t, double> gains_{{0, 1}};  ///< Of the correct points.
  double best_gain_ = 1;
  std::map<Knob::Kind, int> idle_hints_;  ///< How many of a kind in a row have changed nothing.
};

}  // namespace warpsmith::agents
