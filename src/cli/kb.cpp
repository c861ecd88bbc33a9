#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <climits>
#include <nlohmann/json.hpp>

#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/tokens.hpp"
#include "harness/task/task_file.hpp"
#include "knowledge_base/exchange.hpp"
#include "knowledge_base/knowledge_base.hpp"
#include "knowledge_base/operator_kind.hpp"
#include "knowledge_base/sketch.hpp"
#include "knowledge_base/words.hpp"
#include "src/cli/commands.hpp"
#include "src/cli/kb_filters.hpp"
#include "src/cli/kb_view.hpp"
#include "src/files/destinations.hpp"

namespace warpsmith::cli {
namespace {

struct KbFlags {
  std::string action;
  std::vector<std::string> words;
  KbFilters filters;
  std::optional<int> limit;
  bool no_code = false;
};

bool speaks_of(const Technique& technique, std::string_view word) {
  const std::string text = join({technique.name, join(technique.aliases, " "), technique.symptom, technique.method,
                                 technique.backfires, join(technique.hotspots, " "), join(technique.operators, " ")},
                                " ");
  const Stems own = stems_of(text);
  const Stems wanted = stems_of(word);
  return contains(lower_case(text + technique.example), lower_case(word)) ||
         (!wanted.empty() && std::ranges::all_of(wanted, [&](const std::string& stem) { return is_among(stem, own); }));
}

/// Just enough of one to tell its kind by: the names of its kernels and launchers stand for the call.
Task outline_of_task(const Path& file) {
  Task task{.name = file.stem(), .baseline = read_source(file)};
  const std::vector<Token> tokens = tokenize(task.baseline.text);
  for (std::size_t i = 1; i < tokens.size(); ++i) {
    if (tokens[i - 1] == "void") task.call.append(tokens[i].text).append(" ");
  }
  return task;
}

/// Empty unless the phrase is a path.
std::optional<Task> task_at(const std::string& phrase) {
  const Path path = phrase;
  const std::string extension = lower_case(path.extension().string());
  if (extension == ".cu" || extension == ".cuh") return outline_of_task(path);
  std::error_code no_path;
  if (extension != ".toml" && !std::filesystem::exists(path / "task.toml", no_path)) return std::nullopt;
  return load_task(find_task(phrase));
}

void add_further(std::vector<Lesson>& lessons, std::vector<Lesson> more) {
  for (Lesson& lesson : more) {
    if (std::ranges::count(lessons, lesson.id, &Lesson::id) == 0) lessons.push_back(std::move(lesson));
  }
}

/// One `kb` command.
class KbCommand {
 public:
  KbCommand(const KbFlags& flags, const Invocation& invocation)
      : flags_(flags),
        options_(invocation.options),
        arguments_(flags.words),
        console_(invocation.console),
        knowledge_(KnowledgeBase::for_reading()),
        selection_(flags.filters.selection(knowledge_.playbook())),
        limit_(flags.limit.value_or(usual_limit)) {
    if (limit_ < 1) throw InputError("--limit must be at least 1");
  }

  void list() {
    if (!arguments_.empty()) throw InputError("`kb list` takes only flags\nhelp: `kb search` takes words");
    KbListing listing = find(selection_);
    listing.techniques = selected_techniques();
    const bool is_new = selection_.conditions.empty() && listing.lessons.empty() && listing.winners.empty();
    print(listing, is_new ? "No lessons yet: each `warpsmith optimize` adds some. " : "");
  }

  void search() {
    const std::string phrase = required_phrase("WORDS, a .cu file or a task's folder");
    if (const std::optional<Task> task = task_at(phrase)) return search_for(*task);
    Selection worded = selection_;
    std::vector<const Technique*> techniques = selected_techniques();
    for (const std::string& word : parts_between(phrase, " ")) {
      worded.conditions.push_back({KbField::words, {word}});
      std::erase_if(techniques, [&](const Technique* technique) { return !speaks_of(*technique, word); });
    }
    KbListing listing = find(worded);
    // Lessons are kept under a technique's own name, and may be asked for by another.
    if (const std::string name = knowledge_.playbook().name_for(phrase); knowledge_.playbook().is_own_name(name)) {
      add_further(listing.lessons, find(with({KbField::technique, {name}})).lessons);
    }
    listing.techniques = std::move(techniques);
    print(listing);
  }

  void show() {
    const std::string phrase = required_phrase("a lesson's number, a technique or a run");
    const Selection numbered{{{KbField::lesson, {phrase}}}};
    if (const std::vector<Lesson> lessons = knowledge_.lessons(numbered, 1); !lessons.empty()) {
      return print_lesson(lessons.front(), knowledge_.trials(with(numbered.conditions.front())), console_);
    }
    if (const auto winners = knowledge_.winners({{{KbField::run, {phrase}}}}, limit_); !winners.empty()) {
      return print_winners(winners, console_);
    }
    if (const KbListing of_run = find(with({KbField::run, {phrase}})); !of_run.empty()) return print(of_run);
    const Playbook& playbook = knowledge_.playbook();
    const std::string name = playbook.name_for(phrase);
    const std::vector<Lesson> lessons = knowledge_.lessons(with({KbField::technique, {name}}), limit_);
    const auto known = std::ranges::find(playbook.techniques(), name, &Technique::name);
    if (known != playbook.techniques().end()) return print_technique(*known, lessons, console_);
    if (!lessons.empty()) return print({.lessons = lessons});
    throw InputError(
        fmt::format("there is no lesson, technique or winner `{}`\nhelp: `warpsmith kb list` lists them", phrase));
  }

  void export_file() {
    if (arguments_.size() + (options_.output.empty() ? 0 : 1) > 1) throw InputError("`kb export` writes one file");
    warn_of_unknown_names();
    Experience experience{knowledge_.trials(selection_), knowledge_.winners(selection_, -1)};
    if (flags_.no_code) experience.leave_out_code();
    const Json object = experience_to_json(experience);
    const std::string text = json_text(object, 1) + "\n";
    const std::string file = arguments_.empty() ? options_.output : arguments_.front();
    if (file.empty() || file == "-") return console_.result(object, text);
    require_place_for_report(file, "kb export");
    if (!options_.force && std::filesystem::is_regular_file(file)) {
      if (const std::string old = read_file(file); !old.empty() && !looks_like_an_export(old)) {
        throw InputError(file +
                         " exists, and is not an export\nhelp: name another file, or pass --force to replace it");
      }
    }
    write_file(file, text);
    const std::size_t lessons = object.at("lessons").size();
    console_.result(
        {{"format", 1},
         {"output", std::filesystem::absolute(file).string()},
         {"lessons", lessons},
         {"trials", experience.trials.size()},
         {"winners", experience.winners.size()},
         {"has_code", !flags_.no_code}},
        fmt::format("Wrote {}\n  lessons  {}\n  trials   {}\n  winners  {}\n{}\n", file, lessons,
                    experience.trials.size(), experience.winners.size(),
                    flags_.no_code ? "It holds no code." : "It holds your code; --no-code leaves that out."));
  }

  void import_files() {
    if (arguments_.empty()) throw InputError("`kb import` needs a file that `kb export` wrote");
    if (!selection_.conditions.empty())
      throw InputError("`kb import` takes no filters\nhelp: give them to `kb export`");
    Experience all;
    for (const std::string& file : arguments_) {
      Experience one = read_experience(read_file(file), file);
      std::ranges::move(one.trials, std::back_inserter(all.trials));
      std::ranges::move(one.winners, std::back_inserter(all.winners));
    }
    if (flags_.no_code) all.leave_out_code();
    const MergeCounts counts = KnowledgeBase().merge(all);
    console_.result(
        {{"format", 1},
         {"trials", {{"new", counts.new_trials}, {"updated", counts.updated_trials}, {"known", counts.known_trials}}},
         {"winners", {{"new", counts.new_winners}, {"known", counts.known_winners}}}},
        fmt::format("Imported {}\n  trials   {} new, {} brought up to date, {} known already\n"
                    "  winners  {} new, {} known already\n",
                    join(arguments_, ", "), counts.new_trials, counts.updated_trials, counts.known_trials,
                    counts.new_winners, counts.known_winners));
  }

 private:
  static constexpr int usual_limit = 50;

  [[nodiscard]] std::string required_phrase(std::string_view what) const {
    std::string phrase(trim(join(arguments_, " ")));
    if (phrase.empty()) throw InputError(fmt::format("`kb {}` needs {}", flags_.action, what));
    return phrase;
  }

  [[nodiscard]] Selection with(Selection::Condition condition) const {
    Selection narrower = selection_;
    narrower.conditions.push_back(std::move(condition));
    return narrower;
  }

  [[nodiscard]] std::vector<const Technique*> selected_techniques() const {
    std::vector<const Technique*> techniques;
    for (const Technique& technique : knowledge_.playbook().techniques()) {
      const auto holds = [&](const Selection::Condition& condition) { return is_selected(technique, condition); };
      if (std::ranges::all_of(selection_.conditions, holds)) techniques.push_back(&technique);
    }
    return techniques;
  }

  /// One more than the limit, so that `print` can tell whether there are more.
  [[nodiscard]] KbListing find(const Selection& selection) const {
    const int most = limit_ < INT_MAX ? limit_ + 1 : -1;
    return {.lessons = knowledge_.lessons(selection, most), .winners = knowledge_.winners(selection, most)};
  }

  /// The lessons from similar code, then all that is known for its kind of operator.
  void search_for(const Task& task) {
    const std::vector<std::string> kinds = operator_kinds(knowledge_.playbook(), task, task.baseline.text, nullptr);
    KbListing of_its_kind = find(with({KbField::category, kinds}));
    KbListing listing{knowledge_.lessons_near(sketch_of_code(task.baseline.text)), std::move(of_its_kind.winners),
                      selected_techniques()};
    std::erase_if(listing.lessons, [&](const Lesson& lesson) {
      return !selection_.conditions.empty() &&
             knowledge_.lessons(with({KbField::lesson, {std::to_string(lesson.id)}}), 1).empty();
    });
    add_further(listing.lessons, std::move(of_its_kind.lessons));
    // Of the techniques for any kind, those that pay most often.
    std::erase_if(listing.techniques, [&](const Technique* technique) {
      return technique->operators.empty() ? technique->weight <= 1
                                          : !is_selected(*technique, {KbField::category, kinds});
    });
    print(listing, fmt::format("Its kind is taken to be {}. ", join(kinds, " and ")));
  }

  void print(KbListing listing, const std::string& news = "") {
    const auto most = static_cast<std::size_t>(limit_);
    listing.is_cut = listing.lessons.size() > most || listing.winners.size() > most;
    listing.lessons.resize(std::min(listing.lessons.size(), most));
    listing.winners.resize(std::min(listing.winners.size(), most));
    const std::string more = listing.is_cut ? fmt::format("These are the first {}; --limit shows more. ", most) : "";
    print_tables(listing,
                 listing.empty() ? "Nothing matches." : news + more + "`warpsmith kb show` gives any one in full.",
                 console_);
  }

  /// A slip in --except-task would share what was meant to stay.
  void warn_of_unknown_names() {
    for (const auto& [field, values, excludes] : selection_.conditions) {
      if (field != KbField::task && field != KbField::run && field != KbField::category) continue;
      for (const std::string& value : values) {
        const Selection named{{{field, {value}}}};
        if (knowledge_.lessons(named, 1).empty() && knowledge_.winners(named, 1).empty()) {
          console_.warn(fmt::format("nothing here was learned on `{}`, so that name {} nothing", value,
                                    excludes ? "leaves out" : "selects"));
        }
      }
    }
  }

  const KbFlags& flags_;
  const Options& options_;
  const std::vector<std::string>& arguments_;
  Console& console_;
  KnowledgeBase knowledge_;
  Selection selection_;
  int limit_;
};

struct KbAction {
  const char* name;
  void (KbCommand::*run)();
};

constexpr std::array kb_actions{KbAction{"list", &KbCommand::list}, KbAction{"show", &KbCommand::show},
                                KbAction{"search", &KbCommand::search}, KbAction{"export", &KbCommand::export_file},
                                KbAction{"import", &KbCommand::import_files}};

Exit run_kb(const KbFlags& flags, const Invocation& invocation) {
  KbCommand command(flags, invocation);
  (command.*std::ranges::find(kb_actions, flags.action, &KbAction::name)->run)();
  return Exit::done;
}

constexpr const char* kb_examples = R"(
Examples:
  warpsmith kb list --category reduction
  warpsmith kb show 12                      a lesson, with its trials and their diffs
  warpsmith kb show vector loads            a technique, with its example
  warpsmith kb show softmax-1               a run's winner
  warpsmith kb search bank conflicts
  warpsmith kb search my_kernel.cu          what suits that code, or a task's folder
  warpsmith kb export ours.json --except-task secret --no-code
  warpsmith kb import theirs.json

A filter may be repeated, and then means any of its values.)";

Action declare_kb(Flags& flags, Options& options) {
  const auto own = std::make_shared<KbFlags>();
  std::vector<std::string> actions;
  std::ranges::transform(kb_actions, std::back_inserter(actions), &KbAction::name);
  flags.action(own->action, actions);
  flags.optional_arguments("WORDS", own->words, "What to show or search for, or the files to export or import");
  own->filters.declare(flags);
  flags.option("--limit", own->limit, "N", "List at most this many lessons, and winners (default 50)");
  flags.option("-o,--output", options.output, "FILE", "Where to export (default: standard output)");
  flags.flag("--no-code", own->no_code, "Export or import figures only: no diffs, winners, advice or symptoms");
  declare_force(flags, options, "Export over a file that is not an earlier export");
  return [own](const Invocation& invocation) { return run_kb(*own, invocation); };
}

}  // namespace

const Command kb_command{"kb", "Read, search and merge the knowledge base", kb_examples, declare_kb};

}  // namespace warpsmith::cli
