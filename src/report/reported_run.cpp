#include "src/report/reported_run.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/evaluation_text.hpp"
#include "src/report/file_diffs.hpp"

namespace warpsmith::report {
namespace {

RunResult result_so_far(const std::vector<Candidate>& candidates) {
  RunResult result{.warnings = {"This run has not ended. The report shows the best so far, which has not had Finish, "
                                "the last check with nvcc and new inputs."}};
  for (const Candidate& candidate : candidates) {
    if (candidate.evaluation && result.basis.empty()) result.basis = basis_of(*candidate.evaluation);
    const Speedup speedup = candidate.speedup().value_or(Speedup{});
    const bool failed_finish = candidate.finish && candidate.finish->finding;
    if (failed_finish || !speedup.is_gain() || speedup.ratio <= result.speedup.ratio) continue;
    result.best = candidate.number;
    result.speedup = speedup;
  }
  return result;
}

}  // namespace

ReportedRun::ReportedRun(const KnowledgeBase& knowledge, const RunId& id)
    : record(knowledge.run(id)), candidates(knowledge.candidates(id)) {
  if (candidates.empty()) candidates.emplace_back();  // Killed before its baseline was stored.
  result = record.result ? *record.result : result_so_far(candidates);
}

const std::optional<Evaluation>& ReportedRun::evidence() const {
  return best().finish && !best().finish->finding ? best().finish : best().evaluation;
}

std::vector<const Candidate*> ReportedRun::ancestry() const {
  std::vector<const Candidate*> line;
  for (std::optional<int> at = result.best; at; at = line.back()->parent) line.push_back(&candidates.at(*at));
  std::ranges::reverse(line);
  return line;
}

std::string ReportedRun::headline() const {
  if (!is_faster()) return record.result ? "Nothing faster found" : "Nothing faster yet";
  return fmt::format("{}{:.2f}× faster", result.basis == "modelled" ? "About " : "", result.speedup.ratio);
}

std::string ReportedRun::basis() const {
  if (result.basis == "modelled") return "modelled; not run on a GPU";
  if (!is_faster()) return result.basis;
  return fmt::format("{}; 95% interval {:.2f}× to {:.2f}×", result.basis, result.speedup.low, result.speedup.high);
}

bool ReportedRun::is_model_written() const {
  return std::ranges::any_of(ancestry(), [](const Candidate* step) { return step->origin == Origin::coder; });
}

std::vector<std::string> ReportedRun::changed_headers() const {
  std::vector<std::string> headers;
  for (const FileDiff& diff : file_diffs(baseline().source, best().source)) {
    if (!diff.header.empty()) headers.push_back(diff.header);
  }
  return headers;
}

std::vector<std::string> ReportedRun::warnings() const {
  std::vector<std::string> all = result.warnings;
  if (evidence()) {
    std::ranges::copy(evidence()->warnings, std::back_inserter(all));
    std::ranges::copy(caveats_of(*evidence()), std::back_inserter(all));
  }
  return all;
}

}  // namespace warpsmith::report
