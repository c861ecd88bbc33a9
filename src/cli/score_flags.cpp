#include "src/cli/score_flags.hpp"

#include <fmt/core.h>

#include "harness/base/error.hpp"
#include "src/cli/search_flags.hpp"
#include "src/files/data_layout.hpp"
#include "src/files/destinations.hpp"
#include "src/score/score_json.hpp"

namespace warpsmith::cli {

void ScoreFlags::declare(Flags& flags, Options& options) {
  flags.argument("DIR", folder, "A folder with tasks at any depth, or one task");
  flags.option("--solutions", solutions, "DIR",
               "Score NAME.cu or NAME/kernel.cu from there, not each task's own kernel");
  flags.flag("--only-solved", only_solved, "Leave out the tasks that have no solution, which otherwise fail");
  flags.repeatable("--only", only, "PATTERN", "Only tasks of this name, path or category, such as '*gemm*,norm'");
  flags.option("--shard", shard, "I/N", "Only the I-th of N parts, from 1");
  flags.repeatable("--merge", merge, "FILE", "Judge nothing: take the tasks' scores from files of --result or --save");
  flags.option("--max-task-time", max_task_time, "TIME", "A task with no verdict by then is a timeout (default 15m)");
  flags.flag("--no-cache", no_cache, "Judge again what has not changed");
  declare_nvcc(flags, options);

  Flags gate = flags.section("The gate");
  gate.option("--save", save, "FILE", "Write the scores for --against. With --only or --shard, update those tasks");
  gate.repeatable("--against", against, "FILE", "Fail on a new finding or a slowdown since that file was saved");
  gate.option("--threshold", threshold, "PERCENT", "The slowdown to allow (default 5%)");
  gate.flag("--strict", strict, "Also fail if that file is out of date: a task added, removed, changed or improved");

  Flags reports = flags.section("Reports");
  reports.option("--result", result, "FILE", "Write what --json prints");
  reports.option("--junit", junit, "FILE", "Write JUnit XML");
  reports.option("--markdown", markdown, "FILE", "Write a summary for a pull request");
  reports.option("--sarif", sarif, "FILE", "Write SARIF, which GitHub shows on the lines at fault");
  reports.option("--html", html, "FILE", "Write an HTML page");

  Flags search = flags.section("The search");
  search.flag("--optimize", optimize,
              "Score what a search finds. --max-cost and --max-time are for all tasks together");
  search.option("-o,--output", options.output, "DIR", "Write each search's result there, for --solutions");
  search.flag("--recall", recall, "Let a search start from the results of earlier runs");
  declare_allow_unconfined(search, options);
  declare_search(flags, options);
  declare_model(flags, options);
  declare_judging(flags, options);
}

void ScoreFlags::check(const Options& options) const {
  const auto refuse_if = [](bool is_wrong, const char* problem) {
    if (is_wrong) throw InputError(std::string(problem) + "\nhelp: see `warpsmith score --help`");
  };
  refuse_if((solutions.empty() ? 0 : 1) + (optimize ? 1 : 0) + (merge.empty() ? 0 : 1) > 1,
            "give one of --solutions, --optimize and --merge at most");
  refuse_if(only_solved && solutions.empty(), "--only-solved needs --solutions");
  refuse_if((threshold || strict) && against.empty(), "--threshold and --strict need --against");
  const bool has_search_flags =
      recall || !options.output.empty() || !options.given.models.empty() || !options.given.search.empty();
  refuse_if(has_search_flags && !optimize, "-o, --model, --max-time and the search's other flags need --optimize");
  check_reports();
  require_writable_folder(options.output, "-o");
  if (optimize) require_writable_data(runs_folder());
}

void ScoreFlags::check_reports() const {
  // --save may replace a file that is read, as it does when the gate has passed.
  std::vector<std::string> taken = against;
  taken.insert(taken.end(), merge.begin(), merge.end());
  taken.push_back(save);
  require_place_for_report(save, "--save");
  score::require_replaceable(save);
  for (const auto& [flag, file] : {std::pair{"--result", result},
                                   {"--junit", junit},
                                   {"--markdown", markdown},
                                   {"--sarif", sarif},
                                   {"--html", html}}) {
    require_place_for_report(file, flag);
    for (const std::string& other : taken) {
      if (is_same_file(file, other)) throw InputError(fmt::format("{} {}: another flag names that file", flag, file));
    }
    taken.push_back(file);
  }
}

}  // namespace warpsmith::cli
