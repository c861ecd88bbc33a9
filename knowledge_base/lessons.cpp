// The part of KnowledgeBase that learns and recalls.

#include <cmath>

#include "knowledge_base/knowledge_base.hpp"
#include "knowledge_base/sql.hpp"

namespace warpsmith {
namespace {

using sql::Statement;

const std::string select_lessons =
    "SELECT lessons.id, kind, architecture, category, dtype, bottleneck, basis, technique, symptom, advice,"
    " iif(won, diff, ''), tries, wins, mean_log_gain FROM lessons JOIN trials ON trials.id = best_trial ";

// How well the situation fits, times the lesson's worth: its chance to win (by Laplace's rule), raised by its gain.
// A lesson that only ever lost keeps a little worth, as a warning, and sinks with every further loss.
constexpr std::string_view rank =
    " (1 + 2 * (category = ?3) + 2 * (bottleneck = ?4) + (architecture = ?5) + (dtype = ?6))"
    " * (wins + 0.25) / (tries + 1) * (1 + max(0, ifnull(mean_log_gain, 0))) DESC, lessons.id DESC ";

Lesson read_lesson(Statement& row) {
  Lesson lesson{.id = row.wide_integer(),
                .kind = stored_as<LessonKind>(row.text()),
                .situation = {row.text(), row.text(), row.text(), row.text(), row.text()},
                .technique = row.text(),
                .symptom = row.text(),
                .advice = row.text(),
                .diff = row.text(),
                .tries = row.integer(),
                .wins = row.integer()};
  if (const auto log_gain = row.unless_null(&Statement::real)) lesson.mean_gain = std::exp(*log_gain);
  return lesson;
}

/// Sums up anew the lessons that a candidate is evidence for.
void recount(sql::Database& database, const RunId& run, int candidate) {
  database.execute(
      "UPDATE lessons SET"
      " (tries, wins, mean_log_gain) = (SELECT count(*), sum(won), avg(log_gain) FROM trials WHERE lesson = "
      "lessons.id),"
      " best_trial = (SELECT id FROM trials WHERE lesson = lessons.id ORDER BY won DESC, log_gain DESC, id DESC)"
      " WHERE id IN (SELECT lesson FROM trials WHERE run = ? AND candidate = ?)",
      run, candidate);
}

}  // namespace

void KnowledgeBase::add_trial(const Trial& trial) {
  const Situation& situation = trial.situation;
  const auto log_gain = trial.gain ? std::optional(std::log(*trial.gain)) : std::nullopt;
  database_->transaction([&] {
    const std::int64_t lesson = database_->select_number(
        "INSERT INTO lessons (kind, basis, architecture, category, dtype, bottleneck, technique, first_run)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET tries = tries RETURNING id",
        name_of(trial.kind), situation.basis, situation.architecture, situation.category, situation.dtype,
        situation.bottleneck, trial.technique, trial.run);
    database_->execute(
        "INSERT OR REPLACE INTO trials (lesson, run, candidate, won, log_gain, symptom, diff)"
        " VALUES (?, ?, ?, ?, ?, ?, ?)",
        lesson, trial.run, trial.candidate, trial.won, log_gain, trial.symptom, trial.diff);
    recount(*database_, trial.run, trial.candidate);
  });
}

void KnowledgeBase::add_advice(const RunId& run, int candidate, LessonKind kind, std::string_view advice) {
  database_->execute(
      "UPDATE trials SET advice = ? WHERE run = ? AND candidate = ?"
      " AND (SELECT kind FROM lessons WHERE id = lesson) = ?",
      advice, run, candidate, name_of(kind));
}

void KnowledgeBase::withdraw_trials(const RunId& run, int candidate) {
  database_->transaction([&] {
    database_->execute("UPDATE trials SET won = 0, log_gain = NULL, advice = '' WHERE run = ? AND candidate = ?", run,
                       candidate);
    recount(*database_, run, candidate);
  });
}

std::vector<Lesson> KnowledgeBase::recall(const RunId& run, LessonKind kind, const Situation& situation, int limit) {
  // A repair is of use only if it worked, and only for the same verdict.
  const std::string order = " ORDER BY" + std::string(rank);
  const std::string query = select_lessons +
                            "WHERE lessons.id IN (SELECT id FROM lessons WHERE kind = ?1 AND basis = ?2 AND"
                            " first_run != ?7 AND (kind = 'speed' OR (wins > 0 AND bottleneck = ?4))" +
                            order + "LIMIT ?8)" + order;
  std::vector<Lesson> lessons =
      database_->select(read_lesson, query, name_of(kind), situation.basis, situation.category, situation.bottleneck,
                        situation.architecture, situation.dtype, run, limit);
  database_->transaction([&] {
    for (const Lesson& lesson : lessons) {
      database_->execute("INSERT OR IGNORE INTO recalls VALUES (?, ?)", run, lesson.id);
    }
  });
  return lessons;
}

std::vector<Lesson> KnowledgeBase::lessons_recalled(const RunId& run) const {
  return database_->select(read_lesson,
                           select_lessons + "WHERE lessons.id IN (SELECT lesson FROM recalls WHERE run = ?)", run);
}

std::vector<Lesson> KnowledgeBase::lessons_learned(const RunId& run) const {
  return database_->select(read_lesson,
                           select_lessons +
                               "WHERE lessons.id IN (SELECT lesson FROM trials WHERE run = ?)"
                               " ORDER BY wins > 0 DESC, mean_log_gain DESC, lessons.id",
                           run);
}

}  // namespace warpsmith
