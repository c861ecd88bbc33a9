#pragma once

#include "harness/verify/checks/coverage.hpp"
#include "harness/verify/examination.hpp"
#include "harness/verify/sizes/dry_runs.hpp"

namespace warpsmith {

/// The checks at shapes that may be too large to run whole.
class SizeChecks {
 public:
  /// `coverage` is the subject's, or null.
  SizeChecks(Examination& examination, const Coverage* coverage, std::uint64_t seed);

  /// Whole if that is of size `most` and the verdict can still afford it, and else a sample of its blocks.
  void examine(const Case& test, CaseSize most = CaseSize::workload);

  /// All axes large, and each alone.
  void examine_large_cases(CaseSize size);

  void examine_thresholds();

  /// Where the launcher, or a short kernel, breaks the pattern of the neighbouring shapes.
  void examine_odd_shapes(const emulator::ptx::Unit& unit);

  /// A workload that was checked only scaled down. Whole too, where that is within reach, if the verdict `is_final` or
  /// the file does there what its smaller shapes do not predict.
  void examine_declared(const Axes& declared, const emulator::ptx::Unit& unit, bool is_final);

  /// Grids that reach the block numbers which the source compares with.
  void examine_named_blocks();

  /// The launches at the task's largest shapes, and samples where indices may overflow.
  void examine_largest();

  /// Warns of the sizes and the kernels that no whole case reached.
  void note_what_is_left();

 private:
  [[nodiscard]] Case case_at(const Axes& axes, Values values) const;
  [[nodiscard]] bool can_run_whole(const Axes& axes, CaseSize most);
  [[nodiscard]] bool is_within_reach(const Axes& axes) const;
  [[nodiscard]] bool is_singled_out(const Axes& declared) const;
  [[nodiscard]] bool has_new_kernel(const Route& route);
  void run_beyond_workloads(const CallRecord& record);
  void sample(Case test);

  Examination& examination_;
  const Subject& subject_;
  Bench& bench_;
  const Coverage* coverage_;
  std::uint64_t seed_;
  DryRuns dry_;
  double work_left_ = 150e6;  ///< In warp instructions, for the large cases that the file's own sizes ask for.
  std::set<std::string> kernels_seen_;
};

}  // namespace warpsmith
