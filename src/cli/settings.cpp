#include "src/cli/settings.hpp"

#include <sched.h>

#include <algorithm>
#include <charconv>

#include "harness/base/error.hpp"
#include "harness/base/folders.hpp"
#include "harness/base/text.hpp"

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

/// The working folder may be someone else's repository, which must not choose where code or keys go, or what runs.
void refuse_untrusted_keys(const TomlValue& file) {
  const std::string help = "pass it as a flag, or put it in " + (config_folder() / "config.toml").string();
  for (const char* key : {"base_url", "api_key_env"}) {
    if (const TomlValue* value = file.find(key))
      value->fail("a working folder's settings may not set `" + value->key() + "`", help);
  }
  const TomlValue* model = file.find("model");
  if (model != nullptr && lower_case(trim(model->text())).starts_with("command")) {
    model->fail("a working folder's settings may not name a program", help);
  }
}

void read_settings_file(const Path& path, bool trusted, Settings& settings) {
  if (!std::filesystem::exists(path)) return;
  const TomlValue file = TomlValue::read(path);
  file.check_format(1);
  std::vector<std::string> keys = search_setting_keys();
  keys.insert(keys.end(), {"format", "max_memory", "require", "device", "seed", "jobs", "model", "base_url",
                           "api_key_env", "reasoning_effort", "max_output_tokens"});
  file.allow_only(keys);
  if (!trusted) refuse_untrusted_keys(file);

  const auto read_text = [&](const char* key, std::string& to) {
    if (const TomlValue* value = file.find(key)) to = value->text();
  };
  const auto read_count = [&](const char* key, int& to) {
    if (const TomlValue* value = file.find(key))
      to = static_cast<int>(std::clamp<std::int64_t>(value->integer(), 0, INT32_MAX));
  };
  read_text("device", settings.device);
  read_text("model", settings.model.model);
  read_text("base_url", settings.model.base_url);
  read_text("api_key_env", settings.model.api_key_env);
  read_text("reasoning_effort", settings.model.reasoning_effort);
  read_count("jobs", settings.jobs);
  read_count("max_output_tokens", settings.model.max_output_tokens);
  if (const TomlValue* seed = file.find("seed")) settings.seed = seed->integer();
  if (const TomlValue* size = file.find("max_memory")) settings.max_memory_bytes = parse_size(size->text());
  if (const TomlValue* basis = file.find("require")) settings.require_measured = parse_requirement(basis->text());
  read_search_settings(file, settings.search);
}

}  // namespace

Settings resolve_settings(const Options& options) {
  Settings settings{.jobs = default_jobs(), .search = default_search_settings()};
  read_settings_file(config_folder() / "config.toml", true, settings);
  const std::string configured_model = settings.model.model;
  read_settings_file("warpsmith.toml", false, settings);

  const auto take = [](const auto& flag, auto& setting) {
    if (flag) setting = *flag;
  };
  take(options.model, settings.model.model);
  // An address and a key that were set for one provider must not go to another.
  const auto provider_of = [](const std::string& model) { return lower_case(model.substr(0, model.find('/'))); };
  if (configured_model != "none" && provider_of(configured_model) != provider_of(settings.model.model)) {
    settings.model.base_url = settings.model.api_key_env = "";
  }
  take(options.device, settings.device);
  take(options.seed, settings.seed);
  take(options.jobs, settings.jobs);
  take(options.base_url, settings.model.base_url);
  take(options.api_key_env, settings.model.api_key_env);
  take(options.reasoning_effort, settings.model.reasoning_effort);
  take(options.max_output_tokens, settings.model.max_output_tokens);
  take(options.strategy, settings.search.strategy);
  take(options.max_candidates, settings.search.max_candidates);
  take(options.max_tunings, settings.search.max_tunings);
  if (options.max_cost) settings.search.max_cost_usd = options.max_cost;
  if (options.max_memory) settings.max_memory_bytes = parse_size(*options.max_memory);
  if (options.require) settings.require_measured = parse_requirement(*options.require);
  if (options.max_time) settings.search.max_time = parse_duration(*options.max_time);

  if (settings.jobs < 1 || settings.jobs > 256) throw InputError("jobs must be from 1 to 256");
  if (settings.model.max_output_tokens < 1) throw InputError("max_output_tokens must be at least 1");
  check(settings.search);
  return settings;
}

}  // namespace warpsmith::cli
