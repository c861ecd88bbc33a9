#pragma once

#include "harness/verify/shapes.hpp"
#include "harness/verify/trusted_program.hpp"

namespace warpsmith {

/// What the task asks at one shape, whatever code does it.
struct Demand {
  double bytes = 0;
  double flops = 0;
  double longest_reduction = 1;
};

enum class CaseSize { small, large, workload };

/// Sizes cases by what the task's own files cost, never by the candidate, so that all candidates meet the same ones.
class Budget {
 public:
  /// `reference` may be null.
  Budget(const Task& task, TrustedProgram& baseline, TrustedProgram* reference)
      : task_(task), baseline_(baseline), reference_(reference) {}

  [[nodiscard]] Case fit_case(const WantedCase& wanted, CaseSize size = CaseSize::small);

  /// Whether a case is cheap enough for every check. Only one whose axes cannot shrink is not.
  [[nodiscard]] bool is_small(const Axes& axes);

  /// The workload's own shape, or a smaller one if the emulator is to check it and cannot do so in full.
  [[nodiscard]] Axes fit_workload(const Axes& declared, bool on_gpu);

  /// Warp instructions beyond which a call at this shape is a `timeout`. `unsupported` if it is too large to emulate.
  [[nodiscard]] std::uint64_t instruction_limit(const Axes& axes);

  [[nodiscard]] Demand demand(const Axes& axes);

 private:
  [[nodiscard]] bool affords(const Axes& axes, double bytes, double instructions);
  [[nodiscard]] Demand count_demand(const Axes& axes);
  [[nodiscard]] std::vector<Cost> known_costs(const Axes& axes);

  const Task& task_;
  TrustedProgram& baseline_;
  TrustedProgram* reference_;
  std::map<std::string, Demand> demands_;
};

}  // namespace warpsmith
