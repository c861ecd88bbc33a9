#include "src/cli/verdict_view.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "harness/base/text.hpp"
#include "harness/evaluation_text.hpp"

namespace warpsmith::cli {
namespace {

/// What the kernels printed, indented under a heading; empty if nothing.
std::string describe_printed(const Evaluation& evaluation) {
  constexpr std::size_t most_lines = 10;
  const std::vector<std::string_view> lines = split_lines(trim(evaluation.printed));
  std::string text = evaluation.printed.empty() ? "" : "  its kernels printed:\n";
  for (std::size_t i = 0; i < std::min(lines.size(), most_lines); ++i) text += fmt::format("    {}\n", lines[i]);
  return text + (lines.size() > most_lines ? "    ...\n" : "");
}

}  // namespace

std::string describe_checks(const Evaluation& evaluation, std::string_view indent) {
  constexpr std::size_t width = 88;
  std::string checks;
  for (const std::string& name : evaluation.checks) {
    const bool is_full = checks.size() - (checks.rfind('\n') + 1) + name.size() > width;
    if (!checks.empty()) checks.append(is_full ? ",\n" : ", ").append(is_full ? indent : "");
    checks += replace_all(name, "_", " ");
  }
  const auto& [error, limit, baseline_error] = evaluation.accuracy;
  const std::string beside = baseline_error && *baseline_error != error
                                 ? fmt::format("; the baseline's {:.0f}%", std::ceil(100 * *baseline_error / limit))
                                 : "";
  return fmt::format("{} cases against {} ({})\n{}{}", evaluation.cases, describe_oracle(evaluation),
                     error > 0
                         ? fmt::format("error at most {:.0f}% of the limit{}", std::ceil(100 * error / limit), beside)
                         : "no error beyond the last bit",
                     indent, checks);
}

std::string describe_device(const DeviceName& device) {
  return (device.kind == "gpu" ? "" : "an emulated ") + device.name;
}

std::string describe_notes(const Evaluation& evaluation) {
  std::string text;
  for (const std::vector<std::string>& lines : {caveats_of(evaluation), evaluation.warnings}) {
    for (const std::string& line : lines) text += "  " + line + "\n";
  }
  return text;
}

std::string describe_correct(const Evaluation& evaluation, const Job& job) {
  std::string text = fmt::format("correct: {} on {}, seed {}\n  {}\n", job.file_name,
                                 describe_device(evaluation.device), job.seed, describe_checks(evaluation, "  "));
  return text + describe_notes(evaluation) + describe_printed(evaluation);
}

std::string describe_failure(const Evaluation& evaluation, const Job& job) {
  const Finding& finding = evaluation.finding.value();
  std::string text = fmt::format("{}: {}", name_of(finding.verdict), describe(finding, job.file_name, job.source));
  for (const std::string& caveat : caveats_of(evaluation)) text += "  " + caveat + "\n";
  text += describe_printed(evaluation);
  return text + (finding.replay.empty() ? "  Its case could not be saved for `warpsmith replay`.\n"
                                        : fmt::format("  again: warpsmith replay {}\n", finding.replay));
}

}  // namespace warpsmith::cli
