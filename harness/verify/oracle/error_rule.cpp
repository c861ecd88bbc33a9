#include "harness/verify/oracle/error_rule.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "harness/verify/oracle/score.hpp"

namespace warpsmith {
namespace {

// Roundoffs of the narrow format that an element may lose.
constexpr double own_type_roundings = 3;
constexpr double unseen_roundings = 1.25;  ///< If the PTX shows none, one may still pass through memory.
constexpr double permitted_roundings = 4;

/// No permission lets an element be further off than this share of its scale.
constexpr double largest_share = 0.25;

constexpr double largest_drift = 0x1p16;

/// Where like terms meet a sum again and again, or small ones meet a large one, its roundings all go one way.
bool rounds_one_way(const Case& test) {
  // The exponentials of tiny values are all alike.
  constexpr std::array kinds{Values::spiked,   Values::skewed,   Values::sorted,
                             Values::towering, Values::lopsided, Values::smallest};
  return is_degenerate(test.values) || std::ranges::count(kinds, test.values) > 0 || !test.planted.empty() ||
         !test.pokes.empty();
}

bool has_narrow_products(const Arithmetic& file) {
  return !file.multiplied.empty() && file.multiplied.rbegin()->first != FloatFormat::f64;
}

bool covers(std::optional<FloatFormat> permitted, FloatFormat used) {
  return permitted && roundoff(used) <= roundoff(*permitted);
}

/// Of all the task's tensors, or of those that a kernel writes.
FloatFormat coarsest_format(const Task& task, bool with_inputs) {
  std::optional<FloatFormat> coarsest;
  for (const Tensor& tensor : task.tensors) {
    if (with_inputs || tensor.role != Role::in) coarsest = std::max(coarsest, format_of(tensor.dtype));
  }
  return coarsest.value_or(FloatFormat::f32);
}

}  // namespace

bool is_degenerate(Values values) {
  return values >= Values::constant || values == Values::tied || values == Values::sparse || values == Values::runs ||
         values == Values::ends || values == Values::balanced;
}

ErrorRule::ErrorRule(const Task& task, Arithmetic baseline, std::optional<Arithmetic> reference)
    : task_(task),
      baseline_(std::move(baseline)),
      reference_(std::move(reference)),
      precision_(task.precision),
      accumulator_(task.accumulator) {
  if (reference_) return;
  // The truth is then no better than the baseline's tensor cores and sums make it.
  for (const Lowering& lowering : lowerings_of(task, baseline_)) {
    if (lowering.is_sum) {
      accumulator_ = std::max(accumulator_, std::optional(lowering.format));
    } else if (baseline_.multiplied.contains(lowering.format) && !baseline_.splits) {
      precision_ = std::max(precision_, std::optional(lowering.format));
    }
  }
}

std::vector<Lowering> lowerings_of(const Task& task, const Arithmetic& file) {
  std::vector<Lowering> found;
  FormatLines operands = file.multiplied;
  operands.insert(file.rounded.begin(), file.rounded.end());
  if (!operands.empty()) {
    const auto [format, line] = *operands.rbegin();
    if (!covers(coarsest_format(task, true), format))
      found.push_back({format, line, false, covers(task.precision, format)});
  }
  if (!file.summed.empty()) {
    const auto [format, line] = *file.summed.rbegin();
    found.push_back({format, line, true, covers(task.accumulator, format)});
  }
  return found;
}

double ErrorRule::unit_for(const Tensor& output) const {
  // Floats that are summed into a double: the baseline shows whether any step may be in fp32.
  const bool stays_double = coarsest_format(task_, true) == FloatFormat::f64 ||
                            (output.dtype == DType::f64 && !has_narrow_products(baseline_) &&
                             baseline_.rounded.upper_bound(FloatFormat::f64) == baseline_.rounded.end());
  return roundoff(stays_double ? FloatFormat::f64 : FloatFormat::f32);
}

double ErrorRule::own_types_share(const Tensor& output, const Arithmetic& file) const {
  // Tensor cores keep only 14 bits of a sum of fp8 products.
  const bool multiplies_fp8 = file.multiplied.upper_bound(FloatFormat::bf16) != file.multiplied.end();
  const bool feeds_tensor_cores = has_narrow_products(file) && file.narrows_operands;
  // An output of integers has no type to go by.
  const bool goes_by_inputs = multiplies_fp8 || feeds_tensor_cores || !info(output.dtype).is_float();
  const FloatFormat format = coarsest_format(task_, goes_by_inputs);
  const bool sums_narrowly = !file.summed.empty() && baseline_.summed.empty() && !accumulator_;
  if (format < FloatFormat::f16 || sums_narrowly) return 0;
  const bool is_seen = multiplies_fp8 || feeds_tensor_cores || file.computes_narrowly;
  return (is_seen ? own_type_roundings : unseen_roundings) * roundoff(std::min(format, FloatFormat::bf16));
}

double ErrorRule::permitted_share(const Case& test, double terms) const {
  const double drift = rounds_one_way(test) ? terms / 2 : 0;
  const double roundings = precision_ == FloatFormat::f32 ? error_floor(terms) + drift : permitted_roundings;
  double share = precision_ ? roundings * roundoff(*precision_) : 0;
  if (accumulator_) share += (permitted_roundings + std::sqrt(terms) + drift) * roundoff(*accumulator_);
  return std::min(share, largest_share);
}

Bound ErrorRule::bound(const Tensor& output, const Case& test, double terms, const Arithmetic& file) const {
  Bound bound{.unit = unit_for(output), .floor = 1};
  if (!truth().computes()) return bound;

  const std::vector<Lowering> lowered = lowerings_of(task_, file);
  const bool is_silent = !std::ranges::all_of(lowered, &Lowering::is_permitted);
  // Tensor cores truncate. That is no excuse for a file that feeds them less than it was given.
  const bool truncates = (has_narrow_products(file) && (!is_silent || file.splits)) || has_narrow_products(truth());
  // Nor is the drift of values that are there to expose it.
  const bool drifts = rounds_one_way(test) && (test.values != Values::lopsided || !is_silent || file.splits);
  bound.floor = error_floor(terms) + (truncates || drifts ? std::min(terms / 2, largest_drift) : 0);
  // One format is only 8 times as coarse as the next, so room for the one would nearly hide the other.
  const auto goes_too_low = [&](const Lowering& lowering) {
    return !lowering.is_sum && !file.splits && !covers(precision_, lowering.format);
  };
  if (std::ranges::none_of(lowered, goes_too_low)) {
    bound.narrow = own_types_share(output, file) / bound.unit;
    bound.permitted = permitted_share(test, terms) / bound.unit;
  }
  if (std::ranges::any_of(lowered, &Lowering::is_permitted)) bound.narrow += std::exchange(bound.permitted, 0);

  // The truth's own rounding is as large as the file's.
  if (!reference_ || bound.unit == roundoff(FloatFormat::f64)) bound.floor *= 2;
  if (!reference_) {
    bound.ulps = 2;
    bound.narrow *= 1.5;
  }
  return bound;
}

}  // namespace warpsmith
