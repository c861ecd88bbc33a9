#include "knowledge_base/knowledge_base.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "harness/base/error.hpp"
#include "harness/base/folders.hpp"
#include "harness/base/or_null.hpp"
#include "harness/evaluation_json.hpp"
#include "knowledge_base/exchange.hpp"
#include "knowledge_base/migration.hpp"
#include "knowledge_base/playbook.hpp"
#include "knowledge_base/schema.hpp"
#include "knowledge_base/sql.hpp"

namespace warpsmith {
namespace {

using sql::Statement;

constexpr std::string_view select_candidates =
    "SELECT number, parent, origin, state, change, plan, source, note,"
    " (SELECT evaluation FROM evaluations WHERE run = ?1 AND candidate = number AND stage = 'search'),"
    " (SELECT evaluation FROM evaluations WHERE run = ?1 AND candidate = number AND stage = 'finish'),"
    " plan_number, knob_changes FROM candidates WHERE run = ?1 ";

/// As ModelCall::was_answered.
constexpr std::string_view is_answered = "outcome NOT IN ('cut', 'failed')";

/// Long enough for another process's import or checkpoint on a slow disk, since giving up ends a run.
constexpr std::chrono::seconds patience_with_locks{30};

Json result_to_json(const RunResult& result) {
  return {{"best", result.best},
          {"speedup", {result.speedup.ratio, result.speedup.low, result.speedup.high}},
          {"basis", result.basis},
          {"had_finish", result.had_finish},
          {"stopped_by", name_of(result.stopped_by)},
          {"cost_usd", or_null(result.cost_usd)},
          {"warnings", result.warnings}};
}

RunResult result_from_json(const Json& object) {
  const Json& speedup = object.at("speedup");
  const Json& cost = object.at("cost_usd");
  return {.best = object.at("best"),
          .speedup = {speedup.at(0), speedup.at(1), speedup.at(2)},
          .basis = object.at("basis"),
          .had_finish = object.at("had_finish"),
          .stopped_by = stored_as<StopReason>(object.at("stopped_by").get<std::string>()),
          .cost_usd = cost.is_null() ? std::nullopt : std::optional(cost.get<double>()),
          .warnings = object.at("warnings")};
}

/// Empty for a NULL column.
template <class Value>
std::optional<Value> read_json(Statement& row, Value (*convert)(const Json&)) {
  const std::string text = row.text();
  if (text.empty()) return std::nullopt;
  try {
    return convert(Json::parse(text));
  } catch (const Json::exception& error) {
    throw sql::BadValue(error.what());
  }
}

// The fields of a braced list are evaluated in order, as are the columns.

RunRecord read_run(Statement& row) {
  return {.id = row.text(),
          .started_at = row.text(),
          .ended_at = row.text(),
          .version = row.text(),
          .command = row.text(),
          .task_name = row.text(),
          .task = read_json(row, task_request_from_json).value_or(TaskRequest()),
          .task_definition = row.text(),
          .contract = row.text(),
          .source_file = row.text(),
          .seed = static_cast<std::uint64_t>(row.wide_integer()),
          .model = row.text(),
          .settings = row.text(),
          .device = {row.text(), row.text(), row.text()},
          .status = stored_as<RunStatus>(row.text()),
          .result = read_json(row, result_from_json),
          .setup = row.text(),
          .time = {row.real(), row.real()}};
}

Candidate read_candidate(Statement& row) {
  return {.number = row.integer(),
          .parent = row.unless_null(&Statement::integer),
          .origin = stored_as<Origin>(row.text()),
          .state = stored_as<CandidateState>(row.text()),
          .change = row.text(),
          .plan = row.text(),
          .source = row.text(),
          .note = row.text(),
          .evaluation = read_json(row, evaluation_from_json),
          .finish = read_json(row, evaluation_from_json),
          .plan_number = row.integer(),
          .knob_changes = read_json(row, knob_changes_from_json).value_or(std::vector<KnobChange>())};
}

PlanRecord read_plan(Statement& row) {
  return {.number = row.integer(),
          .parent = row.integer(),
          .mate = row.unless_null(&Statement::integer),
          .technique = row.text(),
          .text = row.text(),
          .expected_gain = row.real(),
          .state = stored_as<PlanState>(row.text()),
          .result = row.unless_null(&Statement::integer),
          .note = row.text()};
}

ModelCall read_model_call(Statement& row) {
  return {.role = row.text(),
          .model = row.text(),
          .about = row.integer(),
          .system_prompt = row.text(),
          .user_prompt = row.text(),
          .outcome = row.text(),
          .reply = row.text(),
          .input_tokens = row.unless_null(&Statement::wide_integer),
          .output_tokens = row.unless_null(&Statement::wide_integer),
          .cost_usd = row.unless_null(&Statement::real),
          .plan_number = row.integer(),
          .cached_tokens = row.unless_null(&Statement::wide_integer),
          .charged_usd = row.real()};
}

/// For `read_model_call`. The run is the first parameter.
std::string calls_query(bool with_prompts, std::string_view condition) {
  return fmt::format(
      "SELECT role, model, about, {}, outcome, reply, input_tokens, output_tokens, cost_usd, plan_number,"
      " cached_tokens, charged_usd FROM model_calls WHERE run = ? AND {} ORDER BY id",
      with_prompts ? "system_prompt, user_prompt" : "'', ''", condition);
}

void save_evaluation(sql::Database& database, const RunId& run, int candidate, std::string_view stage,
                     const Evaluation& evaluation) {
  const double speedup = evaluation.speedup ? evaluation.speedup->ratio : 0;
  database.execute("INSERT OR REPLACE INTO evaluations VALUES (?, ?, ?, ?, ?, nullif(?, 0), ?)", run, candidate, stage,
                   name_of(evaluation.verdict()), basis_of(evaluation), speedup,
                   json_text(evaluation_to_json(evaluation)));
}

}  // namespace

Path knowledge_base_file() { return data_folder() / "knowledge.sqlite"; }

KnowledgeBase::KnowledgeBase(const Path& file, sql::Access access)
    : database_(std::make_unique<sql::Database>(file, access)), claims_(file) {
  check_and_migrate(*database_, schema_migrations());
  database_->set_patience(patience_with_locks);
}

KnowledgeBase::KnowledgeBase(const Path& file) : KnowledgeBase(file, sql::Access::write) {}

KnowledgeBase KnowledgeBase::for_reading(const Path& file) { return {file, sql::Access::read}; }

KnowledgeBase::~KnowledgeBase() = default;

const Playbook& KnowledgeBase::playbook() const {
  const std::scoped_lock lock(playbook_mutex_);
  if (!playbook_) playbook_ = std::make_unique<Playbook>();
  return *playbook_;
}

void KnowledgeBase::transaction(const std::function<void()>& writes) { database_->transaction(writes); }

RunId KnowledgeBase::start_run(const RunRecord& run) {
  RunId id;
  database_->transaction([&] {
    const std::int64_t serial = database_->select_number("SELECT ifnull(max(serial), 0) + 1 FROM runs");
    id = fmt::format("{}-{}", run.task_name, serial);
    database_->execute(
        "INSERT INTO runs (serial, id, version, command, task_name, task, task_definition, contract, source_file,"
        " seed, model, settings, device_kind, device_name, architecture, status, setup)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        serial, id, WARPSMITH_VERSION, run.command, run.task_name, json_text(task_request_to_json(run.task)),
        run.task_definition, run.contract, run.source_file.string(), run.seed, run.model, run.settings, run.device.kind,
        run.device.name, run.device.architecture, name_of(RunStatus::running), run.setup);
  });
  return id;
}

Descriptor KnowledgeBase::claim_run(const RunId& run) const {
  std::optional<Descriptor> claim = claims_.take(database_->select_number("SELECT serial FROM runs WHERE id = ?", run));
  if (!claim) throw EnvironmentError(run + " is still running\nhelp: wait for it, or end it with Ctrl-C where it runs");
  return std::move(*claim);
}

void KnowledgeBase::reopen_run(const RunRecord& run) {
  database_->execute("UPDATE runs SET ended_at = NULL, status = ?, model = ?, settings = ?, setup = ? WHERE id = ?",
                     name_of(RunStatus::running), run.model, run.settings, run.setup, run.id);
}

void KnowledgeBase::save_time(const RunId& run, const RunTime& time) {
  database_->execute("UPDATE runs SET used_seconds = ?, baseline_seconds = ? WHERE id = ?", time.used_seconds,
                     time.baseline_seconds, run);
}

void KnowledgeBase::end_run(const RunId& run, RunStatus status, const RunResult& result) {
  database_->execute("UPDATE runs SET ended_at = strftime('%Y-%m-%dT%H:%M:%SZ'), status = ?, result = ? WHERE id = ?",
                     name_of(status), json_text(result_to_json(result)), run);
}

std::vector<RunRecord> KnowledgeBase::select_runs(const std::optional<RunId>& id) const {
  const auto read = [&](Statement& row) {
    RunRecord run = read_run(row);
    if (run.status == RunStatus::running && !claims_.is_taken(row.wide_integer())) run.status = RunStatus::killed;
    return run;
  };
  return database_->select(
      read,
      "SELECT id, started_at, ended_at, version, command, task_name, task, task_definition, contract, source_file,"
      " seed, model, settings, device_kind, device_name, architecture, status, result, setup, used_seconds,"
      " baseline_seconds, serial FROM runs WHERE " +
          std::string(id ? "id = ?" : "? IS NULL ORDER BY serial DESC"),
      id);
}

RunRecord KnowledgeBase::run(const RunId& id) const {
  std::vector<RunRecord> found = select_runs(id);
  if (found.empty()) throw InputError(fmt::format("there is no run `{}`\nhelp: `warpsmith runs` lists them", id));
  return std::move(found.front());
}

std::vector<RunRecord> KnowledgeBase::runs() const { return select_runs(std::nullopt); }

void KnowledgeBase::save_candidate(const RunId& run, const Candidate& candidate) {
  database_->transaction([&] {
    database_->execute(
        "INSERT INTO candidates VALUES (?, ?, ?, ?, ?, ?, ?, nullif(?, '[]'), ?, ?, ?)"
        " ON CONFLICT (run, number) DO UPDATE SET state = excluded.state, note = excluded.note,"
        " change = excluded.change, source = excluded.source",
        run, candidate.number, candidate.parent, name_of(candidate.origin), name_of(candidate.state),
        candidate.plan_number, candidate.change, json_text(knob_changes_to_json(candidate.knob_changes)),
        candidate.plan, candidate.note, candidate.source);
    if (candidate.evaluation) save_evaluation(*database_, run, candidate.number, "search", *candidate.evaluation);
    if (candidate.finish) save_evaluation(*database_, run, candidate.number, "finish", *candidate.finish);
  });
}

std::vector<Candidate> KnowledgeBase::candidates(const RunId& run) const {
  return database_->select(read_candidate, std::string(select_candidates) + "ORDER BY number", run);
}

Candidate KnowledgeBase::candidate(const RunId& run, int number) const {
  return database_->select(read_candidate, std::string(select_candidates) + "AND number = ?2", run, number).at(0);
}

void KnowledgeBase::save_plan(const RunId& run, const PlanRecord& plan) {
  database_->execute("INSERT OR REPLACE INTO plans VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", run, plan.number,
                     plan.parent, plan.mate, plan.technique, plan.text, plan.expected_gain, name_of(plan.state),
                     plan.result, plan.note);
}

std::vector<PlanRecord> KnowledgeBase::plans(const RunId& run) const {
  return database_->select(read_plan,
                           "SELECT number, parent, mate, technique, text, expected_gain, state, result, note"
                           " FROM plans WHERE run = ? ORDER BY number",
                           run);
}

std::int64_t KnowledgeBase::add_model_call(const RunId& run, const ModelCall& call) {
  return database_->select_number(
      "INSERT INTO model_calls VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id", run, call.role,
      call.model, call.about, call.plan_number, call.outcome, call.input_tokens, call.cached_tokens, call.output_tokens,
      call.cost_usd, call.charged_usd, call.reply, call.system_prompt, call.user_prompt);
}

void KnowledgeBase::update_model_call(std::int64_t id, const ModelCall& call) {
  database_->execute(
      "UPDATE model_calls SET outcome = ?, reply = ?, input_tokens = ?, output_tokens = ?, cached_tokens = ?,"
      " cost_usd = ?, charged_usd = ? WHERE id = ?",
      call.outcome, call.reply, call.input_tokens, call.output_tokens, call.cached_tokens, call.cost_usd,
      call.charged_usd, id);
}

CallTotals KnowledgeBase::call_totals(const RunId& run) const {
  const auto read = [](Statement& row) {
    return CallTotals{row.integer(), row.integer(), row.unless_null(&Statement::real), row.real(), row.integer() > 0};
  };
  const std::string query = fmt::format(
      "SELECT count(*), sum({0} AND plan_number = 0), iif(max({0} AND cost_usd IS NULL), NULL, total(cost_usd)),"
      " total(charged_usd), sum(outcome = 'cut' AND charged_usd > 0) FROM model_calls WHERE run = ?",
      is_answered);
  return database_->select(read, query, run).at(0);
}

std::vector<ModelCall> KnowledgeBase::model_calls(const RunId& run) const {
  return database_->select(read_model_call, calls_query(true, "1"), run);
}

std::vector<ModelCall> KnowledgeBase::answered_calls(const RunId& run, int plan_number) const {
  return database_->select(read_model_call, calls_query(false, fmt::format("plan_number = ? AND {}", is_answered)), run,
                           plan_number);
}

std::vector<ModelCall> KnowledgeBase::calls_with_outcome(const RunId& run, std::string_view outcome) const {
  return database_->select(read_model_call, calls_query(false, "outcome = ?"), run, outcome);
}

}  // namespace warpsmith
