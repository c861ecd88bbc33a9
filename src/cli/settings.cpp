#include "src/cli/settings.hpp"

#include <sched.h>

#include <algorithm>

#include "agents/llm/purse.hpp"
#include "harness/base/error.hpp"
#include "harness/base/folders.hpp"
#include "harness/base/text.hpp"
#include "src/cli/model_settings.hpp"
#include "src/files/settings_file.hpp"
#include "src/files/typed_values.hpp"

namespace warpsmith::cli {
namespace {

int default_jobs() {
  // Each worker keeps a workload's tensors, so more would cost memory on a large machine for little gain.
  constexpr int most = 8;
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? std::min(CPU_COUNT(&allowed), most) : 1;
}

void read_settings_file(const Path& path, ModelSettings::Source source, Settings& settings, ModelSettings& models) {
  if (std::error_code unreadable; !std::filesystem::exists(path, unreadable)) return;
  const TomlValue file = TomlValue::read(path);
  std::vector<std::string> keys = search_setting_keys();
  keys.insert(keys.end(), {"max_memory", "require", "device", "seed", "jobs"});
  std::ranges::copy(ModelSettings::keys(), std::back_inserter(keys));
  check_settings_keys(file, keys);

  models.read(file, source);
  if (const TomlValue* device = file.find("device")) settings.device = device_in(*device);
  settings.jobs = count_in(file, "jobs", 1, most_jobs).value_or(settings.jobs);
  settings.seed = seed_in(file).value_or(settings.seed);
  read_text_at(file, "max_memory", [&](const auto& size) { settings.max_memory_bytes = parse_memory_size(size); });
  read_text_at(file, "require", [&](const auto& basis) { settings.require_measured = parse_requirement(basis); });
  read_search_settings(file, settings.search);
}

}  // namespace

bool parse_requirement(const std::string& text) {
  if (lower_case(trim(text)) == "measured") return true;
  throw InputError("cannot require `" + text + "`; only `measured` can be");
}

Settings resolve_settings(const Options& options, const std::string& stored_search, double spent_usd) {
  Settings settings{.jobs = default_jobs(), .search = default_search_settings()};
  ModelSettings models;
  read_settings_file(config_folder() / "config.toml", ModelSettings::Source::config, settings, models);
  read_settings_file("warpsmith.toml", ModelSettings::Source::working_folder, settings, models);
  if (!stored_search.empty()) settings.search = search_settings_from(stored_search);
  models.take(options);
  settings.models = models.choices();

  const auto take = [](const auto& flag, auto& setting) {
    if (flag) setting = *flag;
  };
  if (options.device) settings.device = device_spelling(*options.device);
  take(options.seed, settings.seed);
  take(options.jobs, settings.jobs);
  if (options.strategy) settings.search.strategy = lower_case(trim(*options.strategy));
  take(options.max_candidates, settings.search.max_candidates);
  take(options.max_tunings, settings.search.max_tunings);
  take(options.max_calls, settings.search.max_calls);
  take(options.plateau, settings.search.plateau);
  std::ranges::copy(options.hints, std::back_inserter(settings.search.hints));
  if (options.fresh) settings.search.lessons = settings.search.starting_points = 0;
  if (options.max_cost) settings.search.max_cost_usd = options.max_cost;
  if (options.max_memory) settings.max_memory_bytes = parse_memory_size(*options.max_memory);
  if (options.require) settings.require_measured = parse_requirement(*options.require);
  if (options.max_time) settings.search.max_time = parse_duration(*options.max_time);

  if (settings.jobs < 1 || settings.jobs > most_jobs) {
    throw InputError("--jobs must be from 1 to " + std::to_string(most_jobs));
  }
  check(settings.search);
  if (!options.purse) options.purse = std::make_shared<llm::Purse>(settings.search.max_cost_usd, spent_usd);
  settings.purse = options.purse;
  settings.cluster = options.cluster;
  return settings;
}

}  // namespace warpsmith::cli
