#include "agents/tuner/listed_space.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

namespace warpsmith::agents {
namespace {

constexpr std::size_t fewest_neighbours = 12;
constexpr std::size_t most_neighbours = 256;

double number_or_nan(std::string_view value) {
  double number = 0;
  const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), number);
  const std::string_view suffix = value.substr(end - value.data());
  const bool is_number = error == std::errc() && suffix.find_first_not_of("uUlLfF") == std::string_view::npos;
  return is_number && std::isfinite(number) ? number : NAN;
}

}  // namespace

ListedSpace::ListedSpace(std::span<const Configuration> listed) {
  std::map<std::string, std::size_t> dimension_named;
  std::vector<std::map<std::string, int>> place_of;
  for (const Configuration& configuration : listed) {
    Point& point = points_.emplace_back(dimensions_.size(), -1);
    for (const auto& [name, value] : configuration) {
      const std::size_t i = dimension_named.emplace(name, dimensions_.size()).first->second;
      if (i == dimensions_.size()) {
        dimensions_.emplace_back();
        place_of.emplace_back();
        point.push_back(-1);
      }
      const auto [place, is_new] = place_of[i].emplace(value, dimensions_[i].size());
      if (is_new) dimensions_[i].push_back(number_or_nan(value));
      point[i] = place->second;
    }
  }
  // To leave a name as the file has it is one more value.
  for (Point& point : points_) {
    point.resize(dimensions_.size(), -1);
    for (std::size_t i = 0; i < point.size(); ++i) {
      if (point[i] >= 0) continue;
      dimensions_[i].resize(place_of[i].size() + 1, NAN);
      point[i] = static_cast<int>(place_of[i].size());
    }
  }
}

std::vector<Space::Offer> ListedSpace::around(std::size_t number) {
  const auto [known, is_new] = neighbours_.try_emplace(number);
  std::vector<Offer>& near = known->second;
  if (!is_new) return near;
  const Point& centre = points_[number];
  for (std::size_t reach = 1; reach <= centre.size() && near.size() < fewest_neighbours; ++reach) {
    for (std::size_t other = 0; other < points_.size(); ++other) {
      std::size_t differences = 0;
      for (std::size_t i = 0; i < centre.size() && differences <= reach; ++i) {
        differences += centre[i] != points_[other][i];
      }
      if (differences == reach) near.push_back({other});
    }
  }
  if (near.size() > most_neighbours) {
    const auto rows_away = [number](const Offer& offer) {
      return std::max(offer.number, number) - std::min(offer.number, number);
    };
    std::ranges::stable_sort(near, {}, rows_away);
    near = {near.begin(), near.begin() + most_neighbours};
  }
  return near;
}

std::vector<std::size_t> ListedSpace::sample(std::size_t count, Random& random) const {
  std::vector<std::size_t> numbers(points_.size());
  std::iota(numbers.begin(), numbers.end(), 0);
  count = std::min(count, numbers.size());
  for (std::size_t i = 0; i < count; ++i) std::swap(numbers[i], numbers[i + random.below(numbers.size() - i)]);
  numbers.resize(count);
  return numbers;
}

}  // namespace warpsmith::agents
