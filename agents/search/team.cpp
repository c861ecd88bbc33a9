#include "agents/search/team.hpp"

#include <algorithm>

#include "agents/search/learning.hpp"
#include "harness/base/hash.hpp"
#include "harness/base/text.hpp"

namespace warpsmith::agents {
namespace {

constexpr int lessons_for_coder = 2;

/// A second opinion costs one call, and ending too soon costs the gain.
constexpr int satisfied_to_stop = 2;

bool is_truncated(const llm::Reply& reply) { return reply.outcome == llm::Outcome::truncated; }

}  // namespace

Team::Team(Ledger& ledger, ModelLine& line, const Evaluation& baseline)
    : ledger_(ledger),
      line_(line),
      prompts_(ledger.request().task, baseline, ledger.slice().names_used_outside()),
      reader_(ledger.request().task.call),
      playbook_(load_playbook()),
      strategy_(make_strategy(ledger.request().settings.strategy)),
      random_(derive_seed(ledger.request().seed, "parents")) {}

void Team::work(const std::stop_token& stop) {
  while (can_go_on(stop) && ledger_.claim_proposal()) attempt_plan(stop);
}

bool Team::can_go_on(const std::stop_token& stop) {
  const std::scoped_lock lock(mutex_);
  return !stop.stop_requested() && times_satisfied_ < satisfied_to_stop &&
         (!line_.closed_by() || !spare_files_.empty());
}

std::optional<StopReason> Team::closed_by() {
  const std::scoped_lock lock(mutex_);
  return times_satisfied_ >= satisfied_to_stop ? StopReason::planner : line_.closed_by();
}

bool Team::is_satisfied(const Attempt& attempt) {
  const bool has_no_plan = lower_case(attempt.plan.technique) == "none";
  const int fastest = without_ties(ledger_.fastest(ledger_.request().settings.population, 1)).front().number;
  const std::scoped_lock lock(mutex_);
  if (times_satisfied_ < satisfied_to_stop && attempt.parent.number == fastest) {
    times_satisfied_ = has_no_plan ? times_satisfied_ + 1 : 0;
  }
  return has_no_plan;
}

Version Team::choose_parent() {
  std::vector<Version> population = without_ties(ledger_.fastest(ledger_.request().settings.population, 1));
  const std::scoped_lock lock(mutex_);
  std::vector<Member> members;
  members.reserve(population.size());
  for (const Version& version : population) {
    members.push_back({version.speedup().value_or(Speedup{}).ratio, children_[version.family]});
  }
  Version& parent = population.at(strategy_->choose(members, random_));
  ++children_[parent.family];
  return std::move(parent);
}

std::vector<Lesson> Team::recall(LessonKind kind, const Version& version, int limit) const {
  const SearchRequest& request = ledger_.request();
  return request.knowledge.recall(ledger_.run(), kind, situation_of(ledger_, version),
                                  std::min(limit, request.settings.lessons));
}

Plan Team::make_plan(const Version& parent, const std::stop_token& stop) {
  const Situation situation = situation_of(ledger_, parent);
  const DeviceName device = parent.evaluation ? parent.evaluation->device : DeviceName{};
  std::vector<Technique> techniques = playbook_;
  std::erase_if(techniques,
                [&](const Technique& one) { return !one.fits(situation.bottleneck, situation.dtype, device); });
  const std::vector<Lesson> lessons = recall(LessonKind::speed, parent, ledger_.request().settings.lessons);

  const std::vector<Candidate> candidates = ledger_.candidates();
  std::unique_lock lock(mutex_);
  const llm::Prompt prompt = prompts_.planner(parent, tried_, candidates, lessons, techniques);
  lock.unlock();
  const llm::Reply reply = line_.ask(prompt, parent.number, stop).value_or(llm::Reply{});
  keep_spare_file(reply, parent);
  return reader_.plan_in(reply.text, playbook_);
}

void Team::attempt_plan(const std::stop_token& stop) {
  Attempt attempt{.parent = ledger_.with_full_counters(choose_parent().number, stop)};
  std::size_t place = 0;
  {
    std::unique_lock lock(mutex_);
    std::mutex& planning = planning_[attempt.parent.family];
    lock.unlock();
    const std::scoped_lock turn(planning);
    attempt.plan = make_plan(attempt.parent, stop);
    lock.lock();
    place = tried_.size();
    tried_.push_back({attempt.parent.number, attempt.plan.technique});
  }
  const auto report = [&](const std::string& outcome, const std::string& note) {
    const std::scoped_lock lock(mutex_);
    tried_[place].outcome = outcome;
    tried_[place].note = note;
  };

  if (is_satisfied(attempt)) {
    ledger_.journal().return_proposal();
    return report("the planner saw nothing worth changing", attempt.plan.text);
  }
  const std::optional<Version> last = write_until_correct(attempt, stop);
  if (!last) return report("the coder gave no new file", "");
  learn_from_change(ledger_, attempt.plan.technique, attempt.parent, *last);
  const std::string outcome = "#" + std::to_string(last->number) + ", " + describe_outcome(*last);
  report(outcome, attempt.diagnosis);
  const std::string advice = last->speedup() ? ask_verifier(attempt, *last, stop) : attempt.diagnosis;
  ledger_.request().knowledge.add_advice(ledger_.run(), last->number, LessonKind::speed, advice);
  report(outcome, advice);
}

std::optional<Version> Team::write_until_correct(Attempt& attempt, const std::stop_token& stop) {
  attempt.lessons = recall(LessonKind::speed, attempt.parent, ledger_.request().settings.lessons);
  std::erase_if(attempt.lessons, [&](const Lesson& lesson) {
    return lower_case(lesson.technique) != lower_case(attempt.plan.technique);
  });
  std::optional<Version> last;
  for (int repairs_left = ledger_.request().settings.repairs;; --repairs_left) {
    const std::optional<Version> proposal = propose(attempt, stop);
    if (!proposal) return last;
    const bool is_new = proposal->state == CandidateState::pending;
    if (is_new) {
      const std::optional<Evaluation> evaluation = ledger_.evaluate(*proposal, stop);
      if (!evaluation) return last;
      last = ledger_.settle(proposal->number, *evaluation);
      if (attempt.broken) learn_from_repair(ledger_, *attempt.broken, *last);
      if (!evaluation->finding) return last;
    }
    if (repairs_left == 0 || !can_go_on(stop) || !ledger_.claim_proposal()) return last;
    attempt.complaint = proposal->note;
    if (is_new && last) prepare_repair(attempt, *last, stop);
  }
}

std::optional<Version> Team::propose(const Attempt& attempt, const std::stop_token& stop) {
  const Version& shown = attempt.broken ? *attempt.broken : attempt.parent;
  const std::optional<llm::Reply> reply = line_.ask(prompts_.coder(attempt), shown.number, stop);
  std::optional<std::string> file =
      reply ? reader_.file_in(reply->text, shown.text, is_truncated(*reply)) : std::nullopt;
  if ((!file || ledger_.has_seen(*file)) && !stop.stop_requested()) {
    if (std::optional<std::string> spare = take_spare_file()) file = std::move(spare);
  }
  Candidate draft{.parent = shown.number,
                  .origin = attempt.broken ? Origin::repair : Origin::coder,
                  .change = attempt.plan.technique,
                  .plan = attempt.plan.text};
  if (!file) {
    if (!reply) return std::nullopt;
    draft.state = CandidateState::unusable;
    draft.note = complaint_about(is_truncated(*reply));
  }
  return ledger_.add(std::move(draft), file.value_or(""));
}

void Team::prepare_repair(Attempt& attempt, const Version& broken, const std::stop_token& stop) {
  // A compiler's message, a rule, or the name of what the harness lacks, needs no paid explanation.
  const Verdict verdict = broken.evaluation ? broken.evaluation->verdict() : Verdict::unsupported;
  const bool is_plain =
      verdict == Verdict::compile_error || verdict == Verdict::rule_violation || verdict == Verdict::unsupported;
  attempt.diagnosis = is_plain ? "" : ask_verifier(attempt, broken, stop);
  attempt.lessons = recall(LessonKind::repair, broken, lessons_for_coder);
  attempt.broken = broken;
}

std::string Team::ask_verifier(const Attempt& attempt, const Version& judged, const std::stop_token& stop) {
  const std::optional<llm::Reply> reply = line_.ask(prompts_.verifier(attempt, judged), judged.number, stop);
  if (!reply) return {};
  keep_spare_file(*reply, judged);
  std::string note = reader_.prose_in(reply->text);
  ledger_.set_note(judged.number, note);
  return note;
}

void Team::keep_spare_file(const llm::Reply& reply, const Version& shown) {
  std::optional<std::string> file = reader_.file_in(reply.text, shown.text, is_truncated(reply));
  if (!file || !reader_.is_whole_file(*file)) return;
  const std::scoped_lock lock(mutex_);
  spare_files_.push_back(std::move(*file));
}

std::optional<std::string> Team::take_spare_file() {
  const std::scoped_lock lock(mutex_);
  while (!spare_files_.empty()) {
    std::string file = std::move(spare_files_.back());
    spare_files_.pop_back();
    if (!ledger_.has_seen(file)) return file;
  }
  return std::nullopt;
}

}  // namespace warpsmith::agents
