#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agents/tuner/configurations.hpp"
#include "harness/base/process.hpp"
#include "harness/base/toml_value.hpp"

namespace warpsmith {

/// The best speed-up must grow by this ratio to end a plateau.
constexpr double least_gain_off_a_plateau = 1.02;

/// Start from `default_search_settings()`. configs/search.toml holds the defaults, and says what each means.
struct SearchSettings {
  std::string strategy = "evolve";
  int max_candidates = 0;
  int max_tunings = 0;
  std::optional<Seconds> max_time;
  std::optional<double> max_cost_usd;
  int parallel_calls = 1;
  int repairs = 0;
  int population = 1;
  int finalists = 1;
  int lessons = 0;
  double speed_of_light_share = 1;
  int max_calls = 0;  ///< No limit if 0, as with the next.
  int plateau = 0;
  int beam_width = 1;
  int islands = 1;
  int starting_points = 0;
  std::vector<std::string> hints;

  /// If there are any, the tuner tries these on the baseline, and no others. Only flags give them.
  std::vector<agents::Configuration> configurations;
};

/// The shipped configs/search.toml, then the user's own copy if there is one.
[[nodiscard]] SearchSettings default_search_settings();

/// Takes the search's keys from a table, and leaves any others to the caller. Throws InputError.
void read_search_settings(const TomlValue& table, SearchSettings& settings);
[[nodiscard]] std::vector<std::string> search_setting_keys();

/// Throws InputError for a value out of range or an unknown strategy.
void check(const SearchSettings& settings);

/// What `read_search_settings` reads back.
[[nodiscard]] std::string to_toml(const SearchSettings& settings);
[[nodiscard]] SearchSettings search_settings_from(const std::string& toml);

/// "90s", "1.5m", "2h", "1h30m", "500ms", or a number of seconds. Throws InputError.
[[nodiscard]] Seconds parse_duration(std::string_view text);

}  // namespace warpsmith
