#include "knowledge_base/lesson_rows.hpp"

#include <cmath>

#include "harness/base/text.hpp"
#include "knowledge_base/words.hpp"

namespace warpsmith {

Situation read_situation(sql::Statement& row) {
  return {row.text(), row.text(), row.text(), row.text(), row.text(), parts_between(row.text(), " "), row.text()};
}

Lesson read_lesson(sql::Statement& row) {
  Lesson lesson{.id = row.wide_integer(),
                .kind = stored_as<LessonKind>(row.text()),
                .situation = read_situation(row),
                .technique = row.text(),
                .tries = row.integer(),
                .wins = row.integer(),
                .failures = row.integer(),
                .mean_gain = row.unless_null(&sql::Statement::real),
                .worth = row.real(),
                .symptom = row.text(),
                .advice = row.text(),
                .diff = row.text(),
                .gain = row.unless_null(&sql::Statement::real)};
  if (lesson.mean_gain) lesson.mean_gain = std::exp(*lesson.mean_gain);
  return lesson;
}

std::string technique_key(std::string_view name) {
  const std::string key = key_of(stems_of(name));
  return key.empty() ? std::string(name) : key;
}

std::string json_list(std::span<const std::int64_t> numbers) {
  std::vector<std::string> texts;
  for (const std::int64_t number : numbers) texts.push_back(std::to_string(number));
  return "[" + join(texts, ",") + "]";
}

}  // namespace warpsmith
