// The printers that people read: the terminal's text, Markdown and HTML.

#include <fmt/core.h>

#include <algorithm>

#include "harness/base/text.hpp"
#include "src/report/sections.hpp"
#include "src/score/printers.hpp"
#include "src/score/totals.hpp"
#include "src/score/wording.hpp"

namespace warpsmith::score {
namespace {

using report::as_markdown;
using report::Rows;

/// The headline counts the tasks that an interrupt left, each of which would say the same.
std::vector<Remark> remarks_to_read(const Scoreboard& board) {
  std::vector<Remark> remarks = board.remarks;
  std::erase_if(remarks, [&](const Remark& remark) { return board.was_interrupted && remark.kind == not_run; });
  return remarks;
}

std::string markdown_table(const Table& table) {
  std::string text;
  for (const auto& row : table) {
    for (const std::string& cell : row) text += "| " + as_markdown(cell) + " ";
    text += "|\n";
    if (&row != table.data()) continue;
    for (std::size_t i = 0; i < row.size(); ++i) text += "|---";
    text += "|\n";
  }
  return text;
}

std::string markdown_remarks(const std::vector<Remark>& remarks) {
  constexpr std::size_t most_remarks = 30;
  constexpr std::size_t most_bytes = 1000;
  std::string text;
  for (std::size_t i = 0; i < std::min(remarks.size(), most_remarks); ++i) {
    Remark remark = remarks[i];
    remark.replay.clear();  // The file stays on the machine that ran it.
    if (remark.message.size() > most_bytes) remark.message = remark.message.substr(0, most_bytes) + "…";
    text += fmt::format("{}: **{}**: {}\n\n{}\n\n", name_of(remark.level), as_markdown(remark.task),
                        as_markdown(remark.kind), fenced("text", describe(remark)));
  }
  return remarks.size() > most_remarks ? text + fmt::format("And {} more.\n\n", remarks.size() - most_remarks) : text;
}

TemplateFields html_row(const std::vector<std::string>& cells) { return {{"cells", report::text_rows(cells)}}; }

TemplateFields html_table(const Table& table) {
  Rows rows;
  for (std::size_t i = 1; i < table.size(); ++i) rows.push_back(html_row(table[i]));
  return {{"head", report::text_rows(table[0])}, {"rows", rows}};
}

/// A row of a task that has a remark is marked with the level of its gravest.
TemplateFields html_task_table(const Scoreboard& board) {
  TemplateFields table = html_table(task_table(board));
  for (std::size_t i = 0; i < board.tasks.size(); ++i) {
    const auto gravest = std::ranges::find(board.remarks, board.tasks[i].path, &Remark::task);
    table[1].rows[i].emplace_back("level", gravest == board.remarks.end() ? "fine" : name_of(gravest->level));
  }
  return table;
}

Rows html_remarks(const Scoreboard& board) {
  Rows rows;
  for (const Remark& remark : remarks_to_read(board)) {
    rows.push_back({{"level", name_of(remark.level)},
                    {"task", remark.task},
                    {"kind", remark.kind},
                    {"message", remark.message},
                    {"place", describe(remark.line)},
                    {"code", remark.line.code},
                    {"replay", remark.replay}});
  }
  return rows;
}

TemplateFields html_workload(const WorkloadScore& workload, const Conditions& conditions) {
  const double longest = std::max({workload.time_us, workload.baseline_time_us, workload.speed_of_light_us});
  Rows bars;
  const auto add = [&](const char* name, const char* style, double us, const char* basis) {
    if (us <= 0) return;
    bars.push_back({{"name", name},
                    {"style", style},
                    {"bar_basis", basis},
                    {"width", fmt::format("{:.1f}", 100 * us / longest)},
                    {"time", fmt::format("{:.4g} µs", us)}});
  };
  if (workload.baseline_time_us != workload.time_us)
    add("baseline", "before", workload.baseline_time_us, conditions.basis());
  add("this file", "after", workload.time_us, conditions.basis());
  add("speed of light", "light", workload.speed_of_light_us, "modelled");
  const std::string scaled =
      workload.axes == workload.declared_axes ? "" : " (scaled down from " + describe(workload.declared_axes) + ")";
  return {{"shape", describe(workload.axes) + scaled + (workload.weight > 0 ? "" : " (a saved size)")}, {"bars", bars}};
}

Rows html_details(const Scoreboard& board) {
  Rows rows;
  for (const TaskScore& task : board.tasks) {
    if (task.fault) continue;
    Rows workloads;
    for (const WorkloadScore& workload : task.workloads) workloads.push_back(html_workload(workload, board.conditions));
    rows.push_back({{"task", task.path},
                    {"outcome", describe(task)},
                    {"file", task.file},
                    {"run", task.search ? task.search->run : ""},
                    {"workloads", workloads},
                    {"warnings", report::text_rows(task.warnings)}});
  }
  return rows;
}

}  // namespace

std::string terminal_text(const Scoreboard& board) {
  std::string text = board.tasks.empty() ? "" : aligned(task_table(board)) + "\n" + aligned(totals_table(board)) + "\n";
  for (const Remark& remark : remarks_to_read(board)) {
    text += fmt::format("{}: {}: {}\n  {}\n\n", name_of(remark.level), remark.task, remark.kind,
                        replace_all(describe(remark), "\n", "\n  "));
  }
  return fmt::format("{}{}.\n{}\n", text, headline(board), join(footnotes(board), "\n"));
}

std::string markdown_text(const Scoreboard& board) {
  std::string text =
      fmt::format("### warpsmith: {}\n\n{}", as_markdown(headline(board)), markdown_remarks(remarks_to_read(board)));
  if (!board.tasks.empty()) {
    text += fmt::format("{}\n<details><summary>Each task</summary>\n\n{}\n</details>\n\n",
                        markdown_table(totals_table(board)), markdown_table(task_table(board)));
  }
  return valid_utf8(text + as_markdown(join(footnotes(board), " ")) + "\n");
}

std::string html_text(const Scoreboard& board) {
  const Totals totals = totals_of(board.tasks);
  const Rows remarks = html_remarks(board);
  return fill_template("templates/score.html",
                       {{"headline", headline(board)},
                        {"outcome_style", board.has_passed() ? "good" : "bad"},
                        {"geomean", has_speedups(board) ? fmt::format("{:.2f}×", totals.geomean_speedup) : ""},
                        {"basis", board.conditions.basis()},
                        {"footnotes", report::text_rows(footnotes(board))},
                        switch_field("any_remarks", !remarks.empty()),
                        {"remarks", remarks},
                        {"totals", Rows{html_table(totals_table(board))}},
                        {"tasks", Rows{html_task_table(board)}},
                        switch_field("any_details", totals.correct > 0),
                        {"details", html_details(board)}});
}

}  // namespace warpsmith::score
