#include "harness/verify/sensitivity.hpp"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>

#include "harness/base/hash.hpp"
#include "harness/base/random.hpp"
#include "harness/verify/score.hpp"

namespace warpsmith {
namespace {

constexpr int probe_pairs = 8;

/// A row shorter than this is too small a sample to give a scale.
constexpr std::size_t short_row = 32;

/// A copy of the inputs in `precision`, with `change(tensor, chunk)` applied to every float tensor.
template <class Change>
Inputs changed(const Task& task, const Inputs& inputs, Precision precision, Change change) {
  Inputs result{inputs.axes, {}, inputs.scalars};
  std::array<double, 1024> chunk;
  for (std::size_t i = 0; i < task.tensors.size(); ++i) {
    const DType from = task.tensors[i].dtype;
    const DType to = stored_as(from, precision);
    const std::size_t count = inputs.tensors[i].size() / info(from).bytes;
    Bytes& data =
        result.tensors.emplace_back(info(from).is_float() ? Bytes(count * info(to).bytes) : inputs.tensors[i]);
    for (std::size_t at = 0; info(from).is_float() && at < count; at += chunk.size()) {
      const std::span values(chunk.data(), std::min(chunk.size(), count - at));
      decode(from, &inputs.tensors[i][at * info(from).bytes], values);
      change(task.tensors[i], values);
      encode(to, values, &data[at * info(to).bytes]);
    }
  }
  return result;
}

using Outputs = std::vector<std::vector<double>>;

Outputs float_values(const Task& task, const std::vector<Bytes>& outputs, Precision precision) {
  Outputs values(outputs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const DType dtype = stored_as(task.tensors[i].dtype, precision);
    if (!info(dtype).is_float()) continue;
    values[i].resize(outputs[i].size() / info(dtype).bytes);
    decode(dtype, outputs[i].data(), values[i]);
  }
  return values;
}

/// Small, yet large enough to survive rounding to the oracle's types.
double nudge_for(const Task& task, Precision precision) {
  double nudge = 0x1p-16;
  for (const Tensor& tensor : task.tensors) {
    const DTypeInfo& type = info(stored_as(tensor.dtype, precision));
    if (type.is_float() && tensor.role != Role::scratch) nudge = std::max(nudge, std::ldexp(1.0, -type.fraction_bits));
  }
  return nudge;
}

double finite_or_zero(double value) { return std::abs(value) < 1e150 ? value : 0; }

}  // namespace

Inputs widened(const Task& task, const Inputs& inputs, Precision precision) {
  return changed(task, inputs, precision, [](const Tensor&, std::span<double>) {});
}

std::vector<std::vector<float>> sensitivity(const Task& task, const Case& test, const Inputs& inputs,
                                            Precision precision, const std::vector<Bytes>& truth,
                                            const TrueOutputs& run) {
  const auto outputs_after = [&](auto change) {
    return float_values(task, run(changed(task, inputs, precision, change)), precision);
  };
  const double nudge = nudge_for(task, precision);
  const Outputs centre = float_values(task, truth, precision);
  Outputs squares;
  std::vector<bool> is_short;
  for (std::size_t i = 0; i < centre.size(); ++i) {
    squares.emplace_back(centre[i].size());
    is_short.push_back(!centre[i].empty() && row_length(task, task.tensors[i], test.axes) < short_row);
  }

  Random seeds(derive_seed(test.seed, "sensitivity"));
  for (int pair = 0; pair < probe_pairs; ++pair) {
    const std::uint64_t seed = seeds.bits();
    // Both ways, since a ReLU hides a step to one side.
    const auto nudged = [&](double step) {
      return outputs_after([step, random = Random(seed)](const Tensor&, std::span<double> values) mutable {
        for (double& value : values) value *= 1 + step * random.bell();
      });
    };
    const Outputs up = nudged(nudge);
    const Outputs down = nudged(-nudge);
    // What the missing neighbours in a short row might have been: the results for other signs.
    Outputs neighbours;
    if (std::ranges::count(is_short, true) > 0) {
      neighbours = outputs_after([pair, random = Random(seed)](const Tensor& tensor, std::span<double> values) mutable {
        for (double& value : values) value = !tensor.range && (pair == 0 || random.below(2) == 0) ? -value : value;
      });
    }
    for (std::size_t i = 0; i < centre.size(); ++i) {
      for (std::size_t at = 0; at < centre[i].size(); ++at) {
        const double moved = std::max(std::abs(up[i][at] - centre[i][at]), std::abs(down[i][at] - centre[i][at]));
        const double slope = finite_or_zero(moved / nudge);
        const double neighbour = is_short[i] ? finite_or_zero(neighbours[i][at]) : 0;
        squares[i][at] += slope * slope + neighbour * neighbour;
      }
    }
  }

  std::vector<std::vector<float>> slack(squares.size());
  for (std::size_t i = 0; i < squares.size(); ++i) {
    for (const double sum : squares[i]) {
      slack[i].push_back(static_cast<float>(std::min<double>(std::sqrt(sum / probe_pairs), FLT_MAX)));
    }
  }
  return slack;
}

}  // namespace warpsmith
