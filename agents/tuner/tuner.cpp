#include "agents/tuner/tuner.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/base/random.hpp"
#include "harness/base/text.hpp"

namespace warpsmith::agents {
namespace {

constexpr std::size_t most_constants = 24;
constexpr double least_change = 1.002;    // A smaller ratio between two points is a tie.
constexpr double detour_share = 0.95;     // The search also goes on from points this close to the best...
constexpr double detour_discount = 0.15;  // ...once the best has few good moves left.
constexpr int wrong_results_to_drop = 2;

/// A limit of the device or a static_assert rejects one value. These say that the constant means something.
bool is_wrong_answer(Verdict verdict) {
  return verdict != Verdict::correct && verdict != Verdict::compile_error && verdict != Verdict::launch_error &&
         verdict != Verdict::timeout && verdict != Verdict::unsupported;
}

int direction_of(int step) { return step > 0 ? 1 : -1; }

}  // namespace

Tuner::Tuner(std::string text, const Candidate& start, std::span<const std::string> compile_flags, std::uint64_t seed,
             std::span<const Configuration> listed)
    : text_(std::move(text)),
      constants_(find_constants(text_, compile_flags)),
      best_(start.number),
      compile_flags_(compile_flags.begin(), compile_flags.end()) {
  if (!listed.empty()) list_.emplace(listed, seed);
  if (constants_.size() > most_constants) {
    std::ranges::stable_sort(constants_, std::greater<>(), promise_of);
    constants_.resize(most_constants);
  }
  Point point;
  for (const Constant& constant : constants_) {
    const std::vector<std::int64_t>& values = knobs_.emplace_back(Knob{sensible_values(constant)}).values;
    point.push_back(static_cast<int>(std::ranges::find(values, constant.value) - values.begin()));
  }
  seen_.insert(point);
  correct_[best_] = {point, start.speedup().value_or(Speedup{}).ratio,
                     start.evaluation ? start.evaluation->code_hash : ""};
  add_moves(seed);
}

void Tuner::add_moves(std::uint64_t seed) {
  Random random(seed);
  const auto add = [&](const Steps& steps) {
    if (move_with_.emplace(steps, moves_.size()).second) moves_.push_back({steps, 0.05 * random.uniform()});
  };
  for (const int step : {1, -1}) {
    for (std::size_t i = 0; i < constants_.size(); ++i) {
      for (const int length : {1, 2, 3}) add({{i, step * length}});
      Steps equals;
      for (std::size_t j = 0; j < constants_.size(); ++j) {
        if (constants_[j].value == constants_[i].value) equals[j] = step;
        if (j <= i) continue;
        add({{i, step}, {j, step}});
        add({{i, step}, {j, -step}});
      }
      add(equals);
    }
  }
}

Tuner::Result Tuner::last_of(const Steps& steps) const { return moves_[move_with_.at(steps)].last; }

bool Tuner::is_dropped(const Move& move) const {
  return std::ranges::any_of(move.steps, [&](const auto& part) {
    const Knob& knob = knobs_[part.first];
    const int wrong = move.steps.size() == 1 ? knob.wrong_alone : knob.wrong_in_company;
    return (!knob.ever_correct && wrong >= wrong_results_to_drop) ||
           last_of({{part.first, direction_of(part.second)}}) == Result::no_effect;
  });
}

bool Tuner::are_related(const Steps& steps) const {
  const Constant& first = constants_[steps.begin()->first];
  const Constant& last = constants_[steps.rbegin()->first];
  return first.value == last.value ||
         std::ranges::any_of(first.lines_used, [&](int line) { return last.lines_used.contains(line); });
}

// In falling order: a move that just won; constants that failed alone, moved together; each constant's first step;
// a longer step over a plateau; related pairs; the rest.
double Tuner::promise(const Move& move) const {
  if (is_dropped(move)) return 0;
  Steps back = move.steps;
  for (auto& [constant, step] : back) step = -step;
  if (move.last == Result::won) return 3;
  if (move.last == Result::failed || last_of(back) == Result::won) return 0.05;
  if (move.last != Result::untried) return move.last == Result::lost ? 0.25 : 0.35;
  const auto [constant, step] = *move.steps.begin();
  return move.steps.size() == 1 ? promise_alone(constant, step) : promise_together(move.steps);
}

double Tuner::promise_alone(std::size_t constant, int step) const {
  const int direction = direction_of(step);
  if (step != direction) {
    const Result shorter = last_of({{constant, step - direction}});
    if (shorter == Result::tied) return 0.8;
    return shorter == Result::won || shorter == Result::lost ? 0.1 : 0;
  }
  const Knob& knob = knobs_[constant];
  if (knob.wrong_alone > 0 && !knob.ever_correct) return 0.3;
  const Result back = last_of({{constant, -step}});
  const double by_name = 0.6 + 0.8 * promise_of(constants_[constant]) + (step > 0 ? 0.1 : 0);
  if (back == Result::awaited) return by_name - 0.4;
  return back == Result::lost ? by_name + 0.3 : by_name;
}

double Tuner::promise_together(const Steps& steps) const {
  std::size_t failed = 0;
  std::size_t proven = 0;
  for (const auto& [constant, step] : steps) {
    if (last_of({{constant, step}}) == Result::failed || knobs_[constant].wrong_alone > 0) ++failed;
    if (knobs_[constant].ever_correct) ++proven;
  }
  const bool same_way = steps.begin()->second == steps.rbegin()->second;
  const double extra = (same_way ? 0.2 : 0) + 0.1 * static_cast<double>(std::min<std::size_t>(steps.size() - 2, 1));
  const bool related = are_related(steps);
  if (failed == steps.size() && proven == 0) return (related ? 1.6 : 1.2) + extra;
  if (failed > 0) return related ? (proven == 0 ? 1.0 : 0.55) + extra : 0.15;
  return (related ? 0.5 : 0.3) + extra;
}

std::optional<Tuner::Point> Tuner::destination(const Point& from, const Move& move) const {
  Point point = from;
  for (const auto& [constant, step] : move.steps) {
    point[constant] += step;
    if (point[constant] < 0 || point[constant] >= std::ssize(knobs_[constant].values)) return std::nullopt;
  }
  return seen_.contains(point) ? std::nullopt : std::optional(point);
}

Tuner::Proposal Tuner::proposal_for(int parent, std::size_t move, const Point& point) const {
  std::vector<std::int64_t> values;
  values.reserve(point.size());
  for (std::size_t i = 0; i < point.size(); ++i) values.push_back(knobs_[i].values[point[i]]);
  std::vector<std::string> changes;
  std::vector<std::string> techniques;
  for (const auto& [i, step] : moves_[move].steps) {
    changes.push_back(fmt::format("{} {} → {}", constants_[i].name, knobs_[i].values[point[i] - step], values[i]));
    techniques.push_back((step > 0 ? "raise " : "lower ") + constants_[i].name);
  }
  return {with_values(text_, constants_, values), join(changes, ", "), join(techniques, ", "), parent, point, move};
}

std::optional<Tuner::Proposal> Tuner::propose_listed() {
  const std::optional<std::size_t> place = list_->next();
  if (!place) return std::nullopt;
  const Configuration& settings = list_->at(*place);
  const std::string change = configuration_text(settings);
  return Proposal{configured(text_, settings, compile_flags_), change, "set " + change, best_, {}, *place};
}

std::optional<Tuner::Proposal> Tuner::propose() {
  if (list_) return propose_listed();
  Proposal chosen;
  double highest = 0;
  for (std::size_t move = 0; move < moves_.size(); ++move) {
    const double own = promise(moves_[move]);
    for (const auto& [candidate, from] : correct_) {
      if (own == 0 || from.speedup < detour_share * correct_.at(best_).speedup) continue;
      const double score = (own + moves_[move].luck) * (candidate == best_ ? 1 : detour_discount);
      if (score <= highest) continue;
      if (const auto point = destination(from.point, moves_[move])) {
        highest = score;
        chosen = {.parent = candidate, .point = *point, .move = move};
      }
    }
  }
  if (highest == 0) return std::nullopt;
  seen_.insert(chosen.point);
  moves_[chosen.move].last = Result::awaited;
  return proposal_for(chosen.parent, chosen.move, chosen.point);
}

void Tuner::report(const Proposal& proposal, const Candidate& judged) {
  if (list_) return list_->report(proposal.move, judged.speedup() ? judged.speedup()->ratio : 0);
  Move& move = moves_[proposal.move];
  if (!judged.evaluation) {
    move.last = Result::no_effect;
    return;
  }
  const std::optional<Speedup> speedup = judged.speedup();
  for (const auto& [constant, step] : move.steps) {
    Knob& knob = knobs_[constant];
    if (speedup && move.steps.size() == 1) knob.ever_correct = true;
    if (speedup) knob.wrong_in_company = 0;
    if (is_wrong_answer(judged.evaluation->verdict()))
      ++(move.steps.size() == 1 ? knob.wrong_alone : knob.wrong_in_company);
  }
  const CorrectPoint& parent = correct_.at(proposal.parent);
  const std::string& code_hash = judged.evaluation->code_hash;
  if (!speedup || (!code_hash.empty() && code_hash == parent.code_hash)) {
    move.last = speedup ? Result::no_effect : Result::failed;
    return;
  }
  const double gain = speedup->ratio / parent.speedup;
  move.last = gain > least_change ? Result::won : (gain * least_change < 1 ? Result::lost : Result::tied);
  correct_[judged.number] = {proposal.point, speedup->ratio, code_hash};
  if (speedup->ratio > correct_.at(best_).speedup * least_change) best_ = judged.number;
}

}  // namespace warpsmith::agents
