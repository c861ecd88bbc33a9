#include "knowledge_base/playbook.hpp"

#include <algorithm>
#include <set>

#include "harness/base/folders.hpp"
#include "harness/base/text.hpp"
#include "harness/base/toml_value.hpp"
#include "harness/task/dtype.hpp"
#include "knowledge_base/words.hpp"

namespace warpsmith {
namespace {

constexpr std::size_t most_alias_words = 6;

const std::vector<std::string> hotspot_kinds{
    "uncoalesced",   "bank_conflicts",    "divergence",      "spills",       "local_memory",
    "fp64",          "atomic_contention", "narrow_accesses", "little_reuse", "barriers",
    "low_occupancy", "small_grid",        "launch_overhead", "transfers"};

/// Any will do if none is `known`.
std::vector<std::string> read_words(const TomlValue& table, std::string_view key,
                                    const std::vector<std::string>& known = {}) {
  std::vector<std::string> words;
  const TomlValue* list = table.find(key);
  if (list == nullptr) return words;
  for (const TomlValue& element : list->elements()) {
    const std::string& word = words.emplace_back(known.empty() ? element.text() : lower_case(element.text()));
    if (!known.empty() && !is_among(word, known)) element.fail("unknown word `" + word + "`", suggestion(word, known));
  }
  return words;
}

Technique read_technique(const TomlValue& table, const std::vector<std::string>& operators) {
  table.allow_only({"name", "aliases", "symptom", "method", "backfires", "example", "changes_rounding", "bounds",
                    "hotspots", "operators", "weight", "marks", "only_those_operators", "formats",
                    "min_compute_capability", "max_compute_capability", "needs_measuring"});
  const auto is_set = [&](std::string_view key) { return table.find(key) != nullptr && table.at(key).boolean(); };
  const auto number = [&](std::string_view key, double otherwise) {
    return table.find(key) != nullptr ? table.at(key).number() : otherwise;
  };
  std::vector<std::string> formats = dtype_names();
  formats.emplace_back("tf32");
  if (!(number("weight", 1) >= 0)) table.at("weight").fail("`weight` must not be negative");
  return {.name = table.at("name").text(),
          .aliases = read_words(table, "aliases"),
          .symptom = table.at("symptom").text(),
          .method = table.at("method").text(),
          .backfires = table.at("backfires").text(),
          .example = table.find("example") != nullptr ? table.at("example").text() : "",
          .changes_rounding = is_set("changes_rounding"),
          .bounds = read_words(table, "bounds", {"memory", "compute", "latency"}),
          .hotspots = read_words(table, "hotspots", hotspot_kinds),
          .operators = read_words(table, "operators", operators),
          .weight = number("weight", 1),
          .marks = read_words(table, "marks"),
          .only_those_operators = is_set("only_those_operators"),
          .formats = read_words(table, "formats", formats),
          .min_compute_capability = static_cast<int>(number("min_compute_capability", 0)),
          .max_compute_capability = static_cast<int>(number("max_compute_capability", 0)),
          .needs_measuring = is_set("needs_measuring")};
}

TomlValue read_playbook_file(const Path& path, const std::string& list) {
  TomlValue file = TomlValue::read(path);
  file.check_format(1);
  file.allow_only({"format", list});
  return file;
}

/// A kind of the user's replaces the shipped one of its name. A new one goes first, since the first that fits counts.
std::vector<OperatorKind> read_operators() {
  constexpr std::string_view name = "playbook/operators.toml";
  std::vector<TomlValue> tables = read_playbook_file(shipped_folder() / name, "operators").at("operators").elements();
  const auto name_in = [](const TomlValue& table) { return lower_case(table.at("name").text()); };
  if (const Path own = config_folder() / name; std::filesystem::exists(own)) {
    const TomlValue file = read_playbook_file(own, "operators");
    std::ptrdiff_t added = 0;
    for (const TomlValue& table : file.at("operators").elements()) {
      if (const auto same = std::ranges::find(tables, name_in(table), name_in); same != tables.end()) {
        *same = table;
      } else {
        tables.insert(tables.begin() + added++, table);
      }
    }
  }
  std::vector<std::string> names(tables.size());
  std::ranges::transform(tables, names.begin(), name_in);
  std::vector<OperatorKind> kinds;
  for (const TomlValue& table : tables) {
    table.allow_only({"name", "words", "kin"});
    kinds.push_back({name_in(table), read_words(table, "words"), read_words(table, "kin", names)});
  }
  return kinds;
}

/// The shipped ones, then the user's.
std::vector<Path> technique_files() {
  std::vector<Path> files;
  for (const Path& root : {shipped_folder(), config_folder()}) {
    std::set<Path> sorted;
    std::error_code no_such_folder;
    for (const auto& entry : std::filesystem::directory_iterator(root / "playbook/techniques", no_such_folder)) {
      // Editors and macOS leave hidden files of the same ending beside the user's own.
      const std::string name = lower_case(entry.path().filename().string());
      if (name.ends_with(".toml") && !name.starts_with('.')) sorted.insert(entry.path());
    }
    files.insert(files.end(), sorted.begin(), sorted.end());
  }
  return files;
}

}  // namespace

struct Playbook::Mentions {
  std::vector<const Technique*> techniques;
  std::size_t words = 0;
  Stems other_words;
};

Playbook::Playbook() : operators_(read_operators()) {
  std::vector<std::string> operator_names;
  operator_names.reserve(operators_.size());
  for (const OperatorKind& kind : operators_) operator_names.push_back(kind.name);
  for (const Path& path : technique_files()) {
    const TomlValue file = read_playbook_file(path, "techniques");
    for (const TomlValue& table : file.at("techniques").elements()) {
      Technique technique = read_technique(table, operator_names);
      const auto same = std::ranges::find(techniques_, lower_case(technique.name),
                                          [](const Technique& earlier) { return lower_case(earlier.name); });
      if (same != techniques_.end()) {
        technique.name = same->name;  // Lessons are stored under it.
        techniques_.erase(same);
      }
      techniques_.push_back(std::move(technique));
    }
  }
  for (std::size_t i = 0; i < techniques_.size(); ++i) {
    technique_by_key_[key_of(stems_of(techniques_[i].name))] = i;
    for (const std::string& alias : techniques_[i].aliases) technique_by_key_.emplace(key_of(stems_of(alias)), i);
  }
}

Playbook::Mentions Playbook::mentions_in(std::string_view words) const {
  Mentions mentions;
  for (const std::string& clause : parts_between(replace_all(replace_all(words, ",", "+"), ";", "+"), "+")) {
    const Stems stems = stems_of(clause);
    mentions.words += stems.size();
    for (std::span rest(stems); !rest.empty();) {
      std::size_t length = std::min(rest.size(), most_alias_words);
      while (length > 0 && !technique_by_key_.contains(key_of(rest.first(length)))) --length;
      if (length == 0) {
        mentions.other_words.push_back(rest.front());
      } else if (const Technique* found = &techniques_[technique_by_key_.at(key_of(rest.first(length)))];
                 std::ranges::count(mentions.techniques, found) == 0) {
        mentions.techniques.push_back(found);
      }
      rest = rest.subspan(std::max<std::size_t>(length, 1));
    }
  }
  return mentions;
}

std::vector<const Technique*> Playbook::mentioned_in(std::string_view words) const {
  return mentions_in(words).techniques;
}

std::string Playbook::name_for(std::string_view words) const {
  // "Remove the shared tiles" is no evidence about tiling.
  static const Stems undoing = stems_of("no not without remove drop avoid undo revert replace instead less fewer");
  const Mentions mentions = mentions_in(words);
  const bool is_meant =
      !mentions.techniques.empty() && 2 * mentions.other_words.size() < mentions.words &&
      std::ranges::none_of(mentions.other_words, [](const std::string& word) { return is_among(word, undoing); });
  if (!is_meant) return std::string(trim(words));
  std::vector<std::string> names;
  names.reserve(mentions.techniques.size());
  for (const Technique* technique : mentions.techniques) names.push_back(technique->name);
  std::ranges::sort(names);
  return join(names, technique_separator);
}

bool Playbook::is_own_name(std::string_view name) const {
  const auto is_known = [&](const std::string& part) {
    return std::ranges::count(techniques_, part, &Technique::name) > 0;
  };
  return !name.empty() && std::ranges::all_of(parts_between(name, technique_separator), is_known);
}

std::vector<std::string> Playbook::operators_in(std::string_view text) const {
  const Stems stems = stems_of(text);
  const auto is_there = [&](const std::string& phrase) {
    return !std::ranges::search(stems, stems_of(phrase)).empty();
  };
  std::vector<std::string> names;
  for (const OperatorKind& kind : operators_) {
    if (is_there(kind.name) || std::ranges::any_of(kind.words, is_there)) names.push_back(kind.name);
  }
  return names;
}

std::string Playbook::operator_for(std::string_view category) const {
  if (std::ranges::count(operators_, category, &OperatorKind::name) > 0) return std::string(category);
  const std::vector<std::string> names = operators_in(category);
  return names.empty() ? lower_case(trim(category)) : names.front();
}

double Playbook::kinship(std::string_view one, std::string_view other) const {
  if (one == other) return 1;
  const auto joins_them = [&](const OperatorKind& kind) {
    return (kind.name == one && is_among(other, kind.kin)) || (kind.name == other && is_among(one, kind.kin));
  };
  return std::ranges::any_of(operators_, joins_them) ? 0.5 : 0;
}

}  // namespace warpsmith
