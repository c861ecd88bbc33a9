#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "harness/base/axes.hpp"

namespace warpsmith {

/// An expression of a task file, parsed once to be worked out often.
class Calculation {
 public:
  /// Whole numbers have + - * / % << >>, min and max, as in C. Real numbers divide exactly, and also have comparisons,
  /// `?:`, `&`, `|`, `pi` and the usual functions.
  enum class Numbers { whole, real };

  /// Throws InputError on bad syntax, or a name that is not among `names`.
  Calculation(std::string text, const std::vector<std::string>& names, Numbers numbers);

  /// Both take a value for each of the names, in their order. Throws InputError on division by zero or overflow.
  [[nodiscard]] std::int64_t whole(const Axes& axes) const;
  [[nodiscard]] double real(std::span<const double> values) const;

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  class Parser;
  struct Operator;

  struct Node {
    const Operator* applied = nullptr;  ///< Null for a number or a name.
    std::vector<Node> operands;
    int name = -1;
    std::int64_t whole = 0;
    double real = 0;
  };

  [[noreturn]] void fail(const std::string& problem) const;
  [[nodiscard]] std::int64_t whole(const Node& node, const Axes& axes) const;
  [[nodiscard]] static double real(const Node& node, std::span<const double> values);

  std::string text_;
  Node root_;
};

}  // namespace warpsmith
