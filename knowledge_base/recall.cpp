// The part of KnowledgeBase that recalls. Indexes give a few hundred lessons that may fit, however many there are, and
// only those are ranked.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "harness/base/hash.hpp"
#include "knowledge_base/knowledge_base.hpp"
#include "knowledge_base/lesson_rows.hpp"
#include "knowledge_base/sketch.hpp"
#include "knowledge_base/steering.hpp"
#include "knowledge_base/words.hpp"

namespace warpsmith {
namespace {

using sql::Statement;

constexpr int lessons_per_index = 48;
constexpr int trials_per_band = 32;
constexpr double least_likeness = 0.25;  // Unrelated kernels share their index arithmetic.
constexpr int fewest_to_explore = 3;

/// A lesson that may fit, with the trial to quote.
struct Prospect {
  std::int64_t trial = 0;
  double likeness = 0;
  std::int64_t lesson = 0;
  std::string technique;
  double tries = 0;
  double score = 0;
};

using Prospects = std::map<std::int64_t, Prospect>;  // By lesson.

/// For each lesson, the trial on the most similar code.
Prospects prospects_near(sql::Database& database, const std::string& sketch) {
  const auto read = [&](Statement& row) {
    return Prospect{
        .trial = row.wide_integer(), .likeness = similarity(row.text(), sketch), .lesson = row.wide_integer()};
  };
  Prospects prospects;
  for (const std::int64_t band : bands_of(sketch)) {
    for (const Prospect& found : database.select(read,
                                                 "SELECT id, sketch, lesson FROM bands JOIN trials ON id = trial"
                                                 " WHERE band = ? AND helped ORDER BY trial DESC LIMIT ?",
                                                 band, trials_per_band)) {
      if (found.likeness < least_likeness) continue;
      Prospect& best = prospects[found.lesson];
      if (found.likeness > best.likeness) best = found;
    }
  }
  return prospects;
}

Lesson lesson_of(sql::Database& database, const Prospect& prospect) {
  return database
      .select(read_lesson, std::string(select_lessons_on) + "lessons.id = lesson WHERE trials.id = ?", prospect.trial)
      .at(0);
}

double share_of_signs(const std::vector<std::string>& wanted, const std::vector<std::string>& seen) {
  const auto shared = std::ranges::count_if(wanted, [&](const std::string& sign) { return is_among(sign, seen); });
  return wanted.empty() ? 0 : static_cast<double>(shared) / static_cast<double>(wanted.size());
}

class LessonRanker {
 public:
  LessonRanker(sql::Database& database, const Playbook& playbook, LessonKind kind, Situation situation)
      : database_(database), playbook_(playbook), kind_(kind), here_(std::move(situation)) {
    here_.category = playbook.operator_for(here_.category);
  }

  /// The best first.
  std::vector<Prospect> ranked(const RunId& run, const std::vector<std::string>& techniques) {
    prospects_ = prospects_near(database_, here_.sketch);
    shortlist("1");
    shortlist("category = ?", here_.category);
    shortlist("bottleneck = ?", here_.bottleneck);
    shortlist("(category, bottleneck, architecture, dtype) = (?, ?, ?, ?)", here_.category, here_.bottleneck,
              here_.architecture, here_.dtype);
    if (kind_ == LessonKind::speed) {
      for (const std::string& sign : here_.signs) shortlist("first_sign = ?", sign);
    }
    std::vector<std::string> keys;
    for (const std::string& name : techniques) shortlist("technique_key = ?", keys.emplace_back(technique_key(name)));

    std::vector<Prospect> ranked = scored(run);
    const auto is_wanted = [&](const std::string& part) { return is_among(technique_key(part), keys); };
    std::erase_if(ranked, [&](const Prospect& prospect) {
      return !keys.empty() && std::ranges::none_of(parts_between(prospect.technique, technique_separator), is_wanted);
    });
    std::ranges::stable_sort(ranked, std::greater(), &Prospect::score);
    return ranked;
  }

 private:
  template <class... Values>
  void shortlist(std::string_view condition, const Values&... values) {
    const std::string query =
        fmt::format("SELECT id FROM lessons WHERE kind = ? AND basis = ? AND {} ORDER BY worth DESC LIMIT {}",
                    condition, lessons_per_index);
    for (const auto id : database_.select(&Statement::wide_integer, query, name_of(kind_), here_.basis, values...)) {
      prospects_.try_emplace(id);
    }
  }

  [[nodiscard]] double fit_of(const Situation& there, double likeness) const {
    return 1 + 3 * playbook_.kinship(there.category, here_.category) +
           (there.bottleneck == here_.bottleneck ? 1.5 : 0) + 2 * share_of_signs(here_.signs, there.signs) +
           4 * likeness + (there.architecture == here_.architecture ? 1 : 0) + (there.dtype == here_.dtype ? 1 : 0);
  }

  std::vector<Prospect> scored(const RunId& run) {
    std::vector<std::int64_t> ids;
    for (const auto& [id, prospect] : prospects_) ids.push_back(id);
    const auto read = [&](Statement& row) {
      const std::int64_t id = row.wide_integer();
      Prospect prospect = prospects_.at(id);
      prospect.lesson = id;
      const std::int64_t best_trial = row.wide_integer();
      const Situation there = read_situation(row);
      // Among equally similar trials, the best.
      if (const double likeness = similarity(there.sketch, here_.sketch); likeness >= prospect.likeness) {
        prospect.trial = best_trial;
        prospect.likeness = likeness;
      }
      prospect.technique = row.text();
      prospect.tries = row.real();
      prospect.score = row.real() * fit_of(there, prospect.likeness);
      return prospect;
    };
    // A repair is of use only if it worked, and only for the same verdict.
    return database_.select(
        read,
        "SELECT lessons.id, best_trial, architecture, category, dtype, bottleneck, basis, signs, sketch, technique,"
        " recent_tries, worth FROM json_each(?) CROSS JOIN lessons ON lessons.id = value"
        " CROSS JOIN trials ON trials.id = best_trial"
        " WHERE kind = ? AND basis = ? AND (kind != 'repair' OR (wins > 0 AND bottleneck = ?))"
        " AND first_run IS NOT ifnull((SELECT serial FROM runs WHERE id = ?), 0) ORDER BY lessons.id DESC",
        json_list(ids), name_of(kind_), here_.basis, here_.bottleneck, run);
  }

  sql::Database& database_;
  const Playbook& playbook_;
  LessonKind kind_;
  Situation here_;
  Prospects prospects_;
};

/// Reorders them by a draw, in which a lesson with few tries may overtake a better one.
void leave_to_chance(std::span<Prospect> prospects, std::uint64_t seed) {
  for (std::size_t i = 0; i < prospects.size(); ++i) {
    const double luck = draw_reward(1, prospects[i].tries, derive_seed(seed, std::to_string(i)));
    prospects[i].score *= std::pow(luck, 3);
  }
  std::ranges::stable_sort(prospects, std::greater(), &Prospect::score);
}

}  // namespace

std::vector<Lesson> KnowledgeBase::recall(const RunId& run, LessonKind kind, const Situation& situation, int limit,
                                          const RecallOptions& options) {
  std::vector<Lesson> lessons;
  if (limit <= 0) return lessons;
  std::vector<Prospect> ranked = LessonRanker(*database_, playbook(), kind, situation).ranked(run, options.techniques);
  std::vector<std::int64_t> ids;
  bool explores = limit >= fewest_to_explore;
  for (std::span rest(ranked); !rest.empty() && std::ssize(lessons) < limit; rest = rest.subspan(1)) {
    if (std::ssize(lessons) + 1 == limit && std::exchange(explores, false)) leave_to_chance(rest, options.seed);
    Lesson lesson = lesson_of(*database_, rest.front());
    if (options.is_usable && !options.is_usable(lesson)) continue;
    ids.push_back(lesson.id);
    lessons.push_back(std::move(lesson));
  }
  if (!ids.empty()) {
    database_->execute("INSERT OR IGNORE INTO recalls SELECT ?, value FROM json_each(?)", run, json_list(ids));
  }
  return lessons;
}

std::vector<Lesson> KnowledgeBase::lessons_near(const std::string& sketch) const {
  std::multimap<double, Lesson, std::greater<>> ranked;
  for (const auto& [id, prospect] : prospects_near(*database_, sketch)) {
    ranked.emplace(prospect.likeness, lesson_of(*database_, prospect));
  }
  std::vector<Lesson> lessons;
  for (auto& [likeness, lesson] : ranked) lessons.push_back(std::move(lesson));
  return lessons;
}

std::vector<TechniqueRecord> KnowledgeBase::technique_records(const RunId& run, const Situation& situation) const {
  std::map<std::string, TechniqueRecord> by_name;
  const auto add = [&](Statement& row) {
    const std::string names = row.text();
    const TechniqueRecord more{
        {.tries = row.integer(), .wins = row.integer(), .failures = row.integer()}, row.real(), row.real()};
    for (const std::string& name : parts_between(names, technique_separator)) {
      TechniqueRecord& record = by_name[name];
      record.sums.tries += more.sums.tries;
      record.sums.wins += more.sums.wins;
      record.sums.failures += more.sums.failures;
      record.recent_tries += more.recent_tries;
      record.recent_reward += more.recent_reward;
    }
    return 0;
  };
  std::vector<std::string> known;
  for (const Technique& technique : playbook().techniques()) known.push_back(technique.name);
  // Names of a model's own are most of a large store, and steer nothing. Joined names start with one of the playbook's,
  // so one range of the index holds it and them.
  (void)database_->select(
      add,
      "SELECT technique, sum(tries), sum(wins), sum(failures), sum(fit * recent_tries), sum(fit * recent_reward) FROM"
      " (SELECT technique, tries, wins, failures, recent_tries, recent_reward, iif(category = ?2, 1, 0.3)"
      "    * iif(bottleneck = ?3, 1, 0.5) * iif(architecture = ?4, 1, 0.6) * iif(dtype = ?5, 1, 0.7) AS fit"
      "  FROM json_each(?7) CROSS JOIN lessons ON technique >= value AND technique < value || ' +!'"
      "  WHERE kind = 'speed' AND basis = ?1 AND (+category = ?2 OR +bottleneck = ?3)"
      "    AND (technique = value OR technique > value || ' +')"
      "    AND first_run IS NOT ifnull((SELECT serial FROM runs WHERE id = ?6), 0))"
      " GROUP BY technique",
      situation.basis, playbook().operator_for(situation.category), situation.bottleneck, situation.architecture,
      situation.dtype, run, json_text(known));
  std::vector<TechniqueRecord> records;
  for (auto& [name, record] : by_name) {
    record.sums.technique = name;
    records.push_back(std::move(record));
  }
  return records;
}

}  // namespace warpsmith
