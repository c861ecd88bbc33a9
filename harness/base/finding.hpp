#pragma once

#include <exception>
#include <string>
#include <string_view>

#include "harness/base/axes.hpp"

namespace warpsmith {

enum class Verdict {
  correct,
  compile_error,
  launch_error,
  wrong_result,
  memory_error,
  race,
  sync_error,
  uninitialized_read,
  timeout,
  rule_violation,
  unsupported,  ///< The harness cannot judge: neither right nor wrong.
};

[[nodiscard]] std::string_view name_of(Verdict verdict);
[[nodiscard]] Verdict verdict_named(std::string_view name);

/// Why a file is not `correct`, in enough detail for a person or a model to repair it.
struct Finding {
  Verdict verdict = Verdict::unsupported;
  std::string message;
  int line = 0;        ///< In the file judged; 0 if there is none.
  Axes axes;           ///< The failing case's shape; empty if none ran.
  std::string replay;  ///< The saved case's path.
  std::string place;   ///< The tensor or variable that a checker's finding is about, if any.
};

/// Carries a finding from where it is seen up to `evaluate`, which returns it as a value.
struct Rejection : std::exception {
  Rejection(Verdict verdict, std::string message, int line = 0) : finding{verdict, std::move(message), line} {}
  [[nodiscard]] const char* what() const noexcept override { return finding.message.c_str(); }

  Finding finding;
};

}  // namespace warpsmith
