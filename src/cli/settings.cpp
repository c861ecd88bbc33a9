#include "src/cli/settings.hpp"

#include <sched.h>

#include <algorithm>
#include <charconv>

#include "agents/llm/purse.hpp"
#include "harness/base/error.hpp"
#include "harness/base/folders.hpp"
#include "harness/base/text.hpp"
#include "src/cli/model_settings.hpp"

namespace warpsmith::cli {
namespace {

int default_jobs() {
  // Each worker keeps a workload's tensors, so more would cost memory on a large machine for little gain.
  constexpr int most = 8;
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? std::min(CPU_COUNT(&allowed), most) : 1;
}

/// "8G", "1.5 GiB", "500MB" or a number of bytes. Every prefix is a power of 1024, as GPU memory is sold.
std::uint64_t parse_size(const std::string& text) {
  double amount = 0;
  const char* end = text.data() + text.size();
  const std::string unit = lower_case(trim({std::from_chars(text.data(), end, amount).ptr, end}));
  double bytes = unit.empty() || unit == "b" ? amount : 0;
  for (const std::string prefix : {"k", "m", "g", "t"}) {
    amount *= 1024;
    if (unit == prefix || unit == prefix + "b" || unit == prefix + "ib") bytes = amount;
  }
  if (!(bytes >= 1 && bytes < 1e18)) throw InputError("`" + text + "` is not a size of memory; write it as 8G or 500M");
  return static_cast<std::uint64_t>(bytes);
}

bool parse_requirement(const std::string& text) {
  if (lower_case(text) != "measured") throw InputError("cannot require `" + text + "`; only `measured` can be");
  return true;
}

void read_settings_file(const Path& path, ModelSettings::Source source, Settings& settings, ModelSettings& models) {
  if (!std::filesystem::exists(path)) return;
  const TomlValue file = TomlValue::read(path);
  file.check_format(1);
  // The usual complaint would quote the line.
  if (file.find("api_key") != nullptr) {
    throw InputError(path.string() +
                     " holds `api_key`, but keys come only from the environment\nhelp: remove it, and name its "
                     "variable in `api_key_env`");
  }
  std::vector<std::string> keys = search_setting_keys();
  keys.insert(keys.end(), {"format", "max_memory", "require", "device", "seed", "jobs"});
  std::ranges::copy(ModelSettings::keys(), std::back_inserter(keys));
  file.allow_only(keys);

  models.read(file, source);
  if (const TomlValue* device = file.find("device")) settings.device = device->text();
  if (const TomlValue* jobs = file.find("jobs")) {
    settings.jobs = static_cast<int>(std::clamp<std::int64_t>(jobs->integer(), 0, INT32_MAX));
  }
  if (const TomlValue* seed = file.find("seed")) settings.seed = seed->integer();
  if (const TomlValue* size = file.find("max_memory")) settings.max_memory_bytes = parse_size(size->text());
  if (const TomlValue* basis = file.find("require")) settings.require_measured = parse_requirement(basis->text());
  read_search_settings(file, settings.search);
}

}  // namespace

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
  take(options.device, settings.device);
  take(options.seed, settings.seed);
  take(options.jobs, settings.jobs);
  take(options.strategy, settings.search.strategy);
  take(options.max_candidates, settings.search.max_candidates);
  take(options.max_tunings, settings.search.max_tunings);
  take(options.max_calls, settings.search.max_calls);
  take(options.plateau, settings.search.plateau);
  std::ranges::copy(options.hints, std::back_inserter(settings.search.hints));
  if (options.fresh) settings.search.lessons = settings.search.starting_points = 0;
  if (options.max_cost) settings.search.max_cost_usd = options.max_cost;
  if (options.max_memory) settings.max_memory_bytes = parse_size(*options.max_memory);
  if (options.require) settings.require_measured = parse_requirement(*options.require);
  if (options.max_time) settings.search.max_time = parse_duration(*options.max_time);

  if (settings.jobs < 1 || settings.jobs > 256) throw InputError("jobs must be from 1 to 256");
  check(settings.search);
  if (!options.purse) options.purse = std::make_shared<llm::Purse>(settings.search.max_cost_usd, spent_usd);
  settings.purse = options.purse;
  settings.cluster = options.cluster;
  return settings;
}

}  // namespace warpsmith::cli
