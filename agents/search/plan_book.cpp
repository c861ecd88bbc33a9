#include "agents/search/plan_book.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/base/hash.hpp"

namespace warpsmith::agents {
namespace {

constexpr std::size_t most_plans_shown = 20;

/// A second opinion costs one call, and ending too soon costs the gain.
constexpr int satisfied_to_stop = 2;

}  // namespace

int Step::proposals_paid() const {
  return static_cast<int>(std::ssize(written) + std::ranges::count(calls, "coder", &ModelCall::role));
}

PlanBook::PlanBook(Ledger& ledger)
    : ledger_(ledger),
      strategy_(strategy_named(ledger.request().settings.strategy)),
      random_(derive_seed(ledger.request().seed, "parents")) {
  if (const auto stored = ledger.request().knowledge.plans(ledger.run()); !stored.empty()) restore(stored);
  speedup_at_last_gain_ = population().members.front().speedup;
}

void PlanBook::restore(const std::vector<PlanRecord>& stored) {
  random_ = Random(derive_seed(ledger_.request().seed + stored.size(), "parents"));
  const int plans_wanted = strategy_(population(), ledger_.request().settings, random_).plans_wanted;
  std::map<int, Step> open;
  for (const PlanRecord& plan : stored) {
    if (plan.state != PlanState::ended) open[plan.number] = {plan, plans_wanted};
  }
  std::vector<double> best_by;
  for (const Candidate& candidate : ledger_.candidates()) {
    best_by.push_back(std::max(best_by.empty() ? 1 : best_by.back(), candidate.speedup().value_or(Speedup{}).ratio));
    if (open.contains(candidate.plan_number)) open[candidate.plan_number].written.push_back(candidate.number);
  }
  for (const PlanRecord& plan : stored) {
    remember(plan);
    if (plan.state == PlanState::ended)
      count_ended(best_by.at(plan.result.value_or(0)), true, Plan{plan.technique}.is_none());
  }
  for (auto& [number, step] : open) {
    std::size_t replies_seen = 0;
    for (ModelCall& call : ledger_.request().knowledge.answered_calls(ledger_.run(), number)) {
      const bool is_used = call.role == "coder" && replies_seen++ < step.written.size();
      if (!is_used) step.calls.push_back(std::move(call));
    }
    ledger_.journal().count_paid_proposals(step.proposals_paid() - static_cast<int>(step.written.size()));
    unfinished_.push_back(std::move(step));
  }
  std::ranges::stable_partition(unfinished_, [](const Step& step) { return step.proposals_paid() > 0; });
}

std::optional<Step> PlanBook::take_unfinished() {
  const std::scoped_lock lock(mutex_);
  if (unfinished_.empty()) return std::nullopt;
  Step step = std::move(unfinished_.front());
  unfinished_.pop_front();
  return step;
}

Population PlanBook::population() const {
  Population now = population_of(ledger_, uses_);
  now.next_plan_number = plan_count_ + 1;
  return now;
}

void PlanBook::remember(const PlanRecord& plan) {
  if (plan.number > plan_count_) {
    plan_count_ = plan.number;
    FamilyUse& use = uses_[ledger_.lineage(plan.parent).family];
    ++use.plans;
    if (plan.mate) use.mates.insert(ledger_.lineage(*plan.mate).family);
  }
  if (plan.state != PlanState::waiting) techniques_[plan.parent].insert(plan.technique);
  latest_[plan.number] = plan;
  if (latest_.size() > most_plans_shown) latest_.erase(latest_.begin());
}

Step PlanBook::open_next() {
  const std::scoped_lock lock(mutex_);
  const Population now = population();
  std::set<int> families;
  for (const Member& member : now.members) families.insert(ledger_.lineage(member.number).family);
  std::erase_if(waiting_, [&](const auto& entry) { return !families.contains(entry.first); });
  const Move move = strategy_(now, ledger_.request().settings, random_);
  const std::optional<int> mate = move.mate ? std::optional(now.members.at(*move.mate).number) : std::nullopt;
  return {add(now.members.at(move.parent).number, mate), move.plans_wanted};
}

PlanRecord PlanBook::open(int parent, std::optional<int> mate) {
  const std::scoped_lock lock(mutex_);
  return add(parent, mate);
}

PlanRecord PlanBook::add(int parent, std::optional<int> mate) {
  const PlanRecord plan{.number = plan_count_ + 1, .parent = parent, .mate = mate};
  ledger_.request().knowledge.save_plan(ledger_.run(), plan);
  remember(plan);
  return plan;
}

void PlanBook::save(const PlanRecord& plan) {
  ledger_.request().knowledge.save_plan(ledger_.run(), plan);
  const std::scoped_lock lock(mutex_);
  remember(plan);
}

void PlanBook::close(PlanRecord& plan, bool saw_nothing) {
  plan.state = PlanState::ended;
  save(plan);
  const std::scoped_lock lock(mutex_);
  const Member fastest = population().members.front();
  count_ended(fastest.speedup, ledger_.lineage(plan.parent).family == ledger_.lineage(fastest.number).family,
              saw_nothing);
}

void PlanBook::count_ended(double best, bool is_on_the_fastest, bool saw_nothing) {
  const bool has_gained = best >= speedup_at_last_gain_ * least_gain_off_a_plateau;
  if (has_gained) speedup_at_last_gain_ = best;
  plans_without_gain_ = has_gained ? 0 : plans_without_gain_ + 1;
  if (is_on_the_fastest) times_satisfied_ = saw_nothing ? times_satisfied_ + 1 : 0;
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
  uses_[family].waiting_gain = plans.empty() ? 0 : plans.front().expected_gain;
  return plan;
}

void PlanBook::keep_waiting(int family, std::span<const Plan> plans) {
  const std::scoped_lock lock(mutex_);
  std::ranges::remove_copy_if(plans, std::back_inserter(waiting_[family]), &Plan::is_none);
  if (!waiting_[family].empty()) uses_[family].waiting_gain = waiting_[family].front().expected_gain;
}

std::vector<Tried> PlanBook::tried() const {
  const std::scoped_lock lock(mutex_);
  std::vector<Tried> rows;
  for (const auto& [number, plan] : latest_) {
    if (plan.state == PlanState::waiting) continue;
    std::string outcome = plan.state == PlanState::begun ? "being written now" : "no new file";
    if (plan.result) outcome = fmt::format("#{}, {}", *plan.result, describe_outcome(ledger_.version(*plan.result)));
    rows.push_back({plan.parent, plan.technique, outcome, plan.note});
  }
  return rows;
}

std::vector<std::string> PlanBook::techniques_behind(int number) const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> techniques;
  int steps = 0;
  for (std::optional<int> at = number; at && steps++ <= most_ancestors; at = ledger_.lineage(*at).parent) {
    if (const auto tried = techniques_.find(*at); tried != techniques_.end()) {
      std::ranges::copy(tried->second, std::back_inserter(techniques));
    }
  }
  return techniques;
}

std::optional<StopReason> PlanBook::stop_reason() const {
  const std::scoped_lock lock(mutex_);
  const int plateau = ledger_.request().settings.plateau;
  if (plateau == 0) return std::nullopt;
  if (times_satisfied_ >= satisfied_to_stop) return StopReason::planner;
  return plans_without_gain_ >= plateau ? std::optional(StopReason::plateau) : std::nullopt;
}

}  // namespace warpsmith::agents
