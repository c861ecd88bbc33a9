#pragma once

#include <optional>
#include <string>

#include "harness/verify/cases/case.hpp"
#include "harness/verify/oracle/arithmetic.hpp"
#include "harness/verify/processor.hpp"

namespace warpsmith {

struct TrueResult {
  Outputs outputs;     ///< In fp64 for every float type. Empty if the source cannot tell, and the baseline stands in.
  std::string caveat;  ///< Why it cannot, or why its outputs are less exact than fp64. A clause, for the user.
};

/// Where a task's true outputs come from: a reference, or the shadow of its baseline.
class TruthSource {
 public:
  virtual ~TruthSource() = default;

  /// Whether it owes nothing to the baseline, and so can show the baseline to be wrong.
  [[nodiscard]] virtual bool is_reference() const { return true; }

  /// The outputs are in the processor's memory. Throws a Rejection for a fault of its own.
  [[nodiscard]] virtual TrueResult call(Processor& processor, const Case& test, const Disturbance& disturbance) = 0;

  /// Turns such a fault into the error that its author should see.
  [[noreturn]] virtual void blame(const Rejection& rejection, const Axes& axes) const = 0;

  [[nodiscard]] virtual Arithmetic arithmetic() = 0;

  /// The same computation in the task's own types, if that should say what values are too hard in place of the
  /// baseline.
  [[nodiscard]] virtual std::optional<Outputs> as_declared(Processor& /*processor*/, const Case& /*test*/) {
    return std::nullopt;
  }
};

}  // namespace warpsmith
