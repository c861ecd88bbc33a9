// tuner_replay MEASURED.csv EVALUATIONS FIRST_SEED LAST_SEED [MODELLED.csv]: runs the tuner's optimiser over a table of
// measured times, and prints a line for each seed: the rows that it tried, in order. compare.py scores them.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "agents/tuner/listed_space.hpp"
#include "agents/tuner/optimiser.hpp"
#include "harness/base/error.hpp"

namespace warpsmith::agents {
namespace {

struct Times {
  std::vector<Configuration> configurations;
  std::vector<double> times;  ///< Infinite where the configuration failed.
};

/// The columns before that of the times are the parameters.
Times read_times(const Path& file, std::string_view column) {
  const ConfigurationTable table = read_configurations(file);
  const std::size_t width = std::ranges::find(table.names, column) - table.names.begin();
  if (width == table.names.size()) throw InputError(fmt::format("{} has no column `{}`", file.string(), column));
  Times result;
  for (const std::vector<std::string>& row : table.rows) {
    Configuration& configuration = result.configurations.emplace_back();
    for (std::size_t i = 0; i < width; ++i) configuration.emplace_back(table.names[i], row[i]);
    result.times.push_back(row[width].empty() ? HUGE_VAL : std::stod(row[width]));
  }
  return result;
}

std::map<std::size_t, double> forecasts_for(const Times& measured, const Times& modelled) {
  std::map<Configuration, double> time_of;
  for (std::size_t row = 0; row < modelled.times.size(); ++row)
    time_of[modelled.configurations[row]] = modelled.times[row];
  std::map<std::size_t, double> forecasts;
  for (std::size_t row = 0; row < measured.times.size(); ++row) {
    if (const auto found = time_of.find(measured.configurations[row]); found != time_of.end()) {
      forecasts[row] = found->second;
    }
  }
  return forecasts;
}

/// As in a search, it chooses ahead of its results.
std::vector<std::size_t> replay(Optimiser& optimiser, std::span<const double> times, std::size_t evaluations) {
  std::vector<std::size_t> tried;
  for (std::size_t reported = 0; tried.size() < evaluations; ++reported) {
    while (tried.size() < evaluations && optimiser.may_look_ahead()) {
      const std::optional<Optimiser::Choice> choice = optimiser.choose();
      if (!choice) break;
      tried.push_back(choice->number);
    }
    if (reported == tried.size()) break;
    optimiser.report(tried[reported], times[tried[reported]]);
  }
  return tried;
}

void run(const std::vector<std::string>& arguments) {
  if (arguments.size() != 4 && arguments.size() != 5) {
    throw InputError("usage: tuner_replay MEASURED.csv EVALUATIONS FIRST_SEED LAST_SEED [MODELLED.csv]");
  }
  const Times measured = read_times(arguments[0], "time_ms");
  const std::map<std::size_t, double> forecasts =
      forecasts_for(measured, arguments.size() == 5 ? read_times(arguments[4], "modelled_time_us") : Times());
  ListedSpace space(measured.configurations);
  for (std::uint64_t seed = std::stoull(arguments[2]); seed <= std::stoull(arguments[3]); ++seed) {
    Optimiser optimiser(space, seed);
    for (const auto& [row, time] : forecasts) optimiser.forecast(row, time);
    fmt::print("{}\n", fmt::join(replay(optimiser, measured.times, std::stoul(arguments[1])), " "));
  }
}

}  // namespace
}  // namespace warpsmith::agents

int main(int count, char** arguments) {
  try {
    warpsmith::agents::run({arguments + 1, arguments + count});
  } catch (const std::exception& error) {
    fmt::print(stderr, "error: {}\n", error.what());
    return 2;
  }
}
