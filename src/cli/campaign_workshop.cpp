#include "src/cli/campaign_workshop.hpp"

#include <set>

#include "agents/llm/purse.hpp"
#include "harness/base/folders.hpp"
#include "src/cli/judging.hpp"
#include "src/cli/models.hpp"
#include "src/cli/search_run.hpp"

namespace warpsmith::cli {

std::vector<std::string> campaign_flag_keys() {
  return {"model",       "models",           "planner_model",     "coder_model",   "verifier_model", "base_url",
          "api_key_env", "reasoning_effort", "max_output_tokens", "max_call_time", "patience",       "jobs",
          "seed",        "max_memory",       "require",           "nats"};
}

Options options_of_campaign(const TomlValue& file, Options typed) {
  if (const TomlValue* models = file.find("models");
      models != nullptr && (models->is_table() || file.find("model") != nullptr)) {
    models->fail("give the models as one list", "a table for each model belongs in your config.toml");
  }
  typed.models = campaign::texts_in(file, file.find("models") != nullptr ? "models" : "model");
  typed.planner_models = campaign::texts_in(file, "planner_model");
  typed.coder_models = campaign::texts_in(file, "coder_model");
  typed.verifier_models = campaign::texts_in(file, "verifier_model");
  for (const auto& [key, flag] : {std::pair{"base_url", &typed.base_url},
                                  {"api_key_env", &typed.api_key_env},
                                  {"reasoning_effort", &typed.reasoning_effort},
                                  {"max_call_time", &typed.max_call_time},
                                  {"patience", &typed.patience},
                                  {"max_memory", &typed.max_memory},
                                  {"require", &typed.require},
                                  {"nats", &typed.nats}}) {
    if (const TomlValue* value = file.find(key); value != nullptr && !*flag) *flag = value->text();
  }
  for (const auto& [key, flag] : {std::pair{"jobs", &typed.jobs}, {"max_output_tokens", &typed.max_output_tokens}}) {
    if (const TomlValue* value = file.find(key); value != nullptr && !*flag)
      *flag = std::clamp<std::int64_t>(value->integer(), 0, INT32_MAX);
  }
  if (const TomlValue* seed = file.find("seed"); seed != nullptr && !typed.seed) typed.seed = seed->integer();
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
  if (!planned.device.empty()) place.settings.device = planned.device;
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
  place.writer.emplace(loaded.task,
                       plan_.output.empty() ? Path() : std::filesystem::absolute(plan_.output / (planned.name + kind)));
  if (!plan_.output.empty() && std::filesystem::weakly_canonical(plan_.output / (planned.name + kind)) ==
                                   std::filesystem::weakly_canonical(loaded.task.baseline.path)) {
    throw InputError("its result would overwrite it\nhelp: give `output` another folder");
  }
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
