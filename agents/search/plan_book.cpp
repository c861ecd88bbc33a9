#include "agents/search/plan_book.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "agents/search/population.hpp"
#include "harness/base/hash.hpp"

namespace warpsmith::agents {
namespace {

constexpr std::size_t most_plans_shown = 20;
constexpr double least_gain_off_a_plateau = 1.02;

/// A second opinion costs one call, and ending too soon costs the gain.
constexpr int satisfied_to_stop = 2;

}  // namespace

PlanBook::PlanBook(Ledger& ledger)
    : ledger_(ledger),
      strategy_(strategy_named(ledger.request().settings.strategy)),
      random_(derive_seed(ledger.request().seed, "parents")),
      speedup_at_last_gain_(population().members.front().speedup) {}

Population PlanBook::population() const {
  std::map<int, double> gains;
  for (const auto& [family, plans] : waiting_) {
    if (!plans.empty()) gains[family] = plans.front().expected_gain;
  }
  return population_of(ledger_, plans_, gains);
}

Step PlanBook::open_next() {
  const std::scoped_lock lock(mutex_);
  const Population now = population();
  const Move move = strategy_(now, ledger_.request().settings, random_);
  const std::optional<int> mate = move.mate ? std::optional(now.members.at(*move.mate).number) : std::nullopt;
  return {add(now.members.at(move.parent).number, mate), move.plans_wanted};
}

PlanRecord PlanBook::open(int parent, std::optional<int> mate) {
  const std::scoped_lock lock(mutex_);
  return add(parent, mate);
}

PlanRecord PlanBook::add(int parent, std::optional<int> mate) {
  const PlanRecord plan{.number = static_cast<int>(plans_.size()) + 1, .parent = parent, .mate = mate};
  ledger_.request().knowledge.save_plan(ledger_.run(), plan);
  return plans_.emplace_back(plan);
}

void PlanBook::save(const PlanRecord& plan) {
  ledger_.request().knowledge.save_plan(ledger_.run(), plan);
  const std::scoped_lock lock(mutex_);
  plans_.at(plan.number - 1) = plan;
}

void PlanBook::close(PlanRecord& plan, bool saw_nothing) {
  plan.state = PlanState::ended;
  save(plan);
  const std::scoped_lock lock(mutex_);
  const Member fastest = population().members.front();
  const bool has_gained = fastest.speedup >= speedup_at_last_gain_ * least_gain_off_a_plateau;
  if (has_gained) speedup_at_last_gain_ = fastest.speedup;
  plans_without_gain_ = has_gained ? 0 : plans_without_gain_ + 1;
  if (ledger_.version(plan.parent).family == ledger_.version(fastest.number).family) {
    times_satisfied_ = saw_nothing ? times_satisfied_ + 1 : 0;
  }
  const int plateau = ledger_.request().settings.plateau;
  if (stop_reason_ || plateau == 0) return;
  if (plans_without_gain_ >= plateau) stop_reason_ = StopReason::plateau;
  if (times_satisfied_ >= satisfied_to_stop) stop_reason_ = StopReason::planner;
}

std::unique_lock<std::mutex> PlanBook::take_turn(int family) {
  std::unique_lock lock(mutex_);
  std::mutex& turn = turns_[family];
  lock.unlock();
  return std::unique_lock(turn);
}

std::optional<Plan> PlanBook::take_waiting(int family) {
  const std::scoped_lock lock(mutex_);
  std::deque<Plan>& plans = waiting_[family];
  if (plans.empty()) return std::nullopt;
  Plan plan = std::move(plans.front());
  plans.pop_front();
  return plan;
}

void PlanBook::keep_waiting(int family, std::span<const Plan> plans) {
  const std::scoped_lock lock(mutex_);
  std::ranges::remove_copy_if(plans, std::back_inserter(waiting_[family]), &Plan::is_none);
}

std::vector<Tried> PlanBook::tried() const {
  const std::scoped_lock lock(mutex_);
  std::vector<Tried> rows;
  for (const PlanRecord& plan : std::span(plans_).last(std::min(plans_.size(), most_plans_shown))) {
    if (plan.state == PlanState::waiting) continue;
    std::string outcome = plan.state == PlanState::begun ? "being written now" : "no new file";
    if (plan.result) outcome = fmt::format("#{}, {}", *plan.result, describe_outcome(ledger_.version(*plan.result)));
    rows.push_back({plan.parent, plan.technique, outcome, plan.note});
  }
  return rows;
}

std::vector<std::string> PlanBook::techniques_behind(int number) const {
  std::vector<std::optional<int>> parents;
  ledger_.visit([&](const Version& version) { parents.push_back(version.parent); });
  std::set<int> line;
  for (std::optional<int> at = number; at; at = parents.at(*at)) line.insert(*at);
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> techniques;
  for (const PlanRecord& plan : plans_) {
    if (plan.state != PlanState::waiting && line.contains(plan.parent)) techniques.push_back(plan.technique);
  }
  return techniques;
}

std::optional<StopReason> PlanBook::stop_reason() const {
  const std::scoped_lock lock(mutex_);
  return stop_reason_;
}

}  // namespace warpsmith::agents
