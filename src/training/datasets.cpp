#include "src/training/datasets.hpp"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "agents/search/learning.hpp"
#include "agents/text_template.hpp"
#include "harness/base/or_null.hpp"
#include "harness/base/text.hpp"
#include "harness/evaluation_text.hpp"
#include "knowledge_base/words.hpp"
#include "src/training/stored_run.hpp"

namespace warpsmith::training {
namespace {

// A few words are a title and no reasoning. Among right answers, the concise ones teach best.
constexpr std::size_t fewest_words = 12;
constexpr std::size_t most_words = 400;

using Records = std::vector<std::pair<std::string, Json>>;  // Each after what tells it from a repeat.

Json labelled(const char* kind, const StoredRun& run, const std::string& model) {
  const RunRecord& record = run.record;
  const std::string basis = run.basis();
  return {{"format", 1},
          {"kind", kind},
          {"run", record.id},
          {"task", record.task_name},
          {"model", model},
          {"basis", null_if_empty(basis)},
          {"device", record.device.name},
          {"architecture", record.device.architecture},
          {"version", record.version}};
}

Json message_of(const char* role, const std::string& content) { return {{"role", role}, {"content", content}}; }

Json outcome_of(const std::optional<Evaluation>& evaluation) {
  if (!evaluation) return {};
  const std::optional<Finding>& finding = evaluation->finding;
  const std::optional<Speedup>& speedup = evaluation->speedup;
  return {{"verdict", name_of(evaluation->verdict())},
          {"finding", finding ? Json{{"message", finding->message}, {"line", finding->line}} : Json()},
          {"speedup", speedup ? Json(speedup->ratio) : Json()},
          {"speedup_range", speedup ? Json{speedup->low, speedup->high} : Json()}};
}

Json step_of(const StoredRun& run, const Candidate& candidate) {
  const ModelCall* call = run.call_for(candidate);
  return {{"candidate", candidate.number},
          {"parent", or_null(candidate.parent)},
          {"origin", name_of(candidate.origin)},
          {"state", name_of(candidate.state)},
          {"model", run.author_of(candidate)},
          {"call", call != nullptr ? Json(call - run.calls.data()) : Json()},
          {"plan_number", candidate.plan_number},
          {"change", candidate.change},
          {"plan", candidate.plan},
          {"source", plain_text(candidate.source)},
          {"note", candidate.note},
          {"search", outcome_of(candidate.evaluation)},
          {"finish", outcome_of(candidate.finish)}};
}

Json call_of(const ModelCall& call) {
  return {{"role", call.role},
          {"model", call.model},
          {"about", call.about},
          {"plan_number", call.plan_number},
          {"outcome", call.outcome},
          {"input_tokens", or_null(call.input_tokens)},
          {"output_tokens", or_null(call.output_tokens)},
          {"messages", Json::array({message_of("system", call.system_prompt), message_of("user", call.user_prompt),
                                    message_of("assistant", call.reply)})}};
}

Records trajectory_of(const StoredRun& run) {
  const std::optional<RunResult>& result = run.record.result;
  Json object = labelled("trajectory", run, run.record.model);
  object.update({{"contract", run.record.contract},
                 {"seed", run.record.seed},
                 {"status", name_of(run.record.status)},
                 {"result", result ? Json{{"candidate", result->best},
                                          {"speedup", result->speedup.ratio},
                                          {"had_finish", result->had_finish},
                                          {"stopped_by", name_of(result->stopped_by)}}
                                   : Json()},
                 {"steps", Json::array()},
                 {"calls", Json::array()}});
  for (const Candidate& candidate : run.candidates) object["steps"].push_back(step_of(run, candidate));
  for (const ModelCall& call : run.calls) object["calls"].push_back(call_of(call));
  return {{run.record.id, std::move(object)}};
}

/// Asks for a faster file than `start`.
std::string request_from(const StoredRun& run, const Candidate& start, bool wants_reasons) {
  std::vector<std::string> profiles;
  for (const WorkloadProfile& workload : start.evaluation.value().workloads) {
    profiles.emplace_back(trim(describe(workload, start.source)));
  }
  return fill_template("prompts/training.md", {{"contract", trim(run.record.contract)},
                                               {"device", run.record.device.name},
                                               {"architecture", run.record.device.architecture},
                                               {"source", fenced("cuda", plain_text(start.source))},
                                               {"profile", join(profiles, "\n\n")},
                                               switch_field("wants_reasons", wants_reasons)});
}

bool is_faster(const StoredRun& run, const Candidate& one, const Candidate& other) {
  const std::optional<Speedup> fast = run.verified_speedup(one);
  const std::optional<Speedup> slow = run.verified_speedup(other);
  return fast && slow && fast->low > slow->ratio && fast->ratio > slow->high;
}

double gain_between(const StoredRun& run, const Candidate& fast, const Candidate& slow) {
  return run.verified_speedup(fast).value().ratio / run.verified_speedup(slow).value().ratio;
}

std::string identity_of(const StoredRun& run, const Candidate& one, const Candidate& other) {
  return run.basis() + run.record.device.name + agents::hash_of_code(one.source) + agents::hash_of_code(other.source);
}

Json side_of(const StoredRun& run, const Candidate& candidate) {
  return {{"candidate", candidate.number},
          {"origin", name_of(candidate.origin)},
          {"model", run.author_of(candidate)},
          {"change", candidate.change},
          {"speedup", run.verified_speedup(candidate).value().ratio},
          {"had_finish", candidate.finish.has_value()}};
}

/// Each file against the one that it started from, and against the fastest with that start. All pairs would be
/// quadratic, and most of them would differ in many things at once.
Records preferences_of(const StoredRun& run) {
  std::map<int, std::vector<const Candidate*>> children;
  for (const Candidate& candidate : run.candidates) {
    const Candidate* start = run.start_of(candidate);
    if (start != nullptr && run.verified_speedup(candidate)) children[start->number].push_back(&candidate);
  }
  Records records;
  for (const auto& [number, siblings] : children) {
    const Candidate& start = run.candidates.at(number);
    const auto prefer = [&](const Candidate& fast, const Candidate& slow) {
      if (!is_faster(run, fast, slow)) return;
      Json object = labelled("preference", run, run.author_of(fast));
      object.update({{"prompt", request_from(run, start, false)},
                     {"chosen", fenced("cuda", plain_text(fast.source))},
                     {"rejected", fenced("cuda", plain_text(slow.source))},
                     {"gain", gain_between(run, fast, slow)},
                     {"fast", side_of(run, fast)},
                     {"slow", side_of(run, slow)}});
      records.emplace_back(identity_of(run, fast, slow), std::move(object));
    };
    const Candidate* fastest = std::ranges::max(
        siblings, {}, [&](const Candidate* sibling) { return run.verified_speedup(*sibling).value().ratio; });
    for (const Candidate* child : siblings) {
      prefer(*child, start);
      prefer(start, *child);
      prefer(*fastest, *child);
    }
  }
  return records;
}

struct Reasoning {
  std::string text;
  std::string model;
};

/// The plan, or else what a coder that worked alone wrote before its first code.
Reasoning reasoning_for(const StoredRun& run, const Candidate& candidate) {
  if (!trim(candidate.plan).empty()) return {std::string(trim(candidate.plan)), run.planner_of(candidate.plan_number)};
  const ModelCall* call = run.call_for(candidate);
  if (call == nullptr || candidate.origin != Origin::coder) return {};
  const std::size_t code = std::min(call->reply.find("```"), call->reply.find("<<<<<<<"));
  return {code == std::string::npos ? "" : std::string(trim(call->reply.substr(0, code))), call->model};
}

/// A crossing's plan speaks of a second file, which a trace does not show.
bool is_crossing(const StoredRun& run, const Candidate& candidate) {
  const auto plan = std::ranges::find(run.plans, candidate.plan_number, &PlanRecord::number);
  return plan != run.plans.end() && plan->mate;
}

Records traces_of(const StoredRun& run) {
  Records records;
  for (const Candidate& candidate : run.candidates) {
    const Candidate* start = run.start_of(candidate);
    if (start == nullptr || run.call_for(candidate) == nullptr || is_crossing(run, candidate)) continue;
    if (!is_faster(run, candidate, *start) || !run.verified_speedup(candidate).value().is_gain()) continue;
    const Reasoning reasoning = reasoning_for(run, candidate);
    const std::size_t words = parts_between(replace_all(reasoning.text, "\n", " "), " ").size();
    if (words < fewest_words || words > most_words) continue;
    Json object = labelled("trace", run, run.author_of(candidate));
    const std::string answer = reasoning.text + "\n\n" + fenced("cuda", plain_text(candidate.source));
    object.update({{"reasoning_model", reasoning.model},
                   {"messages", Json::array({message_of("user", request_from(run, *start, true)),
                                             message_of("assistant", answer)})},
                   {"reasoning", reasoning.text},
                   {"words", words},
                   {"gain", gain_between(run, candidate, *start)}});
    object.update(side_of(run, candidate));
    records.emplace_back(identity_of(run, candidate, *start), std::move(object));
  }
  return records;
}

}  // namespace

void DatasetWriter::add(const RunRecord& run) {
  // In the order of Dataset.
  constexpr std::array makers{trajectory_of, preferences_of, traces_of};
  for (const auto& [identity, record] : makers.at(static_cast<std::size_t>(dataset_))(StoredRun(knowledge_, run))) {
    if (written_.insert(identity).second) write_(record);
  }
}

}  // namespace warpsmith::training
