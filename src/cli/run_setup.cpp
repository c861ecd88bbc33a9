#include "src/cli/run_setup.hpp"

#include <array>
#include <nlohmann/json.hpp>

#include "harness/base/error.hpp"
#include "src/cluster/connection.hpp"
#include "src/files/json_file.hpp"
#include "src/files/typed_values.hpp"

namespace warpsmith::cli {
namespace {

constexpr std::array models_of_role{std::pair{"", &Options::models}, std::pair{"planner", &Options::planner_models},
                                    std::pair{"coder", &Options::coder_models},
                                    std::pair{"verifier", &Options::verifier_models}};

/// Calls `each(key, flag, is_of_the_models)` for the flags that are stored as they were typed.
void for_stored_flags(auto& options, const auto& each) {
  each("base_url", options.base_url, true);
  each("api_key_env", options.api_key_env, true);
  each("reasoning_effort", options.reasoning_effort, true);
  each("max_output_tokens", options.max_output_tokens, true);
  each("max_call_time", options.max_call_time, false);
  each("provider_wait", options.provider_wait, false);
  each("device", options.device, false);
  each("jobs", options.jobs, false);
  each("nats", options.nats, false);
  each("nats_wait", options.nats_wait, false);
  each("max_memory", options.max_memory, false);
}

constexpr JsonFormat setup_format{.holds = "a run's setup",
                                  .remedy = "the run cannot go on, but `warpsmith report` still shows it",
                                  .is_state = true};

void read_stored_setup(const RunRecord& run, const JsonReader& read) {
  if (run.setup.empty()) return read(Json::object());
  read_json_text(run.setup, "the setup of " + run.id, setup_format, read);
}

std::string absolute_or_empty(const std::string& path) {
  return path.empty() ? "" : std::filesystem::absolute(path).string();
}

void take_stored_flags(const RunRecord& run, const Json& stored, Options& typed) {
  typed.output = typed.output.empty() ? stored.value("output", "") : absolute_or_empty(typed.output);

  const bool keeps_models = !typed.names_model();
  for_stored_flags(typed, [&]<class Value>(const char* key, std::optional<Value>& flag, bool is_of_the_models) {
    // Another model must not be given this one's address or key.
    if (!flag && stored.contains(key) && (keeps_models || !is_of_the_models)) flag = stored[key].get<Value>();
  });
  if (!keeps_models) return;
  if (!stored.contains("models") && run.model != "none") {
    throw InputError(run.id + " does not record how to reach its model\nhelp: name it with --model");
  }
  for (const auto& [role, names] : models_of_role) {
    typed.*names = stored.value("models", Json::object()).value(role, std::vector<std::string>());
  }
  if (typed.models.empty()) typed.models = {"none"};
  go_to_folder(stored.value("folder", "."));
}

}  // namespace

std::string setup_text(const RunSetup& setup, const Options& options, const Settings& settings,
                       const DeviceChoice& device) {
  Json stored{{"format", setup_format.version},
              {"folder", std::filesystem::current_path().string()},
              {"output", absolute_or_empty(options.output)},
              {"configs", absolute_or_empty(setup.listed.list)},
              {"spaces", setup.listed.spaces},
              {"record", absolute_or_empty(setup.record_to)},
              {"retimed", setup.retimed},
              {"campaign", setup.campaign},
              {"drafting_usd", setup.drafting_usd},
              {"models", Json::object()}};
  for (const llm::ModelChoice& choice : settings.models) stored["models"][choice.role].push_back(choice.model);
  Options kept = options;
  if (kept.base_url) kept.base_url = llm::url_without_secrets(*kept.base_url);
  if (kept.nats) kept.nats = cluster::urls_without_secrets(*kept.nats);
  // A GPU that turns up later must not take over a modelled run.
  kept.device = device.gpu ? (settings.device.starts_with("gpu") ? settings.device : "gpu") : device.text();
  for_stored_flags(kept, [&](const char* key, const auto& flag, bool) {
    if (flag) stored[key] = *flag;
  });
  return json_text(stored);
}

RunSetup read_setup(const RunRecord& run) {
  RunSetup setup;
  read_stored_setup(run, [&](const Json& stored) {
    setup = {{stored.value("configs", ""), stored.value("spaces", std::vector<std::string>())},
             stored.value("record", ""),
             stored.value("retimed", ""),
             stored.value("campaign", ""),
             stored.value("drafting_usd", 0.0),
             device_spelling(stored.value("device", "auto"))};
  });
  return setup;
}

Options options_to_resume(const RunRecord& run, Options typed) {
  if (typed.seed.value_or(run.seed) != run.seed) throw InputError("a run keeps its seed; leave out --seed");
  typed.seed = run.seed;
  read_stored_setup(run, [&](const Json& stored) { take_stored_flags(run, stored, typed); });
  return typed;
}

void go_to_folder(const Path& folder) {
  if (const char* home = std::getenv("WARPSMITH_HOME")) setenv("WARPSMITH_HOME", absolute_or_empty(home).c_str(), 1);
  std::error_code is_gone;
  std::filesystem::current_path(folder, is_gone);
}

}  // namespace warpsmith::cli
