#pragma once

#include "harness/verify/cases/shapes.hpp"
#include "harness/verify/trusted_program.hpp"

namespace warpsmith {

/// What the task asks at one shape, whatever code does it.
struct Demand {
  double bytes = 0;
  double flops = 0;
  double longest_reduction = 1;
};

/// From a millisecond of the emulator's time to some seconds.
enum class CaseSize { tiny, small, large, workload, utmost };

/// Sizes cases by what the task's own files cost, never by the candidate, so that all candidates meet the same ones.
class Budget {
 public:
  /// A file that takes this many times the instructions of the task's own files, and a margin, has a `timeout`.
  static constexpr double timeout_factor = 32;

  // The most that one call may take in the emulator: in warp instructions, and in tensors.
  static constexpr double most_instructions = 10e9;
  static constexpr double most_bytes = 0x1p31;

  static constexpr std::uint64_t no_limit = std::uint64_t{1} << 62;

  /// `reference` may be null.
  Budget(const Task& task, TrustedProgram& baseline, TrustedProgram* reference)
      : task_(task), baseline_(baseline), reference_(reference) {}

  [[nodiscard]] Case fit_case(const WantedCase& wanted, CaseSize size = CaseSize::small);

  /// Shrinks the axes that are not `fixed` until the shape is small, or they can shrink no further.
  [[nodiscard]] Axes fit_around(Axes axes, const std::vector<bool>& fixed);

  [[nodiscard]] bool affords(const Axes& axes, CaseSize size);

  /// About what judging one call costs, in warp instructions.
  [[nodiscard]] double work(const Axes& axes);

  /// Whether a case is cheap enough for every check. Only one whose axes cannot shrink is not.
  [[nodiscard]] bool is_small(const Axes& axes);

  /// The workload's own shape, or one like it that is of this size.
  [[nodiscard]] Axes fit_workload(const Axes& declared, CaseSize size);

  /// The warp instructions of the dearer of the task's own files; 0 if they cannot be told.
  [[nodiscard]] double instructions_needed(const Axes& axes);

  /// Warp instructions beyond which a call at this shape is a `timeout`. `unsupported` if it is too large to emulate.
  [[nodiscard]] std::uint64_t instruction_limit(const Axes& axes);

  /// Throws an `unsupported` if the tensors are too large to emulate. It neither builds nor allocates anything.
  void require_emulable_tensors(const Axes& axes) const;

  [[nodiscard]] Demand demand(const Axes& axes);

 private:
  struct Limits {
    double bytes = 0;
    double baseline_instructions = 0;
    double reference_instructions = 0;
  };

  [[nodiscard]] Limits limits_of(CaseSize size);
  [[nodiscard]] bool is_within(const Axes& axes, const Limits& limits);
  [[nodiscard]] Demand count_demand(const Axes& axes);
  [[nodiscard]] std::vector<Cost> known_costs(const Axes& axes);

  const Task& task_;
  TrustedProgram& baseline_;
  TrustedProgram* reference_;
  std::map<std::string, Demand> demands_;
  std::optional<Limits> least_;  ///< What the smallest shape takes.
};

}  // namespace warpsmith
