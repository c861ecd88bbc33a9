#include "agents/search/ledger.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "agents/search/learning.hpp"
#include "agents/search/working_set.hpp"
#include "harness/base/error.hpp"
#include "harness/base/hash.hpp"

namespace warpsmith::agents {
namespace {

std::size_t short_key(std::string_view hash) { return std::hash<std::string_view>()(hash); }

std::size_t code_key(std::string_view text) { return short_key(hash_of_code(text)); }

Candidate baseline_of(const Task& task, const std::optional<Evaluation>& evaluation) {
  return {.state = evaluation ? CandidateState::judged : CandidateState::pending,
          .change = "baseline",
          .source = task.baseline.text,
          .evaluation = evaluation};
}

std::string repeat_note(std::string_view what, const Version& first) {
  return first.number == 0 ? fmt::format("same {} as the baseline", what)
                           : fmt::format("same {} as #{} ({})", what, first.number, describe_outcome(first));
}

}  // namespace

std::vector<Version> without_ties(std::vector<Version> versions) {
  const auto speed = [](const Version& version) { return version.speedup().value_or(Speedup{}).ratio; };
  std::ranges::sort(versions, {}, &Version::number);
  std::vector<Version> kept;
  for (Version& version : versions) {
    const auto ties = [&](const Version& earlier) {
      return std::abs(speed(version) / speed(earlier) - 1) < tie_ratio - 1;
    };
    if (std::ranges::none_of(kept, ties)) kept.push_back(std::move(version));
  }
  std::ranges::sort(kept, std::greater(), speed);
  return kept;
}

Job search_job(const SearchRequest& request, std::string source) {
  return {.source = std::move(source), .file_name = request.task.baseline.path.filename(), .seed = request.seed};
}

Job finish_job(const SearchRequest& request, std::string source) {
  Job job = search_job(request, std::move(source));
  job.seed = derive_seed(request.seed, "finish") >> 33U;  // Short enough to type, and exact in any JSON reader.
  if (job.seed == request.seed) ++job.seed;
  job.faithful = true;
  job.rivals = request.rivals;
  job.python_rivals = request.task.may_run_python;
  return job;
}

Ledger::Ledger(const SearchRequest& request, Journal& journal, const std::optional<Evaluation>& baseline)
    : Ledger(request, journal, std::vector{baseline_of(request.task, baseline)}) {
  request.knowledge.save_candidate(run(), held_.at(0));
}

Ledger::Ledger(const SearchRequest& request, Journal& journal, std::vector<Candidate> stored)
    : request_(request),
      journal_(journal),
      slice_(request.task.baseline.text, request.task.code()),
      device_(stored.at(0).evaluation.value_or(Evaluation()).device),
      screen_(request.task, device_.architecture, slice_) {
  const CandidateCounts counts = count_candidates(stored);
  journal.count_paid_proposals(counts.proposals);
  journal.update([&](SearchProgress& now) {
    now.proposals += counts.proposals;
    now.tunings += counts.tunings;
  });
  if (const std::optional<Evaluation>& baseline = stored[0].evaluation) {
    at_speed_of_light_ = baseline->is_near_speed_of_light(request.settings.speed_of_light_share);
    journal.tell([&](SearchListener& listener) { listener.started(run(), *baseline); });
  }
  for (Candidate& candidate : stored) {
    Version version{std::move(candidate)};
    if (version.state != CandidateState::unusable)
      version.text = version.number == 0 ? slice_.text() : slice_of(version.source);
    hold(version);
    if (version.evaluation && !version.evaluation->program_hash.empty()) {
      number_by_program_.emplace(short_key(version.evaluation->program_hash), version.number);
    }
    if (is_best(version)) note_best(version);
    if (version.number == 0 || version.origin == Origin::tuner) continue;
    if (version.state != CandidateState::pending) {
      ++files_settled_;
    } else if (const std::optional<Finding> fault = screen_.pass(version.text).fault) {
      screen_findings_[version.number] = *fault;
    }
  }
}

void Ledger::judge_pending(const std::stop_token& stop) {
  std::vector<Version> pending;
  visit([&](const Version& each) {
    if (each.state == CandidateState::pending) pending.push_back(each);
  });
  for (const Version& each : pending) judge(each, stop);
}

int Ledger::hold(Version& version) {
  const int number = version.number;
  version.family = version.origin == Origin::tuner ? lineages_.at(version.parent.value_or(0)).family : number;
  lineages_.push_back({version.family, version.parent, version.plan_number, version.speedup().has_value()});
  for (const int surplus : surplus_of(held_)) held_.erase(surplus);
  held_[number] = version;
  if (version.state == CandidateState::unusable) return number;
  return number_by_code_.emplace(code_key(version.text), number).first->second;
}

Version Ledger::copy_of(int number) const {
  if (const auto found = held_.find(number); found != held_.end()) return found->second;
  Version version{request_.knowledge.candidate(run(), number), "", lineages_.at(number).family};
  if (version.state != CandidateState::unusable) version.text = slice_of(version.source);
  return version;
}

Version& Ledger::held(int number) {
  const auto found = held_.find(number);
  return found != held_.end() ? found->second : held_.emplace(number, copy_of(number)).first->second;
}

bool Ledger::is_best(const Version& version) const {
  const Speedup speedup = version.speedup().value_or(Speedup{});
  return speedup.is_gain() && speedup.ratio > journal_.progress().best_speedup;
}

void Ledger::note_best(const Version& version) {
  journal_.update([&](SearchProgress& now) { now.best_speedup = version.speedup().value().ratio; });
  if (version.evaluation.value().is_near_speed_of_light(request_.settings.speed_of_light_share))
    at_speed_of_light_ = true;
  owes_a_proposal_ = version.origin == Origin::recalled && journal_.progress().proposals == 0;
}

Version Ledger::add(Candidate draft, const std::string& text) {
  // The tuner adds no code.
  const bool is_screened = draft.state != CandidateState::unusable && draft.origin != Origin::tuner;
  return enter(std::move(draft), is_screened ? screen_.pass(text) : Screen::Result{text});
}

std::optional<Version> Ledger::judge_draft(const Candidate& draft, const std::stop_token& stop) {
  if (stop.stop_requested()) return std::nullopt;
  const Version version = enter(draft, screen_.pass(slice_of(draft.source)));
  return version.state == CandidateState::pending ? judge(version, stop) : version;
}

std::string Ledger::slice_of(std::string_view file) const { return Slice(file, request_.task.code()).text(); }

Version Ledger::enter(Candidate draft, Screen::Result screened) {
  const bool has_file = draft.state != CandidateState::unusable;
  Version version{std::move(draft), std::move(screened.text)};
  if (has_file) version.source = slice_.splice(version.text);

  const std::scoped_lock lock(mutex_);
  version.number = static_cast<int>(lineages_.size());
  if (screened.fault) screen_findings_[version.number] = *screened.fault;
  if (const int first = hold(version); first != version.number) {
    version.state = CandidateState::repeated;
    version.note = repeat_note("code", copy_of(first));
    held(version.number) = version;
  }
  if (version.origin != Origin::recalled) {
    journal_.update([&](SearchProgress& now) { ++(version.origin == Origin::tuner ? now.tunings : now.proposals); });
  }
  if (version.state == CandidateState::pending) {
    request_.knowledge.save_candidate(run(), version);
  } else {
    publish(version);
  }
  return version;
}

void Ledger::publish(const Version& version, bool is_new_best) {
  journal_.store_with_time([&] { request_.knowledge.save_candidate(run(), version); });
  screen_findings_.erase(version.number);
  journal_.tell([&](SearchListener& listener) { listener.settled(version, is_new_best); });
  if (version.origin != Origin::tuner) ++files_settled_;
  changed_.notify_all();
}

std::optional<int> Ledger::number_with(std::string_view text) const {
  const std::size_t key = code_key(text);
  const std::scoped_lock lock(mutex_);
  const auto found = number_by_code_.find(key);
  return found == number_by_code_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Evaluation> Ledger::evaluate(const Version& version, const std::stop_token& stop) {
  journal_.announce(fmt::format("judging #{}", version.number));
  Job job = search_job(request_, version.source);
  {
    const std::scoped_lock lock(mutex_);
    if (const auto fault = screen_findings_.find(version.number); fault != screen_findings_.end()) {
      return Evaluation{.finding = fault->second, .device = device_, .checks = {"new_text"}};
    }
    for (const auto& [number, known] : held_) {
      if (known.evaluation && !known.evaluation->program_hash.empty())
        job.known_programs.push_back(known.evaluation->program_hash);
    }
  }
  std::optional<Evaluation> evaluation = request_.evaluator.evaluate(job, stop);
  if (evaluation && evaluation->speedup &&
      evaluation->device.name + evaluation->device.kind != device_.name + device_.kind) {
    throw EnvironmentError(
        fmt::format("{} began on another device ({}, {}), and times cannot be mixed\nhelp: resume it there", run(),
                    device_.kind, device_.name));
  }
  return evaluation;
}

std::optional<Version> Ledger::judge(const Version& version, const std::stop_token& stop) {
  const std::optional<Evaluation> evaluation = evaluate(version, stop);
  return evaluation ? std::optional(settle(version.number, *evaluation)) : std::nullopt;
}

Version Ledger::screen_out(int number, const std::string& reason) {
  const std::scoped_lock lock(mutex_);
  Version& version = held(number);
  version.state = CandidateState::screened;
  version.note = reason;
  publish(version);
  return version;
}

Version Ledger::settle(int number, const Evaluation& evaluation) {
  const std::scoped_lock lock(mutex_);
  Version& version = held(number);
  const std::string& program = evaluation.program_hash;
  if (const int first = program.empty() ? number : number_by_program_.emplace(short_key(program), number).first->second;
      first != number) {
    version.state = CandidateState::repeated;
    version.note = repeat_note("compiled code", copy_of(first));
    publish(version);
    return version;
  }
  version.state = CandidateState::judged;
  version.evaluation = evaluation;
  lineages_[number].is_correct = version.speedup().has_value();
  const bool is_new_best = is_best(version);
  publish(version, is_new_best);
  if (is_new_best) note_best(version);
  return version;
}

Version Ledger::with_full_counters(int number, const std::stop_token& stop) {
  Version parent = version(number);
  const auto has_quick_ones = [](const WorkloadProfile& workload) { return !workload.card_counters.empty(); };
  if (parent.fully_counted || !parent.evaluation ||
      std::ranges::none_of(parent.evaluation->workloads, has_quick_ones)) {
    return parent;
  }
  journal_.announce(fmt::format("profiling #{}", number));
  Job job = search_job(request_, parent.source);
  job.full_counters = true;
  const Evaluation again = request_.evaluator.evaluate(job, stop).value_or(Evaluation());
  // The times stay, so that being a parent does not change a candidate's rank.
  std::vector<WorkloadProfile>& workloads = parent.evaluation->workloads;
  for (std::size_t i = 0; i < std::min(workloads.size(), again.workloads.size()); ++i) {
    workloads[i].card_counters = again.workloads[i].card_counters;
    workloads[i].bound = again.workloads[i].bound;
  }
  const std::scoped_lock lock(mutex_);
  Version& stored = held(number);
  stored.evaluation = parent.evaluation;
  stored.fully_counted = true;
  request_.knowledge.save_candidate(run(), stored);
  return stored;
}

void Ledger::settle_finish(int number, const Evaluation& evaluation) {
  const std::scoped_lock lock(mutex_);
  held(number).finish = evaluation;
  request_.knowledge.save_candidate(run(), held(number));
  journal_.tell([&](SearchListener& listener) { listener.finished(held(number)); });
}

void Ledger::set_note(int number, const std::string& note) {
  const std::scoped_lock lock(mutex_);
  held(number).note = note;
  request_.knowledge.save_candidate(run(), held(number));
}

Version Ledger::version(int number) const {
  const std::scoped_lock lock(mutex_);
  return copy_of(number);
}

Lineage Ledger::lineage(int number) const {
  const std::scoped_lock lock(mutex_);
  return lineages_.at(number);
}

std::vector<Candidate> Ledger::candidates() const { return request_.knowledge.candidates(run()); }

void Ledger::visit(const std::function<void(const Version&)>& look) const {
  const std::scoped_lock lock(mutex_);
  for (const auto& [number, version] : held_) look(version);
}

std::vector<Version> Ledger::fastest(int limit, int per_family) const {
  const std::scoped_lock lock(mutex_);
  std::multimap<double, const Version*, std::greater<>> ranked;  // Among equals, the earlier stays first.
  for (const auto& [number, version] : held_) {
    if (const auto speedup = version.speedup()) ranked.emplace(speedup->ratio, &version);
  }
  std::vector<Version> chosen;
  std::map<int, int> taken_from;
  std::set<std::string> codes;
  for (const auto& [ratio, version] : ranked) {
    if (std::ssize(chosen) == limit) break;
    const std::string code = version->evaluation ? version->evaluation->code_hash : "";
    const bool is_new = code.empty() || codes.insert(code).second;
    if (is_new && taken_from[version->family]++ < per_family) chosen.push_back(*version);
  }
  return chosen;
}

bool Ledger::at_speed_of_light() const {
  const std::scoped_lock lock(mutex_);
  return at_speed_of_light_;
}

bool Ledger::claim_proposal() {
  const std::scoped_lock lock(mutex_);
  return (std::exchange(owes_a_proposal_, false) || !at_speed_of_light_) && journal_.claim_proposal();
}

void Ledger::end_asking() {
  const std::scoped_lock lock(mutex_);
  asking_ended_ = true;
  changed_.notify_all();
}

bool Ledger::has_asking_ended() const {
  const std::scoped_lock lock(mutex_);
  return asking_ended_;
}

int Ledger::files_settled() const {
  const std::scoped_lock lock(mutex_);
  return files_settled_;
}

void Ledger::await_files(int count, std::optional<Clock::time_point> until, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  changed_.wait_until(lock, stop, until.value_or(Clock::time_point::max()),
                      [&] { return asking_ended_ || files_settled_ >= count; });
}

}  // namespace warpsmith::agents
