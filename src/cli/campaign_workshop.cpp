#include "src/cli/campaign_workshop.hpp"

#include <set>

#include "agents/llm/purse.hpp"
#include "src/cli/judging.hpp"
#include "src/cli/models.hpp"
#include "src/cli/search_run.hpp"
#include "src/files/destinations.hpp"
#include "src/files/settings_file.hpp"
#include "src/files/typed_values.hpp"

namespace warpsmith::cli {

std::vector<std::string> campaign_flag_keys() {
  return {"model",
          "planner_model",
          "coder_model",
          "verifier_model",
          "base_url",
          "api_key_env",
          "reasoning_effort",
          "max_output_tokens",
          "max_call_time",
          "provider_wait",
          "jobs",
          "seed",
          "max_memory",
          "require",
          "nats",
          "nats_wait"};
}

Options options_of_campaign(const TomlValue& file, Options typed) {
  typed.models = texts_in(file, "model");
  typed.planner_models = texts_in(file, "planner_model");
  typed.coder_models = texts_in(file, "coder_model");
  typed.verifier_models = texts_in(file, "verifier_model");
  // Each is tried here, where a complaint can still point at its line.
  const auto take = [&](const char* key, std::optional<std::string>& flag, const auto& parse) {
    read_text_at(file, key, [&](const std::string& text) {
      static_cast<void>(parse(text));
      if (!flag) flag = text;
    });
  };
  take("max_call_time", typed.max_call_time, parse_duration);
  take("provider_wait", typed.provider_wait, parse_duration);
  take("nats_wait", typed.nats_wait, parse_duration);
  take("max_memory", typed.max_memory, parse_memory_size);
  take("require", typed.require, parse_requirement);
  take("base_url", typed.base_url, std::identity());
  take("api_key_env", typed.api_key_env, std::identity());
  take("reasoning_effort", typed.reasoning_effort, std::identity());
  take("nats", typed.nats, std::identity());
  typed.max_output_tokens = count_in(file, "max_output_tokens", 1, INT32_MAX);
  if (!typed.jobs) typed.jobs = count_in(file, "jobs", 1, most_jobs);
  if (!typed.seed) typed.seed = seed_in(file);
  return typed;
}

CampaignWorkshop::CampaignWorkshop(const campaign::Plan& plan, std::string id, const Invocation& invocation,
                                   Settings settings, const KnowledgeBase& knowledge)
    : plan_(plan),
      id_(std::move(id)),
      invocation_(invocation),
      settings_(std::move(settings)),
      knowledge_(knowledge),
      places_(plan.tasks.size()) {}

campaign::Workshop::Loaded CampaignWorkshop::load(std::size_t task, const RunId& run) {
  const campaign::PlannedTask& planned = plan_.tasks[task];
  // No model drafts a task here, since nothing may be spent until all is checked.
  const Options options{.task = planned.task,
                        .jobs = settings_.jobs,
                        .sizes = planned.sizes,
                        .include_folders = planned.include_folders,
                        .macros = planned.macros,
                        .launcher = planned.launcher,
                        .run_python = invocation_.options.run_python,
                        .rivals = invocation_.options.rivals,
                        .cluster = settings_.cluster};
  const Invocation invocation{options, invocation_.console, invocation_.interrupt};
  Place& place = places_[task];
  place.settings = settings_;
  if (!planned.device.empty() && !invocation_.options.device) place.settings.device = planned.device;
  Loaded loaded;
  if (run.empty()) {
    loaded.request = requested_task(invocation);
    loaded.task = load_task(loaded.request);
  } else {
    const RunRecord stored = knowledge_.run(run);
    loaded = {stored.task, task_of(knowledge_, stored, options.run_python)};
    loaded.request.run_python = options.run_python;
    place.settings.seed = stored.seed;
    place.settings.device = read_setup(stored).device;
  }
  place.device = announce_device(place.settings, invocation.console);
  place.may_run_rivals = may_run_rivals(loaded.task, place.device, invocation);
  const char* kind = loaded.task.editable.empty() ? ".cu" : ".patch";
  const Path output = plan_.output.empty() ? Path() : std::filesystem::absolute(plan_.output / (planned.name + kind));
  require_writable_file(output, "`output`");
  require_not_an_input(output, loaded.task, "`output`");
  place.writer.emplace(loaded.task, output);
  return loaded;
}

std::unique_ptr<Evaluator> CampaignWorkshop::evaluator(std::size_t task, const Loaded& loaded) {
  return make_evaluator(places_[task].settings, loaded.request, loaded.task, places_[task].device);
}

std::vector<llm::Seat> CampaignWorkshop::seats() { return seat_models(settings_, invocation_.console); }

double CampaignWorkshop::try_keys(const std::stop_token& stop) {
  const double before = settings_.purse->spent_usd();
  std::set<std::string> tried;
  for (const llm::ModelChoice& choice : settings_.models) {
    // Only a server has a key, and a program may not take a test for what it is.
    if (llm::is_on_a_server(choice.model) && tried.insert(choice.model).second)
      tell(try_model(choice, settings_, stop));
  }
  return settings_.purse->spent_usd() - before;
}

void CampaignWorkshop::complete(std::size_t task, SearchRequest& request) {
  const Place& place = places_[task];
  request.seed = place.settings.seed;
  request.command = invocation_.options.command_line;
  request.rivals = place.may_run_rivals;
  request.allow_unconfined = invocation_.options.allow_unconfined;
  request.twin = place.device.gpu ? &request.evaluator : nullptr;
  request.setup = setup_text({.campaign = id_}, invocation_.options, place.settings, place.device);
}

Path CampaignWorkshop::deliver(std::size_t task, const SearchResult& result) {
  const ResultFiles files = write_result(result, knowledge_, places_[task].writer.value());
  return std::filesystem::absolute(files.patch.empty() ? files.output : files.patch);
}

void CampaignWorkshop::tell(const std::string& news) { invocation_.console.progress(news); }

}  // namespace warpsmith::cli
