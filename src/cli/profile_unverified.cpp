// `profile --unverified`, `--configs` and `--space`: times modelled from sampled blocks, with no result checked.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <future>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "agents/tuner/tuner.hpp"
#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/editable.hpp"
#include "harness/evaluation_json.hpp"
#include "harness/evaluation_text.hpp"
#include "harness/measure/time_model.hpp"
#include "harness/task/task_file.hpp"
#include "src/cli/configurations.hpp"
#include "src/cli/judging.hpp"
#include "src/files/destinations.hpp"

namespace warpsmith::cli {
namespace {

constexpr const char* unverified_notice =
    "Not verified: no output was checked. Times are modelled from sampled blocks.";

using agents::overall_time_us;

std::string status_of(const Evaluation& evaluation) {
  return evaluation.finding ? std::string(name_of(evaluation.verdict())) : "ok";
}

/// The line of a compiler's message that says what is wrong, or else the first.
std::string brief_message(const Evaluation& evaluation) {
  if (!evaluation.finding) return "";
  const std::vector<std::string_view> lines = split_lines(evaluation.finding->message);
  const auto error = std::ranges::find_if(lines, [](std::string_view line) { return contains(line, "error"); });
  return lines.empty() ? "" : std::string(trim(error != lines.end() ? *error : lines[0]));
}

/// Of the kernel with the largest share of the first workload.
std::vector<std::string> main_kernel_cells(const Evaluation& evaluation) {
  if (evaluation.workloads.empty() || evaluation.workloads[0].kernels.empty()) return std::vector<std::string>(5);
  const KernelProfile& kernel = *std::ranges::max_element(evaluation.workloads[0].kernels, {}, &KernelProfile::share);
  return {kernel.limits_us.at(0).first, std::to_string(kernel.registers), std::to_string(kernel.shared_bytes),
          std::to_string(kernel.spill_bytes), fmt::format("{:.3f}", kernel.occupancy)};
}

/// With no `verdict` unless something was found, so that no script takes it for `correct`.
Json unverified_json(const Evaluation& evaluation) {
  const Json whole = evaluation_to_json(evaluation);
  const Verdict verdict = evaluation.verdict();
  Json object{{"status", status_of(evaluation)},
              {"feasible", verdict != Verdict::compile_error && verdict != Verdict::launch_error},
              {"time_us", evaluation.finding ? Json() : Json(overall_time_us(evaluation))}};
  if (evaluation.finding) {
    object.update({{"verdict", whole.at("verdict")}, {"finding", whole.at("finding")}});
    return object;
  }
  // The speed of light and the baseline's time are not worked out.
  for (const Json& workload : whole.at("workloads")) {
    Json& known = object["workloads"].emplace_back();
    for (const char* key : {"axes", "weight", "basis", "time_us", "bound", "counters", "counter_source", "kernels"})
      known[key] = workload.at(key);
  }
  return object;
}

class ConfigurationResults {
 public:
  explicit ConfigurationResults(Configurations configurations) : given_(std::move(configurations)) {}

  [[nodiscard]] const std::vector<agents::Configuration>& settings() const { return given_.settings; }
  [[nodiscard]] const std::vector<Evaluation>& done() const { return done_; }
  void add(Evaluation evaluation) { done_.push_back(std::move(evaluation)); }

  [[nodiscard]] std::string line(std::size_t row) const {
    const Evaluation& evaluation = done_[row];
    const std::string settings = agents::configuration_text(given_.settings[row]);
    if (evaluation.finding)
      return fmt::format("{}{}  {}", column(status_of(evaluation), 14), settings, brief_message(evaluation));
    return fmt::format("{}{}  {}", column(describe(Timing(Modelled{overall_time_us(evaluation)})), 14), settings,
                       main_kernel_cells(evaluation)[0]);
  }

  /// The fastest first.
  [[nodiscard]] std::string text() const {
    std::multimap<double, std::size_t> by_time;
    for (std::size_t row = 0; row < done_.size(); ++row) {
      by_time.emplace(done_[row].finding ? HUGE_VAL : overall_time_us(done_[row]), row);
    }
    std::string text;
    for (const auto& [time, row] : by_time) {
      text += (time < least_modelled_gain * by_time.begin()->first ? "* " : "  ") + line(row) + "\n";
    }
    return text + fmt::format("\n* Within {:.0f}% of the fastest, which the model cannot tell apart.\n",
                              100 * (least_modelled_gain - 1));
  }

  [[nodiscard]] Json json() const {
    Json rows = Json::array();
    for (std::size_t row = 0; row < done_.size(); ++row) {
      Json macros = Json::object();
      for (const auto& [name, value] : given_.settings[row]) macros[name] = value;
      rows.push_back({{"macros", macros}});
      rows.back().update(unverified_json(done_[row]));
    }
    return rows;
  }

  /// The user's columns, then ours, whose names are such that a table of measured times can stand beside them.
  [[nodiscard]] std::string csv() const {
    std::vector<std::string> cells = given_.table.names;
    for (const char* name :
         {"status", "time_us", "bottleneck", "registers", "shared_bytes", "spill_bytes", "occupancy", "message"}) {
      cells.push_back(std::string("modelled_") + name);
    }
    std::string text = agents::csv_line(cells);
    for (std::size_t row = 0; row < done_.size(); ++row) {
      const Evaluation& evaluation = done_[row];
      cells = given_.table.rows[row];
      cells.push_back(status_of(evaluation));
      cells.push_back(evaluation.finding ? "" : fmt::format("{:.6g}", overall_time_us(evaluation)));
      std::ranges::copy(main_kernel_cells(evaluation), std::back_inserter(cells));
      cells.push_back(brief_message(evaluation));
      text += agents::csv_line(cells);
    }
    return text;
  }

 private:
  Configurations given_;
  std::vector<Evaluation> done_;
};

/// In the order of the rows. False after an interrupt.
bool model_rows(ConfigurationResults& results, Evaluator& pool, const Task& task, const Job& plain,
                const Invocation& invocation) {
  const auto evaluate = [&](std::size_t row) {
    Job job = plain;
    job.source = agents::configured(plain.source, results.settings()[row], task.compile_flags);
    std::optional<Evaluation> evaluation = pool.evaluate(job, invocation.interrupt);
    if (evaluation && evaluation->finding && evaluation->finding->line > 0) {
      const auto added = std::ranges::count(job.source, '\n') - std::ranges::count(plain.source, '\n');
      evaluation->finding->line = std::max(evaluation->finding->line - static_cast<int>(added), 0);
    }
    return evaluation;
  };
  const std::size_t rows = results.settings().size();
  std::deque<std::future<std::optional<Evaluation>>> pending;
  for (std::size_t row = 0; row < rows; ++row) {
    while (std::ssize(pending) < 2 * pool.slots() && row + pending.size() < rows) {
      pending.push_back(std::async(std::launch::async, evaluate, row + pending.size()));
    }
    invocation.console.status(fmt::format("configuration {} of {}", row + 1, rows));
    std::optional<Evaluation> evaluation = pending.front().get();
    pending.pop_front();
    if (!evaluation) return false;
    results.add(std::move(*evaluation));
  }
  return true;
}

std::string one_file_text(const Evaluation& evaluation, const Job& job) {
  if (evaluation.finding) return describe_failure(evaluation, job);
  std::string text;
  for (const WorkloadProfile& workload : evaluation.workloads) {
    text += fmt::format("{}  {}\n", column(describe(workload.time), 12), describe_shape(workload));
    for (const KernelProfile& kernel : workload.kernels) {
      text += fmt::format("  {}: limited by {}; {} registers, {:.0f}% occupancy\n", kernel.name,
                          kernel.limits_us.at(0).first, kernel.registers, 100 * kernel.occupancy);
    }
  }
  return text;
}

}  // namespace

void UnverifiedProfile::declare(Flags& command) {
  Flags flags = command.section("Modelling without a verdict");
  flags.flag("--unverified", unverified, "Only model the time, at full size and from sampled blocks; check no output");
  configurations.declare(flags);
  flags.option("--csv", csv, "OUT.csv", "Write the configurations' modelled times there");
}

Exit UnverifiedProfile::run(const Invocation& invocation) const {
  const auto& [options, console, interrupt] = invocation;
  const Settings settings = resolve_settings(options);
  if (settings.require_measured || options.nvcc) {
    throw InputError(
        "unverified times are modelled, from a fast build\nhelp: leave out --require and --nvcc, or use `optimize "
        "--configs`");
  }
  require_place_for_report(csv, "--csv");
  if (is_same_file(csv, configurations.list)) {
    throw InputError("--csv would overwrite the list of --configs\nhelp: name another file");
  }
  const TaskRequest request = requested_task(invocation);
  const Task task = load_task(request);
  const SourceFile file = options.file.empty()
                              ? task.baseline
                              : SourceFile{options.file, as_candidate(task, read_source(options.file).text)};
  ConfigurationResults results(load_configurations(configurations, task, file, console));

  const std::unique_ptr<Evaluator> pool = make_evaluator(settings, request, task, announce_device(settings, console));
  const Job job{.source = plain_text(file.text), .file_name = file.path, .seed = settings.seed, .sample_only = true};
  const bool is_whole = model_rows(results, *pool, task, job, invocation);
  if (!csv.empty()) write_file(csv, results.csv());
  if (!is_whole) throw Interrupted();

  const Evaluation& first = results.done().front();
  Json object{
      {"format", 1}, {"verified", false}, {"basis", "modelled"}, {"device", evaluation_to_json(first).at("device")}};
  std::set<std::string> warnings;
  for (const Evaluation& evaluation : results.done()) {
    warnings.insert(evaluation.warnings.begin(), evaluation.warnings.end());
  }
  for (const std::string& warning : warnings) console.warn(warning);
  object["warnings"] = warnings;
  const bool is_list = configurations.are_given();
  object.update(is_list ? Json{{"configurations", results.json()}} : unverified_json(first));
  console.result(object, fmt::format("{} on {}\n{}\n\n{}", job.file_name, describe_device(first.device),
                                     unverified_notice, is_list ? results.text() : one_file_text(first, job)));
  const bool any_ran = std::ranges::any_of(results.done(), [](const Evaluation& one) { return !one.finding; });
  return any_ran ? Exit::done : exit_for(first.verdict());
}

}  // namespace warpsmith::cli
