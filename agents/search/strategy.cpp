#include "agents/search/strategy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "harness/base/error.hpp"
#include "harness/base/text.hpp"

namespace warpsmith::agents {
namespace {

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

/// Always the fastest.
class Refine : public Strategy {
 public:
  std::size_t choose(std::span<const Member> /*population*/, Random& /*random*/) override { return 0; }
};

/// Draws by ShinkaEvolve's weight: high for the faster half, and falling with each child that a member has had.
class Evolve : public Strategy {
 public:
  std::size_t choose(std::span<const Member> population, Random& random) override {
    constexpr double sharpness = 10;
    std::vector<double> values;
    for (const Member& member : population) values.push_back(member.speedup);
    const double middle = median(values);
    for (double& value : values) value = std::abs(value - middle);
    const double spread = std::max(median(values), 1e-6);

    std::vector<double> running_total;
    double total = 0;
    for (const Member& member : population) {
      total += 1 / (1 + std::exp(-sharpness * (member.speedup - middle) / spread)) / (1 + member.children);
      running_total.push_back(total);
    }
    return std::ranges::lower_bound(running_total, random.uniform() * total) - running_total.begin();
  }
};

template <class Kind>
std::unique_ptr<Strategy> make() {
  return std::make_unique<Kind>();
}

constexpr std::array strategies{std::pair{"evolve", &make<Evolve>}, std::pair{"refine", &make<Refine>}};

}  // namespace

std::unique_ptr<Strategy> make_strategy(std::string_view name) {
  std::vector<std::string> known;
  for (const auto& [own_name, maker] : strategies) {
    if (lower_case(name) == own_name) return maker();
    known.emplace_back(own_name);
  }
  throw InputError(fmt::format("unknown strategy `{}`; {}", name, suggestion(name, known)));
}

}  // namespace warpsmith::agents
