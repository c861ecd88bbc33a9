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

constexpr std::array<std::pair<std::string_view, Strategy>, 5> strategies{{
    {"evolve", evolve_on_islands},
    {"refine", refine_fastest},
    {"beam", widen_beam},
    {"tree", search_tree},
    {"sample", sample_anew},
}};

}  // namespace

std::size_t Population::baseline() const {
  return std::ranges::find_if(members, [](const Member& member) { return !member.parent; }) - members.begin();
}

Strategy strategy_named(std::string_view name) {
  std::vector<std::string> known;
  for (const auto& [own_name, strategy] : strategies) {
    if (lower_case(name) == own_name) return strategy;
    known.emplace_back(own_name);
  }
  throw InputError(fmt::format("unknown strategy `{}`; {}", name, suggestion(name, known)));
}

}  // namespace warpsmith::agents
