#include "harness/verify/oracle/score.hpp"

#include <algorithm>
#include <cmath>

namespace warpsmith {

Score score(Processor& processor, const Array& got, const Expected& truth, double limit) {
  const DTypeInfo& type = info(got.elements.dtype);
  if (!type.is_float()) return processor.run(sweep::CompareExactly{got.elements, truth.values.elements}, got.count);
  Array rows;
  if (truth.row_length >= short_row) {
    rows = processor.zeros(DType::f64, got.count / truth.row_length * sizeof(sweep::Squares) / sizeof(double));
    processor.run(sweep::SumRows{truth.values.elements, truth.row_length, rows.elements.address}, got.count);
  }
  const double epsilon = std::ldexp(1.0, -type.fraction_bits);
  // fp32 arithmetic may flush what is below its smallest normal number to zero.
  const double least_ulp = std::max(type.smallest_normal * epsilon, std::min(type.smallest_normal, 0x1p-126));
  return processor.run(sweep::Compare{.got = got.elements,
                                      .truth = truth.values.elements,
                                      .slack = truth.slack.elements,
                                      .row_length = truth.row_length,
                                      .rows = rows.elements.address,
                                      .epsilon = epsilon,
                                      .least_ulp = least_ulp,
                                      .highest = type.highest,
                                      .ulps = static_cast<double>(truth.ulps),
                                      .unit_roundoff = truth.unit_roundoff,
                                      .limit = limit,
                                      .skips_nan = truth.skips_nan},
                       got.count);
}

Score score(DType dtype, std::span<const std::byte> got, const Truth& truth, double limit) {
  const Expected expected{Array::on_host(truth.values, truth.dtype),
                          Array::on_host(std::as_bytes(truth.slack), DType::f32), truth.row_length, truth.unit_roundoff,
                          truth.ulps};
  return score(*make_host_processor(), Array::on_host(got, dtype), expected, limit);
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
