#include "gpu_check/plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>

#include "gpu_check/probes.hpp"
#include "gpu_check/rules.hpp"
#include "harness/base/error.hpp"
#include "harness/base/folders.hpp"
#include "harness/base/text.hpp"
#include "harness/task/starter_tasks.hpp"
#include "harness/task/task_file.hpp"

namespace warpsmith::gpu_check {
namespace {

using Kind = Subject::Kind;
using Outcomes = std::vector<Outcome>;

constexpr double sanitized_bytes = 1 << 20;
constexpr int calls_under_ncu = 11;

constexpr double resized_us = 1000;

bool is_wanted(const std::vector<std::string>& asked, const std::string& name) {
  return asked.empty() || std::ranges::count(asked, name) > 0;
}

[[noreturn]] void fail_with(const ProcessResult& result) {
  constexpr std::size_t kept = 1500;
  const std::string said(trim(result.errors.empty() ? result.output : result.errors));
  throw std::runtime_error(
      fmt::format("{} ({})", said.substr(said.size() - std::min(said.size(), kept)),
                  result.status < 0 ? strsignal(-result.status) : fmt::format("exit status {}", result.status)));
}

/// The processes of one trial, and what they add up to.
class Work {
 public:
  Work(const Options& options, const Subject& subject, const Allowance& allowance, int cores)
      : options_(options), subject_(subject), allowance_(allowance), cores_(cores), folder_(options.scratch) {}

  [[nodiscard]] Json card() const { return probe({{"probe", "card"}}); }

  [[nodiscard]] Outcomes agreement() const {
    Json asked = request("agreement");
    asked["count"] = true;
    Json figures;
    const Outcome counters = attempt([&] {
      figures = probe(asked);
      return judge_counters(figures.at("counters"), subject_.name);
    });
    // A profiler that crashes must not take the other two checks with it.
    asked["count"] = false;
    if (figures.is_null()) figures = probe(asked);
    return {judge_outputs(figures.at("outputs")), counters, judge_model(figures.at("model"))};
  }

  [[nodiscard]] Outcomes verdicts() const {
    const Json verified = warpsmith({"verify", subject_.task_file, subject_.source});
    const auto sanitized = [&] { return judge_sanitizer(subject_, verified, sanitizer_faults()); };
    return {judge_verdict(subject_, verified),
            is_wanted(options_.checks, "sanitizer") ? attempt(sanitized) : Outcome()};
  }

  [[nodiscard]] Outcomes evaluations() const {
    Json asked = request("evaluation");
    if (subject_.kind == Kind::resized) asked["resize_to_us"] = resized_us;
    const Json figures = probe(asked);
    return {judge_self(figures), judge_pace(figures)};
  }

  [[nodiscard]] Outcomes against_ncu() const {
    const Path ncu = find_tool(options_.ncu);
    const Json kernels = probe(request("kernels"));
    const auto times = [&](bool own_flush) {
      Json asked = request("bare");
      asked["calls"] = calls_under_ncu;
      asked["flush_cache"] = kernels.at("cold_cache").get<bool>() && !own_flush;
      const ProcessResult result = start_probe(ncu_command(ncu, own_flush), asked);
      return read_ncu(result.output + result.errors);
    };
    return {judge_ncu(kernels, times(false), times(true))};
  }

  [[nodiscard]] Outcomes optimize() const {
    // The rest of its share is a margin, since a search that is killed shows nothing.
    const std::string time = fmt::format("{:.0f}s", std::min(0.8 * allowance_.fair_share.count(), 60.0));
    std::vector<std::string> arguments{"optimize", subject_.task_file,        "--model", "none", "--max-time", time,
                                       "-o",       folder_.path() / "best.cu"};
    if (options_.max_tunings > 0) arguments.push_back(fmt::format("--max-tunings={}", options_.max_tunings));
    return {judge_optimize(warpsmith(arguments))};
  }

 private:
  [[nodiscard]] Json request(const char* probe, double max_bytes = HUGE_VAL) const {
    return {{"probe", probe},
            {"task", task_request_to_json(sized(subject_, std::min(max_bytes, options_.max_bytes)))},
            {"source", subject_.source.string()}};
  }

  [[nodiscard]] Path figures_file() const { return folder_.path() / "figures.json"; }

  /// `tool` is what it runs under, if anything. It leaves figures only if it reaches its end.
  [[nodiscard]] ProcessResult start_probe(std::vector<std::string> tool, Json asked) const {
    asked["gpu"] = options_.gpu;
    asked["threads"] = cores_;
    write_file(folder_.path() / "request.json", json_text(asked));
    std::filesystem::remove(figures_file());
    tool.insert(tool.end(), {own_executable(), std::string(probe_argument), "request.json", "figures.json"});
    return allowance_.run({.arguments = std::move(tool), .folder = folder_.path()});
  }

  [[nodiscard]] Json probe(const Json& asked) const {
    const ProcessResult result = start_probe({}, asked);
    if (result.status != 0) fail_with(result);
    Json figures = Json::parse(read_file(figures_file()));
    if (figures.contains("skipped")) throw Skipped(figures["skipped"].get<std::string>());
    return figures;
  }

  [[nodiscard]] Json warpsmith(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), own_executable().parent_path() / "warpsmith");
    arguments.insert(arguments.end(), {"--device", fmt::format("gpu:{}", options_.gpu), "--jobs",
                                       std::to_string(cores_), "--json", "--quiet"});
    for (const std::string& size : sized(subject_, options_.max_bytes).sizes) {
      arguments.insert(arguments.end(), {"--set", size});
    }
    const ProcessResult result = allowance_.run({.arguments = std::move(arguments), .folder = folder_.path()});
    Json printed = Json::parse(result.output, nullptr, false);
    if (!printed.is_object()) fail_with(result);
    if (printed.contains("error")) throw std::runtime_error(printed["error"].at("message").get<std::string>());
    return printed;
  }

  [[nodiscard]] std::map<std::string, std::string> sanitizer_faults() const {
    const Path sanitizer = find_tool(options_.sanitizer);
    std::map<std::string, std::string> faults;
    for (const std::string tool : {"memcheck", "racecheck", "synccheck"}) {
      if (!subject_.tool.empty() && subject_.tool != tool) continue;
      const ProcessResult result = start_probe(sanitizer_command(sanitizer, tool), request("bare", sanitized_bytes));
      if (const auto fault = read_sanitizer(result.output + result.errors)) {
        faults[tool] = *fault;
      } else if (!std::filesystem::exists(figures_file())) {
        throw std::runtime_error(tool + " found nothing, but the program did not run to its end\n" + result.errors);
      }
    }
    return faults;
  }

  const Options& options_;
  const Subject& subject_;
  const Allowance& allowance_;
  int cores_;
  TemporaryFolder folder_;
};

void require_known(const std::vector<std::string>& asked, const std::vector<std::string>& known, const char* what) {
  for (const std::string& name : asked) {
    if (std::ranges::count(known, name) > 0) continue;
    throw InputError(fmt::format("there is no {} `{}`\nhelp: {}", what, name, suggestion(name, known)));
  }
}

std::vector<Subject> chosen_subjects(const Options& options) {
  // The whole corpus would not fit in the time.
  std::vector<Subject> subjects =
      all_subjects(options.scratch, options.subjects.empty() ? starter_task_names() : shipped_task_names());
  std::vector<std::string> names(subjects.size());
  std::ranges::transform(subjects, names.begin(), &Subject::name);
  require_known(options.subjects, names, "subject");
  std::erase_if(subjects, [&](const Subject& subject) { return !is_wanted(options.subjects, subject.name); });
  return subjects;
}

/// A piece of work, the checks that its outcomes belong to, and the kinds of subject that each is made on.
struct Recipe {
  Outcomes (Work::*work)() const;
  std::vector<std::pair<std::string, std::vector<Kind>>> checks;
  Phase phase;
};

/// Work that is timed by the wall clock, or by a tool that knows nothing of our lock, goes alone.
std::vector<Recipe> recipes(int jobs) {
  const int several = std::clamp(jobs / 2, 1, 6);
  const std::vector emulated{Kind::task, Kind::family};
  const std::vector judged{Kind::task, Kind::innocent, Kind::guilty};
  const std::vector timed{Kind::task, Kind::resized};
  return {{&Work::agreement,
           {{"outputs", emulated}, {"counters", emulated}, {"model", {Kind::task}}},
           {.weight = 15, .width = several, .ample = Seconds(60)}},
          {&Work::verdicts, {{"verify", judged}, {"sanitizer", judged}}, {.weight = 20, .width = several}},
          {&Work::against_ncu, {{"ncu", {Kind::task}}}, {.weight = 20, .least = Seconds(3)}},
          {&Work::evaluations, {{"self", timed}, {"pace", timed}}, {.weight = 22, .least = Seconds(3)}},
          {&Work::optimize,
           {{"optimize", {Kind::task}}},
           {.weight = 23, .width = std::clamp(jobs / 4, 1, 4), .least = Seconds(30), .ample = Seconds(120)}}};
}

Trial trial_of(const Recipe& recipe, const Subject& subject, const Options& options) {
  Trial trial{subject.name};
  std::vector<std::size_t> wanted;
  for (std::size_t i = 0; i < recipe.checks.size(); ++i) {
    const auto& [check, kinds] = recipe.checks[i];
    if (std::ranges::count(kinds, subject.kind) == 0 || !is_wanted(options.checks, check)) continue;
    trial.checks.push_back(check);
    wanted.push_back(i);
  }
  const int cores = std::max(options.jobs / recipe.phase.width, 1);
  trial.run = [&options, subject, wanted, cores, work = recipe.work](const Allowance& allowance) {
    const Outcomes all = (Work(options, subject, allowance, cores).*work)();
    Outcomes kept(wanted.size());
    std::ranges::transform(wanted, kept.begin(), [&](std::size_t i) { return all.at(i); });
    return kept;
  };
  return trial;
}

}  // namespace

Phase card_phase(const Options& options, Report& report) {
  const auto open = [&](const Allowance& allowance) {
    const Json card = Work(options, {}, allowance, 1).card();
    report.set_card(card.at("name"), card.at("hardware"));
    return Outcomes{judge_card(card)};
  };
  return {.trials = {{fmt::format("gpu:{}", options.gpu), {"card"}, open}}};
}

std::vector<Phase> check_phases(const Options& options) {
  const std::vector<Subject> subjects = chosen_subjects(options);
  std::vector<std::string> known;
  std::vector<Phase> phases;
  for (Recipe& recipe : recipes(options.jobs)) {
    for (const auto& [check, kinds] : recipe.checks) known.push_back(check);
    for (const Subject& subject : subjects) {
      Trial trial = trial_of(recipe, subject, options);
      if (!trial.checks.empty()) recipe.phase.trials.push_back(std::move(trial));
    }
    if (!recipe.phase.trials.empty()) phases.push_back(std::move(recipe.phase));
  }
  require_known(options.checks, known, "check");
  if (phases.empty()) throw InputError("none of those checks is made on those subjects; see docs/gpu-check.md");
  return phases;
}

}  // namespace warpsmith::gpu_check
