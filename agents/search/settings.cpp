#include "agents/search/settings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "agents/decimal_comma.hpp"
#include "agents/strategies/strategy.hpp"
#include "harness/base/error.hpp"
#include "harness/base/folders.hpp"
#include "harness/base/json_fwd.hpp"
#include "harness/base/text.hpp"

namespace warpsmith {
namespace {

constexpr int largest_count = 1'000'000'000;
constexpr int most_parallel_calls = 256;
constexpr Seconds longest_time{1e9};  // More would overflow the clock.

struct CountSetting {
  const char* key;
  int SearchSettings::*member;
  int least;
};

constexpr std::array count_settings{CountSetting{"max_candidates", &SearchSettings::max_candidates, 0},
                                    CountSetting{"max_tunings", &SearchSettings::max_tunings, 0},
                                    CountSetting{"parallel_calls", &SearchSettings::parallel_calls, 0},
                                    CountSetting{"repairs", &SearchSettings::repairs, 0},
                                    CountSetting{"population", &SearchSettings::population, 1},
                                    CountSetting{"finalists", &SearchSettings::finalists, 1},
                                    CountSetting{"lessons", &SearchSettings::lessons, 0},
                                    CountSetting{"max_calls", &SearchSettings::max_calls, 0},
                                    CountSetting{"plateau", &SearchSettings::plateau, 0},
                                    CountSetting{"beam_width", &SearchSettings::beam_width, 1},
                                    CountSetting{"islands", &SearchSettings::islands, 0},
                                    CountSetting{"starting_points", &SearchSettings::starting_points, 0}};

std::optional<double> seconds_in(std::string_view unit) {
  if (unit == "ms") return 1e-3;
  if (unit.size() > 2 && unit.ends_with('s')) unit.remove_suffix(1);
  if (unit == "s" || unit == "sec" || unit == "second") return 1;
  if (unit == "m" || unit == "min" || unit == "minute") return 60;
  if (unit == "h" || unit == "hr" || unit == "hour") return 3600;
  if (unit == "d" || unit == "day") return 86400;
  return std::nullopt;
}

/// Checks after each key, so that a complaint points at its line.
template <class Read>
void read_key(const TomlValue& table, std::string_view key, const SearchSettings& settings, const Read& read) {
  const TomlValue* value = table.find(key);
  if (value == nullptr) return;
  read(*value);
  try {
    check(settings);
  } catch (const InputError& error) {
    value->fail(error.what());
  }
}

Seconds read_duration(const TomlValue& value) {
  if (!value.is_text()) return Seconds(value.number());
  try {
    return parse_duration(value.text());
  } catch (const InputError& error) {
    value.fail(error.what());
  }
}

}  // namespace

SearchSettings default_search_settings() {
  constexpr std::string_view name = "configs/search.toml";
  std::vector<std::string> keys = search_setting_keys();
  keys.emplace_back("format");
  SearchSettings settings;
  for (const Path& file : {shipped_folder() / name, resource(name)}) {
    const TomlValue table = TomlValue::read(file);
    table.check_format(1);
    table.allow_only(keys);
    read_search_settings(table, settings);
  }
  return settings;
}

void read_search_settings(const TomlValue& table, SearchSettings& settings) {
  const auto read = [&](std::string_view key, const auto& assign) { read_key(table, key, settings, assign); };
  read("strategy", [&](const TomlValue& value) { settings.strategy = lower_case(value.text()); });
  read("max_time", [&](const TomlValue& value) { settings.max_time = read_duration(value); });
  read("max_cost", [&](const TomlValue& value) { settings.max_cost_usd = value.number(); });
  read("speed_of_light_share", [&](const TomlValue& value) { settings.speed_of_light_share = value.number(); });
  read("hints", [&](const TomlValue& value) {
    settings.hints.clear();
    for (const TomlValue& hint : value.is_array() ? value.elements() : std::vector{value}) {
      settings.hints.push_back(hint.text());
    }
  });
  for (const CountSetting& count : count_settings) {
    read(count.key, [&](const TomlValue& value) {
      settings.*count.member = static_cast<int>(std::clamp<std::int64_t>(value.integer(), -1, largest_count));
    });
  }
}

std::vector<std::string> search_setting_keys() {
  std::vector<std::string> keys{"strategy", "max_time", "max_cost", "speed_of_light_share", "hints"};
  for (const CountSetting& count : count_settings) keys.emplace_back(count.key);
  return keys;
}

void check(const SearchSettings& settings) {
  (void)agents::strategy_named(settings.strategy);
  for (const CountSetting& count : count_settings) {
    if (settings.*count.member < count.least) {
      throw InputError(fmt::format("{} must be at least {}", count.key, count.least));
    }
  }
  if (settings.max_time && !(settings.max_time->count() > 0 && *settings.max_time < longest_time)) {
    throw InputError("max_time must be above zero and under 30 years");
  }
  if (settings.max_cost_usd && !(std::isfinite(*settings.max_cost_usd) && *settings.max_cost_usd >= 0)) {
    throw InputError("max_cost must be a number of dollars, zero or more");
  }
  if (settings.parallel_calls > most_parallel_calls) {
    throw InputError(fmt::format("parallel_calls must be at most {}", most_parallel_calls));
  }
  if (!(settings.speed_of_light_share > 0)) throw InputError("speed_of_light_share must be above zero");
}

std::string to_toml(const SearchSettings& settings) {
  std::string text = fmt::format("format = 1\nstrategy = \"{}\"\n", settings.strategy);
  if (settings.max_time) text += fmt::format("max_time = {}\n", settings.max_time->count());
  if (settings.max_cost_usd) text += fmt::format("max_cost = {}\n", *settings.max_cost_usd);
  for (const CountSetting& count : count_settings) text += fmt::format("{} = {}\n", count.key, settings.*count.member);
  // JSON's strings are TOML's too, but for DEL.
  if (!settings.hints.empty()) text += "hints = " + replace_all(json_text(settings.hints), "\x7f", "") + "\n";
  return text + fmt::format("speed_of_light_share = {}\n", settings.speed_of_light_share);
}

SearchSettings search_settings_from(const std::string& toml) {
  SearchSettings settings = default_search_settings();
  settings.max_time.reset();
  settings.max_cost_usd.reset();
  settings.hints.clear();
  const TomlValue table = TomlValue::parse(toml, "the run's settings");
  table.check_format(1);
  read_search_settings(table, settings);
  return settings;
}

Seconds parse_duration(std::string_view text) {
  const std::string squeezed = replace_all(lower_case(agents::with_decimal_point(trim(text))), " ", "");
  std::string_view rest = squeezed;
  Seconds total{};
  do {
    const bool is_first = rest.size() == squeezed.size();
    double amount = 0;
    const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), amount, std::chars_format::fixed);
    rest.remove_prefix(end - rest.data());
    const std::string_view unit = rest.substr(0, rest.find_first_of("0123456789"));
    rest.remove_prefix(unit.size());
    const std::optional<double> scale = unit.empty() && is_first ? 1 : seconds_in(unit);
    if (error != std::errc() || !scale || !std::isfinite(amount) || amount < 0) {
      throw InputError(fmt::format("`{}` is not a length of time; write it like 90s, 10m or 1h30m", text));
    }
    total += Seconds(amount * *scale);
  } while (!rest.empty());
  if (total >= longest_time) throw InputError(fmt::format("`{}` is too long; a time must be under 30 years", text));
  return total;
}

}  // namespace warpsmith
