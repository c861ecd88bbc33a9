#include "src/cli/kb_view.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "harness/base/or_null.hpp"
#include "harness/base/text.hpp"
#include "knowledge_base/exchange.hpp"

namespace warpsmith::cli {
namespace {

/// Empty if it has only its headings.
std::string kb_table(const Table& table) {
  constexpr std::size_t widest = 40;
  return table.size() < 2 ? "" : aligned(table, widest) + "\n";
}

std::string lessons_table(const std::vector<Lesson>& lessons) {
  Table rows{{"LESSON", "TECHNIQUE", "OPERATOR", "DTYPE", "BOTTLENECK", "GPU", "RECORD"}};
  for (const Lesson& lesson : lessons) {
    const Situation& at = lesson.situation;
    rows.push_back({std::to_string(lesson.id), (lesson.kind == LessonKind::tuning ? "tuner: " : "") + lesson.technique,
                    at.category, at.dtype, at.bottleneck, at.architecture, describe_evidence(lesson)});
  }
  return kb_table(rows);
}

/// A line of a page. Empty if there is nothing to say.
std::string kb_field(std::string_view label, std::string_view text) {
  return text.empty() ? "" : fmt::format("  {:<10} {}\n", label, replace_all(trim(text), "\n", "\n             "));
}

std::string needs_of(const Technique& technique) {
  std::vector<std::string> needs;
  if (const int least = technique.min_compute_capability; least > 0) {
    const int most = technique.max_compute_capability;
    needs.push_back(
        fmt::format("sm_{}{}", least, most == 0 ? " or later" : (most == least ? "" : fmt::format(" to sm_{}", most))));
  }
  if (!technique.formats.empty()) needs.push_back("inputs or a precision of " + join(technique.formats, ", "));
  if (technique.needs_measuring) needs.emplace_back("a GPU, since the time model cannot see it");
  return join(needs, "; ");
}

Json lesson_to_json(const Lesson& lesson) {
  Json object{{"id", lesson.id}};
  object.update(lesson_key_to_json(lesson.kind, lesson.technique, lesson.situation));
  object.update({{"tries", lesson.tries},
                 {"wins", lesson.wins},
                 {"failures", lesson.failures},
                 {"mean_gain", or_null(lesson.mean_gain)},
                 {"worth", lesson.worth},
                 {"symptom", lesson.symptom},
                 {"advice", lesson.advice},
                 {"diff", lesson.diff}});
  return object;
}

Json technique_to_json(const Technique* technique) {
  return {{"name", technique->name},
          {"aliases", technique->aliases},
          {"symptom", technique->symptom},
          {"method", technique->method},
          {"backfires", technique->backfires},
          {"example", technique->example},
          {"changes_rounding", technique->changes_rounding},
          {"bounds", technique->bounds},
          {"hotspots", technique->hotspots},
          {"operators", technique->operators},
          {"needs", needs_of(*technique)}};
}

template <class Item, class Convert>
Json kb_json_list(const std::vector<Item>& items, Convert convert) {
  Json list = Json::array();
  for (const Item& item : items) list.push_back(convert(item));
  return list;
}

}  // namespace

void print_tables(const KbListing& listing, const std::string& remark, Console& console) {
  Table techniques{{"TECHNIQUE", "SYMPTOM"}};
  for (const Technique* technique : listing.techniques) techniques.push_back({technique->name, technique->symptom});
  Table winners{{"WINNER", "OPERATOR", "DTYPE", "GPU", "RESULT"}};
  for (const Winner& winner : listing.winners) {
    const Situation& at = winner.situation;
    winners.push_back({winner.run, at.category, at.dtype, at.architecture, describe_figures(winner)});
  }
  console.result({{"format", 1},
                  {"lessons", kb_json_list(listing.lessons, lesson_to_json)},
                  {"winners", kb_json_list(listing.winners, winner_to_json)},
                  {"techniques", kb_json_list(listing.techniques, technique_to_json)},
                  {"truncated", listing.is_cut}},
                 kb_table(techniques) + lessons_table(listing.lessons) + kb_table(winners) + remark + "\n");
}

void print_lesson(const Lesson& lesson, const std::vector<Trial>& trials, Console& console) {
  const Situation& at = lesson.situation;
  std::string text = fmt::format("{}: {}\n", lesson.technique, describe_evidence(lesson));
  text += kb_field("Kind", name_of(lesson.kind));
  text += kb_field("Situation", join({at.category, at.dtype, at.bottleneck, at.architecture, at.basis}, ", "));
  for (const Trial& trial : trials) {
    const std::string outcome = trial.gain ? fmt::format("{:.2f}× ({})", *trial.gain, at.basis) : trial.verdict;
    text += fmt::format("\n{} #{}, {}: {}{}\n", trial.run, trial.candidate, trial.made_at.substr(0, 10), outcome,
                        trial.won ? ", won" : "");
    text += kb_field("Seen on", trial.symptom) + kb_field("Advice", trial.advice) + trial.diff;
  }
  console.result({{"format", 1}, {"lesson", lesson_to_json(lesson)}, {"trials", kb_json_list(trials, trial_to_json)}},
                 text);
}

void print_technique(const Technique& technique, const std::vector<Lesson>& lessons, Console& console) {
  const std::string text =
      technique.name + "\n" + kb_field("Symptom", technique.symptom) + kb_field("Method", technique.method) +
      kb_field("Backfires", technique.backfires) + kb_field("Rounding", technique.changes_rounding ? "changes" : "") +
      kb_field("Needs", needs_of(technique)) + kb_field("Operators", join(technique.operators, ", ")) +
      kb_field("Hotspots", join(technique.hotspots, ", ")) + kb_field("Also", join(technique.aliases, ", "));
  console.result(
      {{"format", 1}, {"technique", technique_to_json(&technique)}, {"lessons", kb_json_list(lessons, lesson_to_json)}},
      text + "\n" + technique.example + "\n" + lessons_table(lessons));
}

void print_winners(const std::vector<Winner>& winners, Console& console) {
  std::string text;
  for (const Winner& winner : winners) {
    text +=
        fmt::format("{}: {}{}\n", winner.run, describe_figures(winner), winner.had_finish ? "" : ", without Finish");
    text += kb_field("Task", winner.task) + kb_field("Does", winner.description) +
            kb_field("Steps", describe_steps(winner)) + "\n" + winner.code + "\n";
  }
  console.result({{"format", 1}, {"winners", kb_json_list(winners, winner_to_json)}}, text);
}

}  // namespace warpsmith::cli
