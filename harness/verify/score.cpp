#include "harness/verify/score.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

namespace warpsmith {
namespace {

void note(Score& score, std::size_t index, double error, double limit) {
  if (error > limit && score.over_limit++ == 0) score.first_over = index;
  if (error > score.error) {
    score.error = error;
    score.worst = index;
  }
}

Score score_exactly(std::size_t width, std::span<const std::byte> got, std::span<const std::byte> wanted) {
  Score result;
  if (got.empty() || std::memcmp(got.data(), wanted.data(), got.size()) == 0) return result;
  for (std::size_t at = 0; at < got.size(); at += width) {
    if (std::memcmp(&got[at], &wanted[at], width) != 0) note(result, at / width, HUGE_VAL, 0);
  }
  return result;
}

/// The root mean square of the finite values.
double scale_of(std::span<const double> row) {
  double squares = 0;
  double count = 0;
  for (const double value : row) {
    const bool finite = std::abs(value) < 1e150;
    squares += finite ? value * value : 0;
    count += finite ? 1 : 0;
  }
  return count > 0 ? std::sqrt(squares / count) : 0;
}

/// The largest power of two that is not above |value|.
double binade(double value) { return std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) & 0x7ff0000000000000); }

}  // namespace

Score score(DType dtype, std::span<const std::byte> got, const Truth& truth, double limit) {
  const DTypeInfo& type = info(dtype);
  if (!type.is_float()) return score_exactly(type.bytes, got, truth.values);
  const double epsilon = std::ldexp(1.0, -type.fraction_bits);
  // fp32 arithmetic may flush what is below its smallest normal number to zero.
  const double least_ulp = std::max(type.smallest_normal * epsilon, std::min(type.smallest_normal, 0x1p-126));

  Score result;
  std::vector<double> row(truth.row_length);
  std::vector<double> wanted(truth.row_length);
  for (std::size_t start = 0; start * type.bytes < got.size(); start += row.size()) {
    decode(dtype, &got[start * type.bytes], row);
    decode(truth.dtype, &truth.values[start * info(truth.dtype).bytes], wanted);
    const double row_scale = scale_of(wanted);
    for (std::size_t i = 0; i < row.size(); ++i) {
      const double excess =
          std::abs(row[i] - wanted[i]) - truth.ulps * std::max(binade(wanted[i]) * epsilon, least_ulp);
      const double slack = truth.slack.empty() ? 0 : truth.slack[start + i];
      const double unit = truth.unit_roundoff * (std::abs(wanted[i]) + row_scale + slack);
      if (excess <= std::min(result.error, limit) * unit && std::isfinite(wanted[i])) continue;
      if (std::isfinite(excess) && std::abs(wanted[i]) <= type.highest) {
        note(result, start + i, excess / unit, limit);
        continue;
      }
      const double rounded = round_to(dtype, wanted[i]);
      if (rounded != row[i] && !(std::isnan(rounded) && std::isnan(row[i]))) note(result, start + i, HUGE_VAL, limit);
    }
  }
  return result;
}

std::size_t row_length(const Task& task, const Tensor& output, const Axes& axes) {
  if (output.shape.empty()) return 1;
  const std::string& last = output.shape.back().text;
  const bool per_row = output.shape.size() == 1 && std::ranges::any_of(task.tensors, [&](const Tensor& input) {
                         return input.is_input() && input.shape.size() > 1 && input.shape.front().text == last &&
                                input.shape.back().text != last;
                       });
  return per_row ? 1 : std::max<std::size_t>(output.extents(axes).back(), 1);
}

double error_floor(double terms) { return std::min(1024.0, 32 + 4 * std::sqrt(terms)); }

}  // namespace warpsmith
