#include "src/cli/score_flags.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "harness/base/error.hpp"
#include "harness/base/files.hpp"
#include "src/cli/search_flags.hpp"
#include "src/cli/search_run.hpp"

namespace warpsmith::cli {
namespace {

void require_room_for(const Path& file) {
  namespace fs = std::filesystem;
  std::error_code missing;
  if (file.empty() || fs::is_other(file, missing)) return;
  if (fs::is_directory(file, missing) || !file.has_filename())
    throw InputError(file.string() + " is a folder; name a file");
  Path folder = fs::absolute(file).parent_path();
  while (!fs::exists(folder, missing)) folder = folder.parent_path();
  if (!fs::is_directory(folder, missing) || access(folder.c_str(), W_OK) != 0) {
    throw InputError(
        fmt::format("cannot write {}, since {} is not a folder that you may write to", file.string(), folder.string()));
  }
}

}  // namespace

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

  flags.option("--save", save, "FILE", "Write the scores for --against. With --only or --shard, update those tasks");
  flags.repeatable("--against", against, "FILE", "Fail on a new finding or a slowdown since that file was saved");
  flags.option("--threshold", threshold, "PERCENT", "The slowdown to allow (default 5%)");
  flags.flag("--strict", strict, "Also fail if that file is out of date: a task added, removed, changed or improved");

  flags.option("--result", result, "FILE", "Write what --json prints");
  flags.option("--junit", junit, "FILE", "Write JUnit XML");
  flags.option("--markdown", markdown, "FILE", "Write a summary for a pull request");
  flags.option("--sarif", sarif, "FILE", "Write SARIF, which GitHub shows on the lines at fault");
  flags.option("--html", html, "FILE", "Write one page");

  flags.flag("--optimize", optimize, "Score what a search finds. --max-cost and --max-time are for all tasks together");
  flags.option("-o,--output", options.output, "DIR", "Write each search's result there, for --solutions");
  flags.flag("--recall", recall, "Let a search start from the results of earlier runs");
  declare_allow_unconfined(flags, options);
  declare_search(flags, options);
  declare_model(flags, options);
}

void ScoreFlags::check(const Options& options) const {
  const auto refuse_if = [](bool is_wrong, const char* problem) {
    if (is_wrong) throw InputError(std::string(problem) + "\nhelp: see `warpsmith score --help`");
  };
  refuse_if((solutions.empty() ? 0 : 1) + (optimize ? 1 : 0) + (merge.empty() ? 0 : 1) > 1,
            "give one of --solutions, --optimize and --merge at most");
  refuse_if(only_solved && solutions.empty(), "--only-solved needs --solutions");
  refuse_if((threshold || strict) && against.empty(), "--threshold and --strict need --against");
  const bool has_search_flags = recall || !options.output.empty() || options.names_model() || options.strategy ||
                                !options.hints.empty() || options.max_candidates || options.max_calls ||
                                options.max_tunings || options.max_time || options.max_cost || options.plateau;
  refuse_if(has_search_flags && !optimize, "-o, --model, --max-time and the search's other flags need --optimize");
  for (const std::string& file : {save, result, junit, markdown, sarif, html}) require_room_for(file);
  if (!options.output.empty()) require_room_for(Path(options.output) / "NAME.cu");
}

}  // namespace warpsmith::cli
