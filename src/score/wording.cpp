#include "src/score/wording.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "harness/base/text.hpp"
#include "src/score/conditions.hpp"
#include "src/score/totals.hpp"

namespace warpsmith::score {
namespace {

std::string ratio_text(double ratio) { return fmt::format("{:.2f}×", ratio); }

/// The weighted geometric mean over its workloads.
std::string time_text(const TaskScore& task, const Conditions& conditions) {
  double weights = 0;
  double sum = 0;
  for (const WorkloadScore& workload : task.workloads) {
    weights += workload.weight;
    sum += workload.weight * std::log(workload.time_us);
  }
  const double mean = std::exp(sum / weights);
  return conditions.is_measured() ? fmt::format("{:.1f} µs", mean) : describe(Modelled{mean});
}

std::string speedup_text(const TaskScore& task) {
  const double raw = task.over_baseline.value_or(Speedup()).ratio;
  const bool is_uncounted = task.speedup == 1 && raw >= 1.005;
  return ratio_text(task.speedup) +
         (is_uncounted ? fmt::format(" ({} {})", task.is_weak ? "not" : "a tie at", ratio_text(raw)) : "");
}

bool has_rivals(const Scoreboard& board) {
  return std::ranges::any_of(board.tasks, [](const TaskScore& task) { return task.over_rival.has_value(); });
}

/// False for a task's own kernel, whose speed-up is 1 by definition.
bool has_speedup(const TaskScore& task) {
  const auto differs = [](const WorkloadScore& workload) { return workload.time_us != workload.baseline_time_us; };
  return task.search || std::ranges::any_of(task.workloads, differs);
}

std::string verdict_text(const TaskScore& task, const Scoreboard& board) {
  const auto gravest = std::ranges::find(board.remarks, task.path, &Remark::task);
  if (gravest != board.remarks.end() && gravest->level == Level::error) return gravest->kind;
  return task.is_weak ? "correct, weak task" : "correct";
}

std::vector<std::string> task_row(const TaskScore& task, const Scoreboard& board, bool with_rivals) {
  std::vector<std::string> row{task.path, task.category};
  if (task.fault) {
    row.push_back(task.fault->kind);
    return row;
  }
  row.insert(row.end(), {verdict_text(task, board), time_text(task, board.conditions)});
  if (has_speedups(board)) row.insert(row.end(), {speedup_text(task), fmt::format("{:.2f}", task.sol_score)});
  if (with_rivals) row.push_back(task.over_rival ? ratio_text(*task.over_rival) + " " + task.rival : "");
  if (board.gate && task.over_saved)
    row.push_back(*task.over_saved == 1 ? "same" : fmt::format("{:+.1f}%", 100 * (*task.over_saved - 1)));
  return row;
}

std::string cost_text(const Scoreboard& board) {
  double cost_usd = 0;
  for (const TaskScore& task : board.tasks) {
    if (task.search && !task.search->cost_usd) return "an unknown amount";
    cost_usd += task.search ? *task.search->cost_usd : 0;
  }
  return fmt::format("${:.2f}", cost_usd);
}

}  // namespace

bool has_speedups(const Scoreboard& board) { return std::ranges::any_of(board.tasks, has_speedup); }

Table task_table(const Scoreboard& board) {
  const bool with_rivals = has_rivals(board);
  Table table{{"Task", "Category", "Verdict", fmt::format("Time ({})", board.conditions.basis())}};
  if (has_speedups(board)) table[0].insert(table[0].end(), {"Speed-up", "SOL score"});
  if (with_rivals) table[0].emplace_back("Over rival");
  if (board.gate) table[0].emplace_back("Since saved");
  const std::size_t columns = table[0].size();
  for (const TaskScore& task : board.tasks) table.emplace_back(task_row(task, board, with_rivals)).resize(columns);
  return table;
}

Table totals_table(const Scoreboard& board) {
  constexpr std::array shown_thresholds{1.0, 2.0};
  std::vector<Totals> all = totals_by_category(board.tasks);
  if (all.size() > 1) all.push_back(totals_of(board.tasks));
  if (!all.empty()) all.back().category = "all";
  Table table(all.size() + 1);
  const auto add_column = [&](const std::string& heading, const std::function<std::string(const Totals&)>& cell) {
    table[0].push_back(heading);
    for (std::size_t i = 0; i < all.size(); ++i) table[i + 1].push_back(cell(all[i]));
  };
  add_column("Category", &Totals::category);
  add_column("Correct", [](const Totals& totals) { return fmt::format("{} of {}", totals.correct, totals.tasks); });
  if (has_speedups(board)) {
    add_column("Geomean", [](const Totals& totals) { return ratio_text(totals.geomean_speedup); });
    add_column("SOL score", [](const Totals& totals) { return fmt::format("{:.2f}", totals.sol_score); });
    for (const double p : shown_thresholds) {
      const auto at = std::ranges::find(fast_p_thresholds, p) - fast_p_thresholds.begin();
      add_column(fmt::format("fast_{:g}", p),
                 [&](const Totals& totals) { return fmt::format("{:.0f}%", 100 * totals.fast_p.at(at)); });
    }
  }
  if (has_rivals(board)) {
    add_column("Over rivals",
               [](const Totals& totals) { return totals.tasks_with_rivals > 0 ? ratio_text(totals.over_rivals) : ""; });
  }
  return table;
}

std::string headline(const Scoreboard& board) {
  const Totals totals = totals_of(board.tasks);
  std::string correct = fmt::format("{} of {} correct", totals.correct, totals.tasks);
  if (board.was_interrupted) return "Interrupted with " + correct;
  if (!board.gate) return correct;
  if (board.has_passed()) return "The gate passed, with " + correct;
  std::set<std::string> failed;
  for (const Remark& remark : board.remarks) {
    if (remark.level == Level::error) failed.insert(remark.task);
  }
  return "The gate failed on " +
         (failed.size() <= 3 ? join({failed.begin(), failed.end()}, ", ") : fmt::format("{} tasks", failed.size()));
}

std::vector<std::string> footnotes(const Scoreboard& board) {
  const Conditions& conditions = board.conditions;
  std::vector<std::string> notes;
  if (const auto& gate = board.gate) {
    notes.push_back(
        fmt::format("Against {}, allowing {:g}% more time.", join(gate->files, ", "), 100 * gate->threshold));
  }
  notes.push_back(fmt::format("Times are {} on {}.{}", conditions.basis(), describe(conditions),
                              conditions.is_measured() ? "" : " Nothing ran on a GPU."));
  if (has_speedups(board) &&
      std::ranges::any_of(board.tasks, [](const TaskScore& task) { return task.speedup < least_ratio; })) {
    notes.push_back(fmt::format("In a geomean a failure counts as {:g}×, and no correct kernel as less.", least_ratio));
  }
  if (std::ranges::any_of(board.tasks, [](const TaskScore& task) { return task.search.has_value(); })) {
    notes.push_back("The searches cost " + cost_text(board) + ".");
  }
  return notes;
}

std::string describe(const TaskScore& task) {
  if (task.fault) return task.fault->kind;
  return has_speedup(task) ? "correct, " + speedup_text(task) : "correct";
}

std::string describe(const SourceLine& line) {
  return line.number > 0 ? fmt::format("{}:{}", line.file, line.number) : line.file;
}

std::string describe(const Remark& remark) {
  std::string text = remark.message;
  if (!remark.line.code.empty()) text += fmt::format("\n{} | {}", describe(remark.line), remark.line.code);
  if (!remark.replay.empty()) text += "\nagain: warpsmith replay " + remark.replay;
  return text;
}

}  // namespace warpsmith::score
