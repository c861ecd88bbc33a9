#pragma once

#include "harness/verify/cases/case.hpp"
#include "harness/verify/oracle/arithmetic.hpp"

namespace warpsmith {

/// How far one output may be from the truth. Errors and limits are in units of `unit` times an element's scale.
struct Bound {
  double unit = 0;
  int ulps = 1;          ///< Of the output's type, which count as no error.
  double floor = 0;      ///< For arithmetic in fp32, or in fp64.
  double narrow = 0;     ///< More, for intermediates in a narrow format.
  double permitted = 0;  ///< More again, for a lower precision that the task permits and the PTX does not show.

  [[nodiscard]] double limit() const { return floor + narrow; }
};

/// A precision below that of the task's tensors, and where a file uses it.
struct Lowering {
  FloatFormat format;
  int line = 0;
  bool is_sum = false;
  bool is_permitted = false;
};

/// The lowest for operands, then the lowest for sums, if the file has any.
[[nodiscard]] std::vector<Lowering> lowerings_of(const Task& task, const Arithmetic& file);

/// Derives bounds from the task, the case and the kind of arithmetic in a file. docs/numerics.md gives the reasons.
class ErrorRule {
 public:
  /// `reference` is empty if the baseline is the truth.
  ErrorRule(const Task& task, Arithmetic baseline, std::optional<Arithmetic> reference);

  /// For a sum of at most `terms`.
  [[nodiscard]] Bound bound(const Tensor& output, const Case& test, double terms, const Arithmetic& file) const;

  [[nodiscard]] const Arithmetic& baseline() const { return baseline_; }
  [[nodiscard]] const Arithmetic& truth() const { return reference_ ? *reference_ : baseline_; }

 private:
  [[nodiscard]] double unit_for(const Tensor& output) const;
  [[nodiscard]] double own_types_share(const Tensor& output, const Arithmetic& file) const;
  [[nodiscard]] double permitted_share(const Case& test, double terms) const;

  const Task& task_;
  Arithmetic baseline_;
  std::optional<Arithmetic> reference_;
  std::optional<FloatFormat> precision_;  ///< The task's, and without a reference the baseline's too; as is the next.
  std::optional<FloatFormat> accumulator_;
};

/// Whether the kind has so few distinct values that whole rows are alike, and zero is often divided by zero.
[[nodiscard]] bool is_degenerate(Values values);

}  // namespace warpsmith
