#include "agents/tuner/move_space.hpp"

#include <algorithm>
#include <cmath>

#include "harness/base/text.hpp"

namespace warpsmith::agents {
namespace {

using Result = MoveSpace::Result;

constexpr std::size_t most_knobs = 24;
constexpr double detour_share = 0.95;     // The search also goes on from points this close to the best...
constexpr double detour_discount = 0.15;  // ...once the best has few good moves left.
constexpr int wrong_results_to_drop = 2;

// Every loop and kernel offers hints, so a file that does not answer to them could use up any budget.
constexpr int idle_hints_to_drop = 2;
constexpr double least_effect_of_hint = 0.02;

int direction_of(int step) { return step > 0 ? 1 : -1; }
bool has_failed(Result result) { return result == Result::refused || result == Result::wrong; }
bool was_timed(Result result) { return result == Result::won || result == Result::tied || result == Result::lost; }

/// The same for every file, so that lessons about it add up.
std::string general_name(const Knob& knob) {
  switch (knob.kind) {
    case Knob::Kind::block_size:
      return "the block size";
    case Knob::Kind::grid_size:
      return "the grid size";
    case Knob::Kind::unrolling:
      return "unrolling";
    case Knob::Kind::launch_bounds:
      return "the launch bounds";
    default:
      return knob.name;
  }
}

}  // namespace

MoveSpace::MoveSpace(Knobs knobs, std::uint64_t seed) : knobs_(std::move(knobs)) {
  for (std::size_t i = 0; i < knobs_.list.size(); ++i) {
    const Knob& own = knobs_.list[i];
    const bool is_uncalled_for = own.is_hint() && own.value == Knob::none && own.promise == 0;
    if (own.values.size() > 1 && !is_uncalled_for) axes_.push_back({i});
  }
  if (axes_.size() > most_knobs) {
    std::ranges::stable_sort(axes_, std::greater(), [&](const Axis& axis) { return knobs_.list[axis.knob].promise; });
    axes_.resize(most_knobs);
    std::ranges::sort(axes_, {}, &Axis::knob);
  }
  Point start;
  for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
    const std::vector<std::int64_t>& values = knob(axis).values;
    start.push_back(static_cast<int>(std::ranges::find(values, knob(axis).value) - values.begin()));
    // The values are in order, and each step counts as a doubling.
    Dimension& dimension = dimensions_.emplace_back();
    for (int place = 0; place < std::ssize(values); ++place) dimension.push_back(std::ldexp(1, place));
  }
  (void)number_of(start);
  add_moves(seed);
}

void MoveSpace::add_moves(std::uint64_t seed) {
  Random random(seed);
  const auto add = [&](const Move& move) { moves_.try_emplace(move, History{0.05 * random.uniform()}); };
  for (const int step : {1, -1}) {
    for (std::size_t i = 0; i < axes_.size(); ++i) {
      for (const int length : {1, 2, 3}) add({{i, step * length}});
      if (knob(i).is_hint()) continue;
      Move equals;
      for (std::size_t j = 0; j < axes_.size(); ++j) {
        if (knob(j).is_hint()) continue;
        if (knob(j).value == knob(i).value) equals[j] = step;
        if (j <= i) continue;
        add({{i, step}, {j, step}});
        add({{i, step}, {j, -step}});
      }
      add(equals);
    }
  }
}

std::size_t MoveSpace::number_of(const Point& point) {
  const auto [found, is_new] = numbers_.try_emplace(point, points_.size());
  if (is_new) points_.push_back(&found->first);
  return found->second;
}

Knobs::Values MoveSpace::values_at(const Point& point) const {
  Knobs::Values values = knobs_.own_values();
  for (std::size_t axis = 0; axis < point.size(); ++axis) values[axes_[axis].knob] = knob(axis).values[point[axis]];
  return values;
}

std::string MoveSpace::source_at(std::size_t number) const { return knobs_.source_with(values_at(point(number))); }

MoveSpace::Move MoveSpace::move_between(std::size_t from, std::size_t to) const {
  Move move;
  for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
    if (const int step = point(to)[axis] - point(from)[axis]; step != 0) move[axis] = step;
  }
  return move;
}

std::vector<KnobChange> MoveSpace::changes(std::size_t from, std::size_t to) const {
  std::vector<KnobChange> changes;
  for (const auto& [axis, step] : move_between(from, to)) {
    const std::vector<std::int64_t>& values = knob(axis).values;
    changes.push_back({knob(axis).name, value_text(values[point(from)[axis]]), value_text(values[point(to)[axis]])});
  }
  return changes;
}

std::string MoveSpace::technique(std::size_t from, std::size_t to) const {
  std::vector<std::string> parts;
  for (const auto& [axis, step] : move_between(from, to)) {
    parts.push_back((step > 0 ? "raise " : "lower ") + general_name(knob(axis)));
  }
  return join(parts, ", ");
}

bool MoveSpace::is_dropped(const Move& move) const {
  return std::ranges::any_of(move, [&](const auto& part) {
    const Axis& axis = axes_[part.first];
    const auto idle = idle_hints_.find(knob(part.first).kind);
    if (idle != idle_hints_.end() && idle->second >= idle_hints_to_drop) return true;
    const int wrong = move.size() == 1 ? axis.wrong_alone : axis.wrong_in_company;
    return (!axis.ever_correct && wrong >= wrong_results_to_drop) ||
           last_of({{part.first, direction_of(part.second)}}) == Result::no_effect;
  });
}

bool MoveSpace::are_related(const Move& move) const {
  const Knob& first = knob(move.begin()->first);
  const Knob& last = knob(move.rbegin()->first);
  return first.value == last.value ||
         std::ranges::any_of(first.lines_used, [&](int line) { return last.lines_used.contains(line); });
}

// In falling order: a move that just won; knobs that failed alone, moved together; a likely knob's first step; a
// longer step over a plateau; related pairs; the rest.
double MoveSpace::promise(const Move& move) const {
  if (is_dropped(move)) return 0;
  Move back = move;
  for (auto& [axis, step] : back) step = -step;
  const Result last = last_of(move);
  if (last == Result::won) return 3;
  if (has_failed(last) || last_of(back) == Result::won) return 0.05;
  if (last != Result::untried) return last == Result::lost ? 0.25 : 0.35;
  return move.size() == 1 ? promise_alone(move.begin()->first, move.begin()->second) : promise_together(move);
}

double MoveSpace::promise_alone(std::size_t axis, int step) const {
  const Knob& own = knob(axis);
  const auto idle = idle_hints_.find(own.kind);
  const double likely = (0.2 + 1.2 * own.promise) / (1 + (idle == idle_hints_.end() ? 0 : idle->second));
  const int direction = direction_of(step);
  if (step != direction) {
    const Result shorter = last_of({{axis, step - direction}});
    if (shorter == Result::tied) return 0.6 * likely;
    return shorter == Result::won || shorter == Result::lost ? 0.1 * likely : 0;
  }
  if (axes_[axis].wrong_alone > 0 && !axes_[axis].ever_correct) return 0.25 * likely;
  const Result back = last_of({{axis, -step}});
  if (back == Result::lost) return 1.25 * likely;
  return likely * (back == Result::awaited ? 0.6 : 1) * (step == own.lean ? 1 : 0.75);
}

double MoveSpace::promise_together(const Move& move) const {
  std::size_t failed = 0;
  std::size_t proven = 0;
  double least = 1;
  for (const auto& [axis, step] : move) {
    if (has_failed(last_of({{axis, step}})) || axes_[axis].wrong_alone > 0) ++failed;
    if (axes_[axis].ever_correct) ++proven;
    least = std::min(least, axes_[axis].ever_correct ? 1 : 0.2 + knob(axis).promise);
  }
  const bool same_way = move.begin()->second == move.rbegin()->second;
  const double extra = (same_way ? 0.2 : 0) + (move.size() > 2 ? 0.1 : 0);
  const bool related = are_related(move);
  if (failed == move.size() && proven == 0) return (related ? 1.6 : 1.2) + extra;
  if (failed > 0) return related ? (proven == 0 ? 1.0 : 0.55) + extra : 0.15 * least;
  // Two knobs at once teach little until each is known to be free.
  return ((related ? 0.5 : 0.3) + extra) * least * (proven == move.size() ? 1 : 0.5);
}

std::optional<Point> MoveSpace::destination(Point point, const Move& move) const {
  for (const auto& [axis, step] : move) {
    point[axis] += step;
    if (point[axis] < 0 || point[axis] >= std::ssize(dimensions_[axis])) return std::nullopt;
  }
  return knobs_.are_plausible(values_at(point)) ? std::optional(point) : std::nullopt;
}

std::vector<Space::Offer> MoveSpace::around(std::size_t number) {
  const auto gain = gains_.find(number);
  if (gain == gains_.end() || gain->second < detour_share * best_gain_) return {};
  std::vector<Offer> offers;
  for (const auto& [move, history] : moves_) {
    const double own = promise(move) * (1 + history.luck) * (gain->second == best_gain_ ? 1 : detour_discount);
    if (const auto to = own > 0 ? destination(point(number), move) : std::nullopt)
      offers.push_back({number_of(*to), own});
  }
  return offers;
}

void MoveSpace::record(std::size_t from, std::size_t to, Result result, double gain) {
  const Move move = move_between(from, to);
  moves_.at(move).last = result;
  const bool is_slight = knob(move.begin()->first).is_hint() && was_timed(result) &&
                         std::abs(gain / gains_.at(from) - 1) < least_effect_of_hint;
  for (const auto& [place, step] : move) {
    Axis& axis = axes_[place];
    if (was_timed(result)) {
      axis.ever_correct |= move.size() == 1;
      axis.wrong_in_company = 0;
    }
    if (result == Result::wrong) ++(move.size() == 1 ? axis.wrong_alone : axis.wrong_in_company);
    if (!knob(place).is_hint()) continue;
    if (result == Result::no_effect || is_slight) {
      ++idle_hints_[knob(place).kind];
    } else if (result == Result::won) {
      idle_hints_.erase(knob(place).kind);
    }
  }
  // To go on from a hint that hardly matters would only repeat the moves around its parent.
  if (!was_timed(result) || is_slight) return;
  // A tie is no better than the simpler file that it came from.
  gains_[to] = result == Result::tied ? std::nextafter(gains_.at(from), 0) : gain;
  best_gain_ = std::max(best_gain_, gains_[to]);
}

std::set<std::string> MoveSpace::fixed_names() const {
  std::set<std::string> names;
  for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
    const bool has_moved =
        std::ranges::any_of(gains_, [&](const auto& correct) { return point(correct.first)[axis] != point(0)[axis]; });
    if (axes_[axis].wrong_alone > 0 && !has_moved) names.insert(knob(axis).name);
  }
  return names;
}

}  // namespace warpsmith::agents
