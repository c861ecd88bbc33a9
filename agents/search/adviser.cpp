#include "agents/search/adviser.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "agents/roles/replies.hpp"
#include "agents/search/learning.hpp"
#include "agents/text_template.hpp"
#include "harness/base/confinement.hpp"
#include "harness/base/hash.hpp"
#include "harness/base/text.hpp"
#include "knowledge_base/diff.hpp"
#include "knowledge_base/sketch.hpp"
#include "knowledge_base/steering.hpp"
#include "knowledge_base/words.hpp"

namespace warpsmith::agents {
namespace {

// What advice may cost. Sizes are in bytes, of which a token is about three.
constexpr std::size_t techniques_explained = 6;
constexpr std::size_t techniques_named = 10;
constexpr std::size_t techniques_shown_to_coder = 4;
constexpr int lessons_shown_to_coder = 2;
constexpr int diffs_quoted = 2;
constexpr std::size_t longest_planners_diff = 2000;
constexpr std::size_t longest_coders_diff = 4000;
constexpr std::size_t longest_example = 9000;
constexpr std::size_t longest_advice = 500;
constexpr std::size_t longest_technique_name = 120;

constexpr int winners_per_kind = 12;
constexpr double like_another_diff = 0.7;

std::string on_one_line(std::string_view text, std::size_t limit) {
  return shortened(join(parts_between(replace_all(text, "\r", ""), "\n"), " "), limit);
}

/// A diff is quoted only if neither an earlier one nor the `example` shows much the same code.
std::vector<TemplateFields> lesson_rows(std::span<const Lesson> lessons, std::size_t longest_diff,
                                        const std::optional<Winner>& example) {
  std::vector<TemplateFields> rows;
  std::vector<std::string> quoted;
  const std::string in_example = example ? sketch_of_code(example->code) : "";
  for (const Lesson& lesson : lessons) {
    const std::string sketch = sketch_of_diff(lesson.diff);
    const auto is_alike = [&](const std::string& other) { return similarity(sketch, other) >= like_another_diff; };
    const bool quotes = !lesson.diff.empty() && std::ssize(quoted) < diffs_quoted && !is_alike(in_example) &&
                        std::ranges::none_of(quoted, is_alike);
    if (quotes) quoted.push_back(sketch);
    rows.push_back({{"technique", on_one_line(lesson.technique, longest_technique_name)},
                    {"evidence", describe_evidence(lesson)},
                    {"architecture", lesson.situation.architecture},
                    {"symptom", on_one_line(lesson.symptom, longest_advice)},
                    {"advice", on_one_line(lesson.advice, longest_advice)},
                    {"gain", lesson.gain ? fmt::format("{:.2f}×", *lesson.gain) : ""},
                    {"diff", quotes ? fenced("diff", abridged_diff(lesson.diff, longest_diff)) : ""}});
  }
  return rows;
}

TemplateFields technique_row(const Technique& technique, const Lesson& record = {}) {
  return {{"name", technique.name},
          {"symptom", technique.symptom},
          {"method", technique.method},
          {"backfires", technique.backfires},
          {"record", record.tries > 0 ? describe_evidence(record) : ""},
          {"example", technique.example.empty() ? "" : fenced("cuda", technique.example)}};
}

std::vector<TemplateFields> winner_rows(const std::optional<Winner>& winner) {
  if (!winner) return {};
  return {{{"task", winner->task},
           {"category", winner->situation.category},
           {"description", on_one_line(winner->description, longest_advice)},
           {"figures", describe_figures(*winner)},
           {"steps", on_one_line(describe_steps(*winner), 2 * longest_advice)},
           {"code", fenced("cuda", winner->code)}}};
}

std::string lessons_section(std::span<const Lesson> lessons, std::size_t longest_diff,
                            const std::optional<Winner>& example = {}) {
  return std::string(
      trim(fill_template("prompts/advice/lessons.md", {{"lessons", lesson_rows(lessons, longest_diff, example)}})));
}

std::string advice_from(const char* name, const TemplateFields& fields) {
  return std::string(trim(fill_template(fmt::format("prompts/advice/{}.md", name), fields)));
}

}  // namespace

struct Adviser::State {
  explicit State(const Ledger& of)
      : ledger(of),
        request(of.request()),
        playbook(request.knowledge.playbook()),
        start(situation_of(of, of.version(0))),
        allowed{.architecture = start.architecture,
                .formats = formats_of(request.task),
                .operators = operators_of(of),
                .is_modelled = start.basis == "modelled"} {}

  [[nodiscard]] bool learns_from_others() const { return request.settings.lessons > 0; }

  /// It follows from the question alone, so that the order in which threads ask changes nothing.
  [[nodiscard]] std::uint64_t seed_for(const Version& version, std::size_t tried) const {
    return derive_seed(request.seed, fmt::format("advice {} {}", version.number, tried));
  }

  [[nodiscard]] bool allows(std::string_view technique) const {
    return std::ranges::all_of(playbook.mentioned_in(technique),
                               [&](const Technique* known) { return is_possible(*known, allowed); });
  }

  [[nodiscard]] bool allows(const Winner& winner) const {
    return can_run(winner.code, allowed.architecture) &&
           (winner.precision.empty() || is_among(winner.precision, allowed.formats));
  }

  /// One for each technique, since the same advice from another situation tells nothing new.
  [[nodiscard]] std::vector<Lesson> lessons_for_planner(const Situation& situation, std::uint64_t seed) const {
    std::set<std::string> seen;
    const auto is_usable = [&](const Lesson& lesson) {
      return (!lesson.diff.empty() || !lesson.advice.empty()) && allows(lesson.technique) &&
             can_run(lesson.diff, allowed.architecture) && seen.insert(lesson.technique).second;
    };
    return request.knowledge.recall(ledger.run(), LessonKind::speed, situation, request.settings.lessons,
                                    {.seed = seed, .is_usable = is_usable});
  }

  [[nodiscard]] std::vector<Lesson> lessons_for_coder(LessonKind kind, const Version& version,
                                                      std::vector<std::string> techniques) const {
    const auto is_usable = [&](const Lesson& lesson) {
      return !lesson.diff.empty() && allows(lesson.technique) && can_run(lesson.diff, allowed.architecture);
    };
    return request.knowledge.recall(ledger.run(), kind, situation_of(ledger, version),
                                    std::min(lessons_shown_to_coder, request.settings.lessons),
                                    {.techniques = std::move(techniques), .is_usable = is_usable});
  }

  /// The best result of another task of this kind of operator, or of a kindred one.
  [[nodiscard]] std::optional<Winner> example() const {
    using enum Selection::Field;
    std::optional<Winner> best;
    if (!learns_from_others()) return best;
    std::map<std::string, double> kinships{{start.category, 1}};
    for (const OperatorKind& kind : playbook.operators()) {
      const double kinship =
          std::max(playbook.kinship(kind.name, start.category), is_among(kind.name, allowed.operators) ? 0.7 : 0);
      if (kinship > 0) kinships[kind.name] = kinship;
    }
    const std::string own_baseline = hash_of_code(ledger.slice().text());
    const std::string own_signature = signature_of(request.task);
    double best_score = -1;
    for (const auto& [kind, kinship] : kinships) {
      const Selection others{{{category, {kind}}, {basis, {start.basis}}, {baseline, {own_baseline}, true}}};
      for (Winner& winner : request.knowledge.winners(others, winners_per_kind)) {
        const bool is_this_task = winner.task == request.task.name && winner.signature == own_signature;
        if (is_this_task || !winner.had_finish || !winner.by_model) continue;
        if (winner.code.size() > longest_example || !allows(winner)) continue;
        const double score = (kinship + similarity(winner.situation.sketch, start.sketch)) *
                             (winner.situation.dtype == start.dtype ? 1 : 0.8) * (0.5 + std::min(winner.share, 1.0));
        if (score <= best_score) continue;
        best_score = score;
        best = std::move(winner);
      }
    }
    return best;
  }

  const Ledger& ledger;
  const SearchRequest& request;
  const Playbook& playbook;
  Situation start;
  KernelTraits allowed;  ///< What holds for each of the task's files.
};

Adviser::Adviser(const Ledger& ledger) : state_(std::make_unique<State>(ledger)) {}
Adviser::~Adviser() = default;

std::string Adviser::for_planner(const Version& parent, std::span<const std::string> tried) {
  const State& state = *state_;
  const Situation situation = situation_of(state.ledger, parent);
  const WorkloadProfile* workload = parent.evaluation ? main_workload(*parent.evaluation) : nullptr;
  KernelTraits traits = state.allowed;
  traits.bound = situation.bottleneck;
  traits.code = parent.text;
  traits.tried.assign(tried.begin(), tried.end());
  if (workload != nullptr) traits.hotspots = workload->hotspots;

  const std::uint64_t seed = state.seed_for(parent, tried.size());
  std::vector<TechniqueRecord> records;
  if (state.learns_from_others()) records = state.request.knowledge.technique_records(state.ledger.run(), situation);
  std::vector<TemplateFields> explained;
  std::vector<std::string> named;
  for (const RankedTechnique& ranked : rank_techniques(state.playbook, traits, records, seed)) {
    if (explained.size() < techniques_explained) {
      explained.push_back(technique_row(*ranked.technique, ranked.record));
    } else if (named.size() < techniques_named) {
      named.push_back(ranked.technique->name);
    }
  }

  // A file that is as near its own limit has no more to learn from the example.
  std::optional<Winner> example = state.example();
  if (example && workload != nullptr && workload->speed_of_light_share() >= example->share) example.reset();
  return advice_from(
      "planner",
      {{"winner", winner_rows(example)},
       {"lessons", lessons_section(state.lessons_for_planner(situation, seed), longest_planners_diff, example)},
       {"techniques", explained},
       {"others", join(named, "; ")}});
}

std::string Adviser::for_coder(const Version& parent, std::string_view technique) {
  const State& state = *state_;
  std::vector<TemplateFields> rows;
  std::vector<std::string> names{technique_named(technique)};
  for (const Technique* known : state.playbook.mentioned_in(technique)) {
    if (!is_possible(*known, state.allowed) || rows.size() == techniques_shown_to_coder) continue;
    rows.push_back(technique_row(*known));
    names.push_back(known->name);
  }
  const std::optional<Winner> example = state.example();
  const std::vector<Lesson> lessons = state.lessons_for_coder(LessonKind::speed, parent, names);
  return advice_from("coder", {switch_field("any_techniques", !rows.empty()),
                               {"techniques", rows},
                               {"lessons", lessons_section(lessons, longest_coders_diff, example)},
                               {"winner", winner_rows(example)}});
}

std::string Adviser::for_repair(const Version& broken) {
  const std::vector<Lesson> lessons = state_->lessons_for_coder(LessonKind::repair, broken, {});
  return advice_from("repair", {{"lessons", lessons_section(lessons, longest_planners_diff)}});
}

std::string Adviser::technique_named(std::string_view words) const {
  const std::string name = state_->playbook.name_for(words);
  return state_->playbook.is_own_name(name) ? name : on_one_line(name, longest_technique_name);
}

std::vector<Candidate> Adviser::starting_points() const {
  const SearchRequest& request = state_->request;
  const Slice& slice = state_->ledger.slice();
  std::vector<Candidate> drafts;
  const bool has_model = !request.models.empty();
  if (request.settings.starting_points <= 0) return drafts;
  std::set<std::string> seen{hash_of_code(slice.text())};
  for (const Winner& winner : earlier_winners(state_->ledger)) {
    if (std::ssize(drafts) == request.settings.starting_points) break;
    if (!(has_model || winner.by_model) || !state_->allows(winner)) continue;
    if (!seen.insert(hash_of_code(winner.code)).second) continue;
    drafts.push_back(
        {.parent = 0,
         .origin = Origin::recalled,
         .change = on_one_line(fmt::format("from {}: {}", winner.run, list_changes(winner)), longest_advice),
         .source = slice.splice(winner.code)});
  }
  // A model's code, or a stranger's, runs only where it is confined. A run with a model has checked that already.
  if (!drafts.empty() && !has_model && !request.allow_unconfined && confinement_gap()) drafts.clear();
  return drafts;
}

}  // namespace warpsmith::agents
