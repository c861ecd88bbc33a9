#include "harness/verify/cases/case.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "harness/base/hash.hpp"
#include "harness/base/random.hpp"
#include "harness/verify/cases/structured_inputs.hpp"
#include "harness/verify/processor.hpp"

namespace warpsmith {
namespace {

// In the order of Values.
constexpr std::array value_names{
    "normal",   "positive", "large",    "widely scaled", "offset",   "negative",   "cancelling", "spiked",
    "tied",     "sparse",   "repeated", "sorted",        "skewed",   "extreme",    "non-finite", "huge",
    "lopsided", "mixed",    "towering", "balanced",      "largest",  "smallest",   "vast",       "minute",
    "close",    "constant", "rising",   "row-alike",     "identity", "triangular", "symmetric",  "settling"};

/// A vector's `alike` values repeat after this many.
constexpr sweep::Index vector_period = 32;

struct Limits {
  double low;
  double high;
};

/// The ends of a range, moved inward to values that the type holds.
Limits limits_of(const Range& range, DType dtype, const Axes& axes) {
  const auto [low, high] = range.ends(axes);
  if (!info(dtype).is_float()) return {std::ceil(low), std::max(std::ceil(low), std::floor(high))};
  const auto inward = [&](double end, double direction) {
    const double rounded = round_to(dtype, end);
    const double step = std::ldexp(std::max(std::abs(end), info(dtype).smallest_normal), -info(dtype).fraction_bits);
    return (rounded - end) * direction >= 0 ? rounded : round_to(dtype, end + direction * step / 2);
  };
  const Limits inside{inward(low, 1), inward(high, -1)};
  return inside.low <= inside.high ? inside : Limits{round_to(dtype, low), round_to(dtype, low)};
}

Limits limits_of(const Task& task, const Tensor& tensor, const Case& test) {
  if (tensor.range) return limits_of(*tensor.range, tensor.dtype, test.axes);
  const DTypeInfo& type = info(tensor.dtype);
  // Floats cannot hold the largest integers, so the sum of two opposite ones would have no right answer.
  const bool gives_floats = std::ranges::any_of(
      task.tensors, [](const Tensor& other) { return other.is_output() && info(other.dtype).is_float(); });
  if (type.is_float() || (test.values == Values::ends && !gives_floats)) return {type.lowest, type.highest};
  const double reach = type.bytes <= 2 || test.values == Values::wide ? 0x1p52 : 1000;
  return {std::max(type.lowest, -reach), std::min(type.highest, reach)};
}

sweep::Palette planted_in(const Tensor& tensor, const Case& test, const sweep::Source& source) {
  sweep::Palette palette;
  const auto add = [&](double value) {
    if (palette.count < sweep::Palette::capacity) palette.values.at(palette.count++) = value;
  };
  if (test.values == Values::non_finite) {
    // Half of the cases have one kind alone, since a NaN hides what an infinity does.
    Random random(derive_seed(test.seed, "non-finite"));
    if (!tensor.non_finite.empty() && random.below(2) == 0) add(random.pick(tensor.non_finite));
    if (palette.count == 0) std::ranges::for_each(tensor.non_finite, add);
    return palette;
  }
  if (test.values == Values::settling) return palette;
  const double reach = source.is_bounded ? HUGE_VAL : 0x1p14;
  for (const double value : test.planted) {
    const bool fits = value >= source.low && value <= source.high && std::abs(value) <= reach;
    if (fits && (source.is_float || value == std::floor(value))) add(value);
  }
  return palette;
}

void add_pattern(sweep::Source& source, const Tensor& tensor, std::size_t position, const Case& test) {
  source.elements = std::max<std::size_t>(tensor.elements(test.axes), 1);
  if (test.values == Values::settling && !test.planted.empty()) source.total = test.planted[0];
  if (test.values == Values::identity || test.values == Values::triangular) {
    source.has_whole_rows = tensor.shape.size() > 1;
  }
  if (test.values == Values::alike && tensor.shape.size() < 2) source.row_length = vector_period;
  if (position < test.gains.size() && takes_gain(tensor, test.axes, test.gains[position])) {
    source.gain = test.gains[position];
  }
  for (const Poke& poke : test.pokes) {
    if (poke.tensor != position || source.poked.count == sweep::Palette::capacity) continue;
    source.poked.values.at(source.poked.count++) = static_cast<double>(poke.element);
    source.pokes_down = poke.is_down;
  }
}

Bytes draw_tensor(const Task& task, std::size_t position, const Case& test) {
  const Tensor& tensor = task.tensors[position];
  const std::size_t count = tensor.elements(test.axes);
  Bytes data(count * info(tensor.dtype).bytes);
  make_host_processor()->run(sweep::Draw{source_of(task, position, test), Array::on_host(data, tensor.dtype).elements},
                             count);
  return data;
}

double nearest_allowed(const Scalar& scalar, const Axes& axes, double wanted) {
  const auto [low, high] = limits_of(scalar.range, scalar.dtype, axes);
  const double value = std::isnan(wanted) ? low : std::clamp(wanted, low, high);
  return info(scalar.dtype).is_float() ? round_to(scalar.dtype, value) : std::round(value);
}

double scalar_at(const Scalar& scalar, const Axes& axes, double position) {
  const auto [low, high] = limits_of(scalar.range, scalar.dtype, axes);
  return nearest_allowed(scalar, axes, low * (1 - position) + high * position);
}

double draw_scalar(const Scalar& scalar, const Case& test) {
  for (const auto& [name, value] : test.scalars) {
    if (name == scalar.name) return nearest_allowed(scalar, test.axes, value);
  }
  Random random(derive_seed(test.seed, scalar.name));
  if (test.values == Values::normal || test.values == Values::mixed || random.below(2) == 0) {
    return scalar_at(scalar, test.axes, random.uniform());
  }
  // Kernels take short cuts at these.
  const auto [low, high] = limits_of(scalar.range, scalar.dtype, test.axes);
  const std::array special{low, high, 0.0, 1.0};
  return std::clamp(random.pick(special), low, high);
}

}  // namespace

bool has_narrow_exponents(std::optional<FloatFormat> format) {
  return format >= FloatFormat::f16 && format != FloatFormat::bf16;
}

bool has_narrow_exponents(const Task& task) {
  const auto is_narrow = [](const Tensor& tensor) { return has_narrow_exponents(format_of(tensor.dtype)); };
  return has_narrow_exponents(task.precision) || has_narrow_exponents(task.accumulator) ||
         std::ranges::any_of(task.tensors, is_narrow);
}

bool takes_gain(const Tensor& tensor, const Axes& axes, double gain) {
  if (!tensor.is_input() || tensor.structure || (gain != 0 && !info(tensor.dtype).is_float())) return false;
  if (!tensor.range) return true;
  const auto [low, high] = tensor.range->ends(axes);
  return gain <= 1 && low <= 0 && high >= 0;
}

std::string_view name_of(Values values) { return value_names.at(static_cast<std::size_t>(values)); }

std::optional<Values> values_named(std::string_view name) {
  const auto* found = std::ranges::find(value_names, name);
  if (found == value_names.end()) return std::nullopt;
  return static_cast<Values>(found - value_names.begin());
}

std::vector<Values> fuzzed_values(const Task& task) {
  std::vector kinds{Values::spiked,   Values::wide,   Values::offset,   Values::positive,
                    Values::negative, Values::normal, Values::large,    Values::cancelling,
                    Values::tied,     Values::sparse, Values::runs,     Values::sorted,
                    Values::skewed,   Values::ends,   Values::towering, Values::balanced};
  if (std::ranges::any_of(task.tensors, [](const Tensor& tensor) { return !tensor.non_finite.empty(); })) {
    kinds.insert(kinds.end(), 2, Values::non_finite);
  }
  return kinds;
}

sweep::Source source_of(const Task& task, std::size_t position, const Case& test, const Disturbance& disturbance) {
  const Tensor& tensor = task.tensors[position];
  const auto is_meant = [&](int meant) { return meant < 0 || static_cast<std::size_t>(meant) == position; };
  const std::uint64_t redraw = redraw_of(task, position, test);
  const bool is_whole = test.redrawn.from <= 0 && test.redrawn.to >= 1;
  const bool is_float = info(tensor.dtype).is_float();
  const auto [low, high] = limits_of(task, tensor, test);
  Random seeds(derive_seed(test.seed + (is_whole ? redraw : 0), tensor.name));
  sweep::Source source{
      .declared = tensor.dtype,
      .is_float = is_float,
      .is_bounded = tensor.range || !is_float,
      .is_mild = has_narrow_exponents(task),
      .low = low,
      .high = high,
      .epsilon = std::ldexp(1.0, -info(tensor.dtype).fraction_bits),
      .values = test.values,
      .row_length = tensor.shape.empty() ? 1 : static_cast<sweep::Index>(tensor.extents(test.axes).back()),
      .element_seed = seeds.bits(),
      .row_seed = seeds.bits(),
      .tie_seed = seeds.bits(),
      .disturbance = is_meant(disturbance.lone_tensor) ? disturbance : Disturbance()};
  if (test.values == Values::mixed && tensor.shape.size() < 2) {
    source.row_length = mixed_stretch;
    source.has_whole_rows = false;
    // A bias or a weight meets every row, and would make them all alike.
    const auto has_rows = [](const Tensor& other) { return other.is_input() && other.shape.size() > 1; };
    if (std::ranges::any_of(task.tensors, has_rows)) source.values = Values::normal;
  }
  source.planted = planted_in(tensor, test, source);
  add_pattern(source, tensor, position, test);
  if (!is_whole) {
    const std::size_t count = tensor.elements(test.axes);
    const auto at = [&](double share) {
      return static_cast<sweep::Index>(std::clamp(share, 0.0, 1.0) * static_cast<double>(count));
    };
    source.redrawn_seed = Random(derive_seed(test.seed + redraw, tensor.name)).bits();
    source.redrawn_first = std::min(at(test.redrawn.from), count - 1);
    source.redrawn_end = std::max(at(test.redrawn.to), source.redrawn_first + 1);
  }
  add_structure(source, task, position, test);
  return source;
}

Inputs draw_scalars(const Task& task, const Case& test, const Disturbance& disturbance) {
  Inputs inputs{test.axes};
  for (const Scalar& scalar : task.scalars) {
    const double value = draw_scalar(scalar, test);
    const bool moves = disturbance.keeps_ties && info(scalar.dtype).is_float();
    inputs.scalars.push_back(moves ? value + disturbance.step(value, 0, Random(0)) : value);
  }
  return inputs;
}

Inputs draw_inputs(const Task& task, const Case& test) {
  Inputs inputs = draw_scalars(task, test);
  for (std::size_t i = 0; i < task.tensors.size(); ++i) {
    inputs.tensors.push_back(task.tensors[i].is_input() ? draw_tensor(task, i, test) : Bytes());
  }
  return inputs;
}

Inputs blank_inputs(const Task& task, const Axes& axes) {
  Inputs inputs{axes};
  // Not the very middle, which is often zero.
  for (const Scalar& scalar : task.scalars) inputs.scalars.push_back(scalar_at(scalar, axes, 0.6));
  return inputs;
}

}  // namespace warpsmith
