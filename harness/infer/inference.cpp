#include "harness/infer/inference.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/base/text.hpp"
#include "harness/compile/build.hpp"
#include "harness/compile/editable.hpp"
#include "harness/compile/missing_headers.hpp"
#include "harness/compile/other_files.hpp"
#include "harness/infer/calls/launchers.hpp"
#include "harness/infer/definition.hpp"
#include "harness/infer/draft_check.hpp"
#include "harness/infer/reading/neighbours.hpp"
#include "harness/task/task_file.hpp"
#include "harness/task/task_request.hpp"

namespace warpsmith {
namespace infer {
namespace {

using Outcome = Inference::Outcome;

constexpr std::size_t most_suggested = 8;

/// Adds the folders of the project that hold headers which the file includes and no flag leads to.
void find_headers(Task& file, std::vector<std::string>& notes) {
  for (bool has_found = true; std::exchange(has_found, false);) {
    const std::vector<Path> folders = include_folders(file.baseline.path, file.compile_flags);
    for (const std::string& name : missing_headers(file.baseline.text, folders)) {
      const std::vector<Path> holders = folders_holding(name, folders[0]);
      if (has_found || holders.empty() || std::ranges::count(folders, holders[0]) > 0) continue;
      file.compile_flags.push_back(checked_compile_flag("-I" + holders[0].string(), folders[0]));
      notes.push_back(fmt::format("{} is taken from {}.", name, holders[0].lexically_proximate(folders[0]).string()));
      has_found = true;
    }
  }
}

void ask(std::vector<SizeStudy>& sizes, const Axes& asked) {
  for (const auto& [name, value] : asked) {
    if (const auto size = std::ranges::find(sizes, name, &SizeStudy::name); size != sizes.end()) size->asked = value;
  }
}

void require_known(const std::vector<SizeStudy>& sizes, const Axes& asked) {
  std::vector<std::string> known(sizes.size());
  std::ranges::transform(sizes, known.begin(), &SizeStudy::name);
  for (const auto& [name, value] : asked) {
    if (std::ranges::count(known, name) > 0) continue;
    throw InputError(fmt::format("--set {}={}: the task has no axis `{}`\nhelp: {}", name, value, name,
                                 known.empty() ? "the file fixes all of its sizes" : suggestion(name, known)));
  }
}

/// False if no more can be found.
bool find_contract(Study& study) {
  if (!find_base(study)) return false;
  tie_pitches(study);
  find_indices(study);
  fix_idle_sizes(study);
  find_shapes(study);
  find_domains(study);
  return true;
}

/// A kernel that overruns ragged shapes in two directions is for whole tiles, so it need not fill smaller ones.
bool is_below_its_tiles(Study& study) {
  constexpr std::int64_t whole_tiles = 256;
  const auto is_narrowed = [](const SizeStudy& size) {
    return !size.is_setting && !size.is_idle && (!size.varies || size.axis.multiple_of > 1);
  };
  if (study.is_strict || study.suspects_bug || std::ranges::count_if(study.sizes, is_narrowed) < 2) return false;
  const auto strictly = [&](const Axes& axes) {
    Trial trial = study.trial(axes);
    trial.is_strict = true;
    return study.run(trial);
  };
  Axes large = study.base;
  for (std::size_t i = 0; i < large.size(); ++i) {
    if (!study.sizes[i].is_setting && !study.sizes[i].is_small) large[i].value = whole_tiles;
  }
  return strictly(study.base).ends_in(Verdict::uninitialized_read) && !strictly(large).fault;
}

void run_stages(Study& study, const Axes& asked) {
  ask(study.sizes, asked);
  const Findings start = study;
  if (!find_contract(study)) return;
  if (is_below_its_tiles(study)) {
    study.restore(start);
    study.is_strict = true;
    if (!find_contract(study)) return;
  }
  // A size that has to be fixed is best fixed where the user wants it, and all else may change with that.
  const Findings first = study;
  const std::size_t varying = study.varying().size();
  if (study.restart_at_given_sizes()) {
    const bool is_asked =
        std::ranges::any_of(first.sizes, [](const SizeStudy& size) { return size.asked && !size.varies; });
    try {
      if (!find_contract(study)) {
        if (is_asked || study.suspects_bug) return;
        study.restore(first);
      } else if (!is_asked && study.varying().size() < varying) {
        study.restore(first);
      }
    } catch (const CannotTell&) {
      if (is_asked) throw;
      study.restore(first);
    }
  }
  ask(study.sizes, asked);
  require_known(study.sizes, asked);
  find_workload(study);
  find_ranges(study);
  question_guesses(study);
  weigh(study);
  study.is_complete = true;
}

std::string guesses_of(const Findings& findings) {
  std::vector<std::string> guesses = findings.guesses;
  for (const SizeStudy& size : findings.sizes) {
    if (size.is_idle && !size.own && !size.asked && !size.usual) guesses.push_back(fmt::format("`{}`", size.name));
  }
  // A program's own indices may form a graph or a tree, which drawn ones do not.
  for (const TensorStudy& tensor : findings.tensors) {
    if (findings.sketch.has_own_data && !tensor.limit.empty())
      guesses.push_back(fmt::format("the values of `{}`", tensor.name));
  }
  return join(guesses, ", ");
}

/// The first launcher is the one that is suggested, so it should not be one that the text alone rules out.
Inference with_callable_first(Inference listed, const std::vector<Launcher>& all, const SourceView& view) {
  const auto is_callable = [&](const Launcher& launcher) {
    try {
      return !sketch_of(launcher, view).tensors.empty();
    } catch (const CannotTell&) {
      return false;
    } catch (const Rejection&) {
      return false;
    }
  };
  const auto first = std::ranges::find_if(all, is_callable) - all.begin();
  if (first == std::ssize(all)) return listed;
  for (std::vector<std::string>* list : {&listed.launchers, &listed.descriptions})
    std::rotate(list->begin(), list->begin() + first, list->begin() + first + 1);
  return listed;
}

/// Puts the likelier next step ahead of those that a problem has.
void add_first_help(std::string& problem, const std::string& help) {
  problem.insert(std::min(problem.find("\nhelp: "), problem.size()), "\nhelp: " + help);
}

class Inferrer {
 public:
  /// If `part` names the functions of a file that this one includes, the launchers are sought among those.
  explicit Inferrer(const InferenceRequest& request, Names part = {})
      : request_(request),
        part_(std::move(part)),
        asked_(sizes_in(request.sizes)),
        spec_(load_device_spec(request.emulated)) {
    file_.name = request.file.stem();
    file_.file = request.file;
    file_.baseline = read_source(request.file);
    file_.compile_flags = request.compile_flags;
    find_headers(file_, start_.notes);
    found_headers_ = join(start_.notes, " ");
    start_.compile_flags = file_.compile_flags;
  }

  Inference infer() {
    const SourceView view({file_.baseline.path, file_.baseline.text + "\n" + includes_for(launched_names())},
                          file_.compile_flags);
    const std::vector<Launcher> all = launchers_of(view, part_);
    for (const Launcher& launcher : all) {
      start_.launchers.push_back(launcher.name());
      start_.descriptions.push_back(launcher.describe(view));
    }
    if (all.empty() && request_.launcher.empty()) return failed(start_, Outcome::incomplete, no_kernel(view));
    const std::vector<Launcher> ways = choose_launcher(view, all, request_.launcher);
    if (ways.empty()) return failed(with_callable_first(start_, all, view), Outcome::ambiguous, "");
    Inference first = attempt(ways[0], view);
    for (const Launcher& fallback : std::span(ways).subspan(1)) {
      if (first.outcome == Outcome::done || first.outcome == Outcome::broken) break;
      Inference other = attempt(fallback, view);
      if (other.outcome != Outcome::done && other.outcome != Outcome::broken) continue;
      const std::string why = summary_of({.message = first.problem.substr(0, first.problem.find("\nhelp: "))});
      other.notes.push_back(
          fmt::format("`{}` stands in for `{}`, which gives no task: {}", other.launcher, first.launcher, why));
      return other;
    }
    std::vector<std::string> others = start_.launchers;
    std::erase_if(others, [&](const std::string& name) { return std::ranges::count(ways, name, &Launcher::name) > 0; });
    std::erase_if(others, [&](const std::string& name) {
      return std::ranges::find(all, name, &Launcher::name)->function->body.empty();
    });
    others.resize(std::min(others.size(), most_suggested));
    if (first.outcome != Outcome::broken && contains(first.problem, "\nhelp: ") && !others.empty())
      first.problem += "\n      --launcher also takes " + join(others, ", ");
    return first;
  }

 private:
  static Inference failed(Inference inference, Outcome outcome, std::string problem) {
    inference.outcome = outcome;
    inference.problem = std::move(problem);
    return inference;
  }

  [[nodiscard]] std::string includes_for(const std::string& call) const {
    Task task = file_;
    task.call = call;
    return other_files_needed(task);
  }

  /// As calls, for the search for kernels that the file only declares.
  [[nodiscard]] std::string launched_names() const {
    const std::vector<Token> code = with_operators_joined(tokenize(file_.baseline.text));
    std::string calls;
    for (const CallSite& call : calls_in(code)) calls += call.is_launch() ? std::string(call.callee) + "();" : "";
    return calls;
  }

  [[nodiscard]] std::string missing_text() const {
    return join(missing_headers(file_.baseline.text, include_folders(request_.file, file_.compile_flags)), ", ");
  }

  [[nodiscard]] std::string no_kernel(const SourceView& view) const {
    for (const Function& function : view.functions) {
      const auto launch = std::ranges::find_if(function.calls, &CallSite::is_launch);
      if (launch == function.calls.end()) continue;
      const std::string beside = join(neighbours_with_kernel(request_.file, launch->callee), ", ");
      const std::string where = beside.empty() ? "" : " (beside it: " + beside + ")";
      return fmt::format("it launches `{}`, which neither it nor its headers define\nhelp: {}", launch->callee,
                         missing_text().empty() || is_hip()
                             ? "give the file that defines the kernel" + where + ", or include that file in this one"
                             : "name the folder of " + missing_text() + " with -I");
    }
    const std::string beside = join(neighbours_with_kernel(request_.file, ""), ", ");
    return fmt::format(
        "it has no `__global__` kernel, and launches none\nhelp: give the file that has one{}; if a conditional hides "
        "it, define its macro with -D",
        beside.empty() ? "" : " (beside it: " + beside + ")");
  }

  Inference attempt(const Launcher& launcher, const SourceView& view) {
    Inference result = start_;
    result.launcher = launcher.name();
    if (launcher.kind == Launcher::Kind::written) name_launching_neighbours(result);
    std::optional<Findings> sketched;
    try {
      sketched.emplace(sketch_of(launcher, view));
      sketched->sketch.includes = includes_for(join(sketched->sketch.call, "\n"));
      result.definition = definition_of(*sketched, view);
      Study study(*sketched, file_, spec_);
      run_stages(study, asked_);
      return finished(std::move(result), study, view);
    } catch (const UndrawableType& problem) {
      std::string text = problem.what();
      const bool has_guessed_instance = launcher.kind != Launcher::Kind::lifted &&
                                        launcher.template_arguments.empty() &&
                                        !launcher.function->template_parameters.empty();
      if (has_guessed_instance)
        add_first_help(
            text, fmt::format("`{0}` is a template; name an instance, as in --launcher '{0}<...>'", launcher.name()));
      return failed(std::move(result), Outcome::incomplete, text);
    } catch (const CannotTell& problem) {
      return failed(std::move(result), Outcome::incomplete, problem.what());
    } catch (const Rejection& rejection) {
      if (rejection.finding.verdict != Verdict::compile_error) {
        return failed(std::move(result), Outcome::unsupported,
                      fmt::format("`{}` cannot be judged: {}{}", launcher.name(), rejection.finding.message,
                                  contains(rejection.finding.message, "\nhelp: ")
                                      ? ""
                                      : "\nhelp: move what can be judged into a launcher of its own"));
      }
      return add_flag_named_in(rejection.finding.message)
                 ? attempt(launcher, view)
                 : unbuilt(std::move(result), rejection.finding, *sketched, view);
    }
  }

  void name_launching_neighbours(Inference& inference) const {
    const std::vector<std::string> others = neighbours_launching(request_.file, inference.launcher);
    if (others.empty()) return;
    inference.notes.push_back(fmt::format("`{}` is launched in {}. Give that file to have its real launch checked.",
                                          inference.launcher, join(others, " and ")));
  }

  [[nodiscard]] bool is_hip() const { return contains(missing_text(), "hip/"); }

  /// nvcc says which of these a file needs.
  bool add_flag_named_in(const std::string& complaint) {
    for (const char* flag : {"--extended-lambda", "--expt-relaxed-constexpr"}) {
      if (!contains(complaint, flag) || std::ranges::count(file_.compile_flags, flag) > 0) continue;
      file_.compile_flags.emplace_back(flag);
      start_.compile_flags = file_.compile_flags;
      start_.notes.push_back(fmt::format("It is compiled with {}, which nvcc asks for.", flag));
      return true;
    }
    return false;
  }

  [[nodiscard]] Inference finished(Inference result, const Study& study, const SourceView& view) const {
    result.definition = definition_of(study, view);
    std::ranges::copy(notes_of(study), std::back_inserter(result.notes));
    result.remarked_notes = remarked_notes_of(study);
    result.default_sizes = note_of_default_sizes(study);
    result.burden = study.burden;
    if (is_hip())
      result.notes.emplace_back(
          "The file is written in HIP. What the call reaches is CUDA too, and is judged as that.");
    Task task = file_;
    task.call = join(study.sketch.call, "\n");
    for (const Path& header : kernel_headers(task)) result.editable.push_back(header);
    for (const SizeStudy& size : study.sizes) {
      if (!size.question.empty())
        return failed(std::move(result), Outcome::incomplete,
                      fmt::format("of `{}`, probes cannot tell {}", size.name, size.question));
    }
    for (const TensorStudy& tensor : study.tensors) {
      if (!tensor.question.empty())
        return failed(std::move(result), Outcome::incomplete,
                      fmt::format("of `{}`, probes cannot tell {}", tensor.name, tensor.question));
    }
    if (!study.suspects_bug) result.guesses = guesses_of(study);
    result.outcome = study.suspects_bug ? Outcome::broken : Outcome::done;
    return result;
  }

  Inference unbuilt(Inference result, const Finding& finding, Findings& sketched, const SourceView& view) const {
    const std::string message = replace_all(finding.message, compiled_file_name, request_.file.filename().string());
    if (is_hip()) {
      result.definition.clear();
      return failed(std::move(result), Outcome::incomplete,
                    "it is written in HIP, which is not CUDA, and only CUDA can be judged\nhelp: give the CUDA version "
                    "of this file");
    }
    if (contains(message, "not defined in this file")) {
      return failed(std::move(result), Outcome::incomplete, message + " of the task.toml that `warpsmith init` writes");
    }
    if (!missing_text().empty() && !contains(message, "task call")) {
      return failed(std::move(result), Outcome::incomplete,
                    fmt::format("{}\nhelp: {} was not found; name its folder with -I", message, missing_text()));
    }
    if (contains(message, "task call")) {
      return failed(std::move(result), Outcome::incomplete,
                    fmt::format("the call that was worked out does not build: {}\nhelp: mend `call` in the task.toml "
                                "that `warpsmith init` writes",
                                message));
    }
    if (!found_headers_.empty() && contains(message, "is undefined")) {
      return failed(
          std::move(result), Outcome::incomplete,
          fmt::format("{}\nhelp: {} If your build uses others, name their folders with -I", message, found_headers_));
    }
    // Any task will do to show that the file does not build.
    for (std::size_t i = 0; i < sketched.sizes.size(); ++i) sketched.fix(i, 1, "");
    for (TensorStudy& tensor : sketched.tensors) tensor.shapes = {{{"1"}}};
    if (sketched.tensors.empty()) throw InputError(message);
    sketched.tensors.back().role = Role::out;
    sketched.workload = sketched.base;
    sketched.is_complete = true;
    result.definition = definition_of(sketched, view);
    return failed(std::move(result), Outcome::broken, message);
  }

  const InferenceRequest& request_;
  Names part_;
  Axes asked_;
  DeviceSpec spec_;
  Task file_;
  std::string found_headers_;  ///< The notes on those that no flag led to.
  Inference start_;
};

bool has_task(const Inference& inference) {
  return inference.outcome == Outcome::done || (inference.outcome == Outcome::broken && inference.problem.empty());
}

/// The task of the file around a fragment, for the fragment's own launchers.
Inference infer_within(const Path& includer, const SourceView& fragment, InferenceRequest request) {
  Names part;
  for (const Function& function : fragment.functions) {
    if (function.line > 0) part.insert(function.name);
  }
  const std::string name = request.file.filename();
  request.file = includer;
  Inference inference = Inferrer(request, part).infer();
  inference.includer = includer;
  inference.notes.insert(inference.notes.begin(),
                         fmt::format("{0} is judged as a part of {1}, which includes it. So {1} is the task's source.",
                                     name, includer.filename().string()));
  return inference;
}

/// A fragment lacks the macros, headers and launches that the file around it has.
Inference infer_alone_or_within(const InferenceRequest& request) {
  const Path includer = outermost_includer(request.file);
  if (includer.empty()) return Inferrer(request).infer();
  const SourceView view(read_source(request.file), request.compile_flags);
  const auto is_own_launch = [](const Launcher& launcher) { return launcher.kind != Launcher::Kind::written; };
  const auto is_own = [](const Function& function) { return function.line > 0; };
  std::optional<Inference> alone;
  if (std::ranges::any_of(launchers_of(view), is_own_launch) || std::ranges::none_of(view.functions, is_own)) {
    alone = Inferrer(request).infer();
    if (has_task(*alone) || alone->outcome == Outcome::ambiguous) return *alone;
  }
  Inference within = infer_within(includer, view, request);
  if (has_task(within) || within.outcome == Outcome::ambiguous) return within;
  if (!alone) alone = Inferrer(request).infer();
  if (has_task(*alone)) return *alone;
  within.problem = fmt::format("as a part of {}, which includes it: {}", includer.filename().string(), within.problem);
  return within;
}

}  // namespace
}  // namespace infer

Inference infer_task(const InferenceRequest& request) {
  if (request.draft.empty()) return infer::infer_alone_or_within(request);
  return {.problem = infer::check_draft(load_task(TaskRequest{request.draft}), load_device_spec(request.emulated))};
}

}  // namespace warpsmith
