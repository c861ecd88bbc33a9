#include "src/cli/model_settings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "agents/search/settings.hpp"
#include "harness/base/folders.hpp"
#include "harness/base/secrets.hpp"
#include "harness/base/text.hpp"
#include "src/files/settings_file.hpp"
#include "src/files/typed_values.hpp"

namespace warpsmith::cli {
namespace {

struct RoleKey {
  const char* key;
  const char* role;
  std::vector<std::string> Options::*flag;
};

/// `model` comes first, since it replaces every model that was named before.
constexpr std::array role_keys{RoleKey{"model", "", &Options::models},
                               RoleKey{"planner_model", "planner", &Options::planner_models},
                               RoleKey{"coder_model", "coder", &Options::coder_models},
                               RoleKey{"verifier_model", "verifier", &Options::verifier_models}};

const std::vector<std::string> detail_keys{"base_url", "api_key_env", "reasoning_effort", "max_output_tokens"};

std::string own_settings_file() { return (config_folder() / "config.toml").string(); }

[[noreturn]] void refuse_untrusted(const TomlValue& value, const std::string& deed) {
  value.fail("a working folder's settings may not " + deed, "pass it as a flag, or put it in " + own_settings_file());
}

std::vector<std::string> models_in(const TomlValue& value, bool is_trusted) {
  std::vector<std::string> models;
  for (const TomlValue& each : value.is_array() ? value.elements() : std::vector{value}) {
    const std::string_view named = llm::needs_trust_to_name(each.text());
    if (!is_trusted && !named.empty()) refuse_untrusted(each, fmt::format("name {}", named));
    models.push_back(each.text());
  }
  return models;
}

Seconds call_time(const std::string& text, const std::string& name) {
  const Seconds time = parse_duration(text);
  if (time.count() == 0) throw InputError(name + " must be above zero");
  return time;
}

/// What follows the provider may be a path.
std::string model_spelling(std::string_view typed) {
  const std::string model(trim(typed));
  const std::size_t name = model.find('/') + 1;
  return model.substr(0, name) + expand_home(model.substr(name));
}

}  // namespace

std::vector<std::string> ModelSettings::keys() {
  std::vector<std::string> keys = detail_keys;
  keys.insert(keys.end(), {"models", "max_call_time", "provider_wait"});
  for (const RoleKey& each : role_keys) keys.emplace_back(each.key);
  return keys;
}

void ModelSettings::Address::overlay(const Address& other) {
  if (!other.base_url.empty() && !base_url.empty() && other.base_url != base_url) api_key_env.clear();
  if (!other.base_url.empty()) base_url = other.base_url;
  if (!other.api_key_env.empty()) api_key_env = other.api_key_env;
}

void ModelSettings::Details::read(const TomlValue& table, Source source) {
  for (const auto& [key, text] : {std::pair{"base_url", &address.base_url}, {"api_key_env", &address.api_key_env}}) {
    const TomlValue* value = table.find(key);
    if (value == nullptr) continue;
    if (source != Source::config) refuse_untrusted(*value, "set `" + value->key() + "`");
    *text = value->text();
  }
  keep_secret(address.api_key_env);
  if (const TomlValue* effort = table.find("reasoning_effort")) reasoning_effort = effort->text();
  if (const std::optional<int> limit = count_in(table, "max_output_tokens", 1, INT32_MAX)) max_output_tokens = limit;
}

void ModelSettings::read(const TomlValue& file, Source source) {
  for (const RoleKey& each : role_keys) {
    if (const TomlValue* value = file.find(each.key))
      name(each.role, models_in(*value, source == Source::config), source);
  }
  if (source == Source::config) configured_ = named_;
  in_files_.read(file, source);
  if (const TomlValue* tables = file.find("models")) {
    if (!tables->is_table())
      tables->fail("`models` holds a table for each model", "to name several, give `model` a list");
    for (const TomlValue& table : tables->entries()) {
      if (!contains(table.key(), "/"))
        table.fail("`" + table.key() + "` is not a model", "write [models.\"PROVIDER/NAME\"]");
      table.allow_only(detail_keys);
      by_model_[lower_case(table.key())].read(table, source);
    }
  }
  read_text_at(file, "max_call_time", [&](const auto& time) { limits_.call = call_time(time, "max_call_time"); });
  read_text_at(file, "provider_wait", [&](const auto& time) { limits_.patience = parse_duration(time); });
}

void ModelSettings::take(const Options& options) {
  for (const RoleKey& each : role_keys) {
    if (!(options.*each.flag).empty()) name(each.role, options.*each.flag, Source::flag);
  }
  in_flags_ = {{options.base_url.value_or(""), options.api_key_env.value_or("")},
               options.reasoning_effort,
               options.max_output_tokens};
  keep_secret(in_flags_.address.api_key_env);
  if (options.max_output_tokens.value_or(1) < 1) throw InputError("--max-output-tokens must be at least 1");
  if (options.max_call_time) limits_.call = call_time(*options.max_call_time, "--max-call-time");
  if (options.provider_wait) limits_.patience = parse_duration(*options.provider_wait);
}

void ModelSettings::name(const std::string& role, const std::vector<std::string>& models, Source source) {
  // Whoever names a local model expects no role to be left with a hosted one.
  std::erase_if(named_, [&](const Named& earlier) { return role.empty() || earlier.role == role; });
  for (const std::string& typed : models) {
    const std::string model = model_spelling(typed);
    const bool is_none = lower_case(model) == "none";
    if (is_none && models.size() > 1) throw InputError("`none` cannot be one of several models");
    const auto is_same = [&](const Named& earlier) { return earlier.model == model && earlier.role == role; };
    if (!is_none && std::ranges::none_of(named_, is_same)) named_.push_back({model, role, source});
  }
}

ModelSettings::Details ModelSettings::own_details(const std::string& model) const {
  const auto found = by_model_.find(lower_case(model));
  return found == by_model_.end() ? Details() : found->second;
}

std::vector<ModelSettings::Named> ModelSettings::models_for_address(const Address& address, std::vector<Named> models,
                                                                    const char* where) const {
  std::erase_if(models, [&](const Named& each) { return address.is_empty() || !llm::is_on_a_server(each.model); });
  const auto prefer = [&](const auto& is_likelier) {
    if (std::ranges::any_of(models, is_likelier)) std::erase_if(models, std::not_fn(is_likelier));
  };
  prefer([&](const Named& each) { return own_details(each.model).address.base_url.empty(); });
  if (!address.base_url.empty()) prefer([](const Named& each) { return llm::needs_base_url(each.model); });
  for (const Named& each : models) {
    if (llm::provider_of(each.model) == llm::provider_of(models[0].model)) continue;
    throw InputError(
        fmt::format("the {} in {} could be meant for {} or for {}\nhelp: put it in {}, under [models.\"{}\"] "
                    "or the other's name",
                    address.base_url.empty() ? "key variable" : "base URL", where, models[0].model, each.model,
                    own_settings_file(), models[0].model));
  }
  return models;
}

std::string ModelSettings::provider_of_configured_address() const {
  std::vector<Named> meant = models_for_address(in_files_.address, configured_, "config.toml");
  if (meant.empty()) meant = models_for_address(in_files_.address, named_, "config.toml");
  if (meant.empty()) return {};
  std::string provider = llm::provider_of(meant[0].model);
  if (meant[0].source == Source::working_folder && !llm::needs_base_url(meant[0].model)) {
    throw InputError(fmt::format(
        "{} has a base URL or key variable beside no model, and a working folder's settings may not choose the "
        "provider that gets it\nhelp: pass --model, or move it under [models.\"{}\"]",
        own_settings_file(), meant[0].model));
  }
  return provider;
}

std::vector<ModelSettings::Named> ModelSettings::models_for_flagged_address() const {
  std::vector<Named> typed = named_;
  std::erase_if(typed,
                [](const Named& each) { return each.source != Source::flag || !llm::is_on_a_server(each.model); });
  return models_for_address(in_flags_.address, typed.empty() ? named_ : typed, "the flags");
}

std::vector<llm::ModelChoice> ModelSettings::choices() const {
  const std::string configured_provider = provider_of_configured_address();
  const std::vector<Named> flagged = models_for_flagged_address();
  std::vector<llm::ModelChoice> choices;
  for (const Named& each : named_) {
    const Details own = own_details(each.model);
    Address address = llm::provider_of(each.model) == configured_provider ? in_files_.address : Address();
    // A server of its own gets no key but its own.
    if (!own.address.base_url.empty()) address = {};
    address.overlay(own.address);
    if (std::ranges::count(flagged, each.model, &Named::model) > 0) address.overlay(in_flags_.address);

    llm::ModelChoice choice{each.model, address.base_url, address.api_key_env};
    choice.limits = limits_;
    choice.role = each.role;
    for (const Details* details : {&in_files_, &own, &in_flags_}) {
      choice.reasoning_effort = lower_case(details->reasoning_effort.value_or(choice.reasoning_effort));
      choice.max_output_tokens = details->max_output_tokens.value_or(choice.max_output_tokens);
    }
    choices.push_back(std::move(choice));
  }
  return choices;
}

}  // namespace warpsmith::cli
