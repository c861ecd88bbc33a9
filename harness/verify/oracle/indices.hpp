#pragma once

#include "harness/verify/oracle/survey.hpp"

namespace warpsmith {

/// Neighbouring axes of one input, taken as one.
struct Span {
  std::size_t input = 0;
  std::size_t first = 0;
  std::size_t end = 0;
};

/// What an output is, where that gives it several right answers.
struct Meaning {
  enum class Kind {
    amount,     ///< Anything else.
    choice,     ///< Indices along `span`, picked by something computed, such as the nearest centre.
    selection,  ///< Indices along `span`, picked by the rank of that input's values: argmax, top-k, argsort.
    payload,    ///< What a sort moves along with the keys, which are the output `span.input`.
  };

  Kind kind = Kind::amount;
  Span span;
  bool by_magnitude = false;
  bool is_flat = false;      ///< A selection counts from the start of the whole tensor.
  bool is_distinct = false;  ///< No choice comes twice in a row.

  /// Of `span`, or of its whole tensor if indices are flat.
  [[nodiscard]] std::size_t extent(const Task& task, const Axes& axes) const;
};

/// One for each of the task's tensors.
[[nodiscard]] std::vector<Meaning> find_meanings(const Survey& survey);

/// One output of one case, beside the truth.
struct Answers {
  const Task& task;
  Processor& processor;
  const Case& test;
  std::size_t output;
  const Array& got;
  const Outputs& truth;
};

/// Why a selection or a payload is not as good as the truth's; empty if it is.
[[nodiscard]] std::optional<std::string> fault_by_value(const Answers& answers, const Meaning& meaning);

/// An index that comes twice among those that should differ; empty if there is none.
[[nodiscard]] std::optional<std::string> repeated_index(const Answers& answers, const Meaning& meaning);

}  // namespace warpsmith
