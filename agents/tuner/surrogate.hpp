#pragma once

#include <span>
#include <vector>

#include "agents/tuner/space.hpp"

namespace warpsmith::agents {

/// A Gaussian process over a discrete space. Two points are alike by the product, over the dimensions, of how alike
/// their values are. Its Cholesky factor grows by a row for each point, and so does what is kept about each point that
/// is asked after, so a step costs the number of points rather than its square.
class Surrogate {
 public:
  /// The work so far on one point that is asked after.
  struct Probe {
    std::vector<double> whitened;  ///< Its likeness to each added point, times the inverse of the factor.
    double explained = 0;          ///< The share of its variance that those account for.
    int epoch = 0;
  };

  struct Belief {
    double mean = 0;
    double variance = 0;
  };

  /// What is known of an added point.
  struct Target {
    double value;      ///< NaN if there is none: the point then only lowers the variance around it.
    double trend = 0;  ///< A guess from elsewhere. How far to believe such guesses is fitted.
  };

  explicit Surrogate(const std::vector<Dimension>& dimensions);

  /// Forgets its points, and finds how much each dimension matters to these.
  void refit(std::span<const Point> points, std::span<const Target> targets);

  void add(const Point& point);

  /// One for each added point. They may all change from one call to the next.
  void set_targets(std::span<const Target> targets);

  [[nodiscard]] Belief at(const Point& point, Probe& probe, Belief trend = {0, 0}) const;

 private:
  struct Value {
    double position;  ///< From 0 to 1, or NaN for a word.
    bool is_power_of_two;
  };

  [[nodiscard]] double distance(std::size_t dimension, int a, int b) const;
  void catch_up(const Point& point, Probe& probe) const;
  void forget();
  [[nodiscard]] double misfit(std::span<const Point> points, std::span<const Target> targets);

  std::vector<std::vector<Value>> values_;
  std::vector<double> weights_;  ///< Of each dimension's distances.
  int epoch_ = 0;

  /// For each added point, its likeness to each value of each dimension.
  std::vector<std::vector<double>> likenesses_;
  std::vector<std::size_t> starts_;          ///< Of the dimensions in those.
  std::vector<std::vector<double>> factor_;  ///< The rows of a lower triangle.

  std::vector<double> residuals_;  ///< Whitened.
  double level_ = 0;
  double slope_ = 0;
  double variance_ = 1;
};

}  // namespace warpsmith::agents
