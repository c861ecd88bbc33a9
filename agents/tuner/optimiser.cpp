#include "agents/tuner/optimiser.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

namespace warpsmith::agents {
namespace {

constexpr std::size_t first_draws = 6;
constexpr std::size_t sample_size = 256;
constexpr std::size_t leaders = 4;  // The best points, whose neighbours are rated.
constexpr std::size_t climbs = 2;   // Steps from the best-rated point towards a better-rated one.
constexpr double score_power = 0.4;

// A fit costs the cube of its points, so these bound the time of a long search.
constexpr std::size_t points_fitted = 64;
constexpr std::size_t forecasts_fitted = 100;
constexpr std::size_t points_kept = 512;
constexpr std::size_t fewest_between_fits = 6;

using Costs = std::vector<std::pair<double, std::size_t>>;

/// For costs in rising order: scores around 0 with a spread of about 1, which set the best few furthest apart.
std::vector<double> scores_of(const Costs& costs) {
  std::vector<double> scores;
  for (const auto& [cost, number] : costs) {
    const auto equals = std::ranges::equal_range(costs, cost, {}, &Costs::value_type::first);
    const auto place = static_cast<double>(equals.begin() - costs.begin()) + static_cast<double>(equals.size()) / 2;
    const double mean = 1 / (1 + score_power);
    const double spread = std::sqrt(1 / (1 + 2 * score_power) - mean * mean);
    scores.push_back((std::pow(place / static_cast<double>(costs.size()), score_power) - mean) / spread);
  }
  return scores;
}

double expected_gain(Surrogate::Belief belief, double best) {
  const double spread = std::sqrt(belief.variance);
  const double z = (best - belief.mean) / spread;
  const double density = std::exp(-z * z / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
  return std::max(spread * (z * std::erfc(-z / std::numbers::sqrt2) / 2 + density), 1e-100);
}

/// At most `count`, evenly spaced.
std::vector<std::size_t> thinned(std::size_t size, std::size_t count) {
  count = std::min(count, size);
  std::vector<std::size_t> places;
  places.reserve(count);
  for (std::size_t i = 0; i < count; ++i) places.push_back(i * size / count);
  return places;
}

void refit_on_some(Surrogate& surrogate, const Space& space, std::span<const std::size_t> numbers,
                   std::span<const Surrogate::Target> targets, std::size_t count) {
  std::vector<Point> points;
  std::vector<Surrogate::Target> their_targets;
  for (const std::size_t place : thinned(numbers.size(), count)) {
    points.push_back(space.point(numbers[place]));
    their_targets.push_back(targets[place]);
  }
  surrogate.refit(points, their_targets);
}

}  // namespace

Optimiser::Optimiser(Space& space, std::uint64_t seed)
    : space_(space), random_(seed), surrogate_(space.dimensions()), prior_(space.dimensions()) {}

Optimiser::Entry& Optimiser::entry(std::size_t number) {
  if (number >= entries_.size()) entries_.resize(number + 1, {.cost = NAN, .score = NAN});
  return entries_[number];
}

bool Optimiser::may_look_ahead() const {
  return taken_.size() - reports_ < std::clamp<std::size_t>(taken_.size() / 12, 2, 16);
}

void Optimiser::take(std::size_t number) {
  if (std::exchange(entry(number).is_taken, true)) return;
  taken_.push_back(number);
  added_.push_back(number);
  surrogate_.add(space_.point(number));
}

void Optimiser::report(std::size_t number, double cost) {
  take(number);
  entry(number).cost = cost;
  ++reports_;
}

void Optimiser::forecast(std::size_t number, double cost) {
  forecasts_[number] = cost;
  is_prior_stale_ = true;
}

void Optimiser::fit_prior() {
  Costs costs;
  for (const auto& [number, cost] : forecasts_) costs.emplace_back(cost, number);
  std::ranges::sort(costs);
  std::vector<std::size_t> numbers;
  std::vector<Surrogate::Target> targets;
  for (const double score : scores_of(costs)) {
    numbers.push_back(costs[numbers.size()].second);
    targets.push_back({score});
  }
  refit_on_some(prior_, space_, numbers, targets, forecasts_fitted);
  for (const std::size_t number : numbers) prior_.add(space_.point(number));
  prior_.set_targets(targets);
  for (Entry& each : entries_) each.prior.reset();
  for (std::size_t i = 0; i < numbers.size(); ++i) entry(numbers[i]).prior = {targets[i].value, 0};
  next_refit_ = 0;
  is_prior_stale_ = false;
}

Surrogate::Belief Optimiser::prior_of(std::size_t number) {
  if (forecasts_.empty()) return {};
  std::optional<Surrogate::Belief>& prior = entry(number).prior;
  if (Surrogate::Probe probe; !prior) prior = prior_.at(space_.point(number), probe);
  return *prior;
}

std::vector<Surrogate::Target> Optimiser::targets_of(std::span<const std::size_t> numbers) {
  std::vector<Surrogate::Target> targets;
  for (const std::size_t number : numbers) targets.push_back({entry(number).score, prior_of(number).mean});
  return targets;
}

void Optimiser::refit(std::span<const std::size_t> ranked) {
  ranked = ranked.first(std::min(ranked.size(), points_kept));
  refit_on_some(surrogate_, space_, ranked, targets_of(ranked), points_fitted);
  for (Entry& each : entries_) each.probe = {};
  added_.assign(ranked.begin(), ranked.end());
  for (const std::size_t number : std::span(taken_).last(std::min(taken_.size(), points_kept))) {
    if (std::isnan(entry(number).cost)) added_.push_back(number);
  }
  for (const std::size_t number : added_) surrogate_.add(space_.point(number));
  next_refit_ = taken_.size() + std::clamp<std::size_t>(taken_.size() / 2, fewest_between_fits, points_kept / 2);
  sample_.clear();
}

/// Returns the points that have a cost, best first.
std::vector<std::size_t> Optimiser::update() {
  if (is_prior_stale_) fit_prior();
  Costs costs;
  for (const std::size_t number : taken_) {
    if (!std::isnan(entry(number).cost)) costs.emplace_back(entry(number).cost, number);
  }
  std::ranges::stable_sort(costs, {}, &Costs::value_type::first);
  std::vector<std::size_t> ranked;
  for (const double score : scores_of(costs)) {
    ranked.push_back(costs[ranked.size()].second);
    entry(ranked.back()).score = score;
  }
  if (taken_.size() >= next_refit_) refit(ranked);
  surrogate_.set_targets(targets_of(added_));

  const auto is_taken = [&](std::size_t number) { return entry(number).is_taken; };
  std::erase_if(sample_, is_taken);
  if (sample_.empty()) {
    sample_ = space_.sample(taken_.size() + sample_size, random_);
    std::erase_if(sample_, is_taken);
    if (sample_.empty()) return ranked;
    sample_.resize(std::min(sample_.size(), sample_size));
    for (const auto& [number, cost] : forecasts_) {
      if (!is_taken(number) && prior_of(number).mean < 0) sample_.push_back(number);
    }
  }
  return ranked;
}

std::vector<Optimiser::Rated> Optimiser::rate(std::span<const std::size_t> ranked) {
  const double best = ranked.empty() ? -2 : entry(ranked.front()).score;
  std::vector<Rated> rated;
  const auto consider = [&](Space::Offer offer, std::optional<std::size_t> from) {
    if (entry(offer.number).is_taken) return;
    const Surrogate::Belief prior = prior_of(offer.number);
    const Surrogate::Belief belief = surrogate_.at(space_.point(offer.number), entry(offer.number).probe, prior);
    rated.push_back({{offer.number, from}, offer.promise * expected_gain(belief, best)});
  };
  const auto consider_around = [&](std::size_t number) {
    for (const Space::Offer& offer : space_.around(number)) consider(offer, number);
  };
  for (const std::size_t number : ranked.first(std::min(leaders, ranked.size()))) consider_around(number);
  for (const std::size_t number : sample_) consider({number}, std::nullopt);
  std::optional<std::size_t> top;
  for (std::size_t climb = 0; climb < climbs && !rated.empty(); ++climb) {
    const std::size_t next = std::ranges::max_element(rated, {}, &Rated::worth)->choice.number;
    if (std::exchange(top, next) != next) consider_around(next);
  }
  return rated;
}

std::vector<Optimiser::Choice> Optimiser::shortlist(std::size_t count) {
  const std::vector<std::size_t> ranked = update();
  if (!sample_.empty() && forecasts_.empty() && taken_.size() < first_draws) return {{sample_.front()}};
  std::vector<Rated> rated = rate(ranked);
  std::vector<Choice> choices;
  while (choices.size() < count && !rated.empty()) {
    choices.push_back(std::ranges::max_element(rated, {}, &Rated::worth)->choice);
    std::erase_if(rated, [&](const Rated& other) { return other.choice.number == choices.back().number; });
  }
  return choices;
}

std::optional<Optimiser::Choice> Optimiser::choose() {
  const std::vector<Choice> best = shortlist(1);
  if (best.empty()) return std::nullopt;
  take(best.front().number);
  return best.front();
}

}  // namespace warpsmith::agents
