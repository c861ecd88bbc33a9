#include "knowledge_base/exchange.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "harness/base/error.hpp"
#include "harness/base/json_bounds.hpp"
#include "harness/base/or_null.hpp"
#include "harness/base/saved_text.hpp"
#include "harness/base/text.hpp"
#include "knowledge_base/sketch.hpp"
#include "knowledge_base/words.hpp"

namespace warpsmith {
namespace {

constexpr int export_format = 1;
constexpr const char* export_mark = "warpsmith knowledge";
constexpr std::size_t longest_label = 2000;
constexpr double largest_figure = 1e9;

/// Unlike `Json`, this finds a key without a search through all the others.
using Parsed = nlohmann::json;

/// A part of an export that knows its place, so that every complaint can name it.
class Entry {
 public:
  Entry(const Parsed& value, std::string place) : value_(value), place_(std::move(place)) {}

  [[nodiscard]] bool has(const char* key) const { return value_.contains(key) && !value_[key].is_null(); }

  [[nodiscard]] Entry at(const char* key) const {
    require(value_.is_object(), "an object");
    const std::string place = place_.empty() ? key : place_ + "." + key;
    if (!value_.contains(key)) throw InputError(place + " is missing");
    return {value_[key], place};
  }

  [[nodiscard]] std::vector<Entry> elements() const {
    require(value_.is_array(), "a list");
    std::vector<Entry> entries;
    for (const Parsed& element : value_) entries.emplace_back(element, fmt::format("{}[{}]", place_, entries.size()));
    return entries;
  }

  [[nodiscard]] std::string text() const {
    require(value_.is_string(), "text");
    return value_.get<std::string>();
  }

  /// A name or a key, which is shown on one line.
  [[nodiscard]] std::string label() const {
    std::string label = text();
    require(label.size() <= longest_label, fmt::format("at most {} bytes", longest_label));
    std::ranges::replace_if(
        label, [](unsigned char byte) { return byte < ' '; }, ' ');
    return label;
  }

  [[nodiscard]] std::string one_of(const std::vector<std::string>& words) const {
    require(is_among(text(), words), "one of: " + join(words, ", "));
    return text();
  }

  /// `form` has 0 for a digit.
  [[nodiscard]] std::string in_form(std::string_view form, std::string_view digits, std::string_view what) const {
    const auto agrees = [&](char got, char wanted) {
      return wanted == '0' ? contains(digits, {&got, 1}) : got == wanted;
    };
    require(std::ranges::equal(text(), form, agrees), what);
    return text();
  }

  [[nodiscard]] std::string id() const { return in_form(std::string(32, '0'), "0123456789abcdef", "32 hex digits"); }
  [[nodiscard]] std::string time() const {
    return in_form("0000-00-00T00:00:00.000Z", "0123456789", "a time such as 2026-01-31T12:00:00.000Z");
  }

  [[nodiscard]] double number(double least) const {
    require(value_.is_number() && value_.get<double>() >= least && value_.get<double>() <= largest_figure,
            fmt::format("a number from {:g} to {:g}", least, largest_figure));
    return value_.get<double>();
  }
  [[nodiscard]] double ratio() const { return number(1 / largest_figure); }

  [[nodiscard]] bool flag() const {
    require(value_.is_boolean(), "true or false");
    return value_.get<bool>();
  }

  [[nodiscard]] std::string lines() const {
    const auto is_line = [](const Parsed& line) { return line.is_string(); };
    require(value_.is_array() && std::ranges::all_of(value_, is_line), "a list of lines");
    std::string text;
    for (const Parsed& line : value_) text.append(line.get_ref<const std::string&>()).append("\n");
    return text;
  }

  void require(bool holds, std::string_view what) const {
    if (!holds) throw InputError(fmt::format("{} must be {}", place_, what));
  }

 private:
  const Parsed& value_;
  std::string place_;
};

Parsed parse_export(std::string_view text) {
  if (const std::optional<std::string> excess = json_excess(text)) throw InputError("it " + *excess);
  try {
    return Parsed::parse(text);
  } catch (const Parsed::exception& error) {
    constexpr std::size_t longest = 300;
    const std::string_view message = error.what();
    throw InputError(std::string(message.substr(message.find("] ") + 2, longest)));
  }
}

void add_key(Json& object, const Situation& at) {
  object.update({{"architecture", at.architecture},
                 {"category", at.category},
                 {"dtype", at.dtype},
                 {"bottleneck", at.bottleneck},
                 {"basis", at.basis}});
}

/// `key` is a lesson or a winner, and `seen` a trial or the winner.
Situation situation_in(const Entry& key, const Entry& seen) {
  const Entry sketch = seen.at("sketch");
  sketch.require(is_sketch(sketch.text()), "empty, or as it was exported");
  return {key.at("architecture").label(),
          key.at("category").label(),
          key.at("dtype").label(),
          key.at("bottleneck").label(),
          key.at("basis").one_of({"measured", "modelled"}),
          parts_between(seen.at("signs").label(), " "),
          sketch.text()};
}

Trial trial_in(const Entry& lesson, const Entry& entry) {
  Trial trial{.kind = stored_as<LessonKind>(lesson.at("kind").one_of({"speed", "repair", "tuning"})),
              .situation = situation_in(lesson, entry),
              .technique = lesson.at("technique").label(),
              .symptom = entry.at("symptom").label(),
              .run = entry.at("run").label(),
              .candidate = static_cast<int>(entry.at("candidate").number(0)),
              .won = entry.at("won").flag(),
              .gain = entry.has("gain") ? std::optional(entry.at("gain").ratio()) : std::nullopt,
              .diff = entry.at("diff").lines(),
              .verdict = entry.at("verdict").label(),
              .advice = entry.at("advice").text(),
              .id = entry.at("id").id(),
              .task = entry.at("task").label(),
              .made_at = entry.at("made_at").time()};
  entry.at("won").require(!trial.won || trial.kind == LessonKind::repair || trial.gain.value_or(0) > 1,
                          "false where the gain is not above 1");
  return trial;
}

Winner winner_in(const Entry& entry) {
  Winner winner{.id = entry.at("id").id(),
                .run = entry.at("run").label(),
                .task = entry.at("task").label(),
                .description = entry.at("description").text(),
                .made_at = entry.at("made_at").time(),
                .situation = situation_in(entry, entry),
                .device = entry.at("device").label(),
                .baseline = entry.at("baseline").id(),
                .signature = entry.at("signature").id(),
                .speedup = entry.at("speedup").ratio(),
                .share = entry.at("speed_of_light_share").number(0),
                .precision = entry.at("precision").label(),
                .had_finish = entry.at("had_finish").flag(),
                .by_model = entry.at("by_model").flag(),
                .code = entry.at("code").lines()};
  for (const Entry& step : entry.at("steps").elements()) {
    winner.steps.push_back({step.at("change").text(), step.at("speedup").ratio()});
  }
  return winner;
}

Experience experience_in(const Entry& root) {
  Experience experience;
  for (const Entry& lesson : root.at("lessons").elements()) {
    for (const Entry& trial : lesson.at("trials").elements()) experience.trials.push_back(trial_in(lesson, trial));
  }
  for (const Entry& winner : root.at("winners").elements()) experience.winners.push_back(winner_in(winner));
  return experience;
}

}  // namespace

Json lesson_key_to_json(LessonKind kind, const std::string& technique, const Situation& situation) {
  Json object{{"kind", name_of(kind)}, {"technique", technique}};
  add_key(object, situation);
  return object;
}

Json trial_to_json(const Trial& trial) {
  return {{"id", trial.id},
          {"task", trial.task},
          {"run", trial.run},
          {"candidate", trial.candidate},
          {"made_at", trial.made_at},
          {"verdict", trial.verdict},
          {"won", trial.won},
          {"gain", or_null(trial.gain)},
          {"signs", join(trial.situation.signs, " ")},
          {"symptom", trial.symptom},
          {"advice", trial.advice},
          {"diff", split_lines(trial.diff)},
          {"sketch", trial.situation.sketch}};
}

Json winner_to_json(const Winner& winner) {
  Json steps = Json::array();
  for (const WinnerStep& step : winner.steps) steps.push_back({{"change", step.change}, {"speedup", step.speedup}});
  Json object{{"id", winner.id},           {"task", winner.task},
              {"run", winner.run},         {"description", winner.description},
              {"made_at", winner.made_at}, {"device", winner.device}};
  add_key(object, winner.situation);
  object.update({{"speedup", winner.speedup},
                 {"speed_of_light_share", winner.share},
                 {"precision", winner.precision},
                 {"had_finish", winner.had_finish},
                 {"by_model", winner.by_model},
                 {"signs", join(winner.situation.signs, " ")},
                 {"steps", steps},
                 {"code", split_lines(winner.code)},
                 {"baseline", winner.baseline},
                 {"signature", winner.signature},
                 {"sketch", winner.situation.sketch}});
  return object;
}

Winner winner_from_text(std::string_view text) { return winner_in({parse_export(text), "winner"}); }

Json knob_changes_to_json(std::span<const KnobChange> changes) {
  Json list = Json::array();
  for (const auto& [knob, from, to] : changes) list.push_back({{"knob", knob}, {"from", from}, {"to", to}});
  return list;
}

std::vector<KnobChange> knob_changes_from_json(const Json& list) {
  std::vector<KnobChange> changes;
  for (const Json& change : list) changes.push_back({change.at("knob"), change.at("from"), change.at("to")});
  return changes;
}

Json experience_to_json(const Experience& experience) {
  // Nothing in the order depends on the machine.
  std::map<std::string, std::map<std::string, const Trial*>> trials_by_lesson;
  for (const Trial& trial : experience.trials) {
    const std::string lesson = json_text(lesson_key_to_json(trial.kind, trial.technique, trial.situation));
    trials_by_lesson[lesson][fmt::format("{} {:09} {}", trial.made_at, trial.candidate, trial.id)] = &trial;
  }
  std::map<std::string, const Winner*> winners;
  for (const Winner& winner : experience.winners) winners[winner.task + " " + winner.made_at + winner.id] = &winner;

  Json root{{"format", export_format}, {"holds", export_mark}, {"lessons", Json::array()}, {"winners", Json::array()}};
  for (const auto& [key, trials] : trials_by_lesson) {
    Json& list = root["lessons"].emplace_back(Json::parse(key))["trials"];
    for (const auto& [order, trial] : trials) list.push_back(trial_to_json(*trial));
  }
  for (const auto& [order, winner] : winners) root["winners"].push_back(winner_to_json(*winner));
  return root;
}

bool looks_like_an_export(std::string_view text) { return contains(plain_text(text).substr(0, 100), export_mark); }

Experience read_experience(std::string_view saved, const std::string& file_name) {
  const std::string text = as_utf8(plain_text(saved));
  const auto refuse = [&](std::string_view problem, std::string_view help) {
    return InputError(fmt::format("{} {}\nhelp: {}; nothing was imported", file_name, problem, help));
  };
  if (!contains(text, export_mark) || text.starts_with("SQLite format")) {
    throw refuse("is not an export of a knowledge base", "make one with `warpsmith kb export FILE`");
  }
  double format = 0;
  try {
    const Parsed parsed = parse_export(text);
    const Entry root(parsed, "");
    format = root.at("format").number(1);
    if (format == export_format) return experience_in(root);
  } catch (const InputError& error) {
    throw refuse(fmt::format("is damaged: {}", error.what()), "mend it, or export it again");
  }
  throw refuse(fmt::format("was written by a newer warpsmith: its format is {}, and this one reads up to {}", format,
                           export_format),
               "update warpsmith");
}

}  // namespace warpsmith
