#include "src/cli/training_export.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "harness/base/error.hpp"
#include "src/files/destinations.hpp"

namespace warpsmith::cli {
namespace {

/// The oldest first, so that a later export begins as an earlier one did.
std::vector<RunRecord> runs_named(const KnowledgeBase& knowledge, const std::string& name) {
  std::vector<RunRecord> runs = knowledge.runs();
  std::erase_if(runs, [&](const RunRecord& run) {
    std::error_code missing;
    const bool is_its_path = std::filesystem::equivalent(name, run.task.file.parent_path(), missing) ||
                             std::filesystem::equivalent(name, run.task.file, missing) ||
                             std::filesystem::equivalent(name, run.source_file, missing);
    return name != "all" && name != run.id && name != run.task_name && !is_its_path;
  });
  if (runs.empty()) {
    throw InputError(fmt::format("there is no run{}\nhelp: name a run that `warpsmith runs` lists, its task, or `all`",
                                 name == "all" ? " yet" : " of `" + name + "`"));
  }
  std::ranges::reverse(runs);
  return runs;
}

}  // namespace

Exit export_training_data(training::Dataset dataset, const std::string& name, const Invocation& invocation) {
  const auto& [options, console, interrupt] = invocation;
  if (!options.file.empty()) throw InputError(fmt::format("--to {} takes one run, one task or `all`", name));
  const Path file = options.output.empty() ? name + ".jsonl" : options.output;
  require_place_for_report(file, "-o");
  if (std::filesystem::exists(file) && !options.force) {
    throw InputError(file.string() + " exists\nhelp: pass --force to replace it, or -o to write elsewhere");
  }
  const KnowledgeBase knowledge = KnowledgeBase::for_reading();
  const std::vector<RunRecord> runs = runs_named(knowledge, options.task);

  std::string lines;
  int records = 0;
  training::DatasetWriter writer(knowledge, dataset, [&](const Json& record) {
    lines.append(json_text(record)).append("\n");
    ++records;
  });
  for (const RunRecord& run : runs) {
    if (interrupt.stop_requested()) throw Interrupted();
    writer.add(run);
  }
  write_file(std::filesystem::absolute(file), lines);
  if (records == 0) console.warn("no candidate qualifies, so the file is empty; docs/training.md has the rules");
  console.result({{"format", 1},
                  {"to", name},
                  {"output", std::filesystem::absolute(file).string()},
                  {"runs", runs.size()},
                  {"records", records}},
                 fmt::format("Wrote {}, which holds your code\n  runs     {}\n  records  {}\n", file.string(),
                             runs.size(), records));
  return Exit::done;
}

}  // namespace warpsmith::cli
