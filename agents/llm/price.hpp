#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <vector>

#include "agents/llm/provider.hpp"
#include "harness/base/toml_value.hpp"

namespace warpsmith::llm {

using CalendarTime = std::chrono::system_clock::time_point;

/// What a model costs, in dollars for a million tokens.
struct Price {
  /// A prompt of more than `above` tokens makes the whole call dearer.
  struct LongPrompt {
    std::int64_t above;
    double input_factor;
    double output_factor;
  };
  /// An announced change of every rate.
  struct Change {
    std::chrono::sys_days from;
    double factor;
  };
  struct OffPeak {
    std::vector<std::int64_t> peak_hours;  ///< UTC.
    double factor;
  };

  double input = 0;
  double cache_read = 0;
  double cache_write = 0;
  double output = 0;
  std::optional<LongPrompt> long_prompt;
  std::optional<Change> change;
  std::optional<OffPeak> off_peak;

  [[nodiscard]] static Price read(const TomlValue& table);

  [[nodiscard]] double cost_usd(const Usage& usage, CalendarTime when) const;

  /// The most that a call can cost, whatever the tokenizer, the cache and the hour do.
  [[nodiscard]] double worst_cost_usd(std::size_t prompt_bytes, int max_output_tokens, CalendarTime when) const;
};

}  // namespace warpsmith::llm
