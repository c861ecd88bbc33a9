#include <unistd.h>

#include <nlohmann/json.hpp>

#include "harness/base/error.hpp"
#include "harness/base/folders.hpp"
#include "harness/base/text.hpp"
#include "harness/evaluation_json.hpp"
#include "src/cli/judging.hpp"
#include "src/cli/run_json.hpp"
#include "src/cli/search_view.hpp"
#include "src/cli/settings.hpp"
#include "src/report/report.hpp"

namespace warpsmith::cli {
namespace {

/// Before the search, so that no time or money is spent on a result that cannot be written.
void require_writable(const Path& output) {
  if (std::filesystem::is_directory(output) || !output.has_filename()) {
    throw InputError("-o " + output.string() + " is a folder; give the name of a file");
  }
  Path existing = std::filesystem::absolute(output).parent_path();
  while (!std::filesystem::exists(existing)) existing = existing.parent_path();
  if (std::filesystem::is_other(output)) return;
  if (!std::filesystem::is_directory(existing) || access(existing.c_str(), W_OK) != 0) {
    throw InputError("-o " + output.string() + ": cannot write in " + existing.string());
  }
}

std::unique_ptr<llm::Provider> provider_for(llm::ModelChoice choice, Console& console) {
  if (lower_case(choice.model) == "none") return nullptr;
  choice.notify = [&console](const std::string& line) { console.progress(line); };
  return llm::make_provider(choice);
}

Exit deliver(const SearchResult& result, const Task& task, const KnowledgeBase& knowledge,
             const Invocation& invocation) {
  // The run's folder always gets a copy, and first, so that trouble with -o loses nothing.
  const Path folder = data_folder() / "runs" / result.run;
  Path output = folder / "best.cu";
  const Path report = folder / "report.html";
  write_file(output, result.source);
  write_report(knowledge, result.run, report);
  if (!invocation.options.output.empty()) {
    output = invocation.options.output;
    write_file(output, result.source);
  }

  Json object{{"format", 1}, {"run", result.run}, {"output", std::filesystem::absolute(output).string()}};
  add_result(object, result);
  object["candidates"] = result.counts.proposals;
  object["tunings"] = result.counts.tunings;
  object["changes"] = result.changes;
  object["report"] = report.string();
  if (result.evaluation) object["evaluation"] = evaluation_to_json(*result.evaluation);
  invocation.console.progress("");
  invocation.console.result(object, describe_result(result, task, output, report));

  if (result.stopped_by == StopReason::interrupted) return Exit::interrupted;
  return result.stopped_by == StopReason::provider_failed ? Exit::cannot_judge : Exit::done;
}

}  // namespace

Exit optimize(const Invocation& invocation) {
  const auto started = Clock::now();
  const auto& [options, console, interrupt] = invocation;
  const Settings settings = resolve_settings(options);
  const TaskRequest request = requested_task(options);
  const Task task = load_task(request);
  if (!options.output.empty()) require_writable(options.output);
  const std::unique_ptr<llm::Provider> provider = provider_for(settings.model, console);
  const DeviceChoice device = announce_device(settings.device, console);

  KnowledgeBase knowledge;
  WorkerPool pool(request, task, device, {.jobs = settings.jobs});
  SearchView view(settings.search, provider != nullptr, console);
  console.status("judging the baseline");
  const SearchResult result = run_search({task, pool, knowledge, settings.search, settings.seed, provider.get(),
                                          settings.model.model, options.command_line, &view, started},
                                         interrupt);
  if (!result.baseline) {
    const bool interrupted = interrupt.stop_requested();
    console.error(interrupted ? "interrupted before the baseline was judged"
                              : "the time ran out before the baseline was judged; raise --max-time");
    return interrupted ? Exit::interrupted : Exit::cannot_judge;
  }
  if (result.baseline_rejected()) {
    console.warn("a search needs a correct baseline, so none was started");
    return report_finding(*result.baseline, request, device,
                          {task.baseline.text, task.baseline.path, result.baseline->seed}, console);
  }
  return deliver(result, task, knowledge, invocation);
}

}  // namespace warpsmith::cli
