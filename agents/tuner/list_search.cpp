#include "agents/tuner/list_search.hpp"

#include <algorithm>
#include <numeric>

#include "harness/base/random.hpp"

namespace warpsmith::agents {

ListSearch::ListSearch(std::span<const Configuration> listed, std::uint64_t seed)
    : listed_(listed.begin(), listed.end()), untried_(listed.size()) {
  std::iota(untried_.begin(), untried_.end(), 0);
  Random random(seed);
  for (std::size_t left = untried_.size(); left > 1; --left)
    std::swap(untried_[left - 1], untried_[random.below(left)]);
}

std::optional<std::size_t> ListSearch::next() {
  if (untried_.empty()) return std::nullopt;
  auto chosen = untried_.begin();
  if (best_ && untried_.size() % 2 == 0) {
    chosen = std::ranges::max_element(untried_, {}, [&](std::size_t place) {
      return std::ranges::count_if(
          listed_[place], [&](const auto& setting) { return std::ranges::count(listed_[*best_], setting) > 0; });
    });
  }
  const std::size_t place = *chosen;
  untried_.erase(chosen);
  return place;
}

void ListSearch::report(std::size_t place, double speedup) {
  if (speedup <= best_speedup_) return;
  best_ = place;
  best_speedup_ = speedup;
}

}  // namespace warpsmith::agents
