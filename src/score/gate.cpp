#include "src/score/gate.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "agents/decimal_comma.hpp"
#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/tokens.hpp"
#include "src/score/cause.hpp"
#include "src/score/kept_source.hpp"

namespace warpsmith::score {
namespace {

Remark remark_on(const TaskScore& task, const Fault& fault, Level level, std::string_view lead = {}) {
  const std::string shape = fault.axes.empty() ? "" : fmt::format("\nWith {}.", describe(fault.axes));
  return {level, task.path, fault.kind, std::string(lead) + fault.message + shape, fault.line, fault.replay};
}

Remark remark_on_weakness(const TaskScore& task, Level level) {
  return {level, task.path, "weak_task", "No gain counts, since " + task.weakness, {task.file}};
}

bool is_same_fault(const Fault& one, const Fault& other) {
  return one.kind == other.kind && one.place == other.place &&
         std::ranges::equal(tokenize(one.line.code), tokenize(other.line.code), {}, &Token::text, &Token::text);
}

std::string shape_text(const Axes& axes) { return axes.empty() ? "the workload" : describe(axes); }

/// One task beside its saved self.
class Comparison {
 public:
  Comparison(Scoreboard& board, TaskScore& task) : board_(board), gate_(board.gate.value()), task_(task) {}

  void compare(const TaskScore* saved) {
    compare_findings(saved != nullptr ? *saved : TaskScore());
    if (task_.fault) return;
    if (saved == nullptr) return out_of_date("added", "It is not in the saved file, so its time is not compared.");
    if (saved->fault)
      return out_of_date("mended", fmt::format("It was saved with {}, and is correct now.", saved->fault->kind));
    compare_results(*saved);
    for (const WorkloadScore& workload : saved->workloads) {
      if (workload.weight > 0) compare_workload(workload);
    }
    for (const WorkloadScore& workload : task_.workloads) {
      if (workload.weight == 0 || declares(*saved, workload.declared_axes)) continue;
      out_of_date("changed",
                  fmt::format("No time is saved for {}, so it is not compared.", shape_text(workload.declared_axes)));
    }
  }

 private:
  static bool declares(const TaskScore& task, const Axes& axes) {
    return std::ranges::any_of(task.workloads, [&](const WorkloadScore& workload) {
      return workload.weight > 0 && is_same_shape(workload.declared_axes, axes);
    });
  }

  void add(Level level, const char* kind, std::string message, const std::optional<Cause>& cause = {}) {
    if (cause) message += "\n" + describe(*cause);
    const SourceLine line = cause && cause->line.number > 0 ? cause->line : SourceLine{task_.file};
    board_.remarks.push_back({level, task_.path, kind, std::move(message), line, "", cause});
  }

  void out_of_date(const char* kind, const std::string& message) {
    add(gate_.is_strict ? Level::error : Level::warning, kind, message + " Use --save to bring the file up to date.");
  }

  void compare_findings(const TaskScore& saved) {
    if (const std::optional<Fault>& fault = task_.fault) {
      const bool is_known = saved.fault && fault->kind != not_run && is_same_fault(*saved.fault, *fault);
      board_.remarks.push_back(is_known ? remark_on(task_, *fault, Level::warning, "As when it was saved: ")
                                        : remark_on(task_, *fault, Level::error));
    }
    // `allow` accepts whatever of its kind the task's own file has, and that is the file which a change edits.
    for (const Fault& fault : task_.accepted) {
      const auto is_alike = [&](const Fault& old) { return old.kind == fault.kind && old.place == fault.place; };
      if (std::ranges::any_of(saved.accepted, is_alike)) continue;
      board_.remarks.push_back(remark_on(task_, fault, Level::error, "The task allows it, but it is new: "));
    }
    if (task_.is_weak)
      board_.remarks.push_back(remark_on_weakness(task_, saved.is_weak ? Level::warning : Level::error));
  }

  void compare_results(const TaskScore& saved) {
    if (task_.source.empty() || task_.source == saved.source) return;
    if (saved.source.empty())
      return out_of_date("changed", "It has no reference, and no code is saved, so its results are not compared.");
    if (std::optional<Remark> remark = remark_on_results(task_)) board_.remarks.push_back(std::move(*remark));
  }

  void compare_workload(const WorkloadScore& saved) {
    const auto now = std::ranges::find_if(
        task_.workloads, [&](const WorkloadScore& own) { return is_same_shape(own.axes, saved.axes); });
    const std::string shape = shape_text(saved.axes);
    if (!declares(task_, saved.declared_axes)) {
      out_of_date("changed", fmt::format("The workload {} is gone from the task.", shape_text(saved.declared_axes)));
    } else if (now == task_.workloads.end()) {
      add(Level::error, "not_compared",
          fmt::format("It can no longer be run with {}, where its time was saved.", shape));
    }
    if (now == task_.workloads.end()) return;
    if (now->timer == saved.timer) return compare_times(saved, *now);
    add(Level::error, "not_compared",
        fmt::format("With {} it was timed by {}, and the saved time by {}.", shape, now->timer, saved.timer));
  }

  void compare_times(const WorkloadScore& saved, const WorkloadScore& now) {
    const double ratio = now.time_us / saved.time_us;
    const double doubt = std::exp(std::hypot(saved.margin, now.margin));
    const double limit = 1 + gate_.threshold;
    task_.over_saved = std::max(task_.over_saved.value_or(0), ratio);
    const std::string interval = doubt > 1 ? fmt::format("; 95% interval {:+.1f}% to {:+.1f}%",
                                                         100 * (ratio / doubt - 1), 100 * (ratio * doubt - 1))
                                           : "";
    const std::string times = fmt::format(
        "With {} it takes {:+.1f}%: {:.4g} → {:.4g} µs ({}{}{}).", shape_text(now.axes), 100 * (ratio - 1),
        saved.time_us, now.time_us, board_.conditions.basis(), now.is_sampled ? " from sampled blocks" : "", interval);
    if (ratio / doubt > limit) return add(Level::error, "slower", times, find_cause(saved, now));
    if (ratio > limit) return add(Level::warning, "maybe_slower", times, find_cause(saved, now));
    if (ratio * doubt * limit < 1) return out_of_date("faster", times);
    const Cause cause = find_cause(saved, now);
    if (cause.on_line && cause.counter->after > limit * cause.counter->before) {
      add(Level::note, "more_work", times + " That is within the threshold.", cause);
    }
  }

  Scoreboard& board_;
  const GateSettings& gate_;
  TaskScore& task_;
};

void put_errors_first(Scoreboard& board) { std::ranges::stable_sort(board.remarks, {}, &Remark::level); }

}  // namespace

void review(Scoreboard& board) {
  for (const TaskScore& task : board.tasks) {
    if (task.fault) board.remarks.push_back(remark_on(task, *task.fault, Level::error));
    if (task.is_weak) board.remarks.push_back(remark_on_weakness(task, Level::warning));
  }
  put_errors_first(board);
}

void review(Scoreboard& board, const Scoreboard& saved, const std::vector<std::string>& removed) {
  for (TaskScore& task : board.tasks) Comparison(board, task).compare(saved.find(task.path));
  for (const std::string& path : removed) {
    board.remarks.push_back(
        {board.gate->is_strict ? Level::error : Level::warning,
         path,
         "removed",
         "It is in the saved file, but there is no such task. Use --save to bring the file up to date.",
         {board.gate->files.front()}});
  }
  put_errors_first(board);
}

void follow_moves(Scoreboard& saved, const std::vector<CorpusTask>& corpus) {
  for (const CorpusTask& task : corpus) {
    if (saved.find(task.path) != nullptr || std::ranges::count(corpus, task.name, &CorpusTask::name) > 1 ||
        std::ranges::count(saved.tasks, task.name, &TaskScore::name) != 1) {
      continue;
    }
    std::ranges::find(saved.tasks, task.name, &TaskScore::name)->path = task.path;
  }
}

double parse_threshold(const std::string& text) {
  const std::string given = agents::with_decimal_point(trim(text));
  const char* end = given.data() + given.size();
  double percent = -1;
  const std::string_view unit = trim({std::from_chars(given.data(), end, percent).ptr, end});
  if (std::isfinite(percent) && percent >= 0 && (unit == "%" || (unit.empty() && percent == 0))) return percent / 100;
  throw InputError(fmt::format(
      "cannot read --threshold {}\nhelp: write the slowdown to allow with its sign, such as 5% or 0%", text));
}

}  // namespace warpsmith::score
