// The part of KnowledgeBase that learns: from its own runs, and from another's export.

#include <fmt/core.h>

#include <cmath>
#include <set>
#include <thread>

#include "harness/base/error.hpp"
#include "harness/base/hash.hpp"
#include "harness/base/text.hpp"
#include "knowledge_base/knowledge_base.hpp"
#include "knowledge_base/lesson_rows.hpp"
#include "knowledge_base/sketch.hpp"

namespace warpsmith {
namespace {

using sql::Statement;

/// A modelled gain under 20% is no win, but from here on its diff is worth quoting.
constexpr double least_helpful_gain = 1.05;

/// Two diffs that are this alike are one change, whatever they were called.
constexpr double same_change_likeness = 0.85;

/// Each trial counts this much of the next, so five losses take two thirds off any record.
constexpr double fading = 0.8;
constexpr int trials_remembered = 40;
constexpr double worth_untried = 0.15;

bool helped(const Trial& trial) { return trial.won || trial.gain.value_or(0) >= least_helpful_gain; }

/// The statement that picks lesson ?1's best trial from those that meet the condition.
std::string choosing_best(std::string_view condition) {
  return fmt::format(
      "UPDATE lessons SET (best_trial, first_sign) ="
      " (SELECT id, substr(signs, 1, instr(signs || ' ', ' ') - 1) FROM trials WHERE {}"
      "  ORDER BY helped DESC, iif(helped, diff, advice) != '' DESC, gain DESC, made_at DESC, id DESC) WHERE id = ?1",
      condition);
}

/// Changes trials inside one transaction, and then sums up their lessons anew.
class TrialWriter {
 public:
  TrialWriter(sql::Database& database, const Playbook& playbook) : database_(database), playbook_(playbook) {}

  /// `own_run` is the run's serial number, if it ran here.
  void add(const Trial& trial, std::optional<std::int64_t> own_run) {
    const std::string diff_sketch = sketch_of_diff(trial.diff);
    const auto known = database_.select(&Statement::wide_integer, "SELECT id FROM trials WHERE uid = ?", trial.id);
    if (!known.empty()) {
      ++(complete(known.front(), trial, diff_sketch) ? counts_.updated_trials : counts_.known_trials);
      return;
    }
    const std::int64_t lesson = lesson_for(trial, diff_sketch, own_run);
    const std::optional<double> log_gain = trial.gain ? std::optional(std::log(*trial.gain)) : std::nullopt;
    const std::int64_t id = database_.select_number(
        "INSERT INTO trials VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id", trial.id,
        lesson, own_run, trial.run, trial.candidate, trial.task, trial.made_at, trial.verdict, trial.won, trial.gain,
        log_gain, helped(trial), join(trial.situation.signs, " "), trial.situation.sketch, diff_sketch, trial.symptom,
        trial.advice, trial.diff);
    index(id, trial);
    // Sums grow by steps, so that a lesson's thousandth trial costs no more than its first.
    database_.execute(
        "UPDATE lessons SET tries = tries + 1, wins = wins + ?2, failures = failures + ?3, mean_log_gain ="
        " ifnull((ifnull(mean_log_gain, 0) * (tries - failures) + ?4) / (tries - failures + 1), mean_log_gain)"
        " WHERE id = ?1",
        lesson, trial.won, trial.failed(), log_gain);
    offer_as_best(lesson, id);
    changed_.insert(lesson);
    ++counts_.new_trials;
  }

  /// Whether any trial met the condition.
  template <class... Values>
  bool update(std::string_view change, std::string_view condition, const Values&... values) {
    const auto trials = change_trials(change, condition, values...);
    for (const auto& [lesson, trial] : trials) offer_as_best(lesson, trial);
    return !trials.empty();
  }

  template <class... Values>
  bool withdraw(std::string_view condition, const Values&... values) {
    const auto trials =
        change_trials("verdict = 'withdrawn', won = 0, helped = 0, gain = NULL, log_gain = NULL, advice = ''",
                      fmt::format("(won OR gain IS NOT NULL) AND {}", condition), values...);
    for (const auto& [lesson, trial] : trials) {
      database_.execute(
          "UPDATE lessons SET (tries, wins, failures, mean_log_gain) ="
          " (SELECT count(*), sum(won), sum(NOT won AND gain IS NULL), avg(log_gain) FROM trials WHERE lesson = ?1)"
          " WHERE id = ?1",
          lesson);
      database_.execute(choosing_best("lesson = ?1"), lesson);
      changed_.insert(lesson);
    }
    return !trials.empty();
  }

  MergeCounts finish() {
    for (const std::int64_t lesson : changed_) reweigh(lesson);
    return counts_;
  }

 private:
  /// Gives each one's lesson and id.
  template <class... Values>
  std::vector<std::pair<std::int64_t, std::int64_t>> change_trials(std::string_view change, std::string_view condition,
                                                                   const Values&... values) {
    const auto read = [](Statement& row) { return std::pair{row.wide_integer(), row.wide_integer()}; };
    return database_.select(read, fmt::format("UPDATE trials SET {} WHERE {} RETURNING lesson, id", change, condition),
                            values...);
  }

  void offer_as_best(std::int64_t lesson, std::int64_t trial) {
    database_.execute(choosing_best("id IN (?2, best_trial)"), lesson, trial);
  }

  /// A trial only ever gains texts or turns into a failure, so copies of it agree in whatever order they arrive.
  bool complete(std::int64_t id, const Trial& trial, const std::string& diff_sketch) {
    const bool withdrawn = trial.failed() && withdraw("id = ?", id);
    const bool advised = !trial.advice.empty() &&
                         update("advice = ?", "id = ? AND advice = '' AND verdict != 'withdrawn'", trial.advice, id);
    const bool coded =
        !trial.diff.empty() &&
        update("signs = ?, sketch = ?, diff_sketch = ?, symptom = ?, diff = ?", "id = ? AND diff = ''",
               join(trial.situation.signs, " "), trial.situation.sketch, diff_sketch, trial.symptom, trial.diff, id);
    if (coded) index(id, trial);
    return withdrawn || advised || coded;
  }

  void index(std::int64_t id, const Trial& trial) {
    if (!helped(trial) || trial.kind == LessonKind::tuning) return;
    database_.execute("INSERT OR IGNORE INTO bands SELECT value, ? FROM json_each(?)", id,
                      json_list(bands_of(trial.situation.sketch)));
  }

  std::int64_t lesson_for(const Trial& trial, const std::string& diff_sketch, std::optional<std::int64_t> own_run) {
    const bool is_speed = trial.kind == LessonKind::speed;
    const std::string name = is_speed ? playbook_.name_for(trial.technique) : trial.technique;
    const Situation& at = trial.situation;
    const std::string category = playbook_.operator_for(at.category);
    const auto select = [&](const auto& read, std::string_view query, const auto&... more) {
      constexpr std::string_view same_situation =
          "(kind, basis, category, bottleneck, architecture, dtype) = (?1, ?2, ?3, ?4, ?5, ?6)";
      return database_.select(read, replace_all(query, "{here}", same_situation), name_of(trial.kind), at.basis,
                              category, at.bottleneck, at.architecture, at.dtype, more...);
    };
    const auto same = select(&Statement::wide_integer, "SELECT id FROM lessons WHERE {here} AND technique_key = ?7",
                             technique_key(name));
    if (!same.empty()) return same.front();

    if (is_speed && !diff_sketch.empty()) {
      const auto read = [](Statement& row) { return Neighbour{row.wide_integer(), row.text(), row.text()}; };
      for (const Neighbour& neighbour : select(read,
                                               "SELECT lessons.id, technique, diff_sketch FROM lessons"
                                               " JOIN trials ON trials.id = best_trial WHERE {here}")) {
        if (similarity(neighbour.diff_sketch, diff_sketch) >= same_change_likeness && adopts(neighbour, name))
          return neighbour.id;
      }
    }
    return select(&Statement::wide_integer,
                  "INSERT INTO lessons (kind, basis, category, bottleneck, architecture, dtype, technique_key,"
                  " technique, first_run) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
                  technique_key(name), name, own_run)
        .front();
  }

  struct Neighbour {
    std::int64_t id;
    std::string technique;
    std::string diff_sketch;
  };

  /// One change under two names is one lesson, under the playbook's name. Two of the playbook's names stay apart.
  bool adopts(const Neighbour& lesson, const std::string& name) {
    if (!playbook_.is_own_name(name)) return true;
    if (playbook_.is_own_name(lesson.technique)) return false;
    database_.execute("UPDATE lessons SET technique_key = ?, technique = ? WHERE id = ?", technique_key(name), name,
                      lesson.id);
    return true;
  }

  void reweigh(std::int64_t lesson) {
    const auto read_reward = [](Statement& row) {
      const bool won = row.integer() != 0;
      const std::optional<double> gain = row.unless_null(&Statement::real);
      return gain ? reward_for(*gain) : (won ? 1.0 : 0.0);
    };
    double tries = 0;
    double reward = 0;
    for (double weight = 1;
         const double one : database_.select(
             read_reward, "SELECT won, gain FROM trials WHERE lesson = ? ORDER BY made_at DESC, id DESC LIMIT ?",
             lesson, trials_remembered)) {
      tries += weight;
      reward += weight * one;
      weight *= fading;
    }
    database_.execute("UPDATE lessons SET recent_tries = ?2, recent_reward = ?3, worth = ?4 WHERE id = ?1", lesson,
                      tries, reward, (reward + worth_untried) / (tries + 1));
  }

  sql::Database& database_;
  const Playbook& playbook_;
  std::set<std::int64_t> changed_;
  MergeCounts counts_;
};

MergeCounts write_trials(sql::Database& database, const Playbook& playbook,
                         const std::function<void(TrialWriter&)>& write) {
  MergeCounts counts;
  database.transaction([&] {
    TrialWriter writer(database, playbook);
    write(writer);
    counts = writer.finish();
  });
  return counts;
}

constexpr std::string_view of_candidate = "own_run = (SELECT serial FROM runs WHERE id = ?) AND candidate = ?";

}  // namespace

void KnowledgeBase::add_trial(const Trial& trial) {
  write_trials(*database_, playbook(), [&](TrialWriter& writer) {
    Trial stamped = trial;
    const auto stamp = [&](Statement& row) {
      stamped.id = content_hash({row.text(), std::to_string(trial.candidate), name_of(trial.kind), trial.technique});
      stamped.task = row.text();
      stamped.made_at = row.text();
      return row.wide_integer();
    };
    const auto serials = database_->select(
        stamp, fmt::format("SELECT uid, task_name, {}, serial FROM runs WHERE id = ?", sql_now), trial.run);
    if (serials.empty()) throw InputError(fmt::format("there is no run `{}`", trial.run));
    writer.add(stamped, serials.front());
  });
}

void KnowledgeBase::add_advice(const RunId& run, int candidate, LessonKind kind, std::string_view advice) {
  write_trials(*database_, playbook(), [&](TrialWriter& writer) {
    writer.update("advice = ?", fmt::format("{} AND (SELECT kind FROM lessons WHERE id = lesson) = ?", of_candidate),
                  advice, run, candidate, name_of(kind));
  });
}

void KnowledgeBase::withdraw_trials(const RunId& run, int candidate) {
  write_trials(*database_, playbook(), [&](TrialWriter& writer) { writer.withdraw(of_candidate, run, candidate); });
}

MergeCounts KnowledgeBase::merge(const Experience& experience) {
  // A large import must not lock out the runs that are under way. A writer that waits looks ten times a second.
  constexpr std::size_t trials_per_turn = 1000;
  constexpr std::chrono::milliseconds pause{120};
  MergeCounts counts;
  for (std::span rest(experience.trials); !rest.empty();) {
    const std::span turn = rest.first(std::min(rest.size(), trials_per_turn));
    rest = rest.subspan(turn.size());
    const MergeCounts more = write_trials(*database_, playbook(), [&](TrialWriter& writer) {
      for (const Trial& trial : turn) writer.add(trial, std::nullopt);
    });
    counts.new_trials += more.new_trials;
    counts.updated_trials += more.updated_trials;
    counts.known_trials += more.known_trials;
    if (!rest.empty()) std::this_thread::sleep_for(pause);
  }
  database_->transaction([&] {
    for (const Winner& winner : experience.winners) {
      counts.new_winners += insert_winner(*database_, playbook(), winner) ? 1 : 0;
    }
  });
  counts.known_winners = static_cast<int>(experience.winners.size()) - counts.new_winners;
  return counts;
}

}  // namespace warpsmith
