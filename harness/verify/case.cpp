#include "harness/verify/case.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "harness/base/hash.hpp"
#include "harness/base/random.hpp"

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

/// Draws one tensor's elements, in order.
class Drawer {
 public:
  Drawer(const Tensor& tensor, const Case& test)
      : random_(derive_seed(test.seed, tensor.name)),
        values_(test.values),
        type_(info(tensor.dtype)),
        limits_(limits_of(tensor, test)),
        row_length_(tensor.shape.empty() ? 1 : tensor.extents(test.axes).back()) {
    for (double& tie : ties_) tie = random_.uniform();
  }

  void fill(std::span<double> values) {
    for (double& value : values) {
      if (column_ == 0) start_row();
      value = limits_ ? bounded() : unbounded();
      if (++column_ == row_length_) column_ = 0;
    }
  }

 private:
  void start_row() {
    // Narrow types would overflow in any product of the widest scales.
    const int reach = values_ == Values::mixed ? 3 : type_.highest > 1e5 ? 13 : 4;
    row_scale_ = std::ldexp(1.0, static_cast<int>(random_.below(2 * reach + 1)) - reach);
    const std::size_t tile = std::size_t{16} << random_.below(7);
    const std::size_t edge = random_.below(row_length_ / tile + 1) * tile;
    spikes_ = {row_length_ - 1, edge - random_.below(2), random_.below(row_length_)};
  }

  [[nodiscard]] bool at_spike() const { return std::ranges::count(spikes_, column_) > 0; }

  double unbounded() {
    switch (values_) {
      case Values::normal:
        return random_.bell();
      case Values::positive:
        return random_.uniform();
      case Values::large:
        return 10 * random_.bell();
      case Values::offset:
        return 100 + random_.bell();
      case Values::negative:
        return -100 + random_.bell();
      case Values::cancelling:
        return last_ = column_ % 2 == 0 ? random_.bell() : -last_;
      case Values::spiked:
        return random_.bell() * (at_spike() ? 8 : 0x1p-7);
      case Values::tied:
        return static_cast<double>(random_.below(5)) - 2;
      case Values::wide:
      case Values::mixed:
        break;
    }
    return row_scale_ * random_.bell();
  }

  /// From 0 for the low end to 1 for the high.
  double position() {
    const double draw = random_.uniform();
    switch (values_) {
      case Values::offset:
        return 1 - draw / 16;
      case Values::negative:
        return draw * draw * draw * draw;
      case Values::spiked:
        return at_spike() ? std::round(draw) : ties_[0];
      case Values::tied:
        return random_.pick(ties_);
      case Values::mixed:
        return draw;
      default:
        return std::clamp(draw * 1.0625 - 0.03125, 0.0, 1.0);
    }
  }

  double bounded() {
    const auto [low, high] = *limits_;
    const double at = position();
    const double value = type_.is_float() ? low * (1 - at) + high * at : std::floor(low + at * (high - low + 1));
    return std::clamp(value, low, high);
  }

  Random random_;
  Values values_;
  const DTypeInfo& type_;
  std::optional<Limits> limits_;
  std::size_t row_length_;
  std::size_t column_ = 0;
  double row_scale_ = 1;
  double last_ = 0;
  std::array<std::size_t, 3> spikes_{};
  std::array<double, 3> ties_{};
};

Bytes draw_tensor(const Tensor& tensor, const Case& test) {
  const std::size_t count = tensor.elements(test.axes);
  const std::size_t width = info(tensor.dtype).bytes;
  Bytes data(count * width);
  Drawer drawer(tensor, test);
  std::array<double, 1024> chunk;
  for (std::size_t at = 0; at < count; at += chunk.size()) {
    const std::span values(chunk.data(), std::min(chunk.size(), count - at));
    drawer.fill(values);
    encode(tensor.dtype, values, &data[at * width]);
  }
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

Inputs draw_inputs(const Task& task, const Case& test) {
  Inputs inputs{test.axes};
  for (const Tensor& tensor : task.tensors)
    inputs.tensors.push_back(tensor.is_input() ? draw_tensor(tensor, test) : Bytes());
  for (const Scalar& scalar : task.scalars) inputs.scalars.push_back(draw_scalar(scalar, test));
  return inputs;
}

Inputs blank_inputs(const Task& task, const Axes& axes) {
  Inputs inputs{axes};
  // Not the very middle, which is often zero.
  for (const Scalar& scalar : task.scalars) inputs.scalars.push_back(scalar_at(scalar, axes, 0.6));
  return inputs;
}

}  // namespace warpsmith
