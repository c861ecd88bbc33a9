#pragma once

#include "harness/base/random.hpp"
#include "harness/verify/budget.hpp"
#include "harness/verify/cases/compared_constants.hpp"

namespace warpsmith {

/// Makes cases from the constants that a file compares with: as sizes, as scalars and as values of inputs.
class Steering {
 public:
  Steering(const Task& task, Budget& budget, std::vector<ComparedConstant> constants, std::uint64_t seed);

  /// Each constant where it most likely belongs. A case is small unless the constant makes it large.
  [[nodiscard]] std::vector<Case> aimed_cases();

  /// How many of the constants are not the small powers of two that every kernel has.
  [[nodiscard]] int unusual_count() const { return static_cast<int>(unusual_.size()); }

  /// A case like `parent`, with some of its sizes, scalars and values made from constants at random.
  [[nodiscard]] Case variation_of(const Case& parent);

 private:
  using Sizes = std::vector<std::optional<std::int64_t>>;  ///< By axis.

  [[nodiscard]] Case with_sizes(const Sizes& sizes, Axes others);
  void add_sizes(const Sizes& sizes, std::int64_t others);
  void add_named_sizes();
  void add_size(std::int64_t size, const std::string& name);
  void add_products(std::int64_t product);
  void add_scalars();
  void add_planted();
  [[nodiscard]] std::vector<double> values_for(const Scalar& scalar, bool only_named) const;
  [[nodiscard]] std::vector<double> values_to_plant() const;
  [[nodiscard]] std::int64_t derived_size(const Axis& axis);

  const Task& task_;
  Budget& budget_;
  std::vector<ComparedConstant> constants_;
  std::vector<ComparedConstant> unusual_;
  Random random_;
  std::vector<Case> cases_;
};

}  // namespace warpsmith
