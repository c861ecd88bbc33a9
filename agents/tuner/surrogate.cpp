#include "agents/tuner/surrogate.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace warpsmith::agents {
namespace {

constexpr double first_weight = 0.3;
constexpr double weight_spread = 1.0;    // Of a weight's logarithm, before any point is seen.
constexpr double any_difference = 0.2;   // Two values are this far apart, however close their numbers.
constexpr double kind_difference = 0.3;  // More, if only one is a power of two.
constexpr double roughness = 0.02;       // The share of the variance that belongs to one point alone.
constexpr double trend_slope = 0.5;      // How far a trend is believed at first, and at most.
constexpr double slope_firmness = 3;     // That first belief counts as much as this many points.

/// Four sums, so that no addition waits for the last.
double dot(const double* a, const double* b, std::size_t count) {
  double s0 = 0;
  double s1 = 0;
  double s2 = 0;
  double s3 = 0;
  std::size_t i = 0;
  for (; i + 4 <= count; i += 4) {
    s0 += a[i] * b[i];
    s1 += a[i + 1] * b[i + 1];
    s2 += a[i + 2] * b[i + 2];
    s3 += a[i + 3] * b[i + 3];
  }
  for (; i < count; ++i) s0 += a[i] * b[i];
  return (s0 + s1) + (s2 + s3);
}

double dot(const std::vector<double>& a, const std::vector<double>& b) { return dot(a.data(), b.data(), a.size()); }

/// Sizes differ by their ratios, so this is a logarithm that also takes zero and below.
double on_scale(double value) { return std::asinh(2 * value); }

}  // namespace

Surrogate::Surrogate(const std::vector<Dimension>& dimensions) : weights_(dimensions.size(), first_weight), starts_{0} {
  for (const Dimension& dimension : dimensions) {
    double low = HUGE_VAL;
    double high = -HUGE_VAL;
    for (const double value : dimension) {
      low = std::fmin(low, on_scale(value));
      high = std::fmax(high, on_scale(value));
    }
    std::vector<Value>& values = values_.emplace_back();
    for (const double value : dimension) {
      int exponent = 0;
      values.push_back(
          {(on_scale(value) - low) / std::max(high - low, 1e-9), value == 0 || std::frexp(value, &exponent) == 0.5});
    }
    starts_.push_back(starts_.back() + dimension.size());
  }
}

double Surrogate::distance(std::size_t dimension, int a, int b) const {
  if (a == b) return 0;
  const Value& first = values_[dimension][a];
  const Value& second = values_[dimension][b];
  const double apart = std::abs(first.position - second.position);
  return any_difference + (first.is_power_of_two != second.is_power_of_two ? kind_difference : 0) +
         (std::isnan(apart) ? 1 : apart);
}

void Surrogate::forget() {
  ++epoch_;
  likenesses_.clear();
  factor_.clear();
  residuals_.clear();
}

void Surrogate::catch_up(const Point& point, Probe& probe) const {
  if (probe.epoch != epoch_) probe = {.epoch = epoch_};
  for (std::size_t row = probe.whitened.size(); row < factor_.size(); ++row) {
    double likeness = 1;
    for (std::size_t i = 0; i < point.size(); ++i) likeness *= likenesses_[row][starts_[i] + point[i]];
    const double next = (likeness - dot(probe.whitened, factor_[row])) / factor_[row][row];
    probe.whitened.push_back(next);
    probe.explained += next * next;
  }
}

void Surrogate::add(const Point& point) {
  Probe probe;
  catch_up(point, probe);
  probe.whitened.push_back(std::sqrt(std::max(1 - probe.explained, 0.0) + roughness));
  factor_.push_back(std::move(probe.whitened));
  std::vector<double>& likeness = likenesses_.emplace_back();
  for (std::size_t i = 0; i < point.size(); ++i) {
    for (int value = 0; value < std::ssize(values_[i]); ++value) {
      likeness.push_back(std::exp(-weights_[i] * distance(i, point[i], value)));
    }
  }
}

// The level and the trend's slope are fitted by generalised least squares.
void Surrogate::set_targets(std::span<const Target> targets) {
  std::vector<double> values;
  std::vector<double> ones;
  std::vector<double> trends;
  double known = 0;
  for (std::size_t row = 0; row < targets.size(); ++row) {
    const bool is_known = !std::isnan(targets[row].value);
    const auto whiten = [&](std::vector<double>& column, double value) {
      column.push_back(is_known ? (value - dot(column, factor_[row])) / factor_[row][row] : 0);
    };
    whiten(values, targets[row].value);
    whiten(ones, 1);
    whiten(trends, targets[row].trend);
    known += is_known ? 1 : 0;
  }
  const double level_level = dot(ones, ones) + 1e-6;
  const double level_slope = dot(ones, trends);
  const double slope_slope = dot(trends, trends) + slope_firmness;
  const double for_level = dot(ones, values);
  const double for_slope = dot(trends, values) + slope_firmness * trend_slope;
  slope_ = std::clamp(
      (level_level * for_slope - level_slope * for_level) / (level_level * slope_slope - level_slope * level_slope),
      0.0, trend_slope);
  level_ = (for_level - slope_ * level_slope) / level_level;
  residuals_.clear();
  for (std::size_t row = 0; row < values.size(); ++row) {
    residuals_.push_back(values[row] - level_ * ones[row] - slope_ * trends[row]);
  }
  variance_ = (dot(residuals_, residuals_) + 1) / (known + 1);
}

Surrogate::Belief Surrogate::at(const Point& point, Probe& probe, Belief trend) const {
  catch_up(point, probe);
  return {level_ + slope_ * trend.mean + dot(residuals_, probe.whitened),
          variance_ * (std::max(1 - probe.explained, 0.0) + roughness) + slope_ * slope_ * trend.variance};
}

/// Twice the negative logarithm of the weights' posterior, less a constant.
double Surrogate::misfit(std::span<const Point> points, std::span<const Target> targets) {
  forget();
  for (const Point& point : points) add(point);
  set_targets(targets);
  double sum = static_cast<double>(points.size()) * std::log(variance_);
  for (const std::vector<double>& row : factor_) sum += 2 * std::log(row.back());
  for (const double weight : weights_) sum += std::pow(std::log(weight / first_weight) / weight_spread, 2);
  return sum;
}

void Surrogate::refit(std::span<const Point> points, std::span<const Target> targets) {
  double least = misfit(points, targets);
  for (double& weight : weights_) {
    for (const double step : {2.0, 0.5}) {
      const double start = weight;
      for (int steps = 0; steps < 3; ++steps) {
        weight *= step;
        const double now = misfit(points, targets);
        if (now >= least) {
          weight /= step;
          break;
        }
        least = now;
      }
      if (weight != start) break;
    }
  }
  forget();
}

}  // namespace warpsmith::agents
