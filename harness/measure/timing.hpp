#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace warpsmith {

[[nodiscard]] double median(std::vector<double> values);

/// Timed on a GPU, with warm-up and throttled samples left out.
struct Measured {
  std::vector<double> samples_us;  ///< In the order taken. Interleaved plans have equally many.
  std::string timer;               ///< "cupti" or "events".

  [[nodiscard]] double median_us() const;
  [[nodiscard]] double spread_us() const;  ///< Median absolute deviation.
};

/// Predicted from the emulator's counts. Ranks candidates; proves no speed-up.
struct Modelled {
  double estimate_us = 0;
};

/// Two types rather than a flag, so that a printer must handle both.
using Timing = std::variant<Modelled, Measured>;

[[nodiscard]] double time_us(const Timing& timing);

/// "measured" or "modelled".
[[nodiscard]] std::string_view basis_of(const Timing& timing);

/// "52.1 ± 0.3 µs" or "~240 µs".
[[nodiscard]] std::string describe(const Timing& timing);

/// The baseline's time over a candidate's: the weighted geometric mean over the workloads.
struct Speedup {
  double ratio = 1;
  double low = 1;  ///< Measured: the 95% confidence interval. Modelled: the margin inside which it is a tie.
  double high = 1;

  [[nodiscard]] bool is_gain() const { return low > 1; }
};

}  // namespace warpsmith
