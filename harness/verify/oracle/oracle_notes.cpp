#include "harness/verify/oracle/oracle_notes.hpp"

#include <fmt/core.h>

#include "harness/verify/oracle/shadow_source.hpp"

namespace warpsmith {
namespace {

void note_deliberate_rounding(Bench& bench, Evaluation& evaluation) {
  const Arithmetic own = arithmetic_of(bench.baseline);
  for (const auto& [format, line] : own.rounded) {
    if (!is_deliberate(bench.task, own, format)) continue;
    evaluation.warnings.push_back(
        fmt::format("The baseline's rounding to {0} is taken for part of its formula. If it only saves time, set "
                    "precision = \"{0}\".",
                    name_of(format)));
  }
}

}  // namespace

void note_oracle(Bench& bench, Evaluation& evaluation) {
  OracleUse use = bench.host_oracle.take_use();
  if (bench.gpu_oracle) {
    OracleUse large = bench.gpu_oracle->take_use();
    use.by_source += large.by_source;
    use.by_baseline += large.by_baseline;
    use.notes.merge(large.notes);
  }
  if (use.by_source + use.by_baseline == 0) return;
  if (use.by_source == 0) evaluation.oracle = "baseline";
  if (!bench.task.reference) {
    evaluation.warnings.push_back(fmt::format(
        "The task has no reference, so results are compared with {}. That cannot show whether its formula is the one "
        "you meant.",
        use.by_source > 0 ? "its own source's, worked out in fp64 (the shadow)" : "its own source's"));
    if (use.by_source > 0) note_deliberate_rounding(bench, evaluation);
  }
  evaluation.warnings.insert(evaluation.warnings.end(), use.notes.begin(), use.notes.end());
}

}  // namespace warpsmith
