#pragma once

#include <algorithm>

#include "harness/verify/bench.hpp"
#include "harness/verify/cases/compared_constants.hpp"

namespace warpsmith {

/// The file that is being judged.
struct Subject {
  Bench& bench;
  const Program& program;
  Evaluation& evaluation;  ///< Progress is recorded in it.
  std::vector<ComparedConstant> source_constants;
  emulator::Checker* coverage = nullptr;
  bool may_keep_state = false;
  bool is_baseline = false;
  bool is_trusted = false;  ///< It is run only to compare with, so whatever the task allows is accepted in silence.
  SourceHints hints;

  /// For Settings::accepts.
  [[nodiscard]] std::function<bool(const Finding&)> acceptor(const Axes& axes) const {
    if (is_trusted) return bench.trusting_acceptor();
    return [&allowance = bench.allowance, axes](const Finding& finding) { return allowance.accepts(finding, axes); };
  }

  /// The same file, for runs that leave no trace but in `scratch`.
  [[nodiscard]] Subject aside(Evaluation& scratch) const {
    return {bench, program, scratch, source_constants, nullptr, may_keep_state, is_baseline, is_trusted, hints};
  }
};

/// Adds a line to a list of checks or warnings, unless it is there.
inline void add_once(std::vector<std::string>& list, const std::string& line) {
  if (std::ranges::count(list, line) == 0) list.push_back(line);
}

}  // namespace warpsmith
