#include "harness/verify/case.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "harness/base/hash.hpp"
#include "harness/base/random.hpp"
#include "harness/verify/processor.hpp"

namespace warpsmith {
namespace {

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

std::optional<Limits> limits_of(const Tensor& tensor, const Case& test) {
  if (tensor.range) return limits_of(*tensor.range, tensor.dtype, test.axes);
  const DTypeInfo& type = info(tensor.dtype);
  if (type.is_float()) return std::nullopt;
  const double reach = type.bytes <= 2 || test.values == Values::wide ? 0x1p52 : 1000;
  return Limits{std::max(type.lowest, -reach), std::min(type.highest, reach)};
}

Bytes draw_tensor(const Tensor& tensor, const Case& test) {
  const std::size_t count = tensor.elements(test.axes);
  Bytes data(count * info(tensor.dtype).bytes);
  make_host_processor()->run(sweep::Draw{source_of(tensor, test), Array::on_host(data, tensor.dtype).elements}, count);
  return data;
}

double scalar_at(const Scalar& scalar, const Axes& axes, double position) {
  const auto [low, high] = limits_of(scalar.range, scalar.dtype, axes);
  const double value = std::clamp(low * (1 - position) + high * position, low, high);
  return info(scalar.dtype).is_float() ? round_to(scalar.dtype, value) : std::round(value);
}

double draw_scalar(const Scalar& scalar, const Case& test) {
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

std::string_view name_of(Values values) {
  constexpr std::array names{"normal",   "positive",   "large",  "widely scaled", "offset",
                             "negative", "cancelling", "spiked", "tied",          "mixed"};
  return names.at(static_cast<std::size_t>(values));
}

sweep::Source source_of(const Tensor& tensor, const Case& test) {
  const DTypeInfo& type = info(tensor.dtype);
  const std::optional<Limits> limits = limits_of(tensor, test);
  Random seeds(derive_seed(test.seed + test.redraw, tensor.name));
  return {.declared = tensor.dtype,
          .is_float = type.is_float(),
          .is_bounded = limits.has_value(),
          .low = limits ? limits->low : 0,
          .high = limits ? limits->high : 0,
          .values = test.values,
          // Narrow types would overflow in any product of the widest scales.
          .reach = test.values == Values::mixed ? 3
                   : type.highest > 1e5         ? 13
                                                : 4,
          .row_length = tensor.shape.empty() ? 1 : static_cast<sweep::Index>(tensor.extents(test.axes).back()),
          .element_seed = seeds.bits(),
          .row_seed = seeds.bits(),
          .tie_seed = seeds.bits()};
}

Inputs draw_scalars(const Task& task, const Case& test) {
  Inputs inputs{test.axes};
  for (const Scalar& scalar : task.scalars) inputs.scalars.push_back(draw_scalar(scalar, test));
  return inputs;
}

Inputs draw_inputs(const Task& task, const Case& test) {
  Inputs inputs = draw_scalars(task, test);
  for (const Tensor& tensor : task.tensors) {
    inputs.tensors.push_back(tensor.is_input() ? draw_tensor(tensor, test) : Bytes());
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
