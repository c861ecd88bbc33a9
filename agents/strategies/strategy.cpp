#include "agents/strategies/strategy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "agents/search/settings.hpp"
#include "harness/base/error.hpp"
#include "harness/base/text.hpp"

namespace warpsmith::agents {
namespace {

Move sample_anew(const Population& population, const SearchSettings& /*settings*/, Random& /*random*/) {
  return {.parent = population.baseline(), .plans_wanted = 0};
}

Move refine_fastest(const Population& /*population*/, const SearchSettings& /*settings*/, Random& /*random*/) {
  return {};
}

/// The beam is the fastest few at this moment, so that no move waits for a generation to end.
Move widen_beam(const Population& population, const SearchSettings& settings, Random& /*random*/) {
  const auto& members = population.members;
  const auto end = members.begin() + std::min<std::ptrdiff_t>(settings.beam_width, std::ssize(members));
  const auto least_tried = std::ranges::min_element(members.begin(), end, {}, &Member::plans);
  return {.parent = static_cast<std::size_t>(least_tried - members.begin()), .plans_wanted = 2};
}

struct NamedStrategy {
  std::string_view name;
  Strategy pick;
  std::string_view summary;  ///< Of the parent that it picks, for the help text.
};

constexpr std::array strategies{
    NamedStrategy{"evolve", evolve_on_islands, "a draw from the fastest of each design"},
    NamedStrategy{"refine", refine_fastest, "the fastest"},
    NamedStrategy{"beam", widen_beam, "the least tried of the fastest few"},
    NamedStrategy{"tree", search_tree, "by Monte Carlo tree search"},
    NamedStrategy{"sample", sample_anew, "the baseline, with no plan"},
};

}  // namespace

std::size_t Population::baseline() const {
  return std::ranges::find_if(members, [](const Member& member) { return !member.parent; }) - members.begin();
}

std::vector<std::string> strategy_names() {
  std::vector<std::string> names(strategies.size());
  std::ranges::transform(strategies, names.begin(), &NamedStrategy::name);
  return names;
}

std::string describe_strategies() {
  std::vector<std::string> parts;
  parts.reserve(strategies.size());
  for (const NamedStrategy& strategy : strategies) {
    const bool is_default = strategy.name == SearchSettings().strategy;
    parts.push_back(fmt::format("{} ({}{})", strategy.name, is_default ? "default: " : "", strategy.summary));
  }
  return join(parts, ", ");
}

Strategy strategy_named(std::string_view name) {
  const auto* found = std::ranges::find(strategies, lower_case(name), &NamedStrategy::name);
  if (found != strategies.end()) return found->pick;
  throw InputError(fmt::format("unknown strategy `{}`; {}", name, suggestion(name, strategy_names())));
}

}  // namespace warpsmith::agents
