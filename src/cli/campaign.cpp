#include "src/cli/campaign.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "agents/llm/purse.hpp"
#include "agents/text_template.hpp"
#include "harness/base/error.hpp"
#include "harness/base/pause.hpp"
#include "harness/base/secrets.hpp"
#include "harness/base/text.hpp"
#include "src/campaign/outcome.hpp"
#include "src/cli/campaign_workshop.hpp"
#include "src/cli/evaluators.hpp"
#include "src/cli/models.hpp"
#include "src/cluster/client.hpp"
#include "src/files/data_layout.hpp"
#include "src/files/destinations.hpp"

namespace warpsmith::cli {
namespace {

constexpr std::size_t largest_campaign_bytes = 1 << 20;

struct CampaignFlags {
  std::string action;
  std::string name;
  bool only_check = false;
  bool anew = false;
  bool now = false;
};

std::string describe_campaign(const campaign::Outcome& outcome) {
  const campaign::Record& record = outcome.record;
  std::string text = fmt::format(
      "{}: {}; {}{}; {}\n\n", record.id, campaign::headline_of(outcome), record.status,
      record.stopped_by.empty() || record.stopped_by == "done" ? "" : " (stopped by: " + record.stopped_by + ")",
      campaign::describe_spending(outcome));
  Table table{{"TASK", "GAIN", "TRIED", "COST", "STOPPED BY"}};
  std::string problems;
  for (const campaign::TaskOutcome& each : outcome.tasks) {
    const CandidateCounts& counts = each.standing.counts;
    table.push_back({each.task.name, campaign::describe_gain(each), std::to_string(counts.proposals + counts.tunings),
                     campaign::describe_dollars(each.standing.cost_usd), each.task.stopped_by});
    if (each.has_failed()) problems += fmt::format("{}: {}\n\n", each.task.name, trim(each.task.problem));
  }
  const std::string body = aligned(table) + "\n" + problems;
  for (const std::string_view line : split_lines(body)) text += fmt::format("{}{}\n", line.empty() ? "" : "  ", line);
  for (const campaign::Projection& projection : outcome.projections) text += "  " + describe(projection) + "\n";
  for (const std::string& warning : record.warnings) text += "  Note  " + warning + "\n";
  if (record.can_resume()) {
    text += "  Next  warpsmith " + (record.has_begun ? "resume " + record.id : "campaign run " + record.file.string()) +
            "\n";
  }
  for (const campaign::TaskOutcome& each : outcome.tasks) {
    if (each.result && each.speedup() > 1 && !each.task.output.empty()) text += "  File  " + each.task.output + "\n";
  }
  return text + "  Page  " + campaign::page_file(record.id).string() + "\n";
}

void run_closing_command(const std::string& command, const campaign::Outcome& outcome, const Invocation& invocation) {
  Environment environment = current_environment();
  std::erase_if(environment, [](const std::string& entry) {
    return is_secret(entry) || entry.substr(0, entry.find('=')).ends_with("_API_KEY");
  });
  environment.push_back("WARPSMITH_CAMPAIGN=" + outcome.record.id);
  environment.push_back("WARPSMITH_STATUS=" + outcome.record.status);
  environment.push_back("WARPSMITH_PAGE=" + campaign::page_file(outcome.record.id).string());
  const ProcessResult result =
      run_process({{"/bin/sh", "-c", command}, environment},
                  {.input = describe_campaign(outcome), .time_limit = Seconds(3600), .stop = invocation.interrupt});
  if (const std::string said = result.output + result.errors; !trim(said).empty())
    invocation.console.progress(trim(said));
  if (result.status != 0) invocation.console.warn(fmt::format("`on_finish` ended with status {}", result.status));
}

/// The summary is still worth printing if the page cannot be written.
void redraw_page(const campaign::Outcome& outcome, const KnowledgeBase& knowledge, Console& console) {
  try {
    campaign::write_page(outcome, knowledge);
  } catch (const EnvironmentError& error) {
    console.warn(std::string("the page is not up to date: ") + error.what());
  }
}

Exit exit_of(const campaign::Outcome& outcome) {
  if (outcome.record.status == campaign::status::interrupted) return Exit::interrupted;
  if (outcome.record.stopped_by == "provider_failed") return Exit::cannot_judge;
  const auto is_unreadable = [](const campaign::TaskOutcome& each) { return each.task.is_bad_input; };
  if (outcome.record.status == campaign::status::failed && std::ranges::any_of(outcome.tasks, is_unreadable))
    return Exit::bad_input;
  return std::ranges::any_of(outcome.tasks, &campaign::TaskOutcome::has_failed) ? Exit::failed : Exit::done;
}

/// A model's answer takes longer than an evaluation, so several tasks can wait for theirs at once.
int lanes_of(const campaign::Plan& plan, const Settings& settings) {
  constexpr int usual_lanes = 4;
  const int here = settings.models.empty() ? 1 : std::min(settings.jobs, usual_lanes);
  const int elsewhere = settings.cluster ? cluster::slots_of(settings.cluster->roster().workers()) : 0;
  const int lanes = plan.parallel_tasks.value_or(std::max(here, elsewhere));
  return std::min(lanes, static_cast<int>(plan.tasks.size()));
}

/// A flag beats the file, but it cannot stand for several devices.
void require_one_device_if_typed(const campaign::Plan& plan, const Options& options) {
  const auto is_elsewhere = [&](const campaign::PlannedTask& task) { return task.device != plan.tasks[0].device; };
  if (options.device && std::ranges::any_of(plan.tasks, is_elsewhere)) {
    throw InputError("the campaign's file names several devices\nhelp: leave out --device, or edit the file");
  }
}

/// The caller has claimed the file. `earlier` is the campaign to go on with, if there is one.
Exit carry_out(const Invocation& typed, const Path& file, std::optional<campaign::Record> earlier, bool only_check) {
  const std::string text =
      earlier && !std::filesystem::exists(file) ? earlier->text : plain_text(read_file(file, largest_campaign_bytes));
  go_to_folder(file.parent_path());
  Options options = typed.options;
  campaign::Plan plan =
      campaign::read_plan(text, file.string(), resolve_settings(Options()).search, campaign_flag_keys());
  require_one_device_if_typed(plan, options);
  require_writable_folder(plan.output, "`output`");
  require_writable_data(runs_folder());
  options = options_of_campaign(plan.file, options);
  attach_cluster(options, typed.console, typed.interrupt);
  options.max_cost = plan.search.max_cost_usd;
  KnowledgeBase knowledge;
  Settings settings = resolve_settings(options, "", earlier ? campaign::charged_usd(*earlier, knowledge) : 0);
  static_cast<void>(seat_models(settings, typed.console));  // A missing key or price leaves no campaign behind.
  if (!settings.models.empty() && !plan.search.max_cost_usd) typed.console.warn("the campaign has no `max_cost`");
  const int lanes = lanes_of(plan, settings);
  settings.jobs = std::max(settings.jobs / lanes, 1);

  campaign::Record record = earlier ? std::move(*earlier) : campaign::new_campaign(file);
  record.text =
      options.base_url ? replace_all(text, *options.base_url, llm::url_without_secrets(*options.base_url)) : text;
  if (options.cluster)
    record.text = replace_all(record.text, *options.nats, cluster::urls_without_secrets(*options.nats));
  typed.console.progress(fmt::format("{} {}: checking {} task{}", earlier ? "going on with" : "campaign", record.id,
                                     plan.tasks.size(), plan.tasks.size() == 1 ? "" : "s"));
  const Invocation invocation{options, typed.console, typed.interrupt};
  CampaignWorkshop workshop(plan, record.id, invocation, settings, knowledge);
  const auto wrap_up = [&] {
    campaign::Outcome outcome = campaign::outcome_of(record, knowledge);
    redraw_page(outcome, knowledge, typed.console);
    if (!plan.on_finish.empty() && !only_check && record.status != campaign::status::interrupted)
      run_closing_command(plan.on_finish, outcome, invocation);
    return outcome;
  };
  try {
    campaign::run_campaign(plan, record, knowledge, workshop, {lanes, only_check}, typed.interrupt);
  } catch (const std::runtime_error&) {
    if (record.status == campaign::status::failed) static_cast<void>(wrap_up());
    throw;
  }
  const campaign::Outcome outcome = wrap_up();
  if (record.status == campaign::status::failed)
    typed.console.warn("no search was begun; mend the tasks that failed, or set `skip_broken = true`");
  typed.console.result(campaign::outcome_to_json(outcome), describe_campaign(outcome));
  return exit_of(outcome);
}

Exit start_campaign(const Invocation& invocation, const CampaignFlags& flags) {
  if (flags.name.empty()) throw InputError("name the campaign's file: warpsmith campaign run FILE");
  static_cast<void>(read_file(flags.name, largest_campaign_bytes));
  const Path file = std::filesystem::canonical(flags.name);
  // Its record could not hold the path, so it would not be found again, and would get a second budget.
  if (valid_utf8(file) != file) throw InputError(file.string() + " has a path that is not UTF-8\nhelp: rename it");
  const Descriptor claim = campaign::claim_campaign(file);
  std::optional<campaign::Record> earlier = flags.anew ? std::nullopt : campaign::find_campaign(file);
  // Run again after a crash, it must not get a second budget. One that has searched nothing has only stale baselines.
  if (earlier && (earlier->status == campaign::status::finished || !earlier->has_begun)) earlier.reset();
  return carry_out(invocation, file, std::move(earlier), flags.only_check);
}

campaign::Record campaign_named(const std::string& name) {
  if (std::optional<campaign::Record> found = campaign::find_campaign(name)) return std::move(*found);
  const std::vector<std::string> ids = campaign::stored_campaign_ids();
  if (ids.empty()) throw InputError("there is no campaign yet\nhelp: warpsmith campaign run FILE");
  throw InputError(fmt::format("there is no campaign `{}`\nhelp: {}", name, suggestion(name, ids)));
}

/// The one that is running, or else the latest. An old record that cannot be read is only worth a warning.
campaign::Record current_campaign(bool must_be_only_one, Console& console) {
  std::optional<campaign::Record> chosen;
  std::vector<std::string> running;
  for (const std::string& id : campaign::stored_campaign_ids()) {
    try {
      std::optional<campaign::Record> record = campaign::find_campaign(id);
      const bool is_running = record && record->status == campaign::status::running;
      if (is_running) running.push_back(id);
      if (!chosen || (is_running && running.size() == 1)) chosen = std::move(record);
    } catch (const EnvironmentError& error) {
      if (!chosen) throw;
      console.warn(error.what());
    }
  }
  if (!chosen) throw InputError("there is no campaign yet\nhelp: warpsmith campaign run FILE");
  if (must_be_only_one && running.size() > 1)
    throw InputError("several are running; name one of " + join(running, ", "));
  return std::move(*chosen);
}

Exit show_campaign(const Invocation& invocation, const campaign::Record& record) {
  const KnowledgeBase knowledge = KnowledgeBase::for_reading();
  const campaign::Outcome outcome = campaign::outcome_of(record, knowledge);
  redraw_page(outcome, knowledge, invocation.console);
  invocation.console.result(campaign::outcome_to_json(outcome), describe_campaign(outcome));
  return Exit::done;
}

Exit stop_campaign(const Invocation& invocation, campaign::Record record, bool now) {
  if (record.status == campaign::status::running) {
    campaign::request_stop(record.id, now ? campaign::StopRequest::now : campaign::StopRequest::after_finish);
    invocation.console.progress(fmt::format("waiting for {} to {}; Ctrl-C ends only the wait", record.id,
                                            now ? "stop" : "judge its best files a last time"));
  } else {
    invocation.console.progress(record.id + " is not running, so there is nothing to stop");
  }
  while (record.status == campaign::status::running && pause(Seconds(0.2), invocation.interrupt)) {
    record = campaign_named(record.id);
  }
  return show_campaign(invocation, record);
}

Exit act_on_campaign(const Invocation& invocation, const CampaignFlags& flags) {
  const bool stops = flags.action == "stop";
  if (flags.now && !stops) throw InputError("--now goes only with `campaign stop`");
  if (flags.action == "run") return start_campaign(invocation, flags);
  if (flags.only_check || flags.anew) throw InputError("--check and --new go only with `campaign run`");
  const campaign::Record record =
      flags.name.empty() ? current_campaign(stops, invocation.console) : campaign_named(flags.name);
  return stops ? stop_campaign(invocation, record, flags.now) : show_campaign(invocation, record);
}

Action declare_campaign(Flags& flags, Options& options) {
  const auto own = std::make_shared<CampaignFlags>();
  flags.action(own->action, {"run", "status", "stop"});
  flags.optional_argument("FILE", own->name,
                          "The campaign's file; for status and stop, also its name (default: the latest)");
  flags.flag("--check", own->only_check, "run: check the file, the keys and every baseline, and end there");
  flags.flag("--new", own->anew, "run: begin again, though this file's last campaign did not finish");
  flags.flag("--now", own->now, "stop: at once; `resume` delivers the results later");
  declare_allow_unconfined(flags, options);
  declare_judging(flags, options);
  return [own](const Invocation& invocation) { return act_on_campaign(invocation, *own); };
}

constexpr const char* campaign_examples = R"(
Examples:
  warpsmith campaign run night.toml --check
  warpsmith campaign run night.toml
  warpsmith campaign status        from any terminal
  warpsmith campaign stop

configs/campaigns/ has files to start from.)";

}  // namespace

std::optional<Exit> resume_campaign(const Invocation& invocation) {
  const Options& options = invocation.options;
  const std::optional<campaign::Record> found = campaign::find_campaign(options.run);
  if (!found) return std::nullopt;
  if (!options.given.models.empty() || !options.given.search.empty() || !options.output.empty()) {
    throw InputError("a campaign's models and limits are in its file\nhelp: edit " + found->file.string() +
                     ", then resume it");
  }
  const Descriptor claim = campaign::claim_campaign(found->file);
  return carry_out(invocation, found->file, campaign::find_campaign(found->id), false);
}

const Command campaign_command{"campaign", "Search many tasks under one budget, overnight", campaign_examples,
                               declare_campaign};

}  // namespace warpsmith::cli
