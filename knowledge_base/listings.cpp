// The part of KnowledgeBase that lists lessons, trials and winners.

#include <fmt/core.h>

#include <array>
#include <nlohmann/json.hpp>

#include "harness/base/error.hpp"
#include "harness/base/hash.hpp"
#include "harness/base/text.hpp"
#include "knowledge_base/exchange.hpp"
#include "knowledge_base/knowledge_base.hpp"
#include "knowledge_base/lesson_rows.hpp"

namespace warpsmith {
namespace {

using sql::Statement;

struct FieldColumns {
  std::string_view of_trial;  ///< Joined with its lesson.
  std::string_view of_winner;
};

// In the order of Selection::Field.
constexpr std::array field_columns{
    FieldColumns{"CAST(lesson AS TEXT)", "''"},
    FieldColumns{"kind", "'winner'"},
    FieldColumns{"technique", "''"},
    FieldColumns{"architecture", "architecture"},
    FieldColumns{"category", "category"},
    FieldColumns{"dtype", "dtype"},
    FieldColumns{"bottleneck", "bottleneck"},
    FieldColumns{"basis", "basis"},
    FieldColumns{"task", "task"},
    FieldColumns{"run", "run"},
    FieldColumns{"''", "baseline"},
    FieldColumns{"''", "signature"},
    FieldColumns{
        "printf('%s %s %s %s %s %s %s %s %s %s %s', technique, architecture, category, dtype, bottleneck, task,"
        " run, signs, symptom, advice, diff)",
        "printf('%s %s %s %s %s %s %s', category, task, run, architecture, json_extract(record, '$.description'),"
        " (SELECT group_concat(json_extract(step.value, '$.change')) FROM json_each(record, '$.steps') AS step),"
        " code)"}};

/// A selection as SQL. Its values are all in the parameter ?1, so none becomes part of the query.
struct Where {
  Where(const Selection& selection, std::string_view FieldColumns::*table) {
    Json lists = Json::array();
    for (const auto& [field, wanted, excludes] : selection.conditions) {
      const std::string_view column = field_columns.at(static_cast<std::size_t>(field)).*table;
      const std::string list = fmt::format("json_each(?1, '$[{}]') AS wanted", lists.size());
      std::string test = fmt::format("{} IN (SELECT wanted.value FROM {})", column, list);
      if (field == Selection::Field::words) {
        test = fmt::format("EXISTS (SELECT 1 FROM {} WHERE instr(lower({}), lower(wanted.value)))", list, column);
      } else if (field == Selection::Field::technique) {
        test = fmt::format(
            "EXISTS (SELECT 1 FROM {0} WHERE instr(lower('{2}' || {1} || '{2}'),"
            " lower('{2}' || wanted.value || '{2}')))",
            list, column, technique_separator);
      }
      clause += fmt::format(" AND {}({})", excludes ? "NOT " : "", test);
      lists.push_back(wanted);
    }
    values = json_text(lists);
  }

  std::string clause = "?1 IS NOT NULL";
  std::string values;
};

Trial read_trial(Statement& row) {
  return {.kind = stored_as<LessonKind>(row.text()),
          .situation = read_situation(row),
          .technique = row.text(),
          .symptom = row.text(),
          .run = row.text(),
          .candidate = row.integer(),
          .won = row.integer() != 0,
          .gain = row.unless_null(&Statement::real),
          .diff = row.text(),
          .verdict = row.text(),
          .advice = row.text(),
          .id = row.text(),
          .task = row.text(),
          .made_at = row.text()};
}

Winner read_winner(Statement& row) {
  try {
    Winner winner = winner_from_text(row.text());
    winner.code = row.text();
    return winner;
  } catch (const InputError& error) {
    throw sql::BadValue(error.what());
  }
}

std::string best_of_lessons(std::string_view rest) {
  return fmt::format("{}trials.id = best_trial WHERE lessons.id IN {}", select_lessons_on, rest);
}

}  // namespace

bool insert_winner(sql::Database& database, const Playbook& playbook, Winner winner) {
  Situation& at = winner.situation;
  at.category = playbook.operator_for(at.category);
  // JSON would spoil bytes that are not UTF-8.
  const std::string code = std::exchange(winner.code, "");
  return !database
              .select(&Statement::wide_integer,
                      "INSERT OR IGNORE INTO winners VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
                      winner.id, winner.run, winner.task, at.architecture, at.category, at.dtype, at.bottleneck,
                      at.basis, winner.baseline, winner.signature, winner.share, json_text(winner_to_json(winner)),
                      code)
              .empty();
}

void KnowledgeBase::add_winner(const Winner& winner) {
  const auto stamp = [&](Statement& row) {
    Winner stamped = winner;
    // A run that is resumed may end with another result.
    stamped.id = content_hash({row.text(), winner.code});
    stamped.made_at = row.text();
    return stamped;
  };
  const auto stamped =
      database_->select(stamp, fmt::format("SELECT uid, {} FROM runs WHERE id = ?", sql_now), winner.run);
  if (stamped.empty()) throw InputError(fmt::format("there is no run `{}`", winner.run));
  insert_winner(*database_, playbook(), stamped.front());
}

std::vector<Winner> KnowledgeBase::winners(const Selection& selection, int limit) const {
  const Where where(selection, &FieldColumns::of_winner);
  return database_->select(read_winner,
                           fmt::format("SELECT record, code FROM winners WHERE id IN"
                                       " (SELECT id FROM winners WHERE {0} ORDER BY {1} LIMIT ?2) ORDER BY {1}",
                                       where.clause, "basis, share DESC, id DESC"),
                           where.values, limit);
}

std::vector<Lesson> KnowledgeBase::lessons(const Selection& selection, int limit) const {
  const Where where(selection, &FieldColumns::of_trial);
  return database_->select(
      read_lesson,
      best_of_lessons(fmt::format("(SELECT lesson FROM trials JOIN lessons ON lessons.id = lesson WHERE {})"
                                  " ORDER BY kind != 'speed', kind, basis, worth DESC, lessons.id LIMIT ?2",
                                  where.clause)),
      where.values, limit);
}

std::vector<Trial> KnowledgeBase::trials(const Selection& selection) const {
  const Where where(selection, &FieldColumns::of_trial);
  return database_->select(
      read_trial,
      "SELECT kind, architecture, category, dtype, bottleneck, basis, signs, sketch, technique, symptom, run,"
      " candidate, won, gain, diff, verdict, advice, uid, task, made_at"
      " FROM trials JOIN lessons ON lessons.id = lesson WHERE " +
          where.clause + " ORDER BY lesson, made_at, trials.id",
      where.values);
}

std::vector<Lesson> KnowledgeBase::lessons_recalled(const RunId& run) const {
  return database_->select(read_lesson, best_of_lessons("(SELECT lesson FROM recalls WHERE run = ?)"), run);
}

std::vector<Lesson> KnowledgeBase::lessons_learned(const RunId& run) const {
  return database_->select(
      read_lesson,
      best_of_lessons("(SELECT lesson FROM trials WHERE own_run = (SELECT serial FROM runs WHERE id = ?))"
                      " ORDER BY wins > 0 DESC, mean_log_gain DESC, lessons.id"),
      run);
}

}  // namespace warpsmith
