#include "agents/search/team.hpp"

#include <algorithm>

#include "agents/search/learning.hpp"
#include "agents/search/recording.hpp"
#include "agents/search/variants.hpp"

namespace warpsmith::agents {
namespace {

/// A lesson in words costs a call, so only a clear step forward gets one.
constexpr double least_gain_explained = 1.1;

bool is_truncated(const llm::Reply& reply) { return reply.outcome == llm::Outcome::truncated; }

double gain_of(const Version& child, const Version& parent) {
  const std::optional<Speedup> after = child.speedup();
  return after ? after->ratio / parent.speedup().value_or(Speedup{}).ratio : 0;
}

}  // namespace

Team::Team(Ledger& ledger, PlanBook& book, ModelLine& line, Adviser& adviser, Forecaster& forecaster)
    : ledger_(ledger),
      request_(ledger.request()),
      book_(book),
      line_(line),
      adviser_(adviser),
      forecaster_(forecaster),
      prompts_(request_.task, ledger.device(), ledger.slice().names_used_outside(), request_.settings.hints),
      reader_(request_.task.call) {}

void Team::work(const std::stop_token& stop) {
  while (std::optional<Step> step = stop.stop_requested() ? std::nullopt : book_.take_unfinished()) {
    line_.reuse(step->calls);
    if (step->proposals_paid() > 0 || (can_go_on(stop) && ledger_.claim_proposal())) carry_out(*step, stop);
  }
  while (can_go_on(stop) && !book_.stop_reason() && ledger_.claim_proposal()) carry_out(book_.open_next(), stop);
}

bool Team::can_go_on(const std::stop_token& stop) {
  const std::scoped_lock lock(mutex_);
  return !stop.stop_requested() && (!line_.closed_by() || !spare_files_.empty());
}

std::optional<StopReason> Team::closed_by() const {
  const std::optional<StopReason> of_the_line = line_.closed_by();
  return of_the_line ? of_the_line : book_.stop_reason();
}

std::optional<llm::Reply> Team::ask(llm::Prompt prompt, const Attempt& attempt, int about,
                                    const std::stop_token& stop) {
  prompt.plan_number = attempt.plan_number;
  if (request_.recording != nullptr && !request_.recording->has_reply_to(prompt)) return std::nullopt;
  return line_.ask(prompt, about, stop);
}

void Team::carry_out(Step step, const std::stop_token& stop) {
  PlanRecord& record = step.record;
  Attempt attempt{.parent = ledger_.with_full_counters(record.parent, stop),
                  .plan_number = record.number,
                  .is_unplanned = step.plans_wanted == 0};
  if (record.mate) attempt.mate = ledger_.version(*record.mate);
  {
    const std::unique_lock turn = book_.take_turn(attempt.parent.family);
    const std::optional<Plan> plan = plan_for(step, attempt, stop);
    if (!plan) return;
    attempt.plan = *plan;
    record.technique = attempt.plan.technique;
    record.text = attempt.plan.text;
    record.expected_gain = attempt.plan.expected_gain;
    record.state = PlanState::begun;
    book_.save(record);
  }

  std::optional<Version> last;
  if (attempt.plan.is_none()) {
    ledger_.journal().return_proposal();
    record.note = attempt.plan.text;
  } else {
    if (!attempt.is_unplanned) attempt.advice = adviser_.for_coder(attempt.parent, attempt.plan.technique);
    last = write_until_correct(step, attempt, stop);
    const bool is_cut_short = last ? !last->speedup() && stop.stop_requested() : !can_go_on(stop);
    if (is_cut_short) return;
    record.note = attempt.complaint;
  }
  line_.reward(record.number, last ? gain_of(*last, attempt.parent) : 0);
  if (last) {
    record.result = last->number;
    book_.save(record);  // Other planners need not wait for the verifier.
    record.note = learn(attempt, *last, stop);
  }
  book_.close(record, attempt.plan.is_none());
}

std::optional<Plan> Team::plan_for(const Step& step, const Attempt& attempt, const std::stop_token& stop) {
  if (attempt.is_unplanned) return Plan{"rewrite"};
  const PlanRecord& record = step.record;
  const int family = attempt.parent.family;
  if (!record.technique.empty()) return Plan{record.technique, record.text, record.expected_gain};
  const bool may_use_waiting = !attempt.mate && request_.recording == nullptr;
  const bool takes_waiting = may_use_waiting && step.calls.empty();
  if (std::optional<Plan> waiting = takes_waiting ? book_.take_waiting(family) : std::nullopt) return waiting;

  std::vector<Plan> plans = ask_planner(attempt, step.plans_wanted, stop);
  if (plans.empty()) return std::nullopt;
  if (may_use_waiting) book_.keep_waiting(family, std::span(plans).subspan(1));
  // With no plateau, nothing would end a run whose planner names no change.
  return plans.front().is_none() && request_.settings.plateau == 0 ? Plan{"rewrite"} : plans.front();
}

std::vector<Plan> Team::ask_planner(const Attempt& attempt, int count, const std::stop_token& stop) {
  const Version& parent = attempt.parent;
  const Briefing briefing{.variants = variants_of(ledger_, parent),
                          .tried = book_.tried(),
                          .tunings = tunings_of(ledger_, parent),
                          .advice = adviser_.for_planner(parent, book_.techniques_behind(parent.number)),
                          .plans_wanted = count,
                          .may_name_none = request_.settings.plateau > 0};
  const std::optional<llm::Reply> answer = ask(prompts_.planner(attempt, briefing), attempt, parent.number, stop);
  if (!answer && !can_go_on(stop)) return {};
  const llm::Reply reply = answer.value_or(llm::Reply{});
  keep_spare_file(reply, parent);
  std::vector<Plan> plans = plans_in(reader_.prose_in(reply.text));
  plans.resize(std::min<std::size_t>(plans.size(), count));
  for (Plan& plan : plans) {
    if (!plan.is_none()) plan.technique = adviser_.technique_named(plan.technique);
  }
  return plans;
}

std::optional<Version> Team::write_until_correct(const Step& step, Attempt& attempt, const std::stop_token& stop) {
  std::optional<Version> last;
  const int repairs = attempt.is_unplanned ? 0 : request_.settings.repairs;
  for (int made = 1;; ++made) {
    std::optional<Version> proposal =
        made <= std::ssize(step.written) ? ledger_.version(step.written[made - 1]) : propose(attempt, stop);
    if (proposal && proposal->state == CandidateState::pending) proposal = forecaster_.judge(*proposal, stop);
    if (!proposal) return last;
    attempt.complaint = proposal->note;
    if (proposal->state == CandidateState::screened) return last;
    const bool was_judged = proposal->evaluation.has_value();
    if (was_judged) {
      last = proposal;
      if (attempt.broken && request_.recording == nullptr) learn_from_repair(ledger_, *attempt.broken, *proposal);
      if (proposal->speedup()) return last;
    }
    const bool is_paid_for = made < step.proposals_paid();
    if (!is_paid_for && (made > repairs || !can_go_on(stop) || !ledger_.claim_proposal())) return last;
    if (was_judged) prepare_repair(attempt, *proposal, stop);
  }
}

std::optional<Version> Team::propose(const Attempt& attempt, const std::stop_token& stop) {
  const Version& shown = attempt.broken ? *attempt.broken : attempt.parent;
  const std::optional<llm::Reply> reply = ask(prompts_.coder(attempt), attempt, shown.number, stop);
  Offer offer = reply ? reader_.offer_in(reply->text, shown.text, is_truncated(*reply)) : Offer{};
  if ((!offer.file || ledger_.has_seen(*offer.file)) && !stop.stop_requested()) {
    if (std::optional<std::string> spare = take_spare_file()) offer.file = std::move(spare);
  }
  Candidate draft{.parent = shown.number,
                  .origin = attempt.broken ? Origin::repair : Origin::coder,
                  .change = attempt.plan.technique,
                  .plan = attempt.plan.text,
                  .plan_number = attempt.plan_number};
  if (attempt.mate) draft.change += ", with #" + std::to_string(attempt.mate->number);
  if (!offer.file) {
    if (!reply) return std::nullopt;
    draft.state = CandidateState::unusable;
    draft.note = offer.complaint;
  }
  return ledger_.add(std::move(draft), offer.file.value_or(""));
}

void Team::prepare_repair(Attempt& attempt, const Version& broken, const std::stop_token& stop) {
  // The coder mostly mends a first finding by itself. A compiler's message, a rule, or the name of what the harness
  // lacks, never needs a paid explanation.
  const Verdict verdict = broken.evaluation ? broken.evaluation->verdict() : Verdict::unsupported;
  const bool is_plain = !attempt.broken || verdict == Verdict::compile_error || verdict == Verdict::rule_violation ||
                        verdict == Verdict::unsupported;
  attempt.diagnosis = is_plain ? "" : ask_verifier(attempt, broken, stop);
  attempt.advice = adviser_.for_repair(broken);
  attempt.broken = broken;
}

std::string Team::learn(const Attempt& attempt, const Version& last, const std::stop_token& stop) {
  // A replay is no new evidence.
  const bool is_new = request_.recording == nullptr;
  if (is_new) learn_from_change(ledger_, attempt.plan.technique, attempt.parent, last);
  const bool is_worth_a_call = !attempt.is_unplanned && gain_of(last, attempt.parent) >= least_gain_explained &&
                               ledger_.fastest(1, 1).front().family == last.family;
  std::string advice = last.speedup() ? "" : attempt.diagnosis;
  if (is_worth_a_call) advice = ask_verifier(attempt, last, stop);
  if (is_new) request_.knowledge.add_advice(ledger_.run(), last.number, LessonKind::speed, advice);
  return advice;
}

std::string Team::ask_verifier(const Attempt& attempt, const Version& judged, const std::stop_token& stop) {
  constexpr std::size_t longest_diagnosis = 6000;
  const std::optional<llm::Reply> reply = ask(prompts_.verifier(attempt, judged), attempt, judged.number, stop);
  if (!reply) return {};
  keep_spare_file(*reply, judged);
  std::string note = shortened(reader_.prose_in(reply->text), longest_diagnosis);
  ledger_.set_note(judged.number, note);
  return note;
}

void Team::keep_spare_file(const llm::Reply& reply, const Version& shown) {
  std::optional<std::string> file = reader_.whole_file_in(reply.text, shown.text, is_truncated(reply));
  if (!file) return;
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
